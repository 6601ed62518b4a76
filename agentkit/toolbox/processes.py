"""Run a command with no keys, no input, capped output and a time limit. Leave nothing running."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ..messages import new_id
from ..tools import ToolError
from . import sandbox

KEPT_BYTES = 6_000  # of the output's start, and as many of its end
MARK = "AGENTKIT_COMMAND"
INHERITED = ["HOME", "LANG", "LC_ALL", "TZ", "USER", "USERNAME", "USERPROFILE"]
INHERITED += ["COMSPEC", "PATHEXT", "SYSTEMDRIVE", "SYSTEMROOT", "WINDIR"]
# An edit within a second of the last one can leave Python's cached bytecode looking fresh.
FIXED = {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1"}
FIXED |= {"NO_COLOR": "1", "GIT_TERMINAL_PROMPT": "0"}


@dataclass(frozen=True)
class Runner:
    root: Path
    seconds: float
    confine: bool

    @property
    def bubblewrap(self) -> str | None:
        program = self.find_program("bwrap") if self.confine and sys.platform == "linux" else None
        return program if program and sandbox.works(program) else None

    def find_program(self, name: str, in_our_python: bool = False) -> str | None:
        """Look on the PATH, but not in the project, where the model could have put an `ls`.

        `in_our_python` makes one exception: the virtual environment that we are running in.
        """
        if "/" in name:  # the owner's rule named this very file
            return str(self.root / name)
        for folder in _search_path():
            # Not .bat or .cmd, whose arguments Windows hands to a shell.
            file = Path(folder, name.removesuffix(".exe") + ".exe" if os.name == "nt" else name)
            if not os.access(file, os.X_OK) or not file.is_file():
                continue
            is_ours = in_our_python and file.parent == Path(sys.executable).parent
            if is_ours or not file.parent.resolve().is_relative_to(self.root):
                return str(file)
        return None

    def run(self, command: str | list[str], scratch: Path) -> tuple[int, str]:
        """Return the exit code and the output. Text goes to a shell, and a list does not."""
        import psutil

        if bubblewrap := self.bubblewrap:
            words = ["/bin/sh", "-c", command] if isinstance(command, str) else command
            command = [*sandbox.prefix(bubblewrap, self.root, scratch), *words]
        mark = new_id("command")
        environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
        environment |= FIXED | {"PATH": os.pathsep.join(_search_path()), MARK: mark}
        environment |= dict.fromkeys(["TMPDIR", "TEMP", "TMP"], str(scratch))
        output = Output()
        deadline = time.monotonic() + self.seconds
        process, older = None, set(psutil.pids())
        try:
            process = subprocess.Popen(
                command,
                shell=isinstance(command, str),
                cwd=self.root,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                bufsize=0,
                start_new_session=True,
            )
            reader = threading.Thread(target=output.drain, args=[process.stdout], daemon=True)
            reader.start()
            while (code := process.poll()) is None and time.monotonic() < deadline:
                time.sleep(0.005)  # on Windows, Ctrl-C does not interrupt process.wait
        finally:
            _end(process, mark, older)
        reader.join(timeout=1)
        if code is None:
            raise ToolError(f"Stopped after {self.seconds:g} s.\n{output.text}".strip())
        return code, output.text


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="agentkit-", ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


class Output:
    """The start and the end of a stream, which is where a cause is usually found."""

    def __init__(self) -> None:
        self.start, self.end, self.size = b"", b"", 0

    def drain(self, stream: IO[bytes]) -> None:
        with stream:
            while chunk := stream.read(65_536):
                room = KEPT_BYTES - len(self.start)
                self.start += chunk[:room]
                self.end = (self.end + chunk[room:])[-KEPT_BYTES:]
                self.size += len(chunk)

    @property
    def text(self) -> str:
        gap = b"\n[The middle of the output is left out.]\n" if self.size > 2 * KEPT_BYTES else b""
        return (self.start + gap + self.end).decode(errors="replace").replace("\r\n", "\n").rstrip()


def _search_path() -> list[str]:
    """Our own Python comes first, so that `python` is the one that run_tests uses."""
    folders = [str(Path(sys.executable).parent), *os.get_exec_path()]
    return [folder for folder in folders if Path(folder).is_absolute()]


def _end(process: "subprocess.Popen[bytes] | None", mark: str, older: set[int]) -> None:
    """End the command and all that it started, also what it left running in the background."""
    import psutil

    if process is not None:
        family = []
        if process.returncode is None:
            with suppress(psutil.Error):
                family = psutil.Process(process.pid).children(recursive=True)
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        for member in family:
            with suppress(psutil.Error):
                member.kill()
        process.kill()
        process.wait()
    # A daemon leaves both the group and the family, but it keeps its environment.
    for pid in set(psutil.pids()) - older:
        with suppress(psutil.Error, OSError):
            if (other := psutil.Process(pid)).environ().get(MARK) == mark:
                other.kill()
