"""Reading an audit log: what was denied, what failed, and which guard never fired.

audit = read_audit("audit.jsonl")
audit.denied, audit.failed, audit.approvals  # lists of Row, which a notebook shows as tables
audit.never_fired  # names; audit.fired counts how often each guard did
audit.entries  # every line, as a dict
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

from agentkit import ToolCall
from agentkit._support.call_text import format_call
from agentkit.audit import FORMAT, Entry, read_log

from .lessons.html_table import html_table

MAX_ROWS = 50  # shown in a table. The list itself holds them all.
MAX_CELL = 200  # characters


@dataclass(frozen=True)
class Row:
    """What became of one call, of a message that a guard refused, or of a run."""

    tool: str  # "" for a message or a run
    args: dict[str, Any]
    outcome: str  # such as "denied", "approved" or "failed"
    guard: str  # the guard that denied or asked
    reason: str  # its reason, the person's message, or the error
    # These differ each time that a cell runs, so they are not shown.
    time: str = field(default="", repr=False)
    run: str = field(default="", repr=False)
    call: str = field(default="", repr=False)
    agent: str = field(default="", repr=False)  # who acted, if the log holds that run's start
    within: str = field(default="", repr=False)  # for a subagent, the id of its Task call

    @property
    def cells(self) -> list[str]:
        other = "(a message)" if self.guard else "(a run)"
        call = format_call(ToolCall(self.tool, self.args)) if self.tool else other
        call = f"{self.agent or 'a subagent'}: {call}" if self.within else call
        return [_short(text) for text in (call, self.outcome, self.guard, self.reason)]


class Rows(list[Row]):
    """A list that shows itself as a table."""

    def __repr__(self) -> str:
        lines = [" | ".join(filter(None, row.cells)) for row in self[:MAX_ROWS]]
        return "\n".join([*lines, *self._more()]) or "(none)"

    def _repr_html_(self) -> str:
        rows = [row.cells for row in self[:MAX_ROWS]]
        table = _table(["Call", "Outcome", "Guard", "Reason"], rows)
        return table + "".join(f"<p>{more}</p>" for more in self._more())

    def _more(self) -> list[str]:
        return [f"... and {len(self) - MAX_ROWS:,} more"] if len(self) > MAX_ROWS else []


@dataclass(frozen=True, repr=False)
class Audit:
    entries: list[Entry]
    denied: Rows  # by a guard or by a person
    failed: Rows  # errors, bad arguments, unknown tools, and calls whose result never came
    approvals: Rows  # each question for a person: "approved", "declined" or "waiting"
    stopped: Rows  # runs that ended in a failure, at a limit, or by Ctrl-C
    fired: dict[str, int]  # for each installed guard, how often it denied, asked or changed text
    torn: list[int]  # the numbers of lines that a crash cut short

    @property
    def never_fired(self) -> list[str]:
        """Guards that were installed and never stepped in. Each is untested, or not needed."""
        return [guard for guard, times in self.fired.items() if not times]

    def __repr__(self) -> str:
        parts = [f"{title}:\n{rows!r}" for title, rows in self._sections()]
        never = "\n".join(map(_short, self.never_fired)) or "(none)"
        return "\n\n".join([self._summary(), *parts, f"Never fired:\n{never}"])

    def _repr_html_(self) -> str:
        parts = [f"<h4>{title}</h4>{rows._repr_html_()}" for title, rows in self._sections()]
        guards = [
            [guard, f"{times:,}" if times else "never"] for guard, times in self.fired.items()
        ]
        table = _table(["Guard", "Times fired"], guards)
        return f"<p>{self._summary()}</p>{''.join(parts)}<h4>Guards</h4>{table}"

    def _sections(self) -> list[tuple[str, Rows]]:
        calls = [("Denied", self.denied), ("Failed", self.failed), ("Approvals", self.approvals)]
        return [*calls, ("Stopped runs", self.stopped)] if self.stopped else calls

    def _summary(self) -> str:
        runs = len({entry.get("run") for entry in self.entries if "within" not in entry})
        calls = len({entry.get("call") for entry in self.entries if "tool" in entry})
        torn = f" Lines cut short by a crash: {len(self.torn):,}." if self.torn else ""
        return f"Runs: {runs:,}. Calls: {calls:,}.{torn}"


def read_audit(path: str | Path) -> Audit:
    """Read the file that an `AuditLog` wrote. It may still be in use."""
    lines = list(read_log(path))
    entries = [entry for entry in lines if entry["event"] != "torn"]
    torn = [entry["line"] for entry in lines if entry["event"] == "torn"]
    with FORMAT.reading(path):  # a line may lack a field
        news = list(_news(entries))
        denied = _denied(news)
        failed, approvals = _failed(news, denied), _approvals(news)
        return Audit(entries, denied, failed, approvals, _stopped(news), _fired(news), torn)


def _news(entries: list[Entry]) -> Iterator[Entry]:
    """Each entry with its agent's name, less the repeats of a question that is still waiting."""
    agents = {entry["run"]: entry["agent"] for entry in entries if entry["event"] == "start"}
    verdicts: dict[str | None, str | None] = {}  # the latest on each call
    for entry in entries:
        call, verdict = entry.get("call"), entry.get("verdict")
        if not verdict == verdicts.get(call) == "ask":
            yield entry | {"agent": agents.get(entry["run"], "")}
        verdicts[call] = verdict


