"""A run as HTML: a heading, the user's message, a row for each step, and how it ended.

It also has to read well with no style at all, so words and plain tags carry the meaning.
"""

from .._support.timeouts import INTERRUPTED
from ..events import Judged, Screened
from ..messages import Reply, ToolResult, Usage
from .approval_text import preview_html
from .attachment_html import attachments_html
from .markup import call_html, code, count, escape, fold, prose, tag
from .trace_data import CallData, Step, TraceData, model_seconds

ORIGINS = {
    "live": "live",
    "recorded": "recorded",
    "relayed": "recorded",
    "scripted": "scripted, not a real model",
    "person": "played by a person",
}
VERDICTS = {
    "allow": ("good", "✓ allowed"),
    "ask": ("warn", "? asks a person"),
    "deny": ("bad", "⊘ denied"),
    "approved": ("good", "✓ approved by a person"),
    "declined": ("bad", "⊘ denied by a person"),
}
STOPS = {
    "complete": "Empty reply: discarded",  # shown only when it is empty
    "malformed": "Malformed reply: discarded",
    "truncated": "Cut off by a token limit",
    "unfinished": "The provider paused this turn",
    "blocked": "Blocked",
    "failed": "The model stopped without finishing",
}
STATUSES = {"done": ("good", "✓"), "paused": ("warn", "?")}
SEPARATOR = "<i>·</i>"  # shown only where there is no style to keep things apart
LONG = 12  # with more steps than this, the rows scroll
PREVIEW = 320  # characters of a result, before the rest is folded away
FOLDS = 100  # later steps keep only the preview, so that a long run's page stays light


def heading(data: TraceData) -> str:
    sources = (
        tag("span", f"source {origin}", SEPARATOR, tag("b", "", ORIGINS[origin]), escape(model))
        for origin, model in data.sources
    )
    totals = _facts(count(len(data.requests), "step"), data.usage, data.model_seconds)
    return tag("div", "head", tag("b", "title", escape(data.setup.agent)), *sources, totals)


def first_row(data: TraceData) -> str:
    earlier = len(data.steps[0].added) - 1 if data.steps and data.steps[0].number == 1 else 0
    note = tag("small", "facts", f"after {count(earlier, 'earlier message')}") if earlier else ""
    attached = attachments_html(data.attachments)
    said = prose(data.question), attached, *map(_text_verdict, data.text_verdicts)
    row = tag("div", "row user", tag("b", "dot", "Task" if data.within else "User"), note, *said)
    if data.within and not any(said):
        row = ""
    if calls := [_call(action) for action in data.resumed_calls.values()]:
        row += tag("div", "row", tag("b", "dot", "…"), tag("small", "", "Resumed"), *calls)
    return row


def step_row(data: TraceData, step: Step, is_running: bool = False, kinds: str = "row") -> str:
    waits = [_note(f"Waiting {w.seconds:.0f} s to try again", w.reason) for w in step.waits]
    dot = tag("b", "dot", f"<span>Step </span>{step.number}")
    if step.reply is None:
        doing = "The model is writing" if step.streamed else "Waiting for the model"
        state = tag("small", "busy", doing) if is_running else _note("No reply")
        return tag("div", kinds, dot, *waits, prose("".join(step.streamed)), state)
    reply = step.reply
    facts = _facts("", reply.usage, model_seconds(reply))
    if reply.origin == "person" or len(data.sources) > 1:  # the heading cannot say who gave it
        source = escape(reply.model) or ORIGINS[reply.origin]
        facts = tag("small", "facts", SEPARATOR, source) + facts
    actions = (step.calls.get(call.id, CallData(call)) for call in reply.calls)
    calls = [_call(action, is_running, step.number <= FOLDS) for action in actions]
    is_whole = reply.stop == "complete" and not reply.is_empty
    is_refused = any(each.verdict == "deny" for each in step.text_verdicts)
    problem = "" if is_whole or is_refused else _note(STOPS[reply.stop], reply.detail)
    text = tag("div", "answer" if is_whole and not calls else "said", prose(reply.text.strip()))
    caption = tag("small", "", _caption(reply))
    text_verdicts = map(_text_verdict, step.text_verdicts)
    return tag("div", kinds, dot, caption, facts, *waits, text, *text_verdicts, *calls, problem)


def last_row(data: TraceData) -> str:
    status, reason = data.ending.status, data.ending.reason
    if status == "running":
        return ""
    if status == "paused":
        reason = "A call waits for a person."  # the call's own row says why
    tone, sign = STATUSES.get(status, ("bad", "✕"))
    reason = f"{reason} {data.ending.exception}".strip()
    words = tag("b", "status", status), tag("span", "text", escape(reason, 1000))
    return tag("div", f"row end {tone}", tag("b", "dot", sign), *words)


