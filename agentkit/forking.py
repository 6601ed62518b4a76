"""Go back to a step of a run, perhaps change a result, and let the agent go on from there.

A fork is rebuilt from the run's events, so no tool runs again. Nor is any tool's work undone.
"""

from collections.abc import Iterator
from dataclasses import replace

from ._support.interrupts import drop_last_reply, stop_early
from ._support.lifecycle import drop_results_from, reopen
from ._support.limits import count_tokens, replies_by_step
from ._support.normalize import snapshot
from ._support.timeouts import INTERRUPTED
from .events import (
    Answered,
    Ended,
    Event,
    Judged,
    Replied,
    Requested,
    Screened,
    Started,
    Summarised,
)
from .messages import Message, ToolCall, ToolResults, UserMessage
from .mistakes import check_run
from .run import Run
from .steps import add_reply, answer_text
from .untrusted import record_untrusted


def fork(
    run: Run,
    step: int,
    *,
    result: str | None = None,
    is_error: bool = False,
    call: int | None = None,
) -> Run:
    """Return a new run that stops after `step` and its calls. `agent.resume` continues it.

    Step 0 keeps only the user's message. `result` replaces that step's result. If the
    step made several calls, `call` says which: 0 is the first. The given run is left as it was.

    The fork has its own id, and is "interrupted", or "done" at the final answer. It keeps earlier
    turns (to go back into one, fork that turn's run), and the summaries and untrusted marks from
    before the cut. A Task call in the chosen step keeps all that its subagent did. If the step is a
    subagent's, that subagent goes on from there, and then the agents that wait for it.
    """
    check_run(run, "fork")
    turn = next(iter(run.messages[run.start :]), None)
    if not isinstance(turn, UserMessage):
        raise ValueError("This run's input was refused, so it has no step to go back to.")
    events = list(run.events)
    at = _reply_at(events, step)
    if result is not None:
        _edit(run, events, at, result, is_error, call)
    elif is_error or call is not None:
        raise ValueError('Give the new text too: fork(run, step, result="...").')
    within = events[at].within if step else ""

    events = _until(events, at, within)
    turn = replace(turn, untrusted=False)
    forked = Run(run.agent, [*run.messages[: run.start], _own(turn, _summaries(events))], run.start)
    forked.metadata = snapshot(run.metadata)
    runs = _rebuild(forked, events)
    read_before_the_cut = [*forked.messages, *_read_in(forked.events)]
    record_untrusted(forked, read_before_the_cut)
    if forked.status == "done":
        forked.output = run.output
    elif runs[within].status != "done":
        runs[within].status = "running"
    _stop(forked)
    if forked.status != "done":
        forked.reason = f"Forked after step {step}."
    return forked


def _reply_at(events: list[Event], step: int) -> int:
    """Where in the events that step's reply is. For step 0, -1."""
    places = {0: -1} | replies_by_step(events)
    if not isinstance(step, int) or not 0 <= step <= max(places):
        raise ValueError(f"step must be a whole number from 0 to {max(places)}, not {step!r}.")
    if step not in places:
        raise ValueError(f"Step {step} got no reply. Fork at an earlier step.")
    return places[step]


def _edit(
    run: Run, events: list[Event], at: int, text: str, is_error: bool, position: int | None
) -> None:
    replied = events[at] if at >= 0 else None
    calls = replied.reply.calls if isinstance(replied, Replied) else []
    if not calls:
        raise ValueError("That step made no call, so it has no result to edit.")
    if position not in range(len(calls)) and (position is not None or len(calls) > 1):
        choices = ", ".join(f"call={n} for {call.name}" for n, call in enumerate(calls))
        raise ValueError(f"Say which result to edit: {choices}.")
    call = calls[position or 0]
    has_finished = call.id not in _unfinished(run.copy())
    for index in reversed(range(at, len(events))):
        event = events[index]
        if has_finished and isinstance(event, Answered) and event.result.call.id == call.id:
            # `ran`, `marks` and `subresults` stay: new words do not change what happened.
            emptied = replace(event.result, whole="", attachments=())
            edited = replace(emptied, content=text, is_error=is_error)
            events[index] = replace(event, result=edited)
            return
    raise ValueError(f"{call.name} has no result to edit, since it has not finished.")


def _unfinished(run: Run) -> Iterator[str]:
    """The ids of the calls that resuming would go on with. Any result of theirs only stands in."""
    reopen(run)
    yield from (call.id for call in run.unanswered)
    for child in run.children.values():
        yield from _unfinished(child)


