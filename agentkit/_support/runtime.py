"""What a run has only while it runs, such as its listener and its locks, and `emit`.

A run and the runs of its subagents form a tree, which shares one `Runtime`. The events are the
root's. Subagents can work side by side on threads, so they take turns at `Runtime.lock`.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from contextvars import Token
from dataclasses import dataclass, field
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary

from ..events import Event, TextStreamed
from ..run import Listener, Listeners, Run, waiting_run
from .errors import Cancelled

# What each ready-made hook or context function has worked out from the history so far.
Caches = WeakKeyDictionary[object, Any]


@dataclass(eq=False)
class Runtime:
    root: Run
    listener: Listener | None = None
    spans: Any = None  # the `Spans` of `toolbox/otel.py`, which its listener puts here
    lock: threading.RLock = field(default_factory=threading.RLock)
    # Held to judge and start a call, or two subagents could both take the last one under a limit.
    # Take it before `lock`.
    judging: threading.RLock = field(default_factory=threading.RLock)
    claimant: object = field(default_factory=object)  # for `pause_claims`
    caches: Caches = field(default_factory=WeakKeyDictionary)
    step_numbers: Iterator[int] = field(default_factory=lambda: count(1))
    # By call id, for each call on a worker thread: give it up, and say whether it had started.
    abandon: dict[str, Callable[[], bool]] = field(default_factory=dict)
    # The rest is by run id.
    asking: set[str] = field(default_factory=set)  # those that wait for a model
    views: dict[str, Any] = field(default_factory=dict)  # each one's `model_requests.View`
    reserved: dict[str, int] = field(default_factory=dict)  # tokens that a step under way may use
    largest_step: int = 0  # in tokens
    outer: dict[str, Token[Run | None]] = field(default_factory=dict)  # to reset `current_run`

    def __post_init__(self) -> None:
        self.step_ended = threading.Condition(self.lock)


active: dict[int, Runtime] = {}  # by the identity of the root, since a copy has the same `run.id`


def runtime_of(run: Run) -> Runtime:
    """A run that is not running, such as a fork being built, gets a blank one."""
    return active.get(id(run)) or active.get(id(run.root)) or Runtime(run.root)


def is_active(run: Run) -> bool:
    """Is this run, or the one that it is a copy of, running in this process?"""
    return any(runtime.root.id == run.id for runtime in list(active.values()))


def emit(run: Run, event: Event) -> None:
    """Record an event, and tell the listener."""
    runtime = runtime_of(run)
    with runtime.lock:
        event.run_id, event.within, event.time = run.id, run.within, time.time()
        if run.parent:
            stop_if_abandoned(run)
        if not isinstance(event, TextStreamed):
            runtime.root.events.append(event)
        if runtime.listener is not None:
            outer = waiting_run.set(runtime.root)
            try:
                runtime.listener(event)
            finally:
                waiting_run.reset(outer)


def span(run: Run | None, work: object, model: object = None) -> AbstractContextManager[None]:
    """Time a call or a request for OpenTelemetry, if it listens. Spans made inside nest in it."""
    spans = run and runtime_of(run).spans
    return spans.around(run, work, model) if spans else nullcontext()


def stop_if_abandoned(run: Run) -> None:
    """A thread cannot be stopped, so a subagent can outlive the run that waited for it."""
    while run.parent:
        if run.parent.children.get(run.within) is not run:
            raise Cancelled
        run = run.parent


def combine(listeners: Listeners) -> Listener | None:
    """Make one listener of a list. Each gets the event, in order, even if one before it raises."""
    if not isinstance(listeners, Sequence):
        return listeners

    def tell_all(event: Event) -> None:
        with ExitStack() as stack:
            for listener in reversed(listeners):
                stack.callback(listener, event)

    return tell_all
