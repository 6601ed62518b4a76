"""Chat Completions, on the `openai` SDK: Ollama, llama.cpp, vLLM, OpenAI itself and others."""

import json
import os
from collections.abc import Iterator
from typing import Any

import openai

from ..messages import Reply, Stop, ToolCall, ToolResults, Usage
from ..models import ModelError, Request
from .settings import Settings

STOPS: dict[str, Stop] = {
    "stop": "complete",
    "tool_calls": "complete",
    "length": "truncated",
    "content_filter": "blocked",
}


class Adapter:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        host = os.environ.get("OLLAMA_HOST", "127.0.0.1:11434")
        self.client = openai.OpenAI(
            base_url=settings.base_url or (host if "://" in host else f"http://{host}") + "/v1",
            api_key=settings.api_key or "ollama",
            timeout=settings.timeout,
            max_retries=0,
            http_client=settings.http_client,
        )

    def __call__(self, request: Request) -> Reply:
        body: dict[str, Any] = {"model": self.settings.model, "messages": list(_messages(request))}
        if request.tools:
            body["tools"] = [
                {
                    "type": "function",
                    "function": {
                        "name": tool.name,
                        "description": tool.description,
                        "parameters": tool.input_schema,
                    },
                }
                for tool in request.tools
            ]
        if self.settings.max_tokens:
            body["max_tokens"] = self.settings.max_tokens
        text, reason, usage = "", None, Usage()
        calls: dict[int, list[str]] = {}
        try:
            with self.client.chat.completions.create(
                **body, stream=True, stream_options={"include_usage": True}
            ) as chunks:
                for chunk in chunks:
                    if chunk.usage:
                        details = chunk.usage.prompt_tokens_details
                        cached = (details and details.cached_tokens) or 0
                        usage = Usage(
                            chunk.usage.prompt_tokens, chunk.usage.completion_tokens, cached
                        )
                    for choice in chunk.choices:
                        reason = choice.finish_reason or reason
                        if choice.delta.content:
                            text += choice.delta.content
                            request.on_text(choice.delta.content)
                        for piece in choice.delta.tool_calls or []:
                            call = calls.setdefault(piece.index, ["", ""])
                            call[0] += piece.function.name or ""
                            call[1] += piece.function.arguments or ""
        except openai.OpenAIError as error:
            raise ModelError(str(error)) from None
        if reason is None:
            raise ModelError("The reply ended early.")
        stop = STOPS.get(reason, "failed")
        return Reply(
            text,
            [_call(name, arguments) for name, arguments in calls.values()],
            stop,
            "" if stop == "complete" else reason,
            usage,
            model=f"{self.settings.provider}:{self.settings.model}",
        )


def _call(name: str, arguments: Any) -> ToolCall:
    try:
        return ToolCall(name, json.loads(arguments or "{}"))
    except ValueError:
        return ToolCall(name, arguments)


def _messages(request: Request) -> Iterator[dict[str, Any]]:
    if request.system:
        yield {"role": "system", "content": request.system}
    for message in request.messages:
        if isinstance(message, ToolResults):
            for result in message.results:
                content = "Error: " * result.is_error + result.content
                yield {"role": "tool", "tool_call_id": result.call.id, "content": content}
        elif isinstance(message, Reply):
            turn: dict[str, Any] = {"role": "assistant", "content": message.text}
            if message.calls:
                turn["tool_calls"] = [
                    {
                        "id": call.id,
                        "type": "function",
                        "function": {"name": call.name, "arguments": json.dumps(call.args)},
                    }
                    for call in message.calls
                ]
            yield turn
        else:
            yield {"role": "user", "content": message.text}
