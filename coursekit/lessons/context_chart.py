"""What filled the model's context at each step, and what was dropped. It reads only events."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from agentkit import Message, Reply, Run, ToolResults
from agentkit.context import CHARACTERS_PER_TOKEN, show_call
from agentkit.events import Event
from agentkit.widgets.markup import Page, card, count, escape, fold, tag
from agentkit.widgets.trace_data import TraceData

from .charts import BAR, INK, MUTED
from .html_table import html_table

COLOURS = {
    "prompt and tools": "#8c959f",  # a grey that shows on both themes
    "user": INK,
    "marker or summary": "var(--jp-success-color1,#388e3c)",
    "model": "var(--jp-warn-color1,#f57c00)",
    "results": BAR,
    "dropped": "repeating-linear-gradient(135deg,var(--jp-error-color1,#d32f2f) 0 1.5px,"
    "transparent 0 5px)",
}
MAX_NAMED = 4


@dataclass
class ContextUsage:
    """One request."""

    step: int
    characters: Counter[str]  # by kind; "dropped" is what this step lost, and was not sent
    losses: list[str] = field(default_factory=list)  # the same, in words

    @property
    def sent(self) -> int:
        return self.characters.total() - self.characters["dropped"]


def usage_by_step(data: TraceData) -> Iterator[ContextUsage]:
    messages: list[Message] = []
    uncut: list[Message] = []  # what this step would send, had nothing been dropped
    for step in data.steps:
        messages[step.kept :] = step.added
        setup = len(step.setup.system) + sum(len(json.dumps(tool)) for tool in step.setup.tools)
        usage = ContextUsage(step.number, Counter({"prompt and tools": setup}))
        now = _pieces(messages)
        for (kind, _, _), size in now.items():
            usage.characters[kind] += size
        for (kind, name, key), size in _pieces(uncut).items():
            left = now.get((kind, name, key))
            if kind != "marker or summary" and (left or 0) < size:
                usage.characters["dropped"] += size - (left or 0)
                if name:
                    usage.losses.append(f"{'Dropped' if left is None else 'Shortened'} {name}")
        yield usage
        results = [action.answer.result for action in step.calls.values() if action.answer]
        # A reply that the loop threw away never entered the history, so no context dropped it.
        is_kept = step.reply and (results or step.reply.stop == "unfinished")
        uncut = [*messages, step.reply] if step.reply and is_kept else list(messages)
        uncut.append(ToolResults(results))


def _pieces(messages: list[Message]) -> Counter[tuple[str, str, str]]:
    """Sizes, by (kind, a name for the reader, what tells it from others of that name)."""
    sizes: Counter[tuple[str, str, str]] = Counter()
    for message in messages:
        if isinstance(message, ToolResults):
            for result in message.results:
                size = ToolResults([result]).size
                sizes["results", show_call(result.call), result.call.id] += size
        elif isinstance(message, Reply):
            name = "" if message.calls else f"the answer “{message.text}”"
            sizes["model", name, "".join(call.id for call in message.calls)] += message.size
        else:
            kind = "marker or summary" if message.is_marker else "user"
            sizes[kind, f"the message “{message.text}”", ""] += message.size
    return sizes


def show_context(source: Run | Iterable[Event]) -> Page:
    """A bar for each request of a run. Give it the run, or its events."""
    events = list(source.events if isinstance(source, Run) else source)
    if not all(isinstance(event, Event) for event in events):
        raise TypeError("show_context takes the run itself: show_context(run).")
    data = TraceData(events)
    steps = list(usage_by_step(data))
    largest = _tokens(max((usage.sent for usage in steps), default=0))
    scale = max([1, *(usage.characters.total() for usage in steps)])
    facts = f"{count(len(steps), 'request')}, the largest about {count(largest, 'token')}"
    origins = ", ".join(dict.fromkeys(origin for origin, _ in data.sources))
    head = tag(
        "div",
        "head",
        tag("b", "title", "What fills the context"),
        tag("span", "source", origins and f"{origins} replies"),
        tag("small", "facts", facts),
    )
    legend = " ".join(
        f'<small style="white-space:nowrap;margin-right:12px"><span style="display:inline-block;'
        f'width:10px;height:10px;background:{colour}"></span> {kind}</small>'
        for kind, colour in COLOURS.items()
    )
    rows = " ".join(_row(usage, scale) for usage in steps)
    body = tag("div", "body", legend, f'<div style="max-height:640px;overflow:auto">{rows}</div>')
    figures = fold(f"The figures, at {CHARACTERS_PER_TOKEN} characters a token", _table(steps))
    return Page(card(head, body, tag("div", "foot", figures)), f"Context: {facts}")


def _row(usage: ContextUsage, scale: int) -> str:
    bars = "".join(
        f'<span title="{kind}: {_tokens(size):,}" style="width:{size / scale:.2%};'
        f'background:{colour}"></span>'
        for kind, colour in COLOURS.items()
        if (size := usage.characters[kind])
    )
    losses = [escape(loss, 110) for loss in usage.losses[:MAX_NAMED]]
    losses += [f"and {len(usage.losses) - MAX_NAMED:,} more"] * (len(usage.losses) > MAX_NAMED)
    named = tag("small", "", " <br>".join(losses))
    return (
        '<div style="display:flex;gap:12px;align-items:center;margin-top:6px">'
        f'<span style="flex:0 0 4.5em;{MUTED}">Step {usage.step} </span>'
        f'<span style="flex:1;display:flex;gap:1px;height:18px">{bars}</span>'
        f'<span style="flex:0 0 7.5em;text-align:right">{_tokens(usage.sent):,} tokens</span></div>'
        f'<div style="margin-left:calc(4.5em + 12px)">{named}</div>'
    )


def _table(steps: list[ContextUsage]) -> str:
    rows = [[str(s.step), *(f"{_tokens(s.characters[k]):,}" for k in COLOURS)] for s in steps]
    return html_table(["Step", *COLOURS], rows)


def _tokens(characters: int) -> int:
    return round(characters / CHARACTERS_PER_TOKEN)
