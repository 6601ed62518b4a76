"""The context seam: a function from the whole history to the messages that the model is sent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .messages import Message, ToolResults, UserMessage
from .run import check_history

Context = Callable[[list[Message]], list[Message]]

CHARACTERS_PER_TOKEN = 4  # a rule of thumb for English; no provider's tokenizer is needed
LEFT_OUT = UserMessage("[Earlier messages were left out to save space.]")


def window(max_tokens: int = 100_000) -> Context:
    """Send everything while it fits. Over the budget, drop the oldest turns down to half of it.

    Cutting deep means cutting rarely: between cuts each request starts like the one before, which
    keeps the provider's cache and thinking blocks valid. The first user message, the one being
    worked on and the latest turn always stay, and a call is never parted from its result.
    """
    if not isinstance(max_tokens, int) or max_tokens < 1:
        raise ValueError("A window needs a budget of 1 token or more: context=window(50_000).")
    return Window(max_tokens * CHARACTERS_PER_TOKEN)


@dataclass(frozen=True)
class Window:
    budget: int  # in characters

    def __call__(self, messages: list[Message]) -> list[Message]:
        return self.follow()(messages)

    def follow(self) -> Context:
        """The same window for one growing history. It reads each message only once."""
        kept: list[Message] = []
        size = seen = 0

        def apply(messages: list[Message]) -> list[Message]:
            nonlocal kept, size, seen
            # One at a time, as the history grew, so that a longer one keeps the cuts made before.
            for message in messages[seen:]:
                kept.append(message)
                size += message.size
                if size > self.budget:
                    kept = _shorten(kept, self.budget // 2)
                    size = sum(message.size for message in kept)
            seen = len(messages)
            return list(kept)

        return apply


def _shorten(messages: list[Message], room: int) -> list[Message]:
    """Keep the first and the latest user message, and as many of the latest turns as fit."""
    real = [message for message in messages if message is not LEFT_OUT]
    tasks = [index for index, message in enumerate(real) if isinstance(message, UserMessage)]
    pinned = sorted({*tasks[:1], *tasks[-1:]})
    room -= LEFT_OUT.size + sum(real[index].size for index in pinned)
    start = len(real)
    for index in reversed(range(len(real))):
        room -= 0 if index in pinned else real[index].size
        if room < 0 and start < len(real):
            break
        if not isinstance(real[index], ToolResults):
            start = index
    head = [real[index] for index in pinned if index < start]
    return messages if len(head) == start else [*head, LEFT_OUT, *real[start:]]


class View:
    """What the model is shown of one run's history, from step to step."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.follow = context.follow() if isinstance(context, Window) else None
        self.sent: list[Message] = []

    def update(self, history: list[Message]) -> int:
        """Work out the next request's messages. Return how many the last one began with too."""
        messages = self.follow(history) if self.follow else self._apply(history)
        kept = common_start(self.sent, messages)
        self.sent = messages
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


def common_start(before: Sequence[object], now: Sequence[object]) -> int:
    """How many items two sequences share before they first differ."""
    if now[: len(before)] == before:  # the usual case, and far quicker than the search
        return len(before)
    pairs = enumerate(zip(before, now, strict=False))
    return next((index for index, (old, new) in pairs if old != new), min(len(before), len(now)))
