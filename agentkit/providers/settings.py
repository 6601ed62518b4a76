"""How a live model is set up."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any


@dataclass(frozen=True)
class Settings:
    provider: str
    model: str
    _: KW_ONLY
    stream: bool = True
    max_tokens: int | None = None
    timeout: float = 900
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    http_client: Any = field(default=None, repr=False)
