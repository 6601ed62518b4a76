"""An image or a PDF, which goes to the model with a user's message or a tool's result."""

import os
from base64 import b64decode, b64encode
from collections.abc import Sequence
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

from pydantic_core import core_schema

from ._support import normalize
from ._support.media import PDF, count_pages, media_type_of

MAX_BYTES = 100_000_000  # no provider takes more in a request
PAGE_SIZE = 8_000  # an image or a page counts as this many characters: 2,000 tokens


class Attachment:
    """The file is read at once. Its bytes decide its type, since a name or an upload can be wrong.

    Pass `untrusted=True` if a stranger may have made it: a picture can hold instructions too.
    """

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes | bytearray | memoryview,
        media_type: str | None = None,
        *,
        name: str = "",
        untrusted: bool = False,
    ) -> None:
        if isinstance(path_or_bytes, str | os.PathLike):
            path = Path(path_or_bytes).expanduser()
            with path.open("rb") as file:
                self.data, name = file.read(MAX_BYTES + 1), name or path.name
        elif isinstance(path_or_bytes, bytes | bytearray | memoryview):
            self.data = bytes(path_or_bytes)
        else:
            raise TypeError("Attachment takes a path or bytes. For an open file, pass file.read().")
        what = repr(name) if name else "The attachment"
        if not 0 < len(self.data) <= MAX_BYTES:
            problem = f"over {MAX_BYTES // 10**6} MB. Make it smaller" if self.data else "empty"
            raise ValueError(f"{what} is {problem}.")
        self.media_type = media_type_of(self.data, media_type or "", what)
        self.name = normalize.valid_text(name or f"attachment.{self.media_type.split('/')[1]}")
        self.untrusted = bool(untrusted)
        self.digest = sha256(self.data).hexdigest()

    def __repr__(self) -> str:
        return f"Attachment({self.name!r}, {self.media_type}, {len(self.data):,} bytes)"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Attachment) and self.reference == other.reference

    def __hash__(self) -> int:
        return hash(self.digest)

    def __deepcopy__(self, memo: object) -> "Attachment":
        return self

    @cached_property
    def base64(self) -> str:
        return b64encode(self.data).decode()

    @cached_property
    def pages(self) -> int:
        """An estimate. An image is one page."""
        return count_pages(self.data) if self.media_type == PDF else 1

    @property
    def reference(self) -> dict[str, Any]:
        """What stands for it in a saved message. The bytes are saved once, under their digest."""
        return {key: getattr(self, key) for key in ("name", "media_type", "digest", "untrusted")}

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        return core_schema.with_info_plain_validator_function(_load)


def check_attachments(owner: Any) -> None:
    """Let a message be given a list, and keep it as a tuple."""
    if owner.attachments != ():
        normalize.list_of(owner, "attachments", Attachment, '[Attachment("a.pdf"), ...]', tuple)


def digests(owner: Any) -> list[str]:
    return [each.digest for each in owner.attachments]


def size_of(attachments: Sequence[Attachment]) -> int:
    """Roughly how many characters of text would take as much of the context."""
    return sum(each.pages * PAGE_SIZE for each in attachments) if attachments else 0


def _load(reference: Any, info: core_schema.ValidationInfo) -> object:
    """A saved run's references all get one object. `info.context` has the bytes, by digest."""
    if isinstance(reference, Attachment):  # in a pydantic model of your own
        return reference
    saved, key = info.context or {}, str(reference)
    if key not in saved:
        data = b64decode(saved[reference["digest"]])
        name, untrusted = reference["name"], reference["untrusted"]
        saved[key] = Attachment(data, reference["media_type"], name=name, untrusted=untrusted)
        if saved[key].digest != reference["digest"]:
            raise ValueError(f"the bytes of {name!r} do not match their digest")
    return saved[key]
