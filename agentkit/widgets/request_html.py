"""A request as HTML: all that the model was told at one step."""

import json

from ..events import Started
from ..messages import Message, Reply, ToolResult, ToolResults
from .attachment_html import attachments_html
from .markup import call_html, code, count, escape, fold, prose, tag
from .trace_data import TraceData

RECENT = 8  # older messages are folded away
CHARACTERS = 1_000_000  # shared among a request's messages; the default context is smaller


def request_at(data: TraceData, index: int, title: str = "") -> str:
    step, messages = data.steps[index], data.messages_at(index)
    before = data.steps[index - 1] if index else None
    limit = _limit(messages)
    parts = [_message(m, bool(before) and n >= step.kept, limit) for n, m in enumerate(messages)]
    if len(parts) > RECENT + 1:
        parts[:-RECENT] = [fold(count(len(parts) - RECENT, "earlier message"), *parts[:-RECENT])]
    facts = count(len(messages), "message")
    if before:
        facts += f", {len(step.added):,} new"
        dropped = before.kept + len(before.added) - step.kept
        facts += f", {dropped:,} dropped or replaced" if dropped else ""
    whose = f", for {escape(data.setup.agent)}" if data.within else ""
    title = tag("b", "", title or f"Sent to the model at step {step.number}{whose}")
    top = tag("div", "caption", title, tag("small", "facts", facts))
    return tag("div", "request", top, setup(step.setup), *parts)


def setup(started: Started) -> str:
    tools = []
    for tool in started.tools:
        name = tag("code", "name", tag("b", "", escape(tool["name"])))
        schema = json.dumps(tool["input_schema"], ensure_ascii=False)
        description = escape(tool["description"], 4000).replace("\n", "<br>")
        tools.append(fold(f"{name} {description}", code(schema, 20_000)))
    system = _part("system", False, prose(started.system, 50_000))
    return f"{system} {_part('tools', False, *tools)}"


def _limit(messages: list[Message]) -> int:
    """The characters to show of each text: all of them, unless the request is enormous."""
    if sum(message.size for message in messages) <= CHARACTERS:
        return CHARACTERS
    texts = sum(len(m.results) if isinstance(m, ToolResults) else 1 for m in messages)
    return CHARACTERS // texts


def _message(message: Message, is_new: bool, limit: int) -> str:
    if isinstance(message, ToolResults):
        return _part("result", is_new, *(_result(result, limit) for result in message.results))
    if isinstance(message, Reply):
        calls = (tag("div", "", call_html(call, limit)) for call in message.calls)
        return _part("model", is_new, prose(message.text, limit), *calls)
    return _part("user", is_new, prose(message.text, limit), attachments_html(message.attachments))


def _result(result: ToolResult, limit: int) -> str:
    label = tag("b", "label", "✕ error") if result.is_error else ""
    attached = attachments_html(result.attachments)
    return tag("div", "bad", label, code(result.content, limit), attached)


def _part(role: str, is_new: bool, *inner: str) -> str:
    label = tag("b", "role", role, tag("small", "", "new" if is_new else ""))
    body = tag("blockquote", "", *inner) or "<small>(none)</small>"
    return tag("div", "part new" if is_new else "part", label, body)
