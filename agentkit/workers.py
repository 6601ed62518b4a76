"""Threads for tools that have a time limit or run side by side.

`ThreadPoolExecutor` will not do: it waits for its threads when Python exits, so one tool that
hangs would hang the program, and its fixed size would let a few such tools starve all the rest.
"""

import contextvars
import math
import os
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
Inbox = SimpleQueue[tuple[Callable[[], Any], Future[Any]]]

MAX_IDLE = 32
_idle: list[Inbox] = []  # starting a thread costs more than a whole step, so they are reused
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # threads do not survive a fork


def start(function: Callable[[], T]) -> Future[T]:
    """Start a function at once, on a thread of its own."""
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=[inbox], name="agentkit-tool", daemon=True).start()
    future: Future[T] = Future()
    context = contextvars.copy_context()
    inbox.put((lambda: context.run(function), future))
    return future


def wait(future: Future[Any], deadline: float) -> bool:
    """Wait until a `time.monotonic()` deadline, and say whether the function finished."""
    while not future.done():
        left = deadline - time.monotonic()
        if left <= 0:
            return False
        try:
            future.exception(min(left, 0.1))  # short waits, or Windows would not notice Ctrl-C
        except TimeoutError:
            continue
    return True


def run_async(awaitable: Awaitable[object]) -> object:
    """Run an `async def` tool on a worker, since in Jupyter this thread already has a loop."""
    import asyncio  # slow to import, and most programs never get here

    stop = threading.Event()

    async def supervise() -> object:
        task = asyncio.ensure_future(awaitable)
        while not task.done() and not stop.is_set():
            await asyncio.wait([task], timeout=0.1)
        return task.result() if task.done() else None  # asyncio.run cancels what is left

    future = start(lambda: asyncio.run(supervise()))
    try:
        wait(future, math.inf)
    finally:
        stop.set()  # after Ctrl-C, the tool must not go on acting in the background
    return future.result()


def _serve(inbox: Inbox) -> None:
    while True:
        function, future = inbox.get()
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)
        del function, future
        if len(_idle) >= MAX_IDLE:
            return
        _idle.append(inbox)
