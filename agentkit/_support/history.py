"""Reading a history: its results, its unanswered calls, and whether a provider would accept it."""

from collections.abc import Iterable, Iterator, Sequence

from ..attachments import Attachment
from ..messages import Message, Reply, ToolCall, ToolResult, ToolResults, UserMessage


def results_in(messages: Iterable[Message]) -> Iterator[ToolResult]:
    for message in messages:
        if isinstance(message, ToolResults):
            yield from message.results


def attachments_in(messages: Iterable[Message]) -> Iterator[Attachment]:
    for message in messages:
        for owner in [message] if isinstance(message, UserMessage) else results_in([message]):
            yield from owner.attachments


def with_subresults(results: Iterable[ToolResult]) -> Iterator[ToolResult]:
    """Each result, after those of its subagent."""
    for result in results:
        if result.subresults:
            yield from with_subresults(result.subresults)
        yield result


def unanswered_in(messages: Sequence[Message]) -> list[ToolCall]:
    """The calls of the latest reply that have no result yet."""
    *_, before, last = None, None, *messages[-2:]
    if isinstance(last, Reply):
        return list(last.calls)
    if isinstance(last, ToolResults) and isinstance(before, Reply):
        return before.calls[len(last.results) :]
    return []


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
