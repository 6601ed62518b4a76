"""Asking Ollama's own API whether it would drop an image, or dropped part of a conversation.

It leaves out the messages that do not fit its context length, and says nothing. Only its own API
can be told to refuse instead, so a long request is put to that too, for one token of reply. A
prompt that did fit is still in its cache.
"""

import json
from contextlib import suppress

import httpx2

from .error_classification import ErrorInResponse
from .history import Json
from .settings import Endpoint

FINGERPRINT = "fp_ollama"  # the `system_fingerprint` of its replies
ALWAYS_FITS = 4096  # characters: its smallest default context has as many tokens


def is_text_only(model: str, endpoint: Endpoint, http: httpx2.Client) -> bool:
    with suppress(httpx2.HTTPError, ValueError, LookupError, TypeError):  # the request will tell
        shown = _post("show", {"model": model}, endpoint, http).json()
        return "vision" not in shown["capabilities"]
    return False


def raise_if_truncated(body: Json, endpoint: Endpoint, http: httpx2.Client) -> None:
    is_hosted = body["model"].endswith("cloud") or endpoint.host == "ollama.com"  # full context
    if is_hosted or len(json.dumps(body)) <= ALWAYS_FITS:
        return
    probe = body | {"stream": False, "truncate": False, "options": {"num_predict": 1}}
    messages = [native for message in body["messages"] for native in _native(message)]
    response = _post("chat", probe | {"messages": messages}, endpoint, http)
    if response.is_error and "context" in response.text:
        raise ErrorInResponse({"code": 413, "message": response.text})


def _post(path: str, body: Json, endpoint: Endpoint, http: httpx2.Client) -> httpx2.Response:
    url, key = f"{endpoint.url.removesuffix('/v1')}/api/{path}", f"Bearer {endpoint.key}"
    return http.post(url, json=body, headers={"authorization": key}, timeout=endpoint.timeout)


def _native(message: Json) -> list[Json]:
    if message["role"] == "user" and isinstance(parts := message["content"], list):
        # Ollama makes a message of each part. So must we, or its cache would not match.
        urls = [part["image_url"]["url"] for part in parts if "text" not in part]
        texts = [{"role": "user", "content": part["text"]} for part in parts if "text" in part]
        return [*({"role": "user", "images": [url.partition(",")[2]]} for url in urls), *texts]
    functions = [call["function"] for call in message.get("tool_calls", ())]
    calls = [{"function": f | {"arguments": json.loads(f["arguments"])}} for f in functions]
    return [message | {"thinking": message.get("reasoning", ""), "tool_calls": calls}]
