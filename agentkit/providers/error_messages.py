"""Reads `error_messages.toml`: what to say of each kind of failure, and whether to try again."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..files import parse
from ..messages import Stop
from .settings import PROVIDERS, Endpoint, Settings


@dataclass(frozen=True)
class ErrorKind:
    what: str
    advice: str = ""
    statuses: tuple[int, ...] = ()
    waits: tuple[float, ...] = ()
    stop: Stop | None = None
    blame: str = ""


@cache
def error_kinds() -> dict[str, ErrorKind]:
    text = Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
    return parse(dict[str, ErrorKind], tomllib.loads(text))


def fill(text: str, settings: Settings, endpoint: Endpoint) -> str:
    provider = PROVIDERS[settings.provider]
    return text.format(
        host=endpoint.host,
        model=settings.model,
        key=endpoint.key_source,
        key_page=provider.key_page if endpoint.is_cloud else "the server's own site",
        url="base_url" if settings.base_url else provider.url_variable,
        timeout=endpoint.timeout,
    )
