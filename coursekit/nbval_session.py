"""Run a notebook's cells with pytest and nbval, and carry on past a cell that never ends.

Left to itself, nbval interrupts such a cell, which the cell can ignore, and waits out the whole
timeout for a kernel that has died. Here both get a new kernel, which catches up on the cells
that finished.
"""

import io
import os
import re
import subprocess
import time
from collections.abc import Generator
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty
from typing import Any
from unittest.mock import patch

import pytest
from nbval.kernel import CURRENT_ENV_KERNEL_NAME, RunningKernel, start_new_kernel
from nbval.plugin import IPyNbFile

from .errors import CommandError

LIVE_SETTING = re.compile(r"AGENTKIT_MODEL|.*_API_KEY|.*_AUTH_TOKEN")


@dataclass
class CellRun:
    """What came of one code cell."""

    source: str
    results: str = ""  # the lines that `check` wrote while it ran
    error: str = ""
    timed_out: bool = False


class KernelLostError(Exception):
    """The kernel cannot run another cell."""


class CellTimeoutError(KernelLostError):
    """The kernel is stuck in a cell."""


class Kernel(RunningKernel):  # type: ignore[misc]
    def __init__(self, folder: Path, results: Path) -> None:
        env = {key: value for key, value in os.environ.items() if not LIVE_SETTING.fullmatch(key)}
        self.km, self.kc = start_new_kernel(
            kernel_name=CURRENT_ENV_KERNEL_NAME,
            cwd=str(folder),
            env=env | {"AGENTKIT_OFFLINE": "1", "AGENTKIT_RESULTS": str(results)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self._ensure_iopub_up()

    def await_reply(self, msg_id: str, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            with suppress(Empty):
                reply = self.kc.get_shell_msg(timeout=0.1)
                if reply["parent_header"].get("msg_id") == msg_id:
                    payloads = reply["content"].get("payload", [])
                    if any(payload["source"] == "ask_exit" for payload in payloads):
                        raise KernelLostError("It called exit(), which stops the kernel.")
                    return
            if not self.is_alive():
                raise KernelLostError("The kernel died while it ran.")
        raise CellTimeoutError(f"It was still running after {timeout:g} s. Is a loop endless?")

    def stop(self) -> None:
        if hasattr(self, "km"):  # nbval deletes it on stopping
            super().stop()


class NotebookFile(IPyNbFile):  # type: ignore[misc]
    def setup(self) -> None:
        """The session starts the kernels."""

    def teardown(self) -> None:
        if self.kernel:
            self.kernel.stop()


@dataclass(eq=False)
class Session:
    """A pytest plugin that notes what each cell did."""

    results: Path
    timeout: float
    cells: list[CellRun] = field(default_factory=list)
    finished: list[str] = field(default_factory=list)
    fault: str = ""

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> Any:
        return NotebookFile.from_parent(parent, path=file_path)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: Any) -> Generator[None, None, None]:
        notebook, cell = item.parent, CellRun(item.cell.source)
        if not (notebook.kernel and notebook.kernel.is_alive()):
            self.start_kernel(notebook)
        self.results.write_bytes(b"")
        self.cells.append(cell)
        try:
            yield
        except KernelLostError as error:
            cell.error, cell.timed_out = str(error), isinstance(error, CellTimeoutError)
            notebook.kernel.stop()
        except Exception as error:
            raised = [out for out in item.test_outputs or [] if out.output_type == "error"]
            cell.error = f"{raised[0].ename}: {raised[0].evalue}" if raised else str(error)
        if notebook.kernel.is_alive():
            self.finished.append(cell.source)
        cell.results = self.results.read_text(encoding="utf-8", errors="replace")

    def start_kernel(self, notebook: NotebookFile) -> None:
        notebook.teardown()
        try:
            kernel = notebook.kernel = Kernel(notebook.path.parent, self.results)
        except (RuntimeError, OSError) as error:
            self.fault = f"The kernel did not start ({error}). Run: agentkit doctor"
            pytest.exit(self.fault)
        for index, source in enumerate(self.finished):
            try:
                request = kernel.execute_cell_input(source, allow_stdin=False)
                kernel.await_reply(request, self.timeout)
            except KernelLostError:
                del self.finished[index]
                return self.start_kernel(notebook)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.fault = f"nbval cannot read the notebook: {report.longreprtext.splitlines()[-1]}"


def run_cells(notebook: Path, timeout: float) -> list[CellRun]:
    """Run a notebook in its folder, which must be a scratch one. Skipped cells are left out."""
    session = Session(notebook.with_name(".results.jsonl"), timeout)
    settings = notebook.with_name(".pytest.ini")
    settings.write_text("[pytest]\n", encoding="utf-8")
    options = [f"--nbval-cell-timeout={timeout}", f"--config-file={settings}", "--noconftest"]
    options += ["--disable-plugin-autoload", "--assert=plain", "--capture=no", "--tb=no"]
    options += ["-pnbval.plugin", "-pno:cacheprovider", "-pno:faulthandler"]
    # Someone's own options for pytest, such as -x, must not change a result.
    no_options = patch.dict(os.environ, PYTEST_ADDOPTS="", PYTEST_PLUGINS="")
    with no_options, redirect_stdout(io.StringIO()) as report:
        status = pytest.main([*options, str(notebook)], plugins=[session])
    if session.fault:
        raise CommandError(session.fault)
    if status == pytest.ExitCode.INTERRUPTED:
        raise KeyboardInterrupt
    if status in (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR):
        raise CommandError(f"pytest failed. {report.getvalue().strip()[-200:]}")
    return session.cells
