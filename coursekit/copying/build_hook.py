"""Hatch runs this to write the commit into a wheel or an sdist, since neither holds `.git`."""

import runpy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CommitHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # it runs from the clone, whose commit will change
            return
        commit = runpy.run_path(str(Path(__file__).with_name("origin.py")))["commit"]()
        self._folder = TemporaryDirectory()
        stamp = Path(self._folder.name, "commit.txt")
        stamp.write_bytes(f"{commit}\n".encode())
        build_data["force_include"][str(stamp)] = "coursekit/copying/commit.txt"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if version != "editable":
            self._folder.cleanup()
