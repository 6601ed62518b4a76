"""A context function that sets large results aside, and the tool that reads them back.

There is no store to leak or lose: the tool reads from the history of the run that calls it.
"""

import re

from ._support.history import results_in
from .context import (
    READER,
    Context,
    Summaries,
    Window,
    excerpt,
    in_characters,
    list_calls,
    read_on,
    shorten,
)
from .messages import Message, ToolResults
from .run import current_run
from .tools import ToolError, tool

PAGE = 2000  # characters


def offload(max_tokens: int = 100_000, preview: int = 200) -> Context:
    """Over the budget, cut the oldest results to `preview` characters, down to half of it.

    The agent needs the tool `read_result`. If that is not enough, turns go, as in `window`.
    """
    budget = in_characters(max_tokens)
    if not isinstance(preview, int) or preview < 0:
        raise ValueError(f"preview must be a number of characters, 0 or more, not {preview!r}.")

    def describe(dropped: list[Message]) -> str:
        return list_calls(dropped, budget // 4, lambda result: f", label {result.label}")

    def cut(messages: list[Message], summaries: Summaries) -> list[Message]:
        size, kept = sum(message.size for message in messages), []
        for number, message in enumerate(messages, 1):
            # The model has not seen the latest results yet, so they shrink only if they must.
            is_latest = number == len(messages)
            excess = size - (budget if is_latest else budget // 2)
            kept.append(_set_aside(message, excess, preview, is_latest))
            size -= message.size - kept[-1].size
        if size <= budget and size - kept[-1].size <= budget // 2:
            return kept
        return shorten(kept, budget // 2, describe)

    return Window(budget, cut, needs=READER)


def _set_aside(message: Message, excess: int, preview: int, is_latest: bool) -> Message:
    """Shorten this message's results, in order, until `excess` characters are saved."""
    if not isinstance(message, ToolResults):
        return message
    results = list(message.results)
    for position, result in enumerate(results):
        # A page that the model has just asked for must reach it, or it would ask for ever.
        # And a cut could take away the words that an action may have happened.
        is_needed = result.is_unknown or (is_latest and result.call.name == READER)
        if excess > 0 and not is_needed:
            short = excerpt(result, preview)
            if (saved := len(result.content) - len(short.content)) > 0:
                results[position], excess = short, excess - saved
    return ToolResults(results)


@tool(read_only=True)
def read_result(label: str, start: int = 0, find: str = "") -> str | list[object]:
    """Read more of an earlier result that was cut short.

    Args:
        label: The label in the note at the end of that result.
        start: How many characters to skip.
        find: Text to look for. Reading starts at the line that has it.
    """
    run = current_run.get()
    latest_first = results_in(reversed(run.messages if run else []))
    result = next((result for result in latest_first if result.label == label), None)
    if result is None:
        raise ToolError(f"No result here has the label {label!r}. Copy it from the result's note.")
    text = result.whole or result.content
    if not 0 <= start <= len(text):
        raise ToolError(f"start must be from 0 to {len(text)}, the length of that result.")
    if find:
        found = re.compile(re.escape(find), re.IGNORECASE).search(text, start)
        if found is None:
            return f"That result does not hold {find!r} after character {start}."
        # JSON is often one endless line, so this goes back only so far.
        start = max(start, text.rfind("\n", 0, found.start()) + 1, found.start() - PAGE // 10)
    end = start + PAGE
    page = text[start:end] + (read_on(result, end) if end < len(text) else "")
    return [page, *result.attachments] if result.attachments and start == 0 else page
