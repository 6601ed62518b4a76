"""Keeps a request within what its provider takes of images and PDFs, as `dialects.toml` lists.

An attachment of the current prompt that does not fit is an error, which the user can put right.
Any other stays in the history for good, so the model gets a note in its place.
"""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from struct import unpack_from
from typing import Any

from ..attachments import Attachment
from ..context import is_marker
from ..messages import Message, Reply, ToolResults, UserMessage
from ..models import ModelError, Request
from .dialects import AttachmentLimits as Limits

Found = list[tuple[int, Attachment]]  # each with the index of its message


def find(messages: Sequence[Message]) -> Found:
    return [
        (index, attachment)
        for index, message in enumerate(messages)
        for owner in getattr(message, "results", [message])
        for attachment in getattr(owner, "attachments", ())
    ]


def fit(request: Request, model: str, limits: Limits, refused: Collection[str]) -> Request:
    """The request as it can be sent. `refused` holds digests."""
    found, prompt = find(request.messages), _prompt_index(request.messages)
    kept: dict[int, Attachment] = {}
    problems: dict[int, str] = {}  # both are by the place in `found`
    for place, (index, new) in enumerate(found):
        older = [other for other in kept if found[other][0] not in (index, prompt)]
        needed = [new, *(kept[other] for other in kept.keys() - older)]
        problem = _problem(new, limits) or _excess(needed, limits)
        if problem and index == prompt:
            raise ModelError(f"{new.name[:80]!r} cannot be sent to {model}: {problem}.")
        if problem or (new.digest in refused and index != prompt):
            problems[place] = problem or "the provider refused a request that held it"
            continue
        kept[place] = new
        if _excess(kept.values(), limits):  # cut deep and so rarely, as `window` does
            while older and _excess(kept.values(), limits, share=0.5):
                problems[older[0]] = "it made room for later attachments"
                del kept[older.pop(0)]
    if not problems:
        return request
    notes = {p: f"[{found[p][1].name[:80]!r} was left out: {problems[p]}.]" for p in problems}
    log = logging.getLogger(__name__)
    log.warning("%d file(s) not sent to %s: %.500s", len(notes), model, " ".join(notes.values()))
    in_order = map(notes.get, range(len(found)))

    def with_notes(owner: Any) -> Any:
        if isinstance(owner, ToolResults):
            return ToolResults([with_notes(result) for result in owner.results])
        if not (pairs := [(each, next(in_order)) for each in getattr(owner, "attachments", ())]):
            return owner
        field = "text" if isinstance(owner, UserMessage) else "content"
        text = "\n".join([getattr(owner, field), *(note for _, note in pairs if note)])
        return replace(owner, attachments=[a for a, note in pairs if not note], **{field: text})

    return replace(request, messages=[with_notes(message) for message in request.messages])


def suspects(messages: Sequence[Message], blame: str) -> set[str]:
    """The digests to leave out next, after a refusal: the "newest" or the "older" ones first."""
    last_reply = max((i for i, m in enumerate(messages) if isinstance(m, Reply)), default=0)
    prompt = _prompt_index(messages)
    others = [(index, each.digest) for index, each in find(messages) if index != prompt]
    first = {digest for index, digest in others if (index >= last_reply) == (blame == "newest")}
    return first or {digest for _, digest in others}


def _prompt_index(messages: Sequence[Message]) -> int:
    turns = (i for i, m in enumerate(messages) if isinstance(m, UserMessage) and not is_marker(m))
    return max(turns, default=-1)


def _problem(attachment: Attachment, limits: Limits) -> str:
    kind, size = attachment.media_type, len(attachment.data) / 1e6
    if not limits.file_mb:
        return "the model reads only text. Choose one with vision, or give the content as text"
    if kind not in limits.file_mb:
        return f"it is {kind[:40]}. Convert it to one of {', '.join(limits.file_mb)}"
    if size > (most := limits.file_mb[kind]):
        return f"it has {size:g} MB, and the limit is {most:g} MB. Make it smaller"
    if (side := _longest_side(attachment)) > limits.pixels:
        return f"a side has {side} pixels, and the limit is {limits.pixels:g}. Scale it down"
    return ""


def _excess(attachments: Collection[Attachment], limits: Limits, share: float = 1) -> str:
    is_large = any(_longest_side(each) > limits.large_pixels for each in attachments)
    pages = sum(each.pages for each in attachments if each.media_type == "application/pdf")
    for amount, most, unit in (
        (sum(len(each.data) for each in attachments) / 1e6, limits.total_mb, "MB of files"),
        (len(attachments), limits.files_if_large if is_large else limits.files, "files"),
        (pages, limits.pages, "PDF pages"),
    ):
        if amount > most * share:
            return f"the request would hold {amount:g} {unit}, and the limit is {most:g}. Send less"
    return ""


def _longest_side(attachment: Attachment) -> int:
    """In pixels, for a PNG or a JPEG. Of any other file, the provider is the judge."""
    data, at = attachment.data, 2
    if attachment.media_type == "image/png" and data[12:16] == b"IHDR" and len(data) >= 24:
        return int(max(unpack_from(">II", data, 16)))
    while attachment.media_type == "image/jpeg" and at + 9 <= len(data) and data[at] == 0xFF:
        marker, length, _, height, width = unpack_from(">BHBHH", data, at + 1)
        if marker in (0xC0, 0xC1, 0xC2):  # the start of the frame
            return int(max(height, width))
        at += 2 + length
    return 0
