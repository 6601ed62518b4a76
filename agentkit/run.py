"""A run: everything that happened from one user message on. It is plain data, and can be saved."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Annotated

from pydantic import Discriminator

from . import files
from .events import Answered, Event, Status, TextStreamed
from .messages import Message, Reply, ToolCall, ToolResult, ToolResults, Usage, new_id

FORMAT = files.Format("agentkit.run", version=1, noun="saved run")

Listener = Callable[[Event], object]
Listeners = Listener | Sequence[Listener] | None


@dataclass(frozen=True)
class Pause:
    """A question for a person: may this call run?"""

    id: str
    call: ToolCall
    reason: str
    preview: str = field(default="", repr=False)  # longer text for the person, such as a diff


@dataclass(repr=False)
class Run:
    agent: str  # the definition's name
    # The whole conversation, earlier turns included. In a file, "role" says which kind each is.
    messages: list[Annotated[Message, Discriminator("role")]]
    start: int = 0  # where in `messages` this run began
    status: Status = "running"
    text: str = ""  # the answer if "done", as much as there is if "truncated", and otherwise ""
    reason: str = ""  # why the run stopped, unless it is "done"
    steps: int = 0
    discarded: int = 0  # how many replies in a row were thrown away
    usage: Usage = field(default_factory=Usage)
    pause: Pause | None = None
    events: list[Annotated[Event, Discriminator("kind")]] = field(default_factory=list)
    id: str = field(default_factory=lambda: new_id("run"), compare=False)  # kept on resume

    def __post_init__(self) -> None:
        # These are not fields, so they are neither saved nor copied.
        self.listener: Listener | None = None
        self.in_flight: dict[str, ToolCall] = {}  # calls that started and have no result yet, by id

    def __repr__(self) -> str:
        outcome = f"text={self.text!r}" if self.status == "done" else f"reason={self.reason!r}"
        return f"Run(status={self.status!r}, steps={self.steps}, {outcome})"

    @property
    def results(self) -> list[ToolResult]:
        """This run's tool results, in order."""
        return list(results_in(self.messages[self.start :]))

    @property
    def all_results(self) -> list[ToolResult]:
        """The results of the whole conversation and its subagents. Sum a total over these."""
        return list(_with_subresults(results_in(self.messages)))

    def started_calls(self, this_turn: bool = False) -> list[ToolCall]:
        """Each call that ran in the conversation, or is running now. Count a limit over these."""
        results = _with_subresults(results_in(self.messages[self.start if this_turn else 0 :]))
        return [*(result.call for result in results if result.ran), *self.in_flight.values()]

    @property
    def pending(self) -> ToolCall | None:
        """The call that waits for a person."""
        return self.pause.call if self.pause else None

    @property
    def unanswered(self) -> list[ToolCall]:
        """The calls of the latest reply that have no result yet."""
        match self.messages[-2:]:
            case [*_, Reply(calls=calls)]:
                return list(calls)
            case [Reply(calls=calls), ToolResults(results=results)]:
                return calls[len(results) :]
        return []

    def save(self, path: str | Path) -> None:
        """Write the run as JSON. A crash leaves the old file or the new one, never half of one."""
        try:
            text = json.dumps(FORMAT.header | {"run": asdict(self)}, ensure_ascii=False)
            files.parse(Run, json.loads(text)["run"])  # or it would be found only when loading
        except (TypeError, ValueError) as error:
            advice = "Correct the hook or model function that put the value there."
            raise ValueError(f"This run cannot be saved ({error}). {advice}") from None
        files.write_whole(path, text, private=True)

    @classmethod
    def load(cls, path: str | Path) -> "Run":
        with FORMAT.reading(path):
            data = json.loads(Path(path).read_bytes())
            FORMAT.check(data)
            run = files.parse(cls, data["run"])
            check_history(run.messages, complete=run.status not in ("paused", "running"))
            # A run whose input was refused has no message of its own.
            if not 0 <= run.start < len(run.messages) + (run.status == "blocked"):
                raise ValueError("its first message is missing")
            waiting = [call.id for call in run.unanswered[:1] if run.status == "paused"]
            asked = [run.pause.call.id] if run.pause else []
            if waiting != asked or (run.status == "paused" and not asked):
                raise ValueError("its pending call is not the one that waits in its messages")
            return run

    # The rest is for the loop.

    def copy(self) -> "Run":
        return replace(self, messages=list(self.messages), events=list(self.events))

    def emit(self, event: Event, quiet: bool = False) -> None:
        """Record an event. With `quiet`, for cleaning up, a listener's error is not raised."""
        vars(event)["run_id"] = self.id  # it is frozen for those who get it
        if not isinstance(event, TextStreamed):
            self.events.append(event)
        try:
            if self.listener is not None:
                self.listener(event)
        except BaseException:
            if not quiet:
                raise

    def answer(self, result: ToolResult, seconds: float = 0.0, quiet: bool = False) -> None:
        """Give the next unanswered call its result."""
        self.in_flight.pop(result.call.id, None)
        if isinstance(last := self.messages[-1], ToolResults):
            self.messages[-1] = ToolResults([*last.results, result])
        else:
            self.messages.append(ToolResults([result]))
        self.emit(Answered(result, seconds), quiet)

    def end(self, status: Status, reason: str = "") -> None:
        self.status, self.reason = status, reason


# An event is plain data. A listener or a tool that needs the run itself finds it here.
current_run: ContextVar[Run | None] = ContextVar("current_run", default=None)


def combine(listeners: Listeners) -> Listener | None:
    """Make one listener of a list. Each gets the event, in order, even if one before it raises."""
    if not isinstance(listeners, Sequence):
        return listeners

    def tell_all(event: Event) -> None:
        with ExitStack() as stack:
            for listener in reversed(listeners):
                stack.callback(listener, event)

    return tell_all


def results_in(messages: Iterable[Message]) -> Iterator[ToolResult]:
    for message in messages:
        if isinstance(message, ToolResults):
            yield from message.results


def _with_subresults(results: Iterable[ToolResult]) -> Iterator[ToolResult]:
    for result in results:
        if result.subresults:
            yield from _with_subresults(result.subresults)
        yield result


def check_history(messages: Iterable[Message], complete: bool = True) -> None:
    """Raise unless each reply's calls are followed by their results, as providers demand."""
    waiting: list[str] = []
    previous: object = None
    for number, message in enumerate(messages, 1):
        if not isinstance(message, Message):
            raise TypeError(
                f"Message {number} is a {type(message).__name__}. A history holds UserMessage, "
                "Reply and ToolResults objects, as `run.messages` does."
            )
        if isinstance(message, ToolResults):
            answered = [result.call.id for result in message.results]
            if not (
                answered and isinstance(previous, Reply) and answered == waiting[: len(answered)]
            ):
                raise ValueError(f"Message {number} does not answer the calls just before it.")
            waiting = waiting[len(answered) :]
        elif waiting:
            raise ValueError(f"Message {number} follows a call that has no result.")
        elif isinstance(message, Reply):
            waiting = [call.id for call in message.calls]
        previous = message
    if waiting and complete:
        raise ValueError(
            "The history ends with a call that has no result. If its run is paused, first "
            "answer with agent.resume(run, approve=True) or approve=False."
        )
