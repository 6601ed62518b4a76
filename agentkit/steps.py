"""The parts of a step that the loop hands off: asking the model, and noticing trouble."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING

from .calls import refusal
from .context import common_start
from .events import Replied, Requested, TextStreamed, Waiting
from .guardrails import summarize
from .messages import Message, Reply, new_id
from .models import ModelError, Request
from .run import Run, results_in

if TYPE_CHECKING:
    from .loop import Agent

MAX_DISCARDED = 3  # empty or malformed replies in a row, before the run fails
MAX_REPEATS = 3  # identical calls with identical results in a row, before it is stuck


def ask_model(agent: "Agent", run: Run, sent: list[Message]) -> Reply:
    """Make one request. `sent` holds the messages of the request before, and is updated."""
    messages = list(agent.context(list(run.messages)))
    kept = common_start(sent, messages)
    sent[kept:] = added = messages[kept:]
    run.emit(Requested(run.steps + 1, kept, added))
    request = Request(
        agent.definition.system_prompt,
        messages,
        list(agent.allowed.values()),
        attempt=run.discarded,
        on_text=lambda text: run.emit(TextStreamed(text)),
        on_wait=lambda seconds, reason: run.emit(Waiting(seconds, reason)),
    )
    started = time.monotonic()
    try:
        reply = agent.model(request)
    except ModelError:
        raise
    except Exception as error:
        raise ModelError(f"The model function failed. {summarize(error)}") from error
    if not isinstance(reply, Reply):
        raise ModelError(f'A model must return a Reply, such as Reply(text="Hi"), not {reply!r}.')

    # A model may hand out one id twice, or a script one Reply twice, so each call gets a new id.
    calls = [replace(call, id=new_id("call")) for call in reply.calls]
    reply = replace(reply, calls=calls, seconds=reply.seconds or time.monotonic() - started)
    run.steps += 1
    run.usage += reply.usage
    run.discarded = run.discarded + 1 if _is_unusable(reply) else 0
    run.emit(Replied(reply))
    return reply


def _is_unusable(reply: Reply) -> bool:
    return reply.stop == "malformed" or (reply.stop == "complete" and reply.is_empty)


def handle_incomplete(run: Run, reply: Reply) -> None:
    """Deal with a reply that is neither a whole answer nor whole calls. Its calls never run."""
    detail = f" ({reply.detail})" if reply.detail else ""
    if _is_unusable(reply):  # it stays out of the history, and the loop asks again
        if run.discarded % MAX_DISCARDED == 0:
            run.end("failed", f"{MAX_DISCARDED} replies in a row were empty or malformed{detail}.")
    elif reply.stop == "blocked":
        run.end("blocked", f"The provider refused to answer{detail}.")
    elif reply.stop in ("truncated", "unfinished"):
        if not reply.is_empty or (reply.stop == "unfinished" and reply.opaque):
            run.messages.append(reply)
        for call in reply.calls:
            run.answer(refusal(call, "Not run: the reply was cut off, so it may be incomplete."))
        if reply.stop == "truncated":
            run.text = reply.text
            run.end("truncated", f"The reply was cut off by a token limit{detail}.")
    else:
        run.end("failed", f"The model stopped without finishing{detail}.")


def whole_answer(run: Run) -> str:
    """The last reply's text, after any parts that the provider sent before it paused the turn."""
    *earlier, last = (m for m in run.messages[run.start :] if isinstance(m, Reply))
    text = last.text
    while earlier and earlier[-1].stop == "unfinished" and not earlier[-1].calls:
        text = earlier.pop().text + text
    return text


def is_stuck(agent: "Agent", run: Run) -> bool:
    """Did the latest step complete a series of identical calls with identical results?"""
    recent = run.messages[max(run.start, len(run.messages) - 2 * MAX_REPEATS) :]
    results = list(results_in(recent))
    new = len(list(results_in(recent[-1:])))
    repeats, previous = 0, None
    for result in results[-(new + MAX_REPEATS - 1) :]:
        seen = (result.call, result.content, result.is_error)
        repeats = repeats + 1 if seen == previous else 1
        previous = seen
        tool = agent.allowed.get(result.call.name)
        if repeats == MAX_REPEATS and not (tool and tool.polls):
            return True
    return False
