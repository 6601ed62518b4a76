"""OpenAI's Responses API, for the models that take no tools on Chat Completions."""

import json
from collections.abc import Iterator

import openai

from .._support.media import PDF
from ..attachments import Attachment
from ..messages import Reply, ToolResult, UserMessage
from ..models import Request
from .dialects import stop_for
from .error_classification import ErrorInResponse, IncompleteResponse
from .history import History, Json, NativeReply, ReplyStream, parse_call, result_text
from .openai_replies import read_events, read_usage
from .settings import Settings


def ask(
    client: openai.OpenAI, settings: Settings, request: Request, history: History
) -> ReplyStream:
    extra = dict(settings.extra)
    if effort := extra.pop("reasoning_effort", None):
        extra["reasoning"] = {"effort": effort}
    tools = [
        {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
        for tool in request.tools
    ]
    body: Json = {
        "model": settings.model,
        "instructions": request.system or openai.omit,
        "input": list(_items(history)),
        # Strict mode, the default here, would make every parameter required.
        "tools": [tool | {"type": "function", "strict": False} for tool in tools] or openai.omit,
        "max_output_tokens": extra.pop("max_completion_tokens", settings.max_tokens) or openai.omit,
        "store": False,  # the history stays with us, so the reasoning must travel with it
        "include": ["reasoning.encrypted_content"],
        "stream": settings.stream,
    }
    with client.responses.with_streaming_response.create(**body, extra_body=extra) as raw:
        for event in filter(None, read_events(raw.http_response)):
            if event.get("type") == "response.output_text.delta":
                yield event["delta"]
            response = event.get("response", event)
            if response.get("status") in ("completed", "incomplete", "failed"):
                return _reply(response)
    raise IncompleteResponse


def _reply(response: Json) -> NativeReply:
    if response.get("error"):
        raise ErrorInResponse(response["error"])
    items = response["output"]
    parts = [part for item in items if item["type"] == "message" for part in item["content"]]
    calls = [parse_call(i["name"], i["arguments"]) for i in items if i["type"] == "function_call"]
    reason = (response.get("incomplete_details") or {}).get("reason") or response["status"]
    stop = stop_for("responses", reason)
    if refusal := "".join(part.get("refusal", "") for part in parts):
        stop, reason = "blocked", f"refusal: {refusal}"
    text = "".join(part.get("text", "") for part in parts)
    usage = read_usage(response.get("usage") or {}, "input_tokens", "output_tokens")
    return Reply(text, calls, stop, "" if stop == "complete" else reason, usage), {"output": items}


def _items(history: History) -> Iterator[Json]:
    for item in history:
        if isinstance(item, UserMessage):
            yield {"role": "user", "content": _content(item.text, item)}
            continue
        said = [{"role": "assistant", "content": item.reply.text}] if item.reply.text else []
        rebuilt = [*said, *({"type": "function_call", "call_id": call.id} for call in item.calls)]
        calls, ids = iter(item.calls), []
        for output in item.native.get("output", rebuilt):
            if output.get("type") == "function_call":
                call = next(calls)
                ids.append(output["call_id"])
                output = output | {"name": call.name, "arguments": json.dumps(call.args)}
            yield output
        for call_id, result in zip(ids, item.results, strict=True):
            content = _content(result_text(result), result)
            yield {"type": "function_call_output", "call_id": call_id, "output": content}


def _content(text: str, owner: UserMessage | ToolResult) -> str | list[Json]:
    parts = [
        {"type": "input_file"} | file_fields(each)
        if each.media_type == PDF
        else {"type": "input_image", "image_url": data_url(each), "detail": "auto"}
        for each in owner.attachments
    ]
    return [*parts, {"type": "input_text", "text": text}] if parts else text


def file_fields(pdf: Attachment) -> Json:
    """Both APIs want a name. The file's own is a user's text, which no hook has screened."""
    return {"filename": f"{pdf.digest[:8]}.pdf", "file_data": data_url(pdf)}


def data_url(attachment: Attachment) -> str:
    return f"data:{attachment.media_type};base64,{attachment.base64}"
