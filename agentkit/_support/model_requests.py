"""Building one request from a run, and sending it."""

from collections.abc import Sequence

from ..context import Context, Window, WindowState, common_start
from ..events import Event, Requested, TextStreamed, Waiting
from ..messages import Message, Reply
from ..models import Request, reply_from
from ..run import Run
from ..untrusted import record_untrusted
from . import structured_output
from .agent_protocol import AgentLike
from .history import check_history
from .runtime import emit, runtime_of, span


def messages_to_send(agent: AgentLike, run: Run, step: int) -> list[Message]:
    """Apply the agent's context function to the history, and record what the model is sent."""
    runtime = runtime_of(run)
    runtime.asking.add(run.id)  # from here, since the context function may ask for a summary
    if (view := runtime.views.get(run.id)) is None:
        view = runtime.views[run.id] = View(agent.context)
        if isinstance(agent.context, Window) and not run.parent:
            view.state = runtime.caches.setdefault(agent.context, view.state)
    repair = structured_output.repair(agent.output, run) if agent.output else ()
    kept = view.update(run.messages, repair)
    added = view.sent[kept:]
    if not isinstance(agent.context, Window):  # your own may have put in an untrusted note
        record_untrusted(run, added)
    emit(run, Requested(step, kept, added))
    return list(view.sent)


def send_request(agent: AgentLike, run: Run, messages: list[Message]) -> Reply:
    """Call the model, and turn its streamed text and its retries into events."""
    listener_errors: list[Exception] = []

    def report(event: Event) -> None:
        try:
            emit(run, event)
        except Exception as error:
            listener_errors.append(error)
            raise

    request = Request(
        agent.system_prompt,
        messages,
        list(agent.allowed.values()),
        attempt=run.discarded,
        # A secret can lie across two pieces, so text that hooks must see first is not streamed.
        on_text=lambda text: None if agent.on_answer else report(TextStreamed(text)),
        on_wait=lambda seconds, reason: report(Waiting(seconds, reason)),
    )
    try:
        with span(run, request, agent.model):
            return reply_from(agent.model, request)
    finally:
        runtime_of(run).asking.discard(run.id)
        if listener_errors:  # it passed through the model, but is no fault of the model's
            raise listener_errors[0] from None


class View:
    """What the model is shown of one run's history, from step to step."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.state = WindowState()
        self.sent: list[Message] = []
        self.count = 0  # a window goes on adding to the list that was sent

    def update(self, history: list[Message], extra: Sequence[Message] = ()) -> int:
        """Work out the next request's messages. Return how many the last one began with too."""
        if isinstance(self.context, Window):
            messages = self.context.follow(history, self.state)
        else:
            messages = self._apply(history)
        messages = [*messages, *extra] if extra else messages
        is_same = messages is self.sent
        kept = self.count if is_same else common_start(self.sent[: self.count], messages)
        self.sent, self.count = messages, len(messages)
        return kept

    def _apply(self, history: list[Message]) -> list[Message]:
        messages = self.context(list(history))  # a copy, which the function is free to change
        try:
            if not isinstance(messages, Sequence) or not messages:
                raise ValueError(f"It returned {messages!r}.")
            check_history(messages)
        except (TypeError, ValueError) as error:
            advice = "must return a list of messages, with each call beside its result"
            raise ValueError(f"The context function {advice}. {error}") from None
        return list(messages)
