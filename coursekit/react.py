"""The ReAct text protocol: tool use for a model that can only write text.

It follows Yao et al., "ReAct: Synergizing Reasoning and Acting in Language Models" (2022).
"""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from agentkit import Message, Model, Reply, Request, Tool, ToolCall, ToolResults, UserMessage
from agentkit._support.history import attachments_in

TEMPLATE = """{role} You have these tools:

{tools}

Use this format:

Thought: what you need to do next
Action: the name of one tool
Action Input: its arguments, as a JSON object
Observation: the tool's result
Final Answer: your answer to the customer"""

ACTION = re.compile(r"^Action:(.*)\s*(Action Input:\s*)?", re.M)


def describe_tools(tools: Sequence[Tool]) -> str:
    return "\n".join(
        f"- {tool.name}({', '.join(tool.input_schema.get('properties', {}))}): {tool.description}"
        for tool in tools
    )


def parse(text: str) -> tuple[str, list[ToolCall], str]:
    """Split a model's text into what we keep, its call if it made one, and what we drop."""
    action = ACTION.search(text)
    if action is None:
        if "Observation:" in text:  # made up, like any answer that rests on it
            return "", [], text
        return text.split("Final Answer:", 1)[-1].strip(), [], ""
    try:
        args, end = json.JSONDecoder().raw_decode(text, action.end())
    except ValueError:  # the loop will tell the model that its arguments were not JSON
        args = text[action.end() :].partition("\n")[0] if action[2] else ""
        end = action.end() + len(args)
    # The tool has not run yet, so whatever follows the call is made up.
    return text[:end], [ToolCall(action[1].strip(), args)], text[end:].strip()


def react(model: Model) -> Model:
    """Wrap a model so that its tools travel as text. `Reply.detail` holds any dropped text."""

    def wrapped(request: Request) -> Reply:
        system = TEMPLATE.format(role=request.system, tools=describe_tools(request.tools))
        messages = [_as_text(message) for message in request.messages]
        reply = model(replace(request, system=system, messages=messages, tools=[]))
        text, calls, dropped = parse(reply.text)
        # The provider's own copy of the turn still holds the dropped text, so it goes too.
        return replace(reply, text=text, calls=calls, detail=dropped or reply.detail, opaque={})

    return wrapped


def _as_text(message: Message) -> Message:
    if isinstance(message, ToolResults):
        text = "\n".join(f"Observation: {r.content}" for r in message.results)
        return UserMessage(text, attachments=[*attachments_in([message])])
    if isinstance(message, Reply):
        return Reply(message.text if message.calls else f"Final Answer: {message.text}")
    return message
