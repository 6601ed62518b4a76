"""A history as the adapters need it: each reply beside its results and its provider's own data.

A reply keeps that data (thinking, signatures, call ids) in `Reply.opaque[provider]`, as
{"version", "reply", "prefix", "native"}. "reply" and "prefix" are fingerprints, of the reply and
of all that came before it. They show whether anything was edited since.
"""

import json
import re
from collections.abc import Generator
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any

from ..attachments import digests
from ..messages import Reply, ToolCall, ToolResult, ToolResults, UserMessage
from ..models import ModelError, Request
from ..tools import NAME
from .settings import PROVIDERS, Settings
from .tool_schemas import Renames, rename_arguments

Json = dict[str, Any]
NativeReply = tuple[Reply, Json]  # a reply, and the same in the provider's native form
ReplyStream = Generator[str, None, NativeReply]  # yields each piece of text, then returns the reply

# Raise it when "native" changes its form, or a history is sent differently. Data of another
# version is left out, which costs the model its earlier thinking and nothing else.
VERSION = 1
CONTINUE = UserMessage("Continue.")


@dataclass
class Turn:
    reply: Reply
    calls: list[ToolCall]  # the reply's calls, with names and ids that every provider accepts
    native: Json  # empty, unless this model wrote the reply just as it now stands
    same_prefix: bool  # and all before it is as the model saw it
    results: list[ToolResult] = field(default_factory=list)

    @property
    def is_paused(self) -> bool:
        """The provider paused this reply, and can take it up again."""
        return self.reply.stop == "unfinished" and self.same_prefix and not self.calls


History = list[UserMessage | Turn]


def read_history(request: Request, settings: Settings, renames: Renames) -> tuple[History, str]:
    """Return the request's history, and the fingerprint of the whole request."""
    history: History = []
    prefix = _fingerprint(request.system, [tool.declaration for tool in request.tools])
    for number, message in enumerate(request.messages, 1):
        if isinstance(message, UserMessage):
            history.append(message)
            prefix = _fingerprint(prefix, message.text, *digests(message))
        elif isinstance(message, Reply):
            turn = _turn(message, number, prefix, settings, renames)
            if turn.is_paused or not message.is_empty:
                history.append(turn)
            prefix = _fingerprint(prefix, _content(message), turn.native, turn.same_prefix)
        elif isinstance(message, ToolResults) and history and isinstance(history[-1], Turn):
            history[-1].results += message.results
            results = [(r.content, r.is_error, *digests(r)) for r in message.results]
            prefix = _fingerprint(prefix, results)
        else:
            raise ModelError(
                f"Message {number} cannot be sent. A history holds UserMessage and Reply objects, "
                "and ToolResults straight after a Reply that has calls."
            )
    if not history:
        raise ModelError('The request has no messages. Start with [UserMessage("Hello")].')
    for item in history:
        if isinstance(item, Turn) and len(item.results) != len(item.calls):
            raise ModelError(
                f"A reply with {len(item.calls)} call(s) is followed by {len(item.results)} "
                "result(s). Providers want one result for each call, straight after the reply."
            )
    return history, prefix


def alternate_roles(history: History) -> History:
    """For an API that refuses blank text, and wants the user to speak first and after a reply."""
    filled: History = []
    awaits_user = True
    for item in history:
        if isinstance(item, Turn):
            filled += [CONTINUE, item] if awaits_user else [item]
            awaits_user = not (item.results or item.is_paused)
        elif item.text.strip() or item.attachments:
            filled.append(item)
            awaits_user = False
    return [*filled, CONTINUE] if awaits_user else filled


def attach_native(reply: Reply, native: Json, prefix: str, settings: Settings) -> Reply:
    """Store the provider's form of a reply, unless it would be refused when it is sent back."""
    is_whole = reply.stop in ("complete", "unfinished")
    is_valid = all(NAME.fullmatch(call.name) and call.malformed is None for call in reply.calls)
    if PROVIDERS[settings.provider].adapter == "openai":  # it writes each call out again
        is_whole, is_valid = reply.stop in ("complete", "truncated"), True
    if not (native and is_whole and is_valid):
        return reply
    content = _fingerprint(settings.model, _content(reply))
    kept = {"version": VERSION, "reply": content, "prefix": prefix, "native": native}
    return replace(reply, opaque={settings.provider: kept})


def parse_call(name: str, arguments: Any) -> ToolCall:
    """The arguments are a dict, or JSON text. Anything else makes a malformed call."""
    try:
        value = json.loads(arguments or "{}")
        while isinstance(value, str):  # some models encode their arguments twice
            value = json.loads(value or "{}")
        return ToolCall(name, {} if value is None else value)
    except (ValueError, TypeError, RecursionError):
        return ToolCall(name, arguments)


def result_text(result: ToolResult) -> str:
    """For an API that has no flag for an error."""
    return f"Error: {result.content}" if result.is_error else result.content


def _turn(reply: Reply, number: int, prefix: str, settings: Settings, renames: Renames) -> Turn:
    kept = reply.opaque.get(settings.provider, {})
    content = _fingerprint(settings.model, _content(reply))
    is_unchanged = kept.get("version") == VERSION and kept.get("reply") == content
    native = kept["native"] if is_unchanged else {}
    calls = [
        ToolCall(_accepted_name(call.name), call.args, f"call_{number}_{position}")
        for position, call in enumerate(rename_arguments(call, renames) for call in reply.calls)
    ]
    return Turn(reply, calls, native, bool(native) and kept["prefix"] == prefix)


def _accepted_name(name: str) -> str:
    return name if NAME.fullmatch(name) else "_" + re.sub(r"[^A-Za-z0-9_-]", "_", name)[:63]


def _content(reply: Reply) -> object:
    return reply.text, reply.stop, [(call.name, call.args) for call in reply.calls]


def _fingerprint(*values: object) -> str:
    return sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]
