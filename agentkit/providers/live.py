"""What every provider shares: sending one request, and trying it again."""

import json
import math
import threading
from contextlib import closing
from dataclasses import replace
from importlib import import_module
from time import sleep
from types import ModuleType
from typing import Any

from .._support.history import attachments_in
from .._support.normalize import valid_text
from ..context import CHARACTERS_PER_TOKEN
from ..messages import Reply
from ..models import ModelError, Request
from . import attachment_limits, error_messages, key_redaction, tool_schemas
from .dialects import AttachmentLimits, dialects
from .error_classification import Failure, classify_error
from .history import History, Json, NativeReply, attach_native, read_history
from .model_text import is_written_call
from .settings import PROVIDERS, Endpoint, Provider, Settings, find_endpoint


class LiveModel:
    """A model behind an API. Threads can share one."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._adapters: dict[Endpoint, Any] = {}
        self._lock = threading.Lock()

    def __repr__(self) -> str:
        return f"connect({self.settings.name!r})"

    def __call__(self, request: Request) -> Reply:
        settings, endpoint = self.settings, find_endpoint(self.settings)
        request, renames = _adapt_request(request, settings)
        limits = self._attachment_limits(request, endpoint)
        # A reply lists the attachments that were refused on the way to it, so none is tried again.
        marks = (m.opaque.get(settings.name, ()) for m in request.messages if isinstance(m, Reply))
        known, refused = set[str]().union(*marks), set[str]()
        while True:
            sent = attachment_limits.fit(request, settings.name, limits, known | refused)
            history, prefix = read_history(sent, settings, renames)
            outcome = self._send_with_retries(sent, history, endpoint)
            if not isinstance(outcome, Failure):
                break
            if not (suspects := attachment_limits.suspects(sent.messages, outcome.kind.blame)):
                files = ", ".join(map(repr, attachments_in(sent.messages)))
                text = outcome.explain(1, settings, endpoint)
                raise ModelError(f"{text}\nThe prompt has: {files[:500]}" if files else text)
            refused |= suspects
        reply, native = outcome

        back = {tool: {new: old for old, new in names.items()} for tool, names in renames.items()}
        reply = replace(
            _correct_stop(reply, request, settings),
            calls=[tool_schemas.rename_arguments(call, back) for call in reply.calls],
            estimated_tokens=_estimate_unreported(sent, reply, native),
        )
        if key_redaction.redact_key_in_json(native, endpoint.key) != native:
            native = {}  # a signature does not survive a change
        reply = replace(key_redaction.redact_key_in_reply(reply, endpoint.key), model=settings.name)
        reply = attach_native(reply, native, prefix, settings)
        if refused:
            reply.opaque[settings.name] = sorted(refused)
        return reply

    def _attachment_limits(self, request: Request, endpoint: Endpoint) -> AttachmentLimits:
        can_ask = self.settings.provider == "ollama" and any(attachments_in(request.messages))
        if can_ask and self._adapter(endpoint).is_text_only():
            return AttachmentLimits({})
        return dialects().attachments[self.settings.provider]

    def _send_with_retries(
        self, request: Request, history: History, endpoint: Endpoint
    ) -> NativeReply | Failure:
        """A failure that an attachment may have caused is returned. Any other is raised."""
        settings = self.settings
        failed: list[error_messages.ErrorKind] = []
        waited = 0.0
        while isinstance(outcome := self._send_once(request, history, endpoint), Failure):
            if outcome.kind.stop:
                return Reply(stop=outcome.kind.stop, detail=outcome.words[:500]), {}
            if outcome.kind.blame:
                break
            waits_left = outcome.kind.waits[failed.count(outcome.kind) :]
            failed.append(outcome.kind)
            wait = outcome.delay or (waits_left[0] if waits_left else 0)
            is_over = len(failed) > settings.retries or waited + wait > settings.max_wait
            if is_over or not waits_left:
                raise ModelError(outcome.explain(len(failed), settings, endpoint))
            request.on_wait(wait, error_messages.fill(outcome.kind.what, settings, endpoint))
            sleep(wait)
            waited += wait
        return outcome

    def _send_once(
        self, request: Request, history: History, endpoint: Endpoint
    ) -> NativeReply | Failure:
        held = ""
        with closing(self._adapter(endpoint).ask(request, history)) as stream:
            while True:
                # `on_text` is called outside the `try`: a listener's error is not the provider's.
                try:
                    piece = next(stream)
                except StopIteration as end:
                    answer: NativeReply = end.value
                    break
                except Exception as error:
                    return classify_error(error, self.settings, endpoint)
                ready, held = key_redaction.redact_key_in_stream(held + piece, endpoint.key)
                if ready:
                    request.on_text(ready)
        if held:
            request.on_text(held)
        return answer

    def _adapter(self, endpoint: Endpoint) -> Any:
        with self._lock:
            if endpoint not in self._adapters:
                module = _import_adapter(PROVIDERS[self.settings.provider])
                http = self.settings.http_client or _http_client(endpoint)
                self._adapters[endpoint] = module.Adapter(self.settings, endpoint, http)
            return self._adapters[endpoint]


def _adapt_request(request: Request, settings: Settings) -> tuple[Request, tool_schemas.Renames]:
    """The request as this provider takes it, and the parameters that had to be renamed for it."""
    kept = tool_schemas.KEPT.get(settings.provider)
    tools = [tool_schemas.portable(tool, kept) for tool in request.tools]
    renames = {}
    if settings.provider == "anthropic" or "claude" in settings.model:
        renames = {tool.name: tool_schemas.parameter_renames(tool) for tool in tools}
        tools = [tool_schemas.rename_parameters(tool, renames[tool.name]) for tool in tools]
    return replace(request, system=valid_text(request.system), tools=tools), renames


def _correct_stop(reply: Reply, request: Request, settings: Settings) -> Reply:
    """Some replies that a server reports as complete are not."""
    if reply.stop != "complete":
        return reply
    # Ollama reports a normal finish for any reply that has a call, even one that it cut off.
    if reply.calls and settings.max_tokens and reply.usage.output_tokens >= settings.max_tokens:
        return replace(reply, stop="truncated", detail="it used all of max_tokens")
    if request.tools and not reply.calls and is_written_call(reply.text, request.tools):
        return replace(reply, stop="malformed", detail="the model wrote its call as text")
    return reply


def _estimate_unreported(request: Request, reply: Reply, native: Json) -> int:
    """The tokens of the request and of the reply, for whichever the server gave no count."""
    characters = 0
    if not reply.usage.input_tokens:
        tools = json.dumps([tool.declaration for tool in request.tools])
        characters += len(request.system) + len(tools) + sum(m.size for m in request.messages)
    if not reply.usage.output_tokens:
        characters += reply.size + (len(str(native)) if native else 0)  # that holds its thinking
    return math.ceil(characters / CHARACTERS_PER_TOKEN)


def _import_adapter(provider: Provider) -> ModuleType:
    try:
        return import_module(f".{provider.adapter}", __package__)
    except ImportError as error:
        if error.name == f"{__package__}.{provider.adapter}":
            remedy = f"Copy the library again, and add: --with {provider.adapter}"
            raise ModelError(f"This copy lacks that provider. {remedy}") from None
        remedy = f"Install it with: pip install --upgrade {provider.package}"
        raise ModelError(f"The provider's SDK did not load ({error}). {remedy}") from None


def _http_client(endpoint: Endpoint) -> Any:
    """It follows no redirect, which could take the key to another host."""
    import httpx2

    try:
        # The environment names proxies, and a proxy cannot reach a server on this computer.
        limits = httpx2.Limits(max_connections=None)
        return httpx2.Client(trust_env=not endpoint.is_local, limits=limits)
    except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
        cause = type(error).__name__  # its message can hold a proxy's password
    raise ModelError(
        f"The network settings cannot be used ({cause}). Check HTTPS_PROXY, ALL_PROXY, NO_PROXY "
        "and SSL_CERT_FILE. A SOCKS proxy needs: pip install socksio"
    )
