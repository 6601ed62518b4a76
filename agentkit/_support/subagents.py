"""Running a `Task` call: a subagent goes round the same loop, in a run of its own."""

import math
from copy import copy
from dataclasses import replace

from .. import mistakes
from ..context import list_calls, outcome_line
from ..messages import ToolCall, ToolResult, UserMessage, new_id, refusal
from ..run import Pause, Run
from ..tools import Tool
from .agent_protocol import AgentLike
from .errors import Cancelled
from .history import with_subresults
from .normalize import set_field
from .runtime import runtime_of, span

TASK = "Task"


def run_subagent(agent: AgentLike, run: Run, call: ToolCall) -> ToolResult | Pause:
    """Run a subagent, or go on with one that had stopped. Return its answer, or its question."""
    if _depth(run) >= agent.max_depth:
        return refusal(call, "Not run: subagents cannot be nested deeper. Do it yourself.")
    if not call.args["prompt"].strip():
        return refusal(call, "Not run: the prompt is empty. Say what the agent is to do.")

    subagent = make_subagent(agent, call.args["agent"])
    with runtime_of(run).lock:
        if call.id not in run.started:
            raise Cancelled  # the run was stopped while this thread was starting
        child = run.children.get(call.id) or run.adopt(call.id, Run(call.args["agent"], []))
    if child.status in ("running", "paused", "interrupted", "failed"):
        prompt = None if child.messages else UserMessage(call.args["prompt"])
        with span(run, call):
            subagent._start_or_resume(child, prompt=prompt)

    if child.pause:
        return replace(child.pause, id=new_id("pause"))
    # Whoever delegated must know what has happened, or they would have it done again.
    if child.status != "done":
        calls = list_calls(child.messages, room=2000)
        report = f"{child.agent} did not finish. {child.reason}{calls}"
        return ToolResult(call, report, is_error=True)
    results = with_subresults(child.results)
    unknown = [outcome_line(r) for r in results if r.is_unknown and not r.subresults]
    return ToolResult(call, "\n".join([*unknown, child.text]))


def make_subagent(agent: AgentLike, name: str) -> AgentLike:
    """A subagent has its own definition and tools, and the same model, hooks and limits."""
    definition = next(subagent for subagent in agent.subagents if subagent.name == name)
    subagent = copy(agent)  # `replace` would check every tool and hook again, at each call
    set_field(subagent, "definition", definition)
    set_field(subagent, "allowed", mistakes.select_tools(agent.known, definition))
    set_field(subagent, "output", None)
    return subagent


def _depth(run: Run) -> int:
    return _depth(run.parent) + 1 if run.parent else 0


def is_task(tool: Tool) -> bool:
    return tool.function is run_subagent  # a tool of your own may be named "Task" too


def tool_for(agent: AgentLike, call: ToolCall) -> Tool | None:
    """The allowed tool that a call names. `Task` is read-only if its subagent can only read."""
    tool = agent.allowed.get(call.name)
    if tool is None or not is_task(tool):
        return tool
    named = [subagent for subagent in agent.subagents if subagent.name == call.args.get("agent")]
    if any(TASK in subagent.allowed_tools for subagent in named):
        named = list(agent.subagents)  # it could hand the task on to any of them
    reach = {name for subagent in named for name in subagent.allowed_tools} - {TASK}
    if all(agent.known[name].read_only for name in reach):
        return replace(tool, read_only=True, timeout=math.inf)  # its own steps have limits
    return tool
