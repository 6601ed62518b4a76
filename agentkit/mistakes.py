"""Catching a programmer's mistakes early, each with a message that says what to change."""

import inspect
import math
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from numbers import Real
from typing import Any, cast

from pydantic import PydanticUserError

from ._support import normalize
from ._support.agent_protocol import AgentLike
from ._support.argument_paths import paths_towards
from ._support.hook_metadata import Needs, name_of, needs_of
from ._support.live_models import connect
from ._support.runtime import is_active
from ._support.signatures import signature_of
from .context import Window
from .definition import AgentDefinition
from .messages import Message
from .models import scripted
from .run import Run
from .tools import Tool

SEAMS = {"before_run": "text", "before_tool": "call", "after_tool": "result", "on_answer": "text"}
LIMITS = ("max_steps", "max_tokens", "max_depth", "max_result_chars", "max_identical_actions")
READY_MADE = f"{__package__}.guardrails"
CONTEXT_MAKERS = ("window", "summary", "offload")


class AlreadyAnswered(ValueError):
    """A pause was resumed for the second time, as by a double click."""


def check_agent(agent: AgentLike) -> None:
    for name in ("tools", "subagents", *SEAMS):
        if not isinstance(value := getattr(agent, name), Iterable):
            raise TypeError(f"{name} takes a list, even of one: {name}=[...].")
        normalize.set_field(agent, name, tuple(value))
    if not isinstance(agent.definition, AgentDefinition):
        raise TypeError("The first argument of Agent is an AgentDefinition(...).")
    if not all(isinstance(subagent, AgentDefinition) for subagent in agent.subagents):
        raise TypeError("subagents takes AgentDefinition objects. Their tools go in tools=[...].")
    if len({subagent.name for subagent in agent.subagents}) < len(agent.subagents):
        raise ValueError("Two subagents have the same name. Rename or remove one of them.")
    if agent.subagents and "Task" not in agent.definition.allowed_tools:
        raise ValueError('The subagents cannot be reached. Add "Task" to allowed_tools.')
    if cast(object, agent.model) in (connect, scripted):
        raise TypeError(f"{name_of(agent.model)} makes a model, so call it, with brackets.")
    check_function(agent.model, 1, 'model must be a function, such as connect("anthropic").')
    check_function(agent.context, 1, "context must be a function, such as window(50_000).")
    is_ours = str(getattr(agent.context, "__module__", "")).startswith(f"{__package__}.")
    if is_ours and name_of(agent.context) in CONTEXT_MAKERS:
        raise TypeError("context must be made by a call, as in context=window(50_000).")
    if isinstance(agent.context, Window) and (needed := agent.context.needs):
        advice = f'Add {needed} to tools=[...], and "{needed}" to allowed_tools.'
        for each in (agent.definition, *agent.subagents):
            if needed not in each.allowed_tools:
                raise ValueError(f"{each.name} could not read what is set aside. {advice}")
    try:
        _ = agent.system_prompt
    except PydanticUserError as error:
        raise TypeError(f"output must have a JSON schema, for the model. {error.message}") from None
    for name in LIMITS:
        if not isinstance(limit := getattr(agent, name), int) or limit < 1:
            raise ValueError(f"{name} must be a whole number of 1 or more, not {limit!r}.")
    _check_hooks(agent)


def _check_hooks(agent: AgentLike) -> None:
    tools, reachable = agent.known, dict(agent.allowed)
    for subagent in agent.subagents:
        reachable |= select_tools(tools, subagent)
    for seam in SEAMS:
        for hook in getattr(agent, seam):
            _check_hook(hook, seam, tools)
    for tool in reachable.values():
        if tool.guard is not None:
            needs = _check_hook(tool.guard, "before_tool", tools)
            if needs.tools and tool.name not in needs.tools:
                raise ValueError(
                    f"The guard of {tool.name} sees only that tool's calls, so "
                    f"{name_of(tool.guard)} guards nothing there. Put it in before_tool=[...]."
                )


def _check_hook(hook: object, seam: str, tools: dict[str, Tool]) -> Needs:
    name, needs = name_of(hook), needs_of(hook)
    if getattr(hook, "__module__", "") == READY_MADE and not needs.seams:
        raise TypeError(f"{name} makes a hook, so call it: {seam}=[{name}(...)].")
    if needs.seams and seam not in needs.seams:
        raise TypeError(f"{name} does not work in {seam}. Put it in {' or '.join(needs.seams)}.")
    advice = f"The hook {name} must be a function of two arguments: ({SEAMS[seam]}, run)."
    check_function(hook, 2, advice)
    for tool in (*needs.tools, *needs.earlier):
        if tool not in tools:
            raise ValueError(f"{name} names {tool!r}, which is no tool here.{_hint(tool, tools)}")
        schema = tools[tool].input_schema
        known = dict.fromkeys(paths_towards(needs.argument or "", schema, schema))
        if needs.argument is not None and needs.argument not in known:
            problem = f"{name} names {needs.argument!r}, which is no parameter of {tool}."
            raise ValueError(problem + _hint(needs.argument, known))
    return needs


