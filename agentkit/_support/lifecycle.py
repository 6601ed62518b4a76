"""Before and after the loop: getting a run ready to start or to go on, and tidying up."""

from collections.abc import Collection
from itertools import count, takewhile

from ..events import Screened, Started
from ..hooks import Deny, run_text_hooks
from ..messages import ToolResults, UserMessage
from ..run import Listeners, Run, current_run
from ..untrusted import record_untrusted
from . import checkpoints, pause_claims
from .agent_protocol import AgentLike
from .crash_recovery import recover
from .history import check_history
from .limits import release_tokens, replies_by_step
from .runtime import Runtime, active, combine, emit, runtime_of


def begin(agent: AgentLike, run: Run, on_event: Listeners, prompt: UserMessage | None) -> None:
    if run.status == "running" and run.events:
        recover(run)  # it was saved in a process that then died
    reopen(run)
    runtime = runtime_of(run) if run.parent else _activate(run)
    unread = _read_history(run, runtime) if prompt else 0
    events = _add_prompt(agent, run, prompt) if prompt else []
    record_untrusted(run, [UserMessage(agent.system_prompt), *run.messages[unread:]])

    runtime.outer[run.id] = current_run.set(run)
    runtime.listener = runtime.listener or combine(on_event)
    declarations = [tool.declaration for tool in agent.allowed.values()]
    attached = list(prompt.attachments) if prompt and run.status != "blocked" else []
    emit(run, Started(run.agent, agent.system_prompt, declarations, agent.guards, attached))
    for event in events:
        emit(run, event)


def finish(run: Run) -> None:
    runtime = runtime_of(run)
    if run.parent:
        release_tokens(run)
    else:
        active.pop(id(run), None)
        if run.status == "done":
            checkpoints.keep(run, runtime.caches)
    runtime.views.pop(run.id, None)
    if outer := runtime.outer.pop(run.id, None):
        current_run.reset(outer)
    if runtime.spans and not run.parent:
        runtime.spans.close()


def _activate(run: Run) -> Runtime:
    runtime = active[id(run)] = Runtime(run)
    replied = replies_by_step(run.events)  # a request that got no reply gives its number back
    runtime.step_numbers = (number for number in count(1) if number not in replied)
    run.saved_events = len(run.events)
    if run.decision:
        pause_claims.claim(run.decision.pause, runtime.claimant)
    return runtime


def _read_history(run: Run, runtime: Runtime) -> int:
    """Check a new turn's history. Return where to look for untrusted text."""
    if checkpoint := checkpoints.take(run.messages):
        runtime.caches = checkpoint.caches
        return checkpoint.start  # that message knows of all before it
    check_history(run.messages)
    return 0


def _add_prompt(agent: AgentLike, run: Run, prompt: UserMessage) -> list[Screened]:
    """Add the user's message to the history, unless a `before_run` hook refuses it."""
    text, events = run_text_hooks(agent.before_run, "input", prompt.text, run)
    if isinstance(text, Deny):
        run.end("blocked", text.reason)
    else:
        run.messages.append(UserMessage(text, attachments=prompt.attachments))
    return events


def reopen(run: Run) -> None:
    """Get ready to go on. A call that is to be taken up again loses the result that stood in."""
    run.status, run.reason, run.pause = "running", "", None
    decision = run.root.decision
    drop_results_from(run, [*run.children, *([decision.pause.call.id] if decision else [])])


def drop_results_from(run: Run, call_ids: Collection[str]) -> None:
    """Take back the latest reply's results, from the first of these calls on."""
    if call_ids and run.messages and isinstance(last := run.messages[-1], ToolResults):
        kept = list(takewhile(lambda result: result.call.id not in call_ids, last.results))
        run.messages[-1:] = [ToolResults(kept)] if kept else []