def _denied(entries: list[Entry]) -> Rows:
    outcomes = {"deny": "denied", "declined": "declined"}
    return Rows(_row(e, outcomes[e["verdict"]]) for e in entries if e.get("verdict") in outcomes)


def _failed(entries: list[Entry], denied: Rows) -> Rows:
    refused = {row.call for row in denied}
    latest = {e["call"]: e for e in entries if e["event"] in ("verdict", "approval", "result")}
    subagents = {e["within"]: e.get("status") for e in entries if "within" in e}
    rows = Rows()
    for call, entry in latest.items():
        if subagents.get(call) == "paused":
            continue  # a Task call has no result while its subagent waits for a person
        if entry.get("verdict") in ("allow", "approved"):
            unknown = "It is still running, or the program died. It may have acted."
            rows.append(_row(entry | {"reason": unknown}, "no result"))
        elif entry.get("is_error") and call not in refused:
            outcome = "failed" if entry["ran"] else "not run"
            rows.append(_row(entry | {"reason": entry["content"]}, outcome))
    return rows


def _approvals(entries: list[Entry]) -> Rows:
    rows = Rows()
    waiting: dict[str, int] = {}  # where each call's open question is in `rows`
    for entry in entries:
        if entry.get("verdict") == "ask":
            waiting[entry["call"]] = len(rows)
            rows.append(_row(entry, "waiting"))
        elif entry["event"] == "approval" and entry["call"] in waiting:
            index = waiting.pop(entry["call"])
            asked = {"guard": rows[index].guard, "reason": entry["reason"] or rows[index].reason}
            rows[index] = _row(entry | asked, entry["verdict"])
        elif entry["event"] == "approval":  # the question went to another log, or to none
            rows.append(_row(entry, entry["verdict"]))
    return rows


def _stopped(entries: list[Entry]) -> Rows:
    refused = {e["run"] for e in entries if e["event"] == "screen" and e["verdict"] == "deny"}
    ends = (e for e in entries if e["event"] == "end" and e["run"] not in refused)
    return Rows(_row(e, e["status"]) for e in ends if e["status"] not in ("done", "paused"))


def _fired(entries: list[Entry]) -> dict[str, int]:
    fired = {guard: 0 for entry in entries for guard in entry.get("guards", ())}
    for entry in entries:
        for guard in fired:
            # Guards that ask about the same call share one verdict: "first, second".
            fired[guard] += f", {guard}, " in f", {entry.get('guard', '')}, "
    return fired


def _row(entry: Entry, outcome: str) -> Row:
    what = entry.get("tool", ""), dict(entry.get("args", {})), outcome, entry.get("guard", "")
    where = entry["run"], entry.get("call", ""), entry["agent"], entry.get("within", "")
    return Row(*what, entry["reason"], entry["time"], *where)


def _short(text: str) -> str:
    """One line, with nothing in it that a terminal would obey."""
    text = text if len(text) <= MAX_CELL else text[:MAX_CELL] + "..."
    return "".join(each if each.isprintable() else " " for each in text)


def _table(titles: list[str], rows: list[list[str]]) -> str:
    return html_table(titles, [map(escape, row) for row in rows]) if rows else "<p>(none)</p>"
