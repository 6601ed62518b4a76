"""What went wrong with a request, what a person can do about it, and whether to try again."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

from .settings import NO_KEY, PROVIDERS, Endpoint, Settings


class EndedEarly(Exception):
    """The server closed the reply without saying why the model stopped."""


class WebPage(Exception):
    """The server sent a page for a browser."""


def refuse_page(response: Any) -> None:
    """An SDK would read a page as a stream with no events in it."""
    if "html" in response.headers.get("content-type", ""):
        raise WebPage(response.read().decode(errors="replace"))


@dataclass(frozen=True)
class Kind:
    what: str
    advice: str
    waits: tuple[float, ...] = ()  # seconds before each new try, unless the provider names a time


CHANGE_MODEL = "Change the model in AGENTKIT_MODEL, or in the name given to connect()."
KEY = Kind("{host} did not accept the key in {key}.", "Copy it again, or make one at {key_page}.")
KEYLESS = Kind("{host} wants a key, and none is set.", "Set {key} to it.")
FORBIDDEN = Kind(
    "{host} does not let this account use {model}.",
    "Check the key in {key}, what it is allowed to do, and that your country is served.",
)
CREDIT = Kind(
    "The account at {host} has no credit left, or has reached its spending limit.",
    "Add credit or raise the limit on the provider's billing page, or use another provider.",
)
QUOTA = Kind(
    "The key's daily quota for {model} is used up, or its plan does not include that model.",
    "Try again tomorrow, or move to a paid plan. Each model has a quota of its own.",
)
RATE = Kind(
    "The rate limit for {model} was reached.",
    "Wait a little and try again, or send fewer requests at once.",
    (5, 10, 20, 40, 60, 60),  # most limits count by the minute, so these outlast one
)
NO_MODEL = Kind("{host} has no model {model}. It may be retired, or misspelt.", CHANGE_MODEL)
NOT_PULLED = Kind(
    "Ollama does not have {model}.", "Run `ollama pull {model}`, or correct AGENTKIT_MODEL."
)
UNFIT = Kind("{model} cannot use tools, or is too large for that computer.", CHANGE_MODEL)
TOO_LONG = Kind(
    "The conversation is too long for {model}.",
    "Start a new one, or send less of it: Agent(..., context=window(max_tokens=...)), with "
    "window from agentkit.context.",
)
REFUSED = Kind("{host} refused the request.", "The details say what it objects to.")
BUSY = Kind("{host} is overloaded, or has a fault.", "Try again in a few minutes.", (2, 4, 8, 16))
BROKEN = Kind("The reply from {host} broke off.", "Check the network, and try again.", (1, 2, 4))
SILENT = Kind(
    "{host} sent nothing for {timeout:g} seconds.",
    "Try again, use a smaller model, or allow more time with connect(..., timeout=SECONDS).",
    (1,),
)
OFFLINE = Kind(
    "Could not reach {host}.",
    "Check the network, any proxy or VPN, and {url} if it is set.",
    (1, 2),
)
CERTIFICATE = Kind(
    "Could not make a secure connection to {host}.",
    "If your network inspects traffic, set SSL_CERT_FILE to its certificate. Or use another one.",
)
NOT_RUNNING = Kind("No server is running at {host}.", "Start it, or correct {url}.")
NO_OLLAMA = Kind(
    "Ollama is not running at {host}.",
    "Open the Ollama app or run `ollama serve` (from https://ollama.com), or correct {url}.",
)
PAGE = Kind(
    "A web page came back from {host} in place of a model's reply.",
    "A campus or company proxy, or a Wi-Fi sign-in page, is probably in the way. Sign in with a "
    "browser or use another network, and check {url} if it is set.",
)
NOT_API = Kind(
    "{host} did not answer like a model's API.",
    "Check {url}. The address of an OpenAI-compatible server usually ends in /v1.",
)

# Providers disagree on status codes: a bad key can be a 400, and no credit a 400 or a 429.
BY_WORDS = {
    r"API_KEY_INVALID|invalid_api_key": KEY,
    r"insufficient_quota|credit balance|credits are depleted|spend_limit|billing_error"
    r"|specified API usage limits": CREDIT,
    r"quotaId\W+\w*PerDay|limit: 0\b": QUOTA,
    r"prompt is too long|context_length_exceeded|maximum context length|exceed_context_size"
    r"|exceeds the maximum number of tokens|exceeds the context window": TOO_LONG,
    r"does not support tools|requires more system memory": UNFIT,
    r"rate_limit_error": RATE,
}
BY_STATUS = {401: KEY, 402: CREDIT, 403: FORBIDDEN, 408: BUSY, 409: BUSY, 413: TOO_LONG, 429: RATE}


def classify(error: Exception, settings: Settings, endpoint: Endpoint) -> Kind:
    import httpx2

    is_ollama = settings.provider == "ollama"
    status, body = _status(error), str(_body(error) or "")
    causes = [error, error.__cause__]  # two of the SDKs wrap the HTTP library's error
    if any(isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout) for cause in causes):
        if "CERTIFICATE" in str(causes).upper():
            return CERTIFICATE
        return NO_OLLAMA if is_ollama else NOT_RUNNING if endpoint.is_local else OFFLINE
    if any(isinstance(cause, httpx2.TimeoutException) for cause in causes):
        return SILENT
    if any(isinstance(cause, httpx2.ProxyError) for cause in causes):
        return OFFLINE
    if any(isinstance(cause, httpx2.RequestError | EndedEarly) for cause in causes):
        return BROKEN
    is_page = isinstance(error, WebPage) or is_html(words(error))
    if (
        (is_page and status < 500 and status not in (413, 429))
        or 300 <= status < 400
        or status in (407, 511)
    ):
        return PAGE
    if status == 401 and endpoint.key == NO_KEY:
        return KEYLESS
    for pattern, kind in BY_WORDS.items():
        if re.search(pattern, body):
            return kind
    if status in (404, 410):
        is_about_model = endpoint.is_cloud or "model" in body.lower()
        return NOT_API if not is_about_model else NOT_PULLED if is_ollama else NO_MODEL
    if 400 <= status < 500:
        return BY_STATUS.get(status, REFUSED)
    if status >= 500 or body:  # an error in the middle of a stream comes with the status 200
        return BUSY
    return BROKEN if _unparsed(error).startswith("{") else NOT_API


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


def words(error: Exception) -> str:
    """The server's own explanation, or else the SDK's. It may hold the key."""
    if is_html(_unparsed(error)):
        return _unparsed(error)
    body = _body(error)
    for name in ("error", "message"):
        if isinstance(body, dict):
            body = body.get(name, body)
    return str(body or error.__cause__ or error)


def stated_delay(error: Exception) -> float | None:
    """The seconds that the provider asks us to wait."""
    if found := re.search(r"retryDelay\W+(\d+(\.\d+)?)s", str(_body(error))):
        return float(found[1]) + 1  # Gemini rounds it down
    headers = getattr(getattr(error, "response", None), "headers", {})
    header = headers.get("retry-after", "")
    if re.fullmatch(r"\d+(\.\d+)?", header):
        return float(header)
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    return None


def _unparsed(error: Exception) -> str:
    """The text that a JSON parser choked on."""
    return str(getattr(error.__cause__ or error, "doc", ""))


def _status(error: Exception) -> int:
    status = getattr(error, "status_code", getattr(error, "code", 0))
    return status if isinstance(status, int) else 0


def _body(error: Exception) -> Any:
    return getattr(error, "body", getattr(error, "details", None))


def is_html(text: str) -> bool:
    return text.lstrip().startswith("<")
