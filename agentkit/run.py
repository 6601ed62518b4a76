"""A run: everything that happened from one user message on. It is plain data, and can be saved."""

import json
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Annotated, Any, Generic

from pydantic import Discriminator
from typing_extensions import TypeVar

from . import files
from ._support.history import check_history, results_in, unanswered_in, with_subresults
from ._support.json_answers import json_in
from ._support.normalize import json_copy, snapshot, valid_text
from .attachments import Attachment
from .events import Event, Status
from .messages import Message, ToolCall, ToolResult, ToolResults, Usage, UserMessage, new_id

FORMAT = files.Format("agentkit.run", version=2, noun="saved run")

Output = TypeVar("Output", default=Any, covariant=True)  # the type given as `Agent(output=...)`
Listener = Callable[[Event], object]
Listeners = Listener | Sequence[Listener] | None


@dataclass(frozen=True)
class Pause:
    """A question for a person: may this call run?"""

    id: str
    call: ToolCall
    reason: str
    preview: str = field(default="", repr=False)  # longer text for the person, such as a diff
    sent: dict[str, Any] | None = field(default=None, repr=False)  # the model's own arguments


@dataclass(frozen=True)
class Decision:
    """The person's answer to a pause."""

    pause: Pause
    approve: bool
    message: str = ""


@dataclass(repr=False)
class Run(Generic[Output]):
    agent: str  # the definition's name
    # The whole conversation, earlier turns included. In a file, "role" says which kind each is.
    messages: list[Annotated[Message, Discriminator("role")]]
    start: int = 0  # where in `messages` this run began
    status: Status = "running"
    text: str = ""  # the answer if "done", as much as there is if "truncated", and otherwise ""
    reason: str = ""  # why the run stopped, unless it is "done"
    steps: int = 0  # this and `usage` include the subagents'
    discarded: int = 0  # how many replies in a row were thrown away
    usage: Usage = field(default_factory=Usage)
    pause: Pause | None = None
    events: list[Annotated[Event, Discriminator("kind")]] = field(default_factory=list)
    id: str = field(default_factory=lambda: new_id("run"), compare=False)  # kept on resume
    # The answer as an instance of `Agent.output`, or as JSON values once loaded. None until "done".
    output: Output | Any = None
    # The runs of subagents that have not given their result yet, by the id of the Task call.
    children: dict[str, "Run"] = field(default_factory=dict)
    # The calls that have started, or may have, and have no result yet, by id.
    started: dict[str, ToolCall] = field(default_factory=dict)
    decision: Decision | None = None  # a person's answer, until its call starts or has a result
    estimated_tokens: int = 0  # what a server did not report. Only the limit counts these
    saved_events: int = field(default=0, compare=False)  # so far, it was saved at every event
    # Yours, such as the user's id, and never sent to the model. Subagents share the same dict.
    metadata: dict[str, Any] = field(default_factory=dict)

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
        return list(with_subresults(self.root.progress()[0]))

    @property
    def attachments(self) -> list[Attachment]:
        """All that the user has attached in this conversation, oldest first."""
        turns = (message for message in self.root.messages if isinstance(message, UserMessage))
        return [attachment for turn in turns for attachment in turn.attachments]

    def started_calls(self, this_turn: bool = False) -> list[ToolCall]:
        """Each call that ran in the conversation, or is under way. Count a limit over these."""
        root = self.root
        results, under_way = root.progress(root.start if this_turn else 0)
        return [*(result.call for result in with_subresults(results) if result.ran), *under_way]

    @property
    def pending(self) -> ToolCall | None:
        """The call that waits for a person."""
        return self.pause.call if self.pause else None

    @property
    def root(self) -> "Run":
        """The run that the user started: this one, unless it is a subagent's."""
        return self.parent.root if self.parent else self

    def to_json(self) -> str:
        """The run as text, for a database column. It holds each attachment once."""
        run = self.root.copy()  # a listener may be hearing from a subagent
        if waiting_run.get() is self.root and run.saved_events == len(run.events) - 1:
            run.saved_events += 1
        text = _write(run)
        self.root.saved_events = run.saved_events
        return text

    @staticmethod
    def from_json(text: str | bytes | memoryview | dict[str, Any]) -> "Run":
        """It also takes the dict that a database driver makes of a JSON column."""
        return _read(bytes(text) if isinstance(text, memoryview) else text)

    def save(self, path: str | Path) -> None:
        """Write the run as JSON. A crash leaves the old file or the new one, never half of one."""
        files.write_whole(path, self.to_json(), private=True)

    @staticmethod
    def load(path: str | Path) -> "Run":
        return _read(Path(path).expanduser().read_bytes(), path)

    # The rest is for the loop.

    def __post_init__(self) -> None:
        self.parent: Run | None = None  # not a field, so not saved: `children` says the same
        self.within = ""  # the id of the parent's Task call
        for call_id, child in self.children.items():
            self.adopt(call_id, child)

    def __reduce__(self) -> tuple[Any, ...]:  # for pickle and deepcopy: the fields alone
        return Run, tuple(getattr(self, each.name) for each in fields(self))

    def copy(self) -> "Run":
        children = {
            call_id: child.copy()
            for call_id, child in dict(self.children).items()
            if child.messages or child.status != "running"  # else it has not begun
        }
        run = replace(self, children=children, metadata=snapshot(self.metadata))
        run.started, run.messages, run.events = {**self.started}, [*self.messages], [*self.events]
        return run

    def adopt(self, call_id: str, child: "Run") -> "Run":
        child.parent, child.within, child.metadata = self, call_id, self.metadata
        for inner_id, inner in list(child.children.items()):
            child.adopt(inner_id, inner)
        self.children[call_id] = child
        return child

    def end(self, status: Status, reason: str = "") -> None:
        self.status, self.reason = status, reason

    def mark_started(self, call: ToolCall) -> None:
        self.started[call.id] = call

    def add_result(self, result: ToolResult, is_final: bool = True) -> ToolResult:
        """Give the next unanswered call its result, with those of its subagent, and return it.

        A result that is not final only keeps the history whole, until the run is resumed.
        """
        call = result.call
        if child := self.children.get(call.id):
            result = replace(result, subresults=tuple(child.progress()[0]))
        if isinstance(last := self.messages[-1], ToolResults):
            self.messages[-1] = ToolResults([*last.results, result])
        else:
            self.messages.append(ToolResults([result]))
        self.started.pop(call.id, None)
        if is_final:
            self.children.pop(call.id, None)
            if self.decision_on(call):
                self.root.decision = None
        return result

    def decision_on(self, call: ToolCall) -> Decision | None:
        decision = self.root.decision
        return decision if decision and decision.pause.call.id == call.id else None

    @property
    def open_pause(self) -> Pause | None:
        """What `approve=` answers: the pause, or one whose answer has not been carried out."""
        return self.pause or (self.decision.pause if self.decision else None)

    @property
    def tokens_spent(self) -> int:
        """The input and output tokens that count towards the limit."""
        root = self.root
        return root.usage.input_tokens + root.usage.output_tokens + root.estimated_tokens

    @property
    def unanswered(self) -> list[ToolCall]:
        """The calls of the latest reply that have no result yet."""
        return unanswered_in(self.messages)

    def progress(self, start: int = 0) -> tuple[list[ToolResult], list[ToolCall]]:
        """The results from that message on, and the calls under way, with those of subagents."""
        # `add_result` writes in the opposite order, so a call that ends meanwhile is seen once.
        children, started = dict(self.children), dict(self.started)
        messages = self.messages[start:]
        results, under_way = list(results_in(messages)), []
        for call in unanswered_in(messages):
            if child := children.get(call.id):  # a Task, whose subagent works or is paused
                finished, working = child.progress()
                results += finished
                under_way += [call, *working]
            elif call.id in started:
                under_way.append(started[call.id])
        return results, under_way