def all_rows(data: TraceData) -> str:
    rows = _rows(data)
    return tag("div", "long", rows) if len(data.requests) > LONG else rows


def _rows(data: TraceData, is_running: bool = False) -> str:
    steps = (step_row(data, step, is_running) for step in data.steps)
    return tag("div", "rows", first_row(data), *steps, last_row(data))


def _subagent(data: TraceData, is_running: bool) -> str:
    """A card within the card, so it needs no style of its own."""
    rows = _rows(data, is_running and data.ending.status == "running")
    return f'<div class="ak" style="margin:8px 12px">{heading(data)} {rows}</div>'


def _caption(reply: Reply) -> str:
    if reply.stop != "complete" or reply.is_empty:
        return "The model replies"
    if reply.calls:
        return f"The model asks for {count(len(reply.calls), 'tool call')}"
    return "The model answers"


def _call(action: CallData, is_running: bool = False, can_fold: bool = True) -> str:
    tone, badge = VERDICTS[action.verdicts[-1].verdict] if action.verdicts else ("", "")
    kinds, outcome, seconds = "call", "", ""
    # A stopped subagent's card shows what it did, so its outcome is not unknown to the reader.
    if action.answer and not (action.subagent and action.answer.result.content == INTERRUPTED):
        result = action.answer.result
        outcome = _outcome(result, can_fold)
        kinds = "call bad" if result.is_error else "call"
        seconds = _duration(action.answer.seconds) if result.ran and action.answer.seconds else ""
    elif tone == "warn":
        kinds = "call warn"
    elif not action.subagent:  # a subagent's own card says how far it is
        if is_running and tone == "good":
            outcome = tag("small", "busy", "Running")
        if not is_running and not badge:
            badge = "not run"
    verdict = tag("b", f"badge {tone}".strip(), badge)
    top = tag("div", "top", call_html(action.call), verdict, tag("small", "", seconds))
    middle = _verdicts_and_subagent(action, is_running, can_fold)
    return tag("blockquote", kinds, top, *middle, tag("div", "out", outcome))


def _verdicts_and_subagent(action: CallData, is_running: bool, can_fold: bool) -> list[str]:
    """What happened between a call and its result."""
    parts = [_reason(verdict) for verdict in action.verdicts if verdict.hook]
    previews = [verdict.preview for verdict in action.verdicts if verdict.preview]
    if previews and action.answer and can_fold:  # until the answer, the question shows it
        title = tag("small", "", "What the person was shown")
        parts.append(tag("div", "why", fold(title, preview_html(previews[-1]))))
    if action.subagent:
        parts.append(_subagent(action.subagent, is_running))
    return [*parts, *map(_text_verdict, action.text_verdicts)]


def _outcome(result: ToolResult, can_fold: bool) -> str:
    label = "↳"
    if result.is_error:
        label = "? unknown" if result.is_unknown else "✕ error" if result.ran else "✕ not run"
    text = tag("b", "label", label) + " " + _result(result.content, can_fold)
    text += attachments_html(result.attachments, with_thumbnails=can_fold)
    if result.exception:
        text += tag("div", "", tag("small", "", "Only you see this:"), code(result.exception))
    return text


def _reason(verdict: Judged) -> str:
    if verdict.verdict == "deny":  # its reason is in the result
        return _guardrail(verdict.hook, "stopped this call.")
    return _guardrail(verdict.hook, "asked:", escape(verdict.reason, 1000))


def _text_verdict(event: Screened) -> str:
    done = "refused" if event.verdict == "deny" else "changed"
    return _guardrail(event.hook, f"{done} the {event.subject}.")


def _guardrail(name: str, *did: str) -> str:
    return tag("div", "why", f"Guardrail <code>{escape(name)}</code>", *did)


def _result(content: str, can_fold: bool) -> str:
    preview = "\n".join(content[:PREVIEW].split("\n")[:5])
    if preview == content or not can_fold:
        return code(content, len(preview))
    summary = code(preview) + tag("small", "", f"… {count(len(content), 'character')}")
    return fold(summary, code(content))


def _note(title: str, detail: str = "") -> str:
    return tag("div", "note warn", tag("b", "", f"! {title}."), escape(detail, 1000))


def _facts(first: str, usage: Usage, seconds: float) -> str:
    tokens = f"{usage.input_tokens:,} tokens in"
    tokens += f" ({usage.cache_read_tokens:,} cached)" if usage.cache_read_tokens else ""
    tokens += f", {usage.output_tokens:,} out"
    tokens += f" ({usage.thinking_tokens:,} thinking)" if usage.thinking_tokens else ""
    facts = [first, tokens if usage != Usage() else "", _duration(seconds) if seconds else ""]
    words = " · ".join(filter(None, facts))
    return tag("small", "facts", SEPARATOR, words) if words else ""


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 0.9995 else f"{max(seconds, 0.001) * 1000:.0f} ms"
