"""Catching a programmer's mistakes early, each with a message that says what to change."""

import inspect
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from .definition import AgentDefinition
from .guardrails import name_of
from .run import Pause, Run
from .tools import Tool

if TYPE_CHECKING:
    from .loop import Agent

_answered_pauses: dict[str, object] = {}


class AlreadyAnswered(ValueError):
    """A pause was resumed for the second time, as by a double click."""


def check_list(name: str, value: object) -> tuple[object, ...]:
    if not isinstance(value, Iterable):
        raise TypeError(f"{name} takes a list, even of one: {name}=[...].")
    return tuple(value)


def check_agent(agent: "Agent") -> None:
    if not isinstance(agent.definition, AgentDefinition):
        raise TypeError("The first argument of Agent is an AgentDefinition(...).")
    check_function(agent.model, 1, 'model must be a function, such as connect("anthropic").')
    check_function(agent.context, 1, "context must be a function, such as window(50_000).")
    for name in ("max_steps", "max_tokens", "max_result_chars"):
        if not isinstance(limit := getattr(agent, name), int) or limit < 1:
            raise ValueError(f"{name} must be a whole number of 1 or more, not {limit!r}.")
    guards = [tool.guard for tool in agent.tools if isinstance(tool, Tool) and tool.guard]
    for hook in (*guards, *agent.before_tool, *agent.after_tool):
        advice = (
            f"The hook {name_of(hook)} must be a function of two arguments: (call, run) in "
            "before_tool or guard=, and (result, run) in after_tool."
        )
        check_function(hook, 2, advice)


def select_tools(tools: Sequence[Tool], definition: AgentDefinition) -> dict[str, Tool]:
    """Return the allowed tools by name, in the definition's order."""
    by_name: dict[str, Tool] = {}
    for tool in tools:
        if not isinstance(tool, Tool):
            raise TypeError(f"{name_of(tool)} in tools=[...] is not a tool. Put @tool above it.")
        if by_name.setdefault(tool.name, tool) is not tool:
            raise ValueError(f"Two tools are named {tool.name!r}. Rename or remove one of them.")
    for name in definition.allowed_tools:
        if name not in by_name:
            guess = "".join(f" Did you mean {n!r}?" for n in get_close_matches(name, by_name, 1))
            raise ValueError(
                f"allowed_tools of {definition.name} names {name!r}, but no such tool was given."
                f"{guess} Add it to tools=[...], or use one of: {', '.join(by_name) or '(none)'}."
            )
    return {name: by_name[name] for name in definition.allowed_tools}


def check_function(function: Any, arguments: int, advice: str) -> None:
    if inspect.iscoroutinefunction(function):
        raise TypeError(f"{name_of(function)} must be a plain function. Remove `async`.")
    try:
        inspect.signature(function).bind(*range(arguments))
    except TypeError:
        raise TypeError(advice) from None
    except ValueError:
        pass  # some built-in functions do not tell their parameters


def check_listener(on_event: object) -> None:
    advice = "on_event must be a function of one event, such as print or Trace()."
    if isinstance(on_event, type):
        raise TypeError(advice)
    if on_event is not None:
        check_function(on_event, 1, advice)


def check_resume(agent: "Agent", run: Run, approve: bool | None) -> None:
    if not isinstance(run, Run):
        raise TypeError("resume takes a run: one that was returned, error.run or Run.load(path).")
    if run.agent != agent.definition.name:
        raise ValueError(f"This run belongs to the agent {run.agent!r}. Resume it with that one.")
    if run.pause is None:
        if run.status not in ("interrupted", "failed"):
            raise ValueError(
                f"This run is {run.status!r}, so there is nothing to resume. To go on talking, "
                'use agent.run("...", history=run.messages).'
            )
        if approve is not None:
            raise ValueError("No call waits for approval here. Use agent.resume(run).")
        return
    if not isinstance(approve, bool):  # the text "no" would count as true
        raise ValueError(f"{run.pause.call} waits for a person. Pass approve=True or False.")


def claim(pause: Pause) -> None:
    """Let only one caller answer a pause. `setdefault` is one step, so threads cannot race."""
    caller = object()
    if _answered_pauses.setdefault(pause.id, caller) is not caller:
        raise AlreadyAnswered("This pause was already answered. Use the run that resume returned.")
