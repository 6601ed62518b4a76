"""A run's events, gathered into steps. Everything that a trace shows is read from here."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ..context import common_start
from ..events import (
    Answered,
    Ended,
    Event,
    Judged,
    Replied,
    Requested,
    Screened,
    Started,
    TextStreamed,
    Waiting,
)
from ..messages import Message, Reply, ToolCall, Usage, UserMessage


@dataclass
class Action:
    """What became of one call."""

    call: ToolCall
    verdicts: list[Judged] = field(default_factory=list)
    answer: Answered | None = None
    screenings: list[Screened] = field(default_factory=list)  # of its result


@dataclass
class Step:
    """One request, its reply, and what became of the reply's calls."""

    number: int
    setup: Started
    kept: int  # how many messages it shares with the request before
    added: list[Message]
    streamed: list[str] = field(default_factory=list)
    waits: list[Waiting] = field(default_factory=list)
    reply: Reply | None = None
    screenings: list[Screened] = field(default_factory=list)  # of the reply's text
    actions: dict[str, Action] = field(default_factory=dict)  # by call id


class Story:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.events: list[Event] = []
        self.setup = Started("", "", [])
        self.question = ""
        self.screenings: list[Screened] = []  # of the question
        self.steps: list[Step] = []
        self.carried: dict[str, Action] = {}  # calls of a reply from before we began to listen
        self.ending = Ended("running")
        self.usage, self.model_seconds = Usage(), 0.0
        self.sources: dict[tuple[str, str], None] = {}  # each (origin, model), in order
        self._sent: list[Message] = []
        for event in events:
            self.add(event)

    def add(self, event: Event) -> None:
        self.events.append(event)
        match event:
            case Started():
                self.setup, self.ending = event, Ended("running")
            case Ended():
                self.ending = event
            case Requested():
                self._begin_step(event)
            case TextStreamed():
                self.steps[-1].streamed.append(event.text)
            case Waiting():
                self.steps[-1].waits.append(event)
                self.steps[-1].streamed.clear()
            case Replied(reply=reply):
                self.steps[-1].reply = reply
                self.usage += reply.usage
                self.model_seconds += reply.seconds if reply.origin in ("live", "recorded") else 0
                self.sources[reply.origin, reply.model] = None
            case Judged():
                self._action(event.call).verdicts.append(event)
            case Screened(subject="input"):
                self.screenings.append(event)
            case Screened(subject="answer"):
                self.steps[-1].screenings.append(event)
            case Screened():
                actions = self.steps[-1].actions if self.steps else self.carried
                actions[event.call_id].screenings.append(event)
            case Answered():
                self._action(event.result.call).answer = event

    @property
    def asking(self) -> Judged | None:
        """The question that the run is paused at."""
        verdicts = (event for event in reversed(self.events) if isinstance(event, Judged))
        return next(verdicts, None) if self.ending.status == "paused" else None

    def messages_at(self, index: int) -> list[Message]:
        """The messages that the model was sent in `steps[index]`."""
        messages: list[Message] = []
        for step in self.steps[: index + 1]:
            messages[step.kept :] = step.added
        return messages

    def _action(self, call: ToolCall) -> Action:
        actions = self.steps[-1].actions if self.steps else self.carried
        return actions.setdefault(call.id, Action(call))

    def _begin_step(self, event: Requested) -> None:
        added, kept = event.added, event.kept
        if self.steps and self.steps[-1].reply is None:  # a failed request, made again
            added, kept = self._sent[:kept] + added, 0
            self.steps.pop()
            self._sent = self.messages_at(len(self.steps) - 1)
        # After a resume the event lists every message, but most of them are not new.
        same = common_start(self._sent[kept:], added)
        kept, added = kept + same, added[same:]
        self._sent[kept:] = added
        if not self.steps:
            asked = [m.text for m in added if isinstance(m, UserMessage) and not m.is_marker]
            self.question = asked[-1] if asked else ""
        self.steps.append(Step(event.step, self.setup, kept, added))
