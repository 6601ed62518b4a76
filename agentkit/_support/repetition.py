"""Noticing a model that keeps making the same call."""

import json
from collections import Counter
from itertools import groupby

from ..messages import Reply, ToolCall, ToolResults
from ..run import Run
from .agent_protocol import AgentLike
from .history import results_in
from .subagents import tool_for

MAX_REPEATS = 3  # identical calls with identical results in a row


def limit_identical_calls(agent: AgentLike, run: Run) -> list[ToolCall]:
    """The unanswered calls, up to one that repeats an action once too often."""
    unanswered = run.unanswered
    reply = run.messages[-2 if isinstance(run.messages[-1], ToolResults) else -1]
    if not isinstance(reply, Reply) or len(reply.calls) <= agent.max_identical_actions:
        return unanswered
    counts: Counter[str] = Counter()
    for place, call in enumerate(reply.calls, start=len(unanswered) - len(reply.calls)):
        tool = tool_for(agent, call)
        if tool and not (tool.read_only or tool.polls):
            key = json.dumps([call.name, call.args], sort_keys=True)
            counts[key] += 1
            if counts[key] > agent.max_identical_actions:
                return unanswered[: max(place, 0)]
    return unanswered


def why_stuck(agent: AgentLike, run: Run) -> str:
    """After a step's calls: the reason to end the run, or "" if it can go on."""
    if run.unanswered:
        return f"One reply asked for the same action over {agent.max_identical_actions} times."
    recent = run.messages[max(run.start, len(run.messages) - 2 * MAX_REPEATS) :]
    new = len(recent[-1].results) if isinstance(recent[-1], ToolResults) else 0
    results = list(results_in(recent))[-(new + MAX_REPEATS - 1) :]
    if len(results) < MAX_REPEATS or (new == 1 and results[-1].call.args != results[-2].call.args):
        return ""  # the usual case, and far quicker than the search
    alike = groupby(results, lambda r: (r.call, r.content, r.is_error, r.attachments))
    for (call, *_), series in alike:
        if len(list(series)) >= MAX_REPEATS:
            tool = agent.allowed.get(call.name)
            if tool is None or not tool.polls:
                return "The same call gave the same result three times in a row."
    return ""
