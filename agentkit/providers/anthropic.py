"""Claude's Messages API, on the `anthropic` SDK."""

from collections.abc import Generator
from typing import Any

import anthropic
import httpx2

from .._support.media import PDF
from ..attachments import Attachment
from ..messages import Reply, ToolResult, Usage, UserMessage
from ..models import Request
from .dialects import stop_for
from .error_classification import IncompleteResponse, raise_if_web_page
from .history import History, Json, NativeReply, ReplyStream, Turn, alternate_roles, parse_call
from .settings import Endpoint, Settings

MAX_TOKENS = 16_000  # this API needs a limit, and thinking counts towards it
CACHE = {"type": "ephemeral"}


class Adapter:
    def __init__(self, settings: Settings, endpoint: Endpoint, http: httpx2.Client) -> None:
        self.settings = settings
        self.client = anthropic.Anthropic(
            api_key=endpoint.key,
            base_url=endpoint.url,
            timeout=httpx2.Timeout(endpoint.timeout, connect=10),
            max_retries=0,
            http_client=http,
        )

    def ask(self, request: Request, history: History) -> ReplyStream:
        body: Json = {
            "model": self.settings.model,
            "max_tokens": self.settings.max_tokens or MAX_TOKENS,
            "messages": _messages(history),
            "cache_control": CACHE,  # the next step reads this whole request from the cache
            "extra_body": self.settings.extra,
        }
        if request.system.strip():  # other conversations share this part, and the tools
            body["system"] = [{"type": "text", "text": request.system, "cache_control": CACHE}]
        if request.tools:
            body["tools"] = [tool.declaration for tool in request.tools]
        if not self.settings.stream:
            raw = self.client.messages.with_raw_response.create(**body)
            raise_if_web_page(raw.http_response)
            return _reply(raw.http_response.json())
        with self.client.messages.create(**body, stream=True) as events:
            raise_if_web_page(events.response)
            return _reply((yield from _read_stream(events)))


def _read_stream(events: Any) -> Generator[str, None, Json]:
    """The SDK's own collector would turn half a call's arguments into a valid-looking dict."""
    message: Json = {}
    blocks: dict[int, Json] = {}
    for event in (event.to_dict(warnings=False) for event in events):
        if event["type"] == "message_start":
            message = event["message"]
        elif event["type"] == "content_block_start":
            blocks[event["index"]] = event["content_block"]
        elif event["type"] == "content_block_delta":
            block = blocks[event["index"]]
            for name in ("text", "thinking", "signature", "partial_json"):
                if piece := event["delta"].get(name):
                    block[name] = (block.get(name) or "") + piece
            yield event["delta"].get("text", "")
        elif event["type"] == "message_delta":
            totals = {name: count for name, count in event.get("usage", {}).items() if count}
            message |= event["delta"] | {"usage": message.get("usage", {}) | totals}
    return message | {"content": list(blocks.values())}


def _reply(message: Json) -> NativeReply:
    blocks, reason = message["content"], message.get("stop_reason")
    if not reason:
        raise IncompleteResponse
    text = "".join(block["text"] for block in blocks if block["type"] == "text")
    calls = []
    for block in blocks:
        if block["type"] == "tool_use":
            calls.append(parse_call(block["name"], block.pop("partial_json", block.get("input"))))
            block["input"] = calls[-1].args
    stop = stop_for("anthropic", reason, bool(calls))
    if explanation := (message.get("stop_details") or {}).get("explanation"):
        reason += f": {explanation}"
    reply = Reply(text, calls, stop, "" if stop == "complete" else reason, _usage(message))
    kept = [block for block in blocks if block["type"] != "text" or block["text"].strip()]
    return reply, {"content": kept} if kept else {}


def _usage(message: Json) -> Usage:
    counts = {name: count for name, count in (message.get("usage") or {}).items() if count}
    read = counts.get("cache_read_input_tokens", 0)
    written = counts.get("cache_creation_input_tokens", 0)
    return Usage(
        input_tokens=counts.get("input_tokens", 0) + read + written,
        output_tokens=counts.get("output_tokens", 0),
        cache_read_tokens=read,
        cache_write_tokens=written,
        thinking_tokens=counts.get("output_tokens_details", {}).get("thinking_tokens") or 0,
    )


def _messages(history: History) -> list[Json]:
    messages: list[Json] = []

    def add(role: str, blocks: list[Json]) -> None:
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += blocks
        elif blocks:
            messages.append({"role": role, "content": list(blocks)})

    for item in alternate_roles(history):
        if isinstance(item, UserMessage):
            add("user", _blocks(item.text, item))
            continue
        # Thinking is signed together with all before it. After an edit there, it is refused.
        blocks = item.native["content"] if item.same_prefix else _without_thinking(item)
        add("assistant", blocks)
        ids = [block["id"] for block in blocks if block["type"] == "tool_use"]
        add("user", [_result(*pair) for pair in zip(ids, item.results, strict=True)])
    return messages


def _without_thinking(turn: Turn) -> list[Json]:
    text = [{"type": "text", "text": turn.reply.text}] if turn.reply.text.strip() else []
    calls = [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.args} for c in turn.calls]
    return [*text, *calls]


def _result(call_id: str, result: ToolResult) -> Json:
    text = result.content if result.content.strip() else "(no output)"
    return {
        "type": "tool_result",
        "tool_use_id": call_id,
        "content": _blocks(text, result) if result.attachments else text,
        "is_error": result.is_error,
    }


def _blocks(text: str, owner: UserMessage | ToolResult) -> list[Json]:
    """Claude reads an image best when it comes before the text about it."""
    blocks = [_attachment(each) for each in owner.attachments]
    return [*blocks, {"type": "text", "text": text}] if text.strip() else blocks


def _attachment(attachment: Attachment) -> Json:
    source = {"type": "base64", "media_type": attachment.media_type, "data": attachment.base64}
    return {"type": "document" if attachment.media_type == PDF else "image", "source": source}
