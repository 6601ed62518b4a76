"""A run's events, gathered into steps. Everything that a trace shows is read from here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from .._support.subagents import TASK
from ..attachments import Attachment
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
    Summarised,
    TextStreamed,
    Waiting,
)
from ..messages import Message, Reply, ToolCall, Usage, UserMessage
from ..run import Run


@dataclass
class CallData:
    """What became of one call."""

    call: ToolCall
    verdicts: list[Judged] = field(default_factory=list)
    answer: Answered | None = None
    text_verdicts: list[Screened] = field(default_factory=list)  # of its result
    subagent: "TraceData | None" = None  # the run that a Task call started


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
    text_verdicts: list[Screened] = field(default_factory=list)  # of the reply's text
    calls: dict[str, CallData] = field(default_factory=dict)  # by call id


class TraceData:
    """One agent's steps. Those of a subagent are in the `CallData` of its Task call."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.within = ""  # for a subagent, the id of the Task call
        self.events: list[Event] = []
        self.setup = Started("", "", [])
        self.question = ""
        self.attachments: Sequence[Attachment] = ()  # of the question
        self.text_verdicts: list[Screened] = []  # of the question
        self.steps: list[Step] = []
        self.resumed_calls: dict[str, CallData] = {}  # from before the first event
        self.ending = Ended("running")
        # The next three include the subagents'. A request is a TraceData and a step's index.
        self.requests: list[tuple[TraceData, int]] = []
        self.usage, self.model_seconds = Usage(), 0.0
        self.sources: dict[tuple[str, str], None] = {}  # each (origin, model), in order
        self._sent: list[Message] = []
        self._ancestors = [self]  # this agent, its parent, and so on up
        self._calls_by_id: dict[str, tuple[TraceData, CallData]] = {}  # of the whole tree, by id
        for event in events:
            self.add(event)

    def add(self, event: Event) -> None:
        self.events.append(event)
        (self._subagent(event.within) if event.within else self)._apply(event)

    def _apply(self, event: Event) -> None:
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
                self._count(reply)
            case Summarised(reply=reply):
                self._count(reply)
            case Judged():
                action = self._call_data(event.call)
                action.answer = None  # a call behind a Task that was cut short gets another turn
                if action.verdicts[-1:] != [event]:  # a question that still waits is asked again
                    action.verdicts.append(event)
            case Screened(subject="input"):
                self.text_verdicts.append(event)
            case Screened(subject="answer"):
                self.steps[-1].text_verdicts.append(event)
            case Screened():
                self._calls_by_id[event.call_id][1].text_verdicts.append(event)
            case Answered():
                self._call_data(event.result.call).answer = event

    @property
    def pending_approval(self) -> Judged | None:
        """The question that the run is paused at."""
        for action in self.latest_calls.values() if self.ending.status == "paused" else ():
            if action.subagent and (question := action.subagent.pending_approval):
                return question
            if not action.answer and action.verdicts and action.verdicts[-1].verdict == "ask":
                return action.verdicts[-1]
        return None

    @property
    def latest_calls(self) -> dict[str, CallData]:
        return self.steps[-1].calls if self.steps else self.resumed_calls

    def messages_at(self, index: int) -> list[Message]:
        """The messages that the model was sent in `steps[index]`."""
        messages: list[Message] = []
        for step in self.steps[: index + 1]:
            messages[step.kept :] = step.added
        return messages

    def _count(self, reply: Reply) -> None:
        for data in self._ancestors:
            data.usage += reply.usage
            data.model_seconds += model_seconds(reply)
            data.sources[reply.origin, reply.model] = None

    def _call_data(self, call: ToolCall) -> CallData:
        action = self.latest_calls.setdefault(call.id, CallData(call))
        self._calls_by_id[call.id] = self, action
        return action

    def _subagent(self, call_id: str) -> "TraceData":
        if call_id not in self._calls_by_id:  # it was called before the first event
            self._call_data(ToolCall(TASK, {}, call_id))
        parent, action = self._calls_by_id[call_id]
        action.answer = None  # any result only stood in, while the subagent was stopped
        if action.subagent is None:
            data = action.subagent = TraceData()
            data.within, data._calls_by_id = call_id, self._calls_by_id
            data._ancestors += parent._ancestors
        return action.subagent

    def _begin_step(self, event: Requested) -> None:
        added, kept = event.added, event.kept
        if self.steps and self.steps[-1].reply is None:  # a failed request, made again
            added, kept = self._sent[:kept] + added, 0
            self.steps.pop()
            self._sent = self.messages_at(len(self.steps) - 1)
        else:
            for data in self._ancestors:
                data.requests.append((self, len(self.steps)))
        # After a resume the event lists every message, but most of them are not new.
        same = common_start(self._sent[kept:], added)
        kept, added = kept + same, added[same:]
        self._sent[kept:] = added
        if not self.steps:
            asked = [m for m in added if isinstance(m, UserMessage) and not m.is_marker]
            last = asked[-1] if asked else UserMessage("")
            self.question, self.attachments = last.text, last.attachments
        self.steps.append(Step(event.step, self.setup, kept, added))


def trace_data_of(run: Run) -> TraceData:
    if not isinstance(run, Run):
        raise TypeError(f"Pass a Run, as agent.run(...) returns, not a {type(run).__name__}.")
    return TraceData(run.events)


def model_seconds(reply: Reply) -> float:
    """How long a real model took. A script's time, or a person's, says nothing."""
    return reply.seconds if reply.origin in ("live", "recorded") else 0
