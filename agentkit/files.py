"""What our file formats share: a name and a version, clear refusals, and safe writes."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import pydantic

from .messages import new_id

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
            raise FormatError(f"is not a {self.noun}. Check where it came from.")
        if type(header["version"]) is not int or header["version"] < 1:
            raise ValueError(f"its version is {header['version']!r}, not a number from 1 up")
        if header["version"] > self.version:
            raise FormatError(
                f"has format version {header['version']}, and this agentkit reads up to "
                f"{self.version}. Upgrade agentkit to open it."
            )

    @contextmanager
    def reading(self, path: str | Path = "") -> Iterator[None]:
        """Turn whatever a bad file causes into one error that names the file and the cause."""
        try:
            yield
        except FormatError as error:
            raise FormatError(f"{path or 'The text'} {error}") from None
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            problem = f"is damaged, or is not a {self.noun} ({cause})."
            advice = "Check the path, restore the file from a copy, or make it again."
            of_file = f"{path} {problem} {advice} The file was not changed."
            raise FormatError(of_file if path else f"The text {problem}") from None


def parse(kind: type[T], data: object, context: object = None) -> T:
    """Rebuild a dataclass from JSON values, checking each field."""
    try:
        value: T = _adapter(kind).validate_python(data, context=context)  # type: ignore[arg-type]
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    return value


@cache
def _adapter(kind: type) -> "pydantic.TypeAdapter[Any]":
    return pydantic.TypeAdapter(kind)


def write_whole(path: str | Path, content: str | bytes, private: bool = False) -> None:
    """Replace a file in one step. It keeps its owner, and its permissions unless `private`."""
    target = Path(path).expanduser().resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{new_id('draft')}.tmp")
    mode = 0o600 if private else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            can_replace = not target.exists() or _copy_owner(target, draft)
            if target.exists() and not private:
                shutil.copymode(target, draft)
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        if can_replace or private:
            draft.replace(target)
        else:  # another user's file stays theirs only if it is written in place
            shutil.copyfile(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def _copy_owner(source: Path, target: Path) -> bool:
    """Return whether the system allowed it. On Windows, both ids are always 0."""
    wanted, now = source.stat(), target.stat()
    try:
        if (wanted.st_uid, wanted.st_gid) != (now.st_uid, now.st_gid):
            shutil.chown(target, wanted.st_uid, wanted.st_gid)
    except OSError:
        return False
    return True