def _until(events: list[Event], at: int, within: str) -> list[Event]:
    """Drop what followed from the step. A subagent that worked beside it keeps all its work."""
    asks = (n for n, e in enumerate(events) if n > at and isinstance(e, Requested | Summarised))
    ends = {within: next((n for n in asks if events[n].within == within), len(events))}
    callers = {e.call.id: e.within for e in events if isinstance(e, Judged)}
    later = enumerate(events[at:], at)  # before it, a Task's result can only have stood in
    answers = {e.result.call.id: n for n, e in later if isinstance(e, Answered)}
    while within:  # those who delegated go back to waiting for their Task
        ends[callers[within]] = min(ends[within], answers.get(within, len(events)))
        within = callers[within]

    kept, begun = [], {""}
    for index, event in enumerate(events):
        if event.within in begun and index < ends.get(event.within, len(events)):
            kept.append(event)
            if isinstance(event, Judged) and event.verdict in ("allow", "approved"):
                begun.add(event.call.id)
    return kept


def _rebuild(root: Run, events: list[Event]) -> dict[str, Run]:
    """Do to the run what the loop did. Return it and its subagents' runs, by `event.within`."""
    runs = {"": root}
    calls: dict[str, tuple[Run, ToolCall]] = {}  # by id, each with the run that made it
    prompts: dict[str, str] = {}  # by `within`, unless a hook changed it
    written = _summaries(events)
    for event in events:
        if event.within not in runs:
            caller, task = calls[event.within]
            runs[task.id] = caller.adopt(task.id, Run(task.args["agent"], []))
            prompts[task.id] = task.args["prompt"]
        run = runs[event.within]
        match event:
            case Started():
                reopen(run)
            case Screened(subject="input"):
                prompts.pop(event.within, None)
            case Requested(added=added) if not run.messages:
                opening = _opening(added, prompts.get(event.within))
                run.messages = [_own(message, written) for message in opening]
            case Replied(reply=reply):
                count_tokens(run, reply, steps=1)
                add_reply(run, reply)
            case Summarised(reply=reply):
                count_tokens(run, reply)
            case Judged(call=call):
                drop_results_from(run, [call.id])
                calls[call.id] = run, call
            case Answered(result=result):
                drop_results_from(run, [result.call.id])  # one that stood in, at an interruption
                run.add_result(result, is_final=result.content != INTERRUPTED)
            case Ended(status="done"):
                run.text, run.status = answer_text(run), "done"
            case Ended(status=status, reason=reason):
                run.end(status, reason)
                if status in ("interrupted", "failed") and run.messages:
                    drop_last_reply(run)

    # Subagents that worked side by side can leave gaps in the numbers.
    steps = sorted({event.step for event in events if isinstance(event, Requested)})
    numbers = {old: new for new, old in enumerate(steps, 1)}
    events = [replace(e, step=numbers[e.step]) if isinstance(e, Requested) else e for e in events]
    root.events = [replace(event, run_id=runs[event.within].id) for event in events]
    return runs


def _read_in(events: list[Event]) -> Iterator[Message]:
    """All the text that reached the run or its subagents, where untrusted text could be."""
    for event in events:
        if isinstance(event, Started):
            yield UserMessage(event.system)
        elif isinstance(event, Requested):
            yield from event.added
        elif isinstance(event, Answered):
            yield ToolResults([event.result])


def _stop(run: Run) -> None:
    """Leave it as Ctrl-C would. A call that waits for a person is not run, so that one question
    cannot be approved in both runs."""
    for call_id, child in list(run.children.items()):
        if child.messages:
            _stop(child)
        else:
            del run.children[call_id]  # it had not begun
    if run.status in ("running", "paused"):
        stop_early(run)


def _opening(sent: list[Message], prompt: str | None) -> list[Message]:
    """A subagent's first message, without what a context function added and would add again."""
    if prompt is None:
        return sent
    first = UserMessage(prompt)
    return [next((message for message in sent if message == first), first)]


def _summaries(events: list[Event]) -> set[str]:
    return {event.reply.text.strip() for event in events if isinstance(event, Summarised)}


def _own(message: Message, written: set[str]) -> Message:
    """A turn's summaries are written into its user message. A fork gets those before the cut."""
    if not isinstance(message, UserMessage):
        return message
    return replace(message, summaries={k: v for k, v in message.summaries.items() if v in written})
