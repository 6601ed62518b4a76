"""Live models: Claude, Gemini, Ollama and any other OpenAI-compatible server."""

import os
from importlib import import_module
from typing import Any

from ..models import Model
from .settings import Settings


def connect(name: str | None = None, **settings: Any) -> Model:
    """Return the model called "provider:id". With no name, read AGENTKIT_MODEL."""
    provider, _, model = (name or os.environ["AGENTKIT_MODEL"]).partition(":")
    adapter: Model = import_module(".openai", __name__).Adapter(
        Settings(provider, model, **settings)
    )
    return adapter
