"""Histories, models and runs for checks. All replies here are scripted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from agentkit import (
    Agent,
    AgentDefinition,
    Message,
    Reply,
    Request,
    Run,
    Tool,
    ToolCall,
    ToolResult,
    ToolResults,
    UserMessage,
    scripted,
)

from .verdicts import Mistake


def call(name: str, /, **args: Any) -> ToolCall:
    return ToolCall(name, args)


def asks(*calls: ToolCall) -> Reply:
    return Reply(calls=list(calls))


def turn(*results: ToolResult) -> list[Message]:
    """A reply that makes these results' calls, and the message that answers it."""
    return [asks(*(result.call for result in results)), ToolResults(list(results))]


def stage(
    allowed: AgentDefinition | Sequence[Tool],
    question: str,
    *replies: Reply | str,
    tools: Sequence[Tool] = (),
    history: Sequence[Message] = (),
) -> Run:
    """Run scripted replies through the real loop, given tools or a definition and its `tools`."""
    if not isinstance(allowed, AgentDefinition):
        tools, allowed = allowed, AgentDefinition("staged", "", "", [t.name for t in allowed])
    return Agent(allowed, scripted(*replies), tools).run(question, history=history)


class Spy:
    """A scripted model that keeps each request, and fails the check when asked once too often."""

    def __init__(self, *replies: Reply | str, too_many: str) -> None:
        self.replies = [Reply(text=r) if isinstance(r, str) else r for r in replies]
        self.requests: list[Request] = []
        self.too_many = too_many

    def __call__(self, request: Request) -> Reply:
        if not isinstance(request, Request):
            advice = "Call it as model(Request(system, messages, tools))."
            raise Mistake("the model gets a Request", f"it got {request!r}", advice)
        if len(self.requests) == len(self.replies):
            count = len(self.replies)
            raise Mistake(f"requests to the model: {count}", f"request {count + 1}", self.too_many)
        if not isinstance(request.messages, list | tuple) or not all(
            isinstance(message, Message) for message in request.messages
        ):
            advice = "A history is a list of UserMessage, Reply and ToolResults objects."
            raise Mistake("a history", repr(request.messages), advice)
        # A copy, since the caller goes on adding to its list.
        self.requests.append(replace(request, messages=list(request.messages)))
        return self.replies[len(self.requests) - 1]


def show_call(call: ToolCall) -> str:
    return f"{call.name}({', '.join(f'{name}={value!r}' for name, value in call.args.items())})"


def show_result(result: ToolResult) -> str:
    return f"{'error' if result.is_error else 'result'}: {result.content}"


def show_history(messages: Sequence[Message]) -> str:
    lines = []
    for message in messages:
        if isinstance(message, UserMessage):
            lines.append(f"user: {message.text}")
        elif isinstance(message, Reply):
            parts = [message.text, *map(show_call, message.calls)]
            lines.append(f"model: {'; '.join(filter(None, parts))}")
        else:
            lines += map(show_result, message.results)
    return "\n".join(lines) or "an empty history"