def _hint(name: str, known: Iterable[str]) -> str:
    return f"{_guess(name, known)} Use one of: {', '.join(known) or '(none)'}."


def _guess(name: str, known: Iterable[str]) -> str:
    return "".join(f" Did you mean {close!r}?" for close in get_close_matches(name, known, 1))


def by_name(tools: Sequence[Tool]) -> dict[str, Tool]:
    known: dict[str, Tool] = {}
    for tool in tools:
        if not isinstance(tool, Tool):
            raise TypeError(f"{name_of(tool)} in tools=[...] is not a tool. Put @tool above it.")
        if known.setdefault(tool.name, tool) is not tool:
            raise ValueError(f"Two tools are named {tool.name!r}. Rename or remove one of them.")
    return known


def select_tools(known: dict[str, Tool], definition: AgentDefinition) -> dict[str, Tool]:
    """Return the allowed tools by name, in the definition's order."""
    for name in definition.allowed_tools:
        if name == "Task" and name not in known:
            raise ValueError(f"{definition.name} has nobody to give a Task. Add subagents=[...].")
        if name not in known:
            guess = _guess(name, known)
            raise ValueError(
                f"allowed_tools of {definition.name} names {name!r}, but no such tool was given."
                f"{guess} Add it to tools=[...], or use one of: {', '.join(known) or '(none)'}."
            )
    return {name: known[name] for name in definition.allowed_tools}


def check_function(function: Any, arguments: int, advice: str) -> None:
    if inspect.iscoroutinefunction(function):
        problem = f"{name_of(function)} must be a plain function, not an async one."
        raise TypeError(f"{problem} Remove `async`.")
    try:
        signature_of(function).bind(*range(arguments))
    except TypeError:
        raise TypeError(advice) from None


def check_listener(on_event: object) -> None:
    advice = "on_event must be a function of one event, such as print or Trace(), or a list."
    if on_event is not None:
        for listener in on_event if isinstance(on_event, list | tuple) else [on_event]:
            if isinstance(listener, type):
                raise TypeError(advice)
            check_function(listener, 1, advice)


def check_start(prompt: str, attachments: object, history: Sequence[Message]) -> list[Message]:
    if not isinstance(prompt, str) or not (prompt.strip() or attachments):
        raise ValueError('Give the agent some text to work on: agent.run("Hello").')
    if isinstance(history, Run):
        raise TypeError("Pass the run's messages: history=run.messages.")
    return list(history or ())


def check_metadata(metadata: Mapping[str, Any] | None) -> dict[str, Any]:
    """Return a copy. It must come back from a saved run exactly as it went in."""
    metadata = {} if metadata is None else metadata
    copy = normalize.json_copy(dict(metadata)) if isinstance(metadata, Mapping) else None
    if not isinstance(copy, dict) or copy != metadata:
        raise TypeError(
            'metadata must be a dict of JSON values, such as {"user": "ada"}, since it is saved '
            "with the run. Use str() on an id or a date, and a list for a tuple or a set."
        )
    return copy


def check_positive(**limits: object) -> None:
    for name, limit in limits.items():
        if not isinstance(limit, Real) or not 0 < float(limit) < math.inf:
            raise ValueError(f"{name} must be a number above 0, not {limit!r}.")


def check_run(run: object, who: str) -> None:
    if not isinstance(run, Run):
        raise TypeError(f"{who} takes a run: one that was returned, error.run or Run.load(path).")


def check_resume(agent: AgentLike, run: Run, approve: bool | None) -> None:
    check_run(run, "resume")
    if run.agent != agent.definition.name:
        raise ValueError(f"This run belongs to the agent {run.agent!r}. Resume it with that one.")
    _check_subagents(agent, run)
    if run.pause is None:
        if run.status == "running" and is_active(run):
            raise ValueError("This run is still running in this process. Wait for it to end.")
        if run.status not in ("interrupted", "failed", "running"):
            raise ValueError(
                f"This run is {run.status!r}, so there is nothing to resume. To go on talking, "
                'use agent.run("...", history=run.messages).'
            )
        if approve is None:
            return
    if run.open_pause is None:
        raise ValueError("No call waits for approval here. Use agent.resume(run).")
    if not isinstance(approve, bool):  # the text "no" would count as true
        raise ValueError(f"{run.open_pause.call} waits for a person. Pass approve=True or False.")


def _check_subagents(agent: AgentLike, run: Run) -> None:
    """Or the model would be told that a Task never ran, though its subagent may have acted."""
    for child in run.children.values():
        if all(subagent.name != child.agent for subagent in agent.subagents):
            raise ValueError(f"This run stopped within {child.agent!r}. Add it to subagents=[...].")
        _check_subagents(agent, child)
