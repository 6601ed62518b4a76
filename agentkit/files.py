"""What our file formats share: a name and a version, clear refusals, and safe writes."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import pydantic

T = TypeVar("T")


class FormatError(ValueError):
    """A file is damaged, is not one of ours, or comes from a newer agentkit."""


@dataclass(frozen=True)
class Format:
    name: str
    version: int
    noun: str  # what to call such a file in a message

    @property
    def header(self) -> dict[str, Any]:
        return {"format": self.name, "version": self.version}

    def check(self, header: object) -> None:
        if not isinstance(header, dict) or header.get("format") != self.name:
            raise FormatError(f"is not a {self.noun}. Check the path.")
        if header["version"] > self.version:
            raise FormatError(
                f"has format version {header['version']}, and this agentkit reads up to "
                f"{self.version}. Upgrade agentkit to open it."
            )

    @contextmanager
    def reading(self, path: str | Path) -> Iterator[None]:
        """Turn whatever a bad file causes into one error that names the file and the cause."""
        try:
            yield
        except FormatError as error:
            raise FormatError(f"{path} {error}") from None
        except (ValueError, TypeError, LookupError, RecursionError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            raise FormatError(
                f"{path} is a damaged {self.noun} ({cause}). Restore it from a copy, or make it "
                "again. The file was not changed."
            ) from None


def parse(kind: type[T], data: object) -> T:
    """Rebuild a dataclass from JSON values, checking each field."""
    try:
        value: T = _adapter(kind).validate_python(data)  # type: ignore[arg-type]
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    return value


@cache
def _adapter(kind: type) -> "pydantic.TypeAdapter[Any]":
    return pydantic.TypeAdapter(kind)


def write_whole(path: str | Path, text: str) -> None:
    """Replace a file in one step. Only its owner can read the new one."""
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    handle, draft = tempfile.mkstemp(dir=target.parent, suffix=".tmp")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(handle)
        Path(draft).replace(target)
    finally:
        Path(draft).unlink(missing_ok=True)
