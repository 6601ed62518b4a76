"""Chat Completions, on the `openai` SDK: Ollama, llama.cpp, vLLM, OpenAI itself and others."""

import json
from collections.abc import Iterator, Set
from hashlib import sha256

import httpx2
import openai

from .._support.media import PDF
from ..attachments import Attachment
from ..messages import UserMessage
from ..models import Request
from ..tools import Tool
from . import ollama, openai_responses
from .dialects import Workaround, dialects
from .history import History, Json, ReplyStream, Turn, alternate_roles, result_text
from .openai_replies import Reader, thinking_in
from .settings import Endpoint, Settings
from .tool_schemas import BASIC, portable


class Adapter:
    def __init__(self, settings: Settings, endpoint: Endpoint, http: httpx2.Client) -> None:
        self.settings, self.endpoint, self.http = settings, endpoint, http
        self.workarounds: set[Workaround] = set()
        if endpoint.is_cloud:  # OpenAI has renamed the limit. Others know only the old name
            self.workarounds.add("max_completion_tokens")
        # Reasoning stays on if the user set it, or if the server is known to have the other API.
        keeps_effort = endpoint.is_cloud or "reasoning_effort" in settings.extra
        self.ruled_out = {"effort_none"} if keeps_effort else set()
        self.client = openai.OpenAI(
            api_key=endpoint.key,
            base_url=endpoint.url,
            timeout=httpx2.Timeout(endpoint.timeout, connect=10),
            max_retries=0,
            http_client=http,
        )
        self.headers: Json = {}
        if settings.provider == "ollama":
            self.ruled_out.add("responses_api")
            # The SDK makes headers of OPENAI_* variables. They are meant for another server.
            names = {name.lower() for name in self.client.default_headers}
            self.headers = dict.fromkeys(names - {"accept", "content-type"}, openai.omit)
            self.headers["authorization"] = f"Bearer {endpoint.key}"

    def ask(self, request: Request, history: History) -> ReplyStream:
        """Send the request. If the server refuses its form, change that from now on, and resend."""
        while "responses_api" not in (used := frozenset(self.workarounds)):
            try:
                return (yield from self._chat(request, history, used))
            except openai.APIStatusError as error:
                for name, refusal in dialects().workarounds.items():
                    if name not in used | self.ruled_out and refusal.search(str(error.body)):
                        self.workarounds.add(name)
                        break
                else:
                    raise
        return (yield from openai_responses.ask(self.client, self.settings, request, history))

    def is_text_only(self) -> bool:
        """Only Ollama can be asked this."""
        return ollama.is_text_only(self.settings.model, self.endpoint, self.http)

    def _chat(self, request: Request, history: History, used: Set[Workaround]) -> ReplyStream:
        body: Json = {
            "model": self.settings.model,
            "messages": list(_messages(request.system, history, used)),
        }
        if request.tools:
            body["tools"] = [_declaration(tool, used) for tool in request.tools]
            if "effort_none" in used:
                body["reasoning_effort"] = "none"
        if self.settings.max_tokens:
            limit = "max_completion_tokens" if "max_completion_tokens" in used else "max_tokens"
            body[limit] = self.settings.max_tokens
        if self.settings.stream:
            body["stream"] = True
            if "no_stream_options" not in used:
                body["stream_options"] = {"include_usage": True}
        send, reader = self.client.chat.completions.with_streaming_response.create, Reader()
        with send(**body, extra_body=self.settings.extra, extra_headers=self.headers) as raw:
            yield from reader.read(raw.http_response)
        if reader.fingerprint == ollama.FINGERPRINT:
            ollama.raise_if_truncated(body, self.endpoint, self.http)
        return reader.reply()


def _declaration(tool: Tool, used: Set[Workaround]) -> Json:
    tool = portable(tool, BASIC) if "basic_schemas" in used else tool
    function = {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
    return {"type": "function", "function": function}


def _messages(system: str, history: History, used: Set[Workaround]) -> Iterator[Json]:
    if system:
        yield {"role": "system", "content": system}
    before: UserMessage | Turn | None = None
    must_alternate = "alternate_roles" in used
    for item in _move_attachments(alternate_roles(history) if must_alternate else history):
        if isinstance(item, Turn):
            yield from _turn(item, used)
        else:
            if must_alternate and before and (isinstance(before, UserMessage) or before.results):
                yield {"role": "assistant", "content": "OK."}
            parts = [_part(each) for each in item.attachments]
            text = [{"type": "text", "text": item.text}] if item.text.strip() else []
            yield {"role": "user", "content": parts + text if parts else item.text}
        before = item


def _move_attachments(history: History) -> Iterator[UserMessage | Turn]:
    """A tool's message holds only text here, so its attachments follow in a user's message."""
    for item in history:
        yield item
        for number, result in enumerate(item.results if isinstance(item, Turn) else (), 1):
            if result.attachments:
                text = f"Attached is part of tool result {number} above. The user did not send it."
                yield UserMessage(f"[{text}]", attachments=result.attachments)


def _part(attachment: Attachment) -> Json:
    if attachment.media_type == PDF:
        return {"type": "file", "file": openai_responses.file_fields(attachment)}
    return {"type": "image_url", "image_url": {"url": openai_responses.data_url(attachment)}}


def _turn(turn: Turn, used: Set[Workaround]) -> Iterator[Json]:
    message = {"role": "assistant", "content": turn.native.get("content", turn.reply.text)}
    # Claude, behind OpenRouter, refuses its signed thinking once anything before it has changed.
    is_stale = not turn.same_prefix and "anthropic-claude" in str(turn.native)
    if not is_stale and "no_thinking" not in used:
        message |= thinking_in(turn.native)
    if "blank_thinking" in used and not message.get("reasoning_content"):
        message["reasoning_content"] = " "
    calls: list[Json] = []
    natives = turn.native.get("calls") or [{} for _ in turn.calls]
    for call, native in zip(turn.calls, natives, strict=True):
        own_id = sha256(call.id.encode()).hexdigest()[:9]  # Mistral takes nine letters and digits
        function = {"name": call.name, "arguments": json.dumps(call.args)}
        calls.append({"id": own_id, "type": "function", "function": function} | native)
    if calls and "placeholder_signature" in used:
        signature = {"thought_signature": dialects().placeholder_signature}
        calls[0].setdefault("extra_content", {"google": signature})
    yield message | {"tool_calls": calls} if calls else message
    for sent, result in zip(calls, turn.results, strict=True):
        yield {"role": "tool", "tool_call_id": sent["id"], "content": result_text(result)}
