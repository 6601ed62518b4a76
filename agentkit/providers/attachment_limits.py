"""Keeps a request within what its provider takes of images and PDFs, as `dialects.toml` lists.

An attachment of the current prompt that does not fit is an error, which the user can put right.
Any other stays in the history for good, so the model gets a note in its place. The provider is the
judge of a limit on pages, since `Attachment.pages` is only an estimate.
"""

import logging
from collections import Counter, deque
from collections.abc import Collection, Sequence
from dataclasses import replace
from math import ceil
from struct import unpack_from
from typing import Any

from .._support.history import attachments_in
from ..attachments import Attachment
from ..context import is_marker
from ..messages import Message, Reply, ToolResults, UserMessage
from ..models import ModelError, Request
from .dialects import AttachmentLimits as Limits


def fit(request: Request, model: str, limits: Limits, refused: Collection[str]) -> Request:
    """The request as it can be sent. `refused` holds digests."""
    prompt = _prompt_index(request.messages)
    notes: list[str] = []  # one for each attachment, and empty if it is sent
    older: deque[tuple[int, int, Attachment]] = deque()  # with its message and its note, by index
    total, pinned = Counter[str](), Counter[str]()
    for index, message in enumerate(request.messages):
        needed = pinned  # neither the prompt's files nor this message's own can make room
        for new in attachments_in([message]):
            load = _load(new, limits)
            problem = _problem(new, limits) or _excess(needed + load, limits)
            if problem and index == prompt:
                raise ModelError(f"{new.name[:80]!r} cannot be sent to {model}: {problem}.")
            if problem or (new.digest in refused and index != prompt):
                notes.append(_note(new, problem or "the provider refused a request that held it"))
                continue
            needed, total = needed + load, total + load
            if index == prompt:
                pinned = needed
            else:
                older.append((index, len(notes), new))
            notes.append("")
            share = 0.5 if _excess(total, limits) else 1  # cut deep and so rarely, as `window` does
            while older and older[0][0] != index and _excess(total, limits, share):
                _, place, old = older.popleft()
                total -= _load(old, limits)
                notes[place] = _note(old, "it made room for later attachments")
    if not (written := list(filter(None, notes))):
        return request
    log, in_order = logging.getLogger(__name__), iter(notes)
    log.warning("%d file(s) not sent to %s: %.500s", len(written), model, " ".join(written))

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
    found = ((i, each) for i, m in enumerate(messages) for each in attachments_in([m]))
    others = [(index, each.digest) for index, each in found if index != prompt]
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
        return f"it has {_rounded_up(size)} MB, and the limit is {most:g} MB. Make it smaller"
    if (side := _longest_side(attachment)) > limits.pixels:
        return f"a side has {side} pixels, and the limit is {limits.pixels:g}. Scale it down"
    return ""


def _note(attachment: Attachment, problem: str) -> str:
    return f"[{attachment.name[:80]!r} was left out: {problem}.]"


def _load(attachment: Attachment, limits: Limits) -> Counter[str]:
    is_large = _longest_side(attachment) > limits.large_pixels
    return Counter(bytes=len(attachment.data), files=1, large=is_large)


def _excess(load: Counter[str], limits: Limits, share: float = 1) -> str:
    for amount, most, unit in (
        (load["bytes"] / 1e6, limits.total_mb, "MB of files"),
        (load["files"], limits.files_if_large if load["large"] else limits.files, "files"),
    ):
        if amount > most * share:
            held = f"{_rounded_up(amount)} {unit}"
            return f"the request would hold {held}, and the limit is {most:g}. Send less"
    return ""


def _rounded_up(amount: float) -> str:
    """Or a file just over a limit would seem to meet it."""
    return f"{ceil(amount * 10) / 10:g}"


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
