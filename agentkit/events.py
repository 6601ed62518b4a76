"""The events seam: a run tells `on_event` what happens, as it happens.

`run.events` keeps them all but `TextStreamed`, so a viewer needs nothing else.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

from .attachments import Attachment
from .messages import Message, Reply, ToolCall, ToolResult

Status = Literal[
    "running",  # seen only by hooks and listeners, while the run goes on
    "done",  # the model gave its answer
    "paused",  # a call waits for a person
    "max_steps",  # out of model requests
    "budget",  # out of tokens
    "stuck",  # the model kept making the same call
    "truncated",  # the reply was cut off
    "blocked",  # the provider refused, or a hook refused the input or the answer
    "interrupted",  # Ctrl-C, or Jupyter's stop button
    "failed",  # the model gave no usable reply
]


@dataclass
class OfRun:
    """Each event names its run, so that one listener can serve many. `emit` fills these in."""

    run_id: str = field(default="", repr=False, compare=False, kw_only=True)
    # For a subagent's event, the id of the Task call that started that subagent.
    within: str = field(default="", repr=False, compare=False, kw_only=True)
    # When it happened, as from `time.time()`. None in a run that was saved without times.
    time: float | None = field(default=None, repr=False, compare=False, kw_only=True)


@dataclass
class Started(OfRun):
    """A run began, or was resumed. Each request from here on has this system prompt and tools."""

    agent: str
    system: str = field(repr=False)
    tools: list[dict[str, Any]] = field(repr=False)
    guards: list[str] = field(default_factory=list, repr=False)  # the name of every hook
    attachments: list[Attachment] = field(default_factory=list, repr=False)  # of a new message
    kind: Literal["started"] = field(default="started", repr=False)


@dataclass
class Requested(OfRun):
    """The model was sent the first `kept` messages of the request before, and then `added`.

    Storing each request whole would make a run's size grow with the square of its length.
    A step whose request failed is requested again, under the same number, on resume.
    """

    step: int
    kept: int = field(repr=False)
    added: list[Message] = field(repr=False)
    kind: Literal["requested"] = field(default="requested", repr=False)


@dataclass
class TextStreamed(OfRun):
    """The next piece of the reply's text."""

    text: str
    kind: Literal["text"] = field(default="text", repr=False)


@dataclass
class Waiting(OfRun):
    """The request will be tried again after a wait. Text streamed so far in this step is void."""

    seconds: float
    reason: str
    kind: Literal["waiting"] = field(default="waiting", repr=False)


@dataclass
class Replied(OfRun):
    reply: Reply
    kind: Literal["replied"] = field(default="replied", repr=False)


@dataclass
class Summarised(OfRun):
    """A model was asked for a summary of old turns. That takes tokens, but is no step."""

    reply: Reply
    kind: Literal["summarised"] = field(default="summarised", repr=False)


@dataclass
class Judged(OfRun):
    """The verdict on a call. "approved" and "declined" are a person's answers to an "ask".

    A call to an unknown tool, or with bad arguments, never gets as far as a verdict.
    """

    call: ToolCall
    verdict: Literal["allow", "ask", "deny", "approved", "declined"]
    reason: str = ""
    hook: str = ""  # the name of the hook that asked or denied
    preview: str = field(default="", repr=False)  # with an "ask": what the person is shown
    kind: Literal["judged"] = field(default="judged", repr=False)


@dataclass
class Screened(OfRun):
    """A hook changed or refused some text. The event never holds that text."""

    subject: Literal["input", "result", "answer"]
    verdict: Literal["changed", "deny"]
    hook: str
    reason: str = ""
    call_id: str = field(default="", repr=False, compare=False)  # whose result it was
    kind: Literal["screened"] = field(default="screened", repr=False)


@dataclass
class Answered(OfRun):
    """A call got its result."""

    result: ToolResult
    seconds: float = field(default=0.0, repr=False, compare=False)
    kind: Literal["answered"] = field(default="answered", repr=False)


@dataclass
class Ended(OfRun):
    """The run returned or raised. If it is resumed, more events follow."""

    status: Status
    reason: str = ""
    exception: str = field(default="", repr=False, compare=False, kw_only=True)  # never saved
    kind: Literal["ended"] = field(default="ended", repr=False)


Event = (
    Started
    | Requested
    | TextStreamed
    | Waiting
    | Replied
    | Summarised
    | Judged
    | Screened
    | Answered
    | Ended
)
