"""The context seam: a function from the whole history to the messages that the model is sent."""

from collections.abc import Callable, Sequence
from operator import attrgetter

from .messages import Message, ToolResults, UserMessage

Context = Callable[[list[Message]], list[Message]]

CHARACTERS_PER_TOKEN = 4  # a rule of thumb for English; no provider's tokenizer is needed
LEFT_OUT = UserMessage("[Earlier messages were left out to save space.]")


def window(max_tokens: int = 100_000) -> Context:
    """Send everything while it fits. Over the budget, drop the oldest turns down to half of it.

    Cutting deep means cutting rarely: between cuts each request starts like the one before, which
    keeps the provider's cache and thinking blocks valid. The first user message, the one being
    worked on and the latest turn always stay, and a call is never parted from its result.
    """
    budget = max_tokens * CHARACTERS_PER_TOKEN

    def apply(messages: list[Message]) -> list[Message]:
        if sum(map(attrgetter("size"), messages)) <= budget:
            return messages
        cut = _find_cut(messages, budget)
        if cut <= 1:
            return messages
        tasks = [message for message in messages[:cut] if isinstance(message, UserMessage)]
        if isinstance(messages[cut], UserMessage):
            tasks = tasks[:1]
        return [*tasks[:1], *tasks[1:][-1:], LEFT_OUT, *messages[cut:]]

    return apply


def common_start(before: Sequence[object], now: Sequence[object]) -> int:
    """How many items two sequences share before they first differ."""
    if now[: len(before)] == before:  # the usual case, and far quicker than the search
        return len(before)
    pairs = enumerate(zip(before, now, strict=False))
    return next((index for index, (old, new) in pairs if old != new), len(now))


def _find_cut(messages: list[Message], budget: int) -> int:
    """Go through the history as it grew, so that a longer one keeps the cuts made before."""
    cut = size = latest_turn = 0
    for index, message in enumerate(messages):
        size += message.size
        if not isinstance(message, ToolResults):
            latest_turn = index
        if size > budget:
            while cut < latest_turn and (
                size > budget // 2 or isinstance(messages[cut], ToolResults)
            ):
                size -= messages[cut].size
                cut += 1
    return cut