# An event is plain data. A listener or a tool that needs the run itself finds it here.
current_run: ContextVar[Run | None] = ContextVar("current_run", default=None)
# The run that is waiting for its listeners, so that none of its tools can start during a save.
waiting_run: ContextVar[Run | None] = ContextVar("waiting_run", default=None)


def _write(run: Run) -> str:
    attachments: dict[str, Attachment] = {}  # many messages and events can hold the same one

    def refer_to(value: object) -> object:
        if not isinstance(value, Attachment):
            raise TypeError(f"JSON cannot hold a {type(value).__name__}")
        attachments[str(value.reference)] = value
        return value.reference

    try:
        if json_copy(run.metadata) != run.metadata:  # or a tuple would come back as a list
            raise TypeError("its metadata holds something other than JSON values")
        # The JSON as the model wrote it is sure to give the same instance again.
        if run.output is not None and (answer := json_in(run.text)):
            run.output = json.loads(answer)
        data = json.loads(json.dumps(asdict(run), default=refer_to))
        files.parse(Run, data, attachments)  # or a fault would be found only when loading
    except (TypeError, ValueError) as error:
        advice = "Correct the tool, hook or model function that put the value there."
        raise ValueError(f"This run cannot be saved ({error}). {advice}") from None
    stored = {each.digest: each.base64 for each in attachments.values()}
    # A reader of version 1 would go on without these two, so it has to refuse such a run.
    version = FORMAT.version if stored or run.metadata else 1
    whole = FORMAT.header | {"version": version, "run": data, "attachments": stored}
    return valid_text(json.dumps(whole, ensure_ascii=False))


def _read(text: str | bytes | dict[str, Any], path: str | Path = "") -> Run:
    with FORMAT.reading(path):
        data = text if isinstance(text, dict) else json.loads(text)
        FORMAT.check(data)
        run = files.parse(Run, data["run"], dict(data.get("attachments", {})))
        _check_loaded(run)
    return run


def _check_loaded(run: Run) -> None:
    """Each field has the right type by now. Do they agree with one another?"""
    check_history(run.messages, complete=run.status not in ("paused", "running"))
    # A run whose input was refused has no message of its own.
    if not 0 <= run.start < len(run.messages) + (run.status == "blocked"):
        raise ValueError("its first message is missing")
    waiting = run.unanswered[0] if run.status == "paused" and run.unanswered else None
    if waiting and waiting.id in run.children:
        waiting = run.children[waiting.id].pending
    is_same = (waiting and waiting.id) == (run.pending and run.pending.id)
    if not is_same or (run.status == "paused" and not waiting):
        raise ValueError("its pending call is not the one that waits in its messages")
    for child in run.children.values():
        _check_loaded(child)
