"""Running a student's code so that an endless loop cannot hang the check.

Signals do not work on Windows, and a bare `except:` swallows any exception sent into a loop. So
the code runs on a thread of its own, and a tracer puts that thread to sleep for good when it has
had its share. The share is counted in lines, which gives the same verdict on any machine. The
clock is only for code that waits.
"""

import site
import sys
import sysconfig
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any, TypeVar

T = TypeVar("T")

MAX_LINES = 200_000
MAX_SECONDS = 5.0

_ROOT = Path(__file__).parents[2]
_LIBRARIES: list[Path | str] = [
    _ROOT / "agentkit",
    _ROOT / "coursekit",
    sysconfig.get_path("stdlib"),
    site.getusersitepackages(),
    *(folder for folder in site.getsitepackages() if folder.endswith("-packages")),
]


class TimedOut(Exception):
    """The message says which limit was reached."""

    def __init__(self, limit: str, place: tuple[str, int] | None) -> None:
        super().__init__(limit)
        self.place = place  # the file and the line that the student's code had reached


@cache
def is_students(filename: str) -> bool:
    generated = filename.startswith(("<frozen ", "<string>"))
    return not generated and not any(map(Path(filename).is_relative_to, _LIBRARIES))


def run_limited(function: Callable[[], T]) -> T:
    """Return or raise what the function does, or raise `TimedOut`."""
    future: Future[T] = Future()
    over = threading.Event()
    lines, place = 0, None

    def trace(frame: FrameType, event: str, _: object) -> Any:
        nonlocal lines, place
        if not is_students(frame.f_code.co_filename):
            return None
        if event == "line":
            lines, place = lines + 1, (frame.f_code.co_filename, frame.f_lineno)
            if lines > MAX_LINES or over.is_set():
                over.set()
                threading.Event().wait()  # nobody sets this one
        return trace

    def work() -> None:
        sys.settrace(trace)
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)
        over.set()

    threading.Thread(target=work, name="agentkit-check", daemon=True).start()
    deadline = time.monotonic() + MAX_SECONDS
    try:
        while time.monotonic() < deadline and not over.wait(0.05):
            pass  # short waits, or Windows would not notice Ctrl-C
    finally:
        over.set()
    if future.done():
        return future.result()
    limit = f"{MAX_LINES:,} lines" if lines > MAX_LINES else f"{MAX_SECONDS:g} seconds"
    raise TimedOut(limit, place)
