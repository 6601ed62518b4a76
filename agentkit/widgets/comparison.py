"""Two runs side by side, with their first difference marked."""

import json
import re
from difflib import SequenceMatcher
from itertools import zip_longest

from .._support.history import attachments_in
from ..attachments import digests
from ..context import common_start
from ..events import Started
from ..run import Run
from . import timeline
from .markup import STYLES, Page, card, escape, stylesheet, tag
from .trace_data import Step, TraceData, trace_data_of

STYLE = stylesheet(STYLES / "compare.css")
EXCERPT = 1200  # characters of a text that differs
# Inline, because JupyterLab's own style for tables is all that an untrusted notebook has.
CELL = '<td style="text-align:left;vertical-align:top;width:50%">'


def compare(a: Run, b: Run, labels: tuple[str, str] = ("A", "B")) -> Page:
    """Show what differs in two runs' set-up, and the first step at which they behave otherwise."""
    if isinstance(labels, str) or len(labels) != 2:
        raise ValueError('Give one label for each run, such as labels=("vague", "explicit").')
    left, right = trace_data_of(a), trace_data_of(b)
    titles = [tag("b", "tab", escape(str(label))) for label in labels]
    rows = [_pair(titles[0] + timeline.heading(left), titles[1] + timeline.heading(right), "heads")]

    before, after = _setup(left, right), _setup(right, left)
    changed = [name for name in before if before[name] != after[name]]
    for name in changed:
        rows.append(_banner(f"≠ Set-up: {name}", "setup"))
        rows.append(_pair(*_marked(before[name], after[name]), "texts"))
    rows.append(_pair(timeline.first_row(left), timeline.first_row(right)))

    found = ""
    for number, steps in enumerate(zip_longest(left.steps, right.steps), 1):
        aspect = "" if found else _difference(*steps)
        if aspect:
            found = f"First difference, at step {(steps[0] or steps[1]).number}: {aspect}"
            rows.append(_banner(f"≠ {found}", "first"))
        rows.append(_pair(_cell(left, number), _cell(right, number), "first" if aspect else ""))
    if not found and left.ending != right.ending:
        found = "First difference: how they ended"
        rows.append(_banner(f"≠ {found}", "first"))
    elif not found:
        found = "Both runs behaved alike"
        rows.append(_banner(f"= {found}", "setup"))
    summary = f"Set-up differs in {', '.join(changed)}" if changed else "Same set-up"
    return Page(card(STYLE, tag("table", "compare", *rows)), f"{summary}. {found}.")


def _cell(data: TraceData, number: int) -> str:
    rows = "".join(timeline.step_row(data, step) for step in data.steps[number - 1 : number])
    return rows + timeline.last_row(data) if number == len(data.steps) else rows


def _setup(data: TraceData, other: TraceData) -> dict[str, str]:
    tools = data.setup.tools
    names, others = ({tool["name"] for tool in each.setup.tools} for each in (data, other))
    schemas = {tool["name"]: json.dumps(tool["input_schema"], sort_keys=True) for tool in tools}
    parameters = [f"{name}: {schemas[name]}" for name in sorted(names & others)]
    if others - names:  # these tools took the place of others, where an added one has no match
        parameters += [schemas[name] for name in schemas if name not in others]
    ours, theirs = _subagents(data), _subagents(other)
    team = [ours[name] for name in sorted(ours.keys() & theirs.keys())]
    attached = attachments_in(data.messages_at(0))
    return {
        "the model": ", ".join(model or timeline.ORIGINS[kind] for kind, model in data.sources),
        "the system prompt": data.setup.system,
        "the tools": "\n".join(f"{tool['name']}: {tool['description']}" for tool in tools),
        "the tools' parameters": "\n".join(parameters),
        "the subagents": "\n".join(
            f"{each.agent}: {each.system} {[tool['name'] for tool in each.tools]}" for each in team
        ),
        "the earlier messages": "\n".join(map(repr, data.messages_at(0)[:-1])),
        "the user's message": data.question,
        "the attachments": "\n".join(f"{each.name} ({each.digest[:12]})" for each in attached),
    }


def _subagents(data: TraceData) -> dict[str, Started]:
    return {each.setup.agent: each.setup for each, _ in data.requests if each.within}


def _behaviour(step: Step) -> dict[str, object]:
    """Ids, times and token counts are left out: they differ between any two runs."""
    reply, actions = step.reply, step.calls.values()
    results = [action.answer.result for action in actions if action.answer]
    subagents = [action.subagent for action in actions if action.subagent]
    return {
        "whether the reply could be used": reply and reply.stop,
        "the calls": reply and reply.calls,
        "the verdicts": [[verdict.verdict for verdict in action.verdicts] for action in actions],
        "a subagent's steps": [list(map(_behaviour, each.steps)) for each in subagents],
        "the results": [(result.content, result.is_error) for result in results],
        "the results' attachments": list(map(digests, results)),
        "the model's words": reply and reply.text,
    }


def _difference(a: Step | None, b: Step | None) -> str:
    if a is None or b is None:
        return "only one run goes on"
    left, right = _behaviour(a), _behaviour(b)
    return next((name for name in left if left[name] != right[name]), "")


def _marked(a: str, b: str) -> tuple[str, str]:
    """Both texts, from shortly before they part, with the words marked that the other lacks."""
    start = max(0, common_start(a, b) - EXCERPT // 3)
    old, new = (re.findall(r"\s+|\S+\s*", text[start : start + EXCERPT]) for text in (a, b))
    left = right = "…" if start else ""
    matcher = SequenceMatcher(None, [w.strip() for w in old], [w.strip() for w in new], False)
    for change, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        name = "span" if change == "equal" else "mark"
        left += tag(name, "", escape("".join(old[old_start:old_end]), EXCERPT))
        right += tag(name, "", escape("".join(new[new_start:new_end]), EXCERPT))
    end = start + EXCERPT
    return _excerpt(left, is_cut=len(a) > end), _excerpt(right, is_cut=len(b) > end)


def _excerpt(html: str, is_cut: bool) -> str:
    shown = tag("div", "text", html.replace("\n", "<br>"), "…" if is_cut else "")
    return shown or "<small>(none)</small>"


def _pair(left: str, right: str, kind: str = "") -> str:
    return tag("tr", kind, f"{CELL}{left}</td>{CELL}{right}</td>")


def _banner(text: str, kind: str) -> str:
    return tag("tr", f"banner {kind}", f'<th colspan="2" style="text-align:left">{text}</th>')
