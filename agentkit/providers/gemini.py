"""Gemini's generateContent API, on the `google-genai` SDK."""

import httpx2
from google import genai

from ..messages import Reply, Stop, ToolCall, ToolResult, Usage, UserMessage
from ..models import Request
from .dialects import dialects, stop_for
from .error_classification import IncompleteResponse
from .history import History, Json, NativeReply, ReplyStream, Turn, alternate_roles
from .settings import Endpoint, Settings


class Adapter:
    def __init__(self, settings: Settings, endpoint: Endpoint, http: httpx2.Client) -> None:
        self.settings = settings
        options = genai.types.HttpOptions(
            base_url=endpoint.url,
            timeout=max(1, round(endpoint.timeout * 1000)),
            httpx_client=http,
            extra_body=settings.extra,
        )
        self.client = genai.Client(vertexai=False, api_key=endpoint.key, http_options=options)

    def ask(self, request: Request, history: History) -> ReplyStream:
        history, token = alternate_roles(history), None
        # A paused reply goes on when the request that began it is sent again, with a token.
        while isinstance(last := history[-1], Turn) and last.is_paused:
            token = token or last.native["continuation_token"]
            history.pop()
        config = self._config(request) | {"continuation_token": token}
        contents = _contents(history)
        body: Json = {"model": self.settings.model, "contents": contents, "config": config}
        if self.settings.stream:
            chunks = self.client.models.generate_content_stream(**body)
        else:
            chunks = iter([self.client.models.generate_content(**body)])

        parts: list[Json] = []
        latest: Json = {}
        for chunk in chunks:
            data = chunk.model_dump(mode="json", exclude_none=True)
            candidate = (data.get("candidates") or [{}])[0]
            latest |= data | candidate
            new = candidate.get("content", {}).get("parts", [])
            parts += new
            if self.settings.stream:
                yield _text(new)
        return _reply(parts, latest)

    def _config(self, request: Request) -> Json:
        declarations = [
            {"name": t.name, "description": t.description, "parameters_json_schema": t.input_schema}
            for t in request.tools
        ]
        return {
            "system_instruction": request.system if request.system.strip() else None,
            "tools": [{"function_declarations": declarations}] if declarations else None,
            "max_output_tokens": self.settings.max_tokens,
            # Left on, the SDK would run tools and make requests behind the loop's back.
            "automatic_function_calling": {"disable": True},
            "automatic_continuation": False,
        }


def _text(parts: list[Json]) -> str:
    return "".join(part.get("text", "") for part in parts if not part.get("thought"))


def _reply(parts: list[Json], latest: Json) -> NativeReply:
    feedback = latest.get("prompt_feedback", {})
    if reason := feedback.get("block_reason"):
        stop: Stop = "blocked"
    elif reason := latest.get("finish_reason"):
        stop = stop_for("gemini", reason)
    else:
        raise IncompleteResponse
    if explanation := feedback.get("block_reason_message") or latest.get("finish_message"):
        reason += f": {explanation}"
    counts = latest.get("usage_metadata", {})
    thinking = counts.get("thoughts_token_count", 0)
    usage = Usage(
        counts.get("prompt_token_count", 0) + counts.get("tool_use_prompt_token_count", 0),
        counts.get("candidates_token_count", 0) + thinking,
        cache_read_tokens=counts.get("cached_content_token_count", 0),
        thinking_tokens=thinking,
    )
    calls = [ToolCall(call.get("name", ""), call.get("args", {})) for call in _calls(parts)]
    reply = Reply(_text(parts), calls, stop, "" if stop == "complete" else reason, usage)
    # An empty text is refused, unless it is there to carry a signature.
    kept = [part for part in parts if any(part[name] for name in part.keys() - {"thought"})]
    token = latest.get("continuation_token")
    if stop == "unfinished" and not token:
        return reply, {}
    return reply, {"parts": kept, "continuation_token": token}


def _calls(parts: list[Json]) -> list[Json]:
    return [part["function_call"] for part in parts if "function_call" in part]


def _contents(history: History) -> list[Json]:
    contents: list[Json] = []
    for item in history:
        if isinstance(item, UserMessage):
            text = [{"text": item.text}] if item.text.strip() else []
            contents.append({"role": "user", "parts": _inline(item) + text})
            continue
        parts = item.native["parts"] if item.native else _unsigned(item)
        if contents[-1]["role"] == "model":  # the rest of a paused reply
            contents[-1]["parts"] += parts
        elif parts:
            contents.append({"role": "model", "parts": list(parts)})
        if item.results:
            pairs = zip(_calls(parts), item.results, strict=True)
            contents.append({"role": "user", "parts": [_result(*pair) for pair in pairs]})
    return contents


def _unsigned(turn: Turn) -> list[Json]:
    calls: list[Json] = [{"function_call": {"name": c.name, "args": c.args}} for c in turn.calls]
    if calls:  # the signature is a str, since the SDK would encode bytes again
        calls[0]["thought_signature"] = dialects().placeholder_signature
    return [{"text": turn.reply.text}, *calls] if turn.reply.text.strip() else calls


def _result(call: Json, result: ToolResult) -> Json:
    response = {"error" if result.is_error else "output": result.content}
    answer = {"id": call.get("id"), "name": call["name"], "response": response}
    return {"function_response": answer | {"parts": _inline(result) or None}}


def _inline(owner: UserMessage | ToolResult) -> list[Json]:
    """The SDK takes bytes. Given base64, it would decode that and encode it again."""
    return [{"inline_data": {"mime_type": a.media_type, "data": a.data}} for a in owner.attachments]
