"""What a conversation is made of: the user's messages, the model's replies, the tools' results.

A history is a plain list of these. They are frozen, so runs can share them.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from typing import Any, Literal, get_args

from ._support import normalize
from .attachments import Attachment, check_attachments, digests, size_of

Stop = Literal[
    "complete",  # the model finished its turn, with an answer or with calls
    "truncated",  # a token limit cut it off
    "unfinished",  # the provider paused the turn, and goes on if asked again
    "malformed",  # the provider could not make sense of what the model wrote
    "blocked",  # refused, or stopped by a content filter
    "failed",  # any other reason, also one that we have never seen
]
STOPS = get_args(Stop)

UNTRUSTED = "untrusted"  # the mark on a result or a note that a stranger may have had a hand in
# Such a note's text starts with this, so the mark goes wherever your code pastes the text.
NOTE_LABEL = "[untrusted note] "
UNKNOWN = "outcome unknown"  # the mark on an error result whose action may have happened anyway
TIMED_OUT = "timed out"  # the mark on the result of a call that we stopped waiting for


def new_id(prefix: str) -> str:
    return f"{prefix}_{os.urandom(12).hex()}"


@dataclass(frozen=True)
class ToolCall:
    """The model's request to run one tool.

    `id` is ours, never the provider's, and is unique. So a tool can use it as an idempotency
    key: a label by which a payment service knows a repeated request, and pays only once.
    Arguments that are not a JSON object move to `malformed`, as text, and the call never runs.
    """

    name: str
    args: dict[str, Any] = field(default_factory=dict)
    id: str = field(default_factory=lambda: new_id("call"), compare=False, repr=False)
    malformed: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        normalize.text(self, "name")
        normalize.arguments(self)


@dataclass(frozen=True)
class ToolResult:
    """What came of one call. The model sees `content`, `attachments` and `is_error`."""

    call: ToolCall
    content: str
    is_error: bool = False
    ran: bool = True  # the function started, whatever came of it
    marks: tuple[str, ...] = field(default=(), repr=False)  # labels for hooks to read
    subresults: tuple["ToolResult", ...] = field(default=(), repr=False)  # those of a subagent
    whole: str = field(default="", repr=False)  # for `read_result`, if `content` is only its start
    # The message of an exception, for you alone: it is not sent to the model, logged or saved.
    exception: str = field(default="", repr=False, compare=False, kw_only=True)
    attachments: Sequence[Attachment] = field(default=(), repr=False, kw_only=True)

    def __post_init__(self) -> None:
        normalize.text(self, "content")
        check_attachments(self)
        if NOTE_LABEL in self.content or any(each.untrusted for each in self.attachments):
            normalize.add_mark(self, UNTRUSTED)
        if self.is_error and self.ran and re.search("outcome (is )?unknown", self.content, re.I):
            normalize.add_mark(self, UNKNOWN)

    def marked(self, mark: str) -> "ToolResult":
        return self if mark in self.marks else replace(self, marks=(*self.marks, mark))

    @property
    def untrusted(self) -> bool:
        return UNTRUSTED in self.marks or any(result.untrusted for result in self.subresults)

    @property
    def is_unknown(self) -> bool:
        """Nobody knows whether this action, or one of its subagent's, took effect."""
        return UNKNOWN in self.marks or any(result.is_unknown for result in self.subresults)

    @cached_property
    def label(self) -> str:
        """A short name for the whole text. Unlike `call.id`, it is the same in a replay."""
        text = "".join([self.whole or self.content, *digests(self)])
        return "r" + sha256(text.encode()).hexdigest()[:8]


def refusal(call: ToolCall, reason: str) -> ToolResult:
    """The result of a call that did not run."""
    return ToolResult(call, reason, is_error=True, ran=False)


@dataclass(frozen=True)
class Usage:
    """Tokens, as the provider reported them."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0  # part of input_tokens
    cache_write_tokens: int = 0  # part of input_tokens
    thinking_tokens: int = 0  # part of output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cache_read_tokens + other.cache_read_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            self.thinking_tokens + other.thinking_tokens,
        )


@dataclass(frozen=True)
class UserMessage:
    text: str
    attachments: Sequence[Attachment] = field(default=(), repr=False, kw_only=True)
    role: Literal["user"] = field(default="user", repr=False, kw_only=True)
    # True if a context function wrote this in place of messages that it left out.
    is_marker: bool = field(default=False, repr=False, compare=False, kw_only=True)
    # Summaries that were paid for in this turn, by a fingerprint of what each one stands for.
    summaries: dict[str, str] = field(default_factory=dict, repr=False, compare=False, kw_only=True)
    # True if the conversation had read untrusted text by the end of this turn.
    untrusted: bool = field(default=False, repr=False, compare=False, kw_only=True)

    def __post_init__(self) -> None:
        normalize.text(self, "text")
        check_attachments(self)
        if NOTE_LABEL in self.text or any(each.untrusted for each in self.attachments):
            normalize.flag_untrusted(self)

    @cached_property
    def size(self) -> int:
        """Roughly how many characters this adds to a request."""
        return len(self.text) + size_of(self.attachments)


@dataclass(frozen=True)
class Reply:
    """One turn of the model: text, calls, or both."""

    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    stop: Stop = "complete"
    detail: str = field(default="", repr=False)  # the provider's own words for why it stopped
    usage: Usage = field(default=Usage(), repr=False, compare=False)
    seconds: float = field(default=0.0, repr=False, compare=False)  # how long the model took
    model: str = field(default="", repr=False, compare=False)  # such as "ollama:qwen3"
    origin: Literal["live", "recorded", "relayed", "scripted", "person"] = field(
        default="live", repr=False, compare=False
    )
    # The turn in the provider's own form (thinking, signatures, its call ids), as JSON values
    # under the provider's name. Only that provider's adapter reads it.
    opaque: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    # A provider's guess at tokens that its server did not report. Only `max_tokens` counts it.
    estimated_tokens: int = field(default=0, repr=False, compare=False, kw_only=True)
    role: Literal["assistant"] = field(default="assistant", repr=False, kw_only=True)

    def __post_init__(self) -> None:
        normalize.text(self, "text")
        normalize.list_of(self, "calls", ToolCall, 'a list such as [ToolCall("add", {"a": 1})]')
        if self.stop not in STOPS:
            raise ValueError(f"Reply.stop must be one of {', '.join(STOPS)}, not {self.stop!r}.")

    @property
    def untrusted(self) -> bool:
        return False  # what counts is what the model read before it wrote this

    @property
    def is_empty(self) -> bool:
        return not self.calls and not self.text.strip()

    @cached_property
    def size(self) -> int:
        return len(self.text) + sum(len(call.name) + len(str(call.args)) for call in self.calls)


@dataclass(frozen=True)
class ToolResults:
    """The results of one reply's calls, in call order. Providers want them in one message."""

    results: list[ToolResult]
    role: Literal["tool"] = field(default="tool", repr=False, kw_only=True)

    @property
    def untrusted(self) -> bool:
        return any(result.untrusted for result in self.results)

    @cached_property
    def size(self) -> int:
        return sum(len(result.content) + size_of(result.attachments) for result in self.results)


Message = UserMessage | Reply | ToolResults
