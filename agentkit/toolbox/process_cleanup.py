"""Kill a process tree that we started, and its orphans."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ..messages import new_id

MARKER_VARIABLE = "AGENTKIT_COMMAND"


def kill_process_tree(process: "subprocess.Popen[bytes]") -> None:
    """Kill a process, its descendants and its process group."""
    import psutil  # type: ignore[import-untyped, unused-ignore]

    descendants = []
    if process.returncode is None:
        with suppress(psutil.Error):
            descendants = psutil.Process(process.pid).children(recursive=True)
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    for child in descendants:
        with suppress(psutil.Error):
            child.kill()
    process.kill()
    process.wait()


@contextmanager
def killing_orphans() -> Iterator[dict[str, str]]:
    """Yield a marker for a new program's environment. Afterwards, kill each process that has it.

    A daemon leaves both the process group and the tree, but it keeps its environment.
    """
    import psutil

    marker, older = {MARKER_VARIABLE: new_id("command")}, set(psutil.pids())
    try:
        yield marker
    finally:
        for process in marked(set(psutil.pids()) - older, marker):
            with suppress(psutil.Error, OSError):
                process.kill()


def marked(pids: Iterable[int], marker: dict[str, str]) -> Iterator[Any]:
    """Of these processes, those that have the marker in their environment."""
    import psutil

    for pid in pids:
        with suppress(psutil.Error, OSError):
            if marker.items() <= (process := psutil.Process(pid)).environ().items():
                yield process
