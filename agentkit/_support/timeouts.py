"""Running calls on worker threads, which lets them have a time limit and run side by side."""

import threading
import time
from collections.abc import Callable

from ..messages import TIMED_OUT, ToolCall, ToolResult, refusal
from ..run import Pause, Run
from ..tools import Tool, ValidCall
from ..untrusted import remember_untrusted
from . import worker_threads
from .agent_protocol import AgentLike
from .async_tools import CancelScope
from .runtime import runtime_of, stop_if_abandoned
from .subagents import tool_for

NOT_STARTED = "Not run: the run was interrupted."
INTERRUPTED = "Interrupted: outcome unknown. The tool had started, and may have finished."
CLEANUP_SECONDS = 1.0  # how long a cancelled `async def` tool gets for its `finally`

# The three stages of a call, from `calls.py`.
Check = Callable[[AgentLike, Run, ToolCall], ValidCall | Pause | ToolResult]
Execute = Callable[[AgentLike, Run, ValidCall], ToolResult | Pause]
Finish = Callable[[AgentLike, Run, Tool | None, ToolResult, float], None]

# The ids of acting calls that are on a worker thread right now. A thread cannot be stopped, so
# one can still be here after its run has given up on it.
_acting: set[str] = set()


def has_timeout(agent: AgentLike, group: list[ToolCall]) -> bool:
    tool = tool_for(agent, group[0])
    return tool is not None and tool.timeout is not None


def unknown_outcome(run: Run, valid: ValidCall) -> ToolResult | None:
    """A result for a call that must not start, since nobody knows what has already happened."""
    if valid.call.id in run.started:  # in a process that died
        return ToolResult(valid.call, INTERRUPTED, is_error=True)
    if _acting and not valid.tool.read_only and any(r.call.id in _acting for r in run.all_results):
        why = "Not run: an earlier action is still running. Its outcome is unknown."
        return refusal(valid.call, why)
    return None


def run_with_timeouts(
    agent: AgentLike,
    run: Run,
    group: list[ToolCall],
    check: Check,
    execute: Execute,
    finish: Finish,
) -> Pause | None:
    """Check and start each call in order. Then wait for them, and record their results in order."""
    runtime = runtime_of(run)
    running: list[BackgroundCall] = []

    def wait_for_all() -> Pause | None:
        pause = None
        for each in running:
            outcome, seconds = each.wait()
            if isinstance(outcome, Pause):  # a subagent has a question
                pause = pause or outcome
            elif not pause:
                finish(agent, run, each.valid.tool, outcome, seconds)
            elif outcome.call.id not in run.children:  # a subagent keeps its work till the answer
                del run.started[outcome.call.id]
            runtime.abandon.pop(each.valid.call.id, None)
        running.clear()
        return pause

    for call in group:
        with runtime.judging:
            checked = check(agent, run, call)
            if isinstance(checked, ValidCall):
                stop_if_abandoned(run)
                background = BackgroundCall(checked, lambda valid: execute(agent, run, valid))
                runtime.abandon[call.id] = background.abandon
                run.mark_started(checked.call)
                if checked.tool.untrusted:  # now, as the next call is judged before its result
                    remember_untrusted(run)
                background.start()
                running.append(background)
                continue
        if pause := wait_for_all():  # results and questions come in call order
            return pause
        if isinstance(checked, Pause):
            return checked
        finish(agent, run, None, checked, 0.0)
    return wait_for_all()


class BackgroundCall:
    """One call on a worker thread. It is started, and then either waited for or abandoned."""

    def __init__(
        self, valid: ValidCall, execute: Callable[[ValidCall], ToolResult | Pause]
    ) -> None:
        self.valid, self.execute = valid, execute
        self.ticket = threading.Lock()  # taken once: to start the tool, or to call it off
        self.scope = CancelScope()

    def start(self) -> None:
        self.started = time.monotonic()
        if not self.valid.tool.read_only:
            _acting.add(self.valid.call.id)
        self.outbox = worker_threads.start(self._run)

    def wait(self) -> tuple[ToolResult | Pause, float]:
        """Return what came of it, and the seconds that it took."""
        tool, timeout = self.valid.tool, self.valid.tool.timeout or 0.0
        if finished := worker_threads.wait(self.outbox, self.started + timeout):
            outcome, seconds = finished
            return outcome, seconds
        if self.scope.cancel():  # unlike a thread, an `async def` tool can be stopped
            worker_threads.wait(self.outbox, time.monotonic() + CLEANUP_SECONDS, raises=False)
        content = f"Timed out after {timeout:g} s"
        if not tool.read_only:
            content += ": outcome unknown. The action may still happen, so do not repeat it"
        return ToolResult(self.valid.call, f"{content}.", is_error=True).marked(TIMED_OUT), timeout

    def abandon(self) -> bool:
        """The run stops without waiting. Return whether the tool had started."""
        if self.ticket.acquire(blocking=False):
            _acting.discard(self.valid.call.id)
            return False
        self.scope.cancel()
        return True

    def _run(self) -> tuple[ToolResult | Pause, float]:
        if not self.ticket.acquire(blocking=False):
            return refusal(self.valid.call, NOT_STARTED), 0.0
        self.scope.enter()
        try:
            return self.execute(self.valid), time.monotonic() - self.started
        finally:
            _acting.discard(self.valid.call.id)
