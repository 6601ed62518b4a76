"""Reads `dialects.toml`, which lists and explains how the servers differ from each other."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from math import inf
from pathlib import Path
from typing import Literal

from ..files import parse
from ..messages import Stop

Workaround = Literal[
    "max_completion_tokens",
    "effort_none",
    "responses_api",
    "no_stream_options",
    "no_thinking",
    "blank_thinking",
    "placeholder_signature",
    "alternate_roles",
    "basic_schemas",
]


@dataclass(frozen=True)
class AttachmentLimits:
    file_mb: dict[str, float]
    total_mb: float = inf
    files: float = inf
    pixels: float = inf
    large_pixels: float = inf
    files_if_large: float = inf


@dataclass(frozen=True)
class Dialects:
    thinking_field: re.Pattern[str]
    placeholder_signature: str
    call_markers: list[str]
    call_stops: list[str]
    server_faults: list[str]
    thinking_tags: dict[str, str]
    stops: dict[str, dict[Stop, list[str]]]
    attachments: dict[str, AttachmentLimits]
    errors: dict[str, list[re.Pattern[str]]]
    workarounds: dict[Workaround, re.Pattern[str]]


@cache
def dialects() -> Dialects:
    text = Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
    return parse(Dialects, tomllib.loads(text))


def stop_for(api: str, reason: str, has_calls: bool = False) -> Stop:
    """Our word for an API's finish reason."""
    if reason in dialects().call_stops:
        return "complete" if has_calls else "malformed"
    stops = dialects().stops[api]
    found: list[Stop] = [stop for stop in stops if reason in stops[stop]]
    return found[0] if found else "failed"
