"""Loopback servers that speak the three APIs, and refuse what the real ones are known to refuse.

Their replies are scripted. From any test:

    from helpers.strict_servers import Claude, Say

    with Claude() as server:
        server.script(Say(calls=[("add", {"a": 1, "b": 2})]), Say("It is 3."))
        run = Agent(definition, server.connect(), [add]).run("What is 1 + 2?")
        assert server.refused == []

`server.requests` holds each request's body, and `server.files` the (media type, bytes) of each
attachment in the latest one.
"""

import base64
import hashlib
import json
import pkgutil
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pydantic

from agentkit import connect

KEY = "sk-test-0123456789abcdefghij"
NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
PDF = "application/pdf"
IMAGES = ["image/png", "image/jpeg", "image/webp"]  # those that every API takes
MAGIC = {"png": b"PNG", "jpeg": b"\xff\xd8", "webp": b"WEBP", "gif": b"GIF8", "pdf": b"%PDF"}


@dataclass
class Say:
    """A reply, which each server puts into its own form."""

    text: str = ""
    calls: list = field(default_factory=list)  # (name, a dict or raw JSON text)
    stop: str | None = None  # in the provider's words; by default, a normal finish
    thinking: str = "Let me think."
    cut: str = ""  # "cleanly" or "abruptly": the reply ends before its stop reason


@dataclass
class Raw:
    status: int
    body: object
    content_type: str = "application/json"
    headers: dict = field(default_factory=dict)
    missing_bytes: int = 0


SILENCE = object()  # the server takes the request, and never answers


class Refusal(Exception):
    pass


def demand(condition, complaint):
    if not condition:
        raise Refusal(complaint)


def check_schema(schema, not_at_root):
    demand(schema["type"] == "object" and "properties" in schema, "the root must be an object")
    demand(not set(not_at_root.split()) & schema.keys(), "keyword not allowed at the top level")
    demand('"$ref"' not in json.dumps(schema), "references are not supported")


@cache
def sdk_type(name):
    return pydantic.TypeAdapter(pkgutil.resolve_name(name))


def check_form(value, name):
    """The value must fit the SDK's type of that name, with no field to spare."""
    try:
        checked = sdk_type(name).validate_python(value)
    except pydantic.ValidationError:
        checked = None
    demand(checked == value or isinstance(checked, pydantic.BaseModel), f"does not fit {name}")


def digest(*values):
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).digest()


def pieces(text):
    return [text[start : start + 7] for start in range(0, len(text), 7)]


def as_blocks(content):
    """Claude takes a string in the place of one text block."""
    is_text = content and isinstance(content, str)
    return [{"type": "text", "text": content}] if is_text else content or []


def as_json(args):
    return args if isinstance(args, str) else json.dumps(args)


@cache
def shared_client():
    """Making a client loads certificates, which is slow."""
    return httpx2.Client(trust_env=False, limits=httpx2.Limits(max_keepalive_connections=0))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        api = self.server.api
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        raw = api.answer(self.path, self.headers, body)
        if raw is SILENCE:
            api.closing.wait()
            return
        data = (raw.body if isinstance(raw.body, str) else json.dumps(raw.body)).encode()
        headers = {
            "content-type": raw.content_type,
            "content-length": len(data) + raw.missing_bytes,
        }
        with suppress(ConnectionError):
            self.send_response(raw.status)
            for name, value in (headers | raw.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


class Server:
    provider = path = suffix = ""

    def __init__(self):
        self.requests, self.headers, self.refused, self.queue = [], [], [], []
        self.key, self.files = KEY, []
        self.closing, self.lock = threading.Event(), threading.Lock()
        self.http = ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.http.api, self.http.request_queue_size = self, 64
        self.http.server_name = "localhost"
        self.http.socket.bind(self.http.server_address)  # HTTPServer's own way asks DNS
        self.http.server_activate()
        self.host = f"127.0.0.1:{self.http.socket.getsockname()[1]}"
        self.url = f"http://{self.host}{self.suffix}"

    def __enter__(self):
        threading.Thread(target=self.http.serve_forever, args=[0.002], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.http.shutdown()
        self.http.server_close()

    def script(self, *answers):
        """Each answer is a Say, a Raw, SILENCE, or a function from the request to one of those."""
        self.queue += answers

    def connect(self, model="test-model", **settings):
        defaults = {"base_url": self.url, "api_key": KEY, "http_client": shared_client()}
        return connect(f"{self.provider}:{model}", **defaults | settings)

    def answer(self, path, headers, body):
        with self.lock:
            self.requests.append(body)
            self.headers.append({name.lower(): value for name, value in headers.items()})
            if not re.fullmatch(self.path, path):
                return Raw(404, "404 page not found", "text/plain")
            key = headers["x-goog-api-key"] or headers["authorization"].removeprefix("Bearer ")
            if self.key and key != self.key:
                return self.wrong_key(key)
            try:
                self.files = []
                self.check(body, path)
                demand(self.queue, "the script has no answer left")
            except Refusal as refusal:
                self.refused.append(str(refusal))
                return self.error(400, str(refusal))
            answer = self.queue.pop(0)
            answer = answer(body) if callable(answer) else answer
            if not isinstance(answer, Say):
                return answer
            missing = 10 if answer.cut == "abruptly" else 0
            if body.get("stream") or "stream" in path:
                events = "".join(self.stream(answer, body, path))
                return Raw(200, events, "text/event-stream", missing_bytes=missing)
            whole = json.dumps(self.whole(answer, body, path))
            return Raw(200, whole[:-20] if answer.cut else whole, missing_bytes=missing)

    def take_file(self, media_type, encoded, allowed, altchars=None):
        demand(media_type in allowed, f"unsupported media type {media_type}")
        try:
            data = base64.b64decode(encoded, altchars, validate=True)
        except ValueError:
            raise Refusal("invalid base64") from None
        magic = MAGIC.get(media_type.partition("/")[2], b"")
        demand(magic in data[:16], "the data does not match its media type")
        self.files.append((media_type, data))

    def wrong_key(self, key):
        return self.error(401, f"Incorrect API key provided: {key}")

    def rate_limit(self, seconds):
        raw = self.error(429, "Too many requests.")
        raw.headers["retry-after"] = seconds
        return raw

    def failing_stream(self):
        """Some text, then an error where the rest should be."""
        start = "".join(self.stream(Say("Half an ans", cut="cleanly"), {}, ""))
        error = self.event(self.error(529, "Overloaded").body)
        return Raw(200, start + error, "text/event-stream")

    def event(self, data):
        return f"data: {json.dumps(data)}\n\n"


class Claude(Server):
    provider, path = "anthropic", r"/v1/messages"
    truncated, blocked, malformed = "max_tokens", "refusal", "schema_enforcement_failed"

    def error(self, status, message):
        kinds = {401: "authentication", 402: "billing", 404: "not_found", 429: "rate_limit"}
        kind = kinds.get(status, "invalid_request" if status < 500 else "overloaded") + "_error"
        return Raw(status, {"type": "error", "error": {"type": kind, "message": message}})

    def signature(self, body, before, thinking):
        prefix = [body.get(name) for name in ("model", "system", "tools")]
        return digest(prefix, before, thinking).hex()

    def blocks(self, body):
        return [
            (m["role"], block)
            for m in body.get("messages", [])
            for block in as_blocks(m["content"])
        ]

    def check(self, body, path):
        demand(not {"temperature", "top_p", "top_k"} & body.keys(), "removed parameter")
        demand(body.get("max_tokens"), "max_tokens: field required")
        demand(
            all(block["text"].strip() for block in as_blocks(body.get("system"))),
            "empty system block",
        )
        demand(all(NAME.fullmatch(tool["name"]) for tool in body.get("tools", [])), "tool name")
        for schema in (tool["input_schema"] for tool in body.get("tools", [])):
            check_schema(schema, "anyOf oneOf allOf")
            names = schema["properties"]
            demand(all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", n) for n in names), "property keys")
        messages = body["messages"]
        demand(messages and messages[0]["role"] == "user", "the first message must be the user's")
        is_paused = messages[-1]["content"] and digest(messages[-1]["content"][-1]) in self.paused
        demand(messages[-1]["role"] == "user" or is_paused, "prefill is not supported")
        waiting = []
        for message in messages:
            blocks = as_blocks(message["content"])
            demand(blocks, "empty message")
            answered = [block.get("tool_use_id") for block in blocks]
            demand(answered[: len(waiting)] == waiting, "tool_use without tool_result right after")
            demand(not any(answered[len(waiting) :]), "unexpected tool_result")
            waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        demand(not waiting, "tool_use without tool_result right after")
        blocks = self.blocks(body)
        ids = [block["id"] for _, block in blocks if block["type"] == "tool_use"]
        demand(len(set(ids)) == len(ids), "tool_use ids must be unique")
        for index, (_, block) in enumerate(blocks):
            demand(not {"partial_json", "parsed_output"} & block.keys(), "extra inputs")
            if block["type"] in ("text", "image", "document"):
                self.check_content(block)
            elif block["type"] == "tool_use":
                demand(NAME.fullmatch(block["name"]) and NAME.fullmatch(block["id"]), "name or id")
                demand(isinstance(block["input"], dict), "input must be an object")
            elif block["type"] == "tool_result":
                demand(block["content"] or not block.get("is_error"), "empty error result")
                for inner in as_blocks(block["content"]):
                    self.check_content(inner)
            elif block["type"] == "thinking":
                expected = self.signature(body, blocks[:index], block["thinking"])
                demand(block.get("signature") == expected, "thinking does not match its prefix")

    def check_content(self, block):
        if block["type"] == "text":
            return demand(block["text"].strip(), "empty text block")
        source, is_image = block.get("source", {}), block["type"] == "image"
        kind = "Image" if is_image else "PDF"
        demand(block["type"] in ("image", "document"), "unknown block")
        demand(block.keys() <= {"type", "source", "title", "cache_control"}, "extra inputs")
        check_form(source, f"anthropic.types:Base64{kind}SourceParam")
        demand(not is_image or len(source["data"]) <= 10**7, "image exceeds 10 MB maximum")
        self.take_file(source["media_type"], source["data"], [*IMAGES, "image/gif", PDF])

    def __init__(self):
        super().__init__()
        self.paused = set()

    def whole(self, say, body, path):
        content = [{"type": "text", "text": say.text}] if say.text or say.calls else []
        if say.thinking:
            signature = self.signature(body, self.blocks(body), say.thinking)
            content[:0] = [{"type": "thinking", "thinking": say.thinking, "signature": signature}]
        for number, (name, args) in enumerate(say.calls):
            call_id = f"toolu_{len(self.requests)}_{number}"
            content.append({"type": "tool_use", "id": call_id, "name": name, "input": args})
        if say.stop == "pause_turn":
            self.paused.add(digest(content[-1]))
        usage = {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 30}
        usage["output_tokens_details"] = {"thinking_tokens": 10}
        stop = say.stop or ("tool_use" if say.calls else "end_turn")
        return {"role": "assistant", "content": content, "stop_reason": stop, "usage": usage}

    def event(self, data):
        return f"event: {data['type']}\n{super().event(data)}"

    def stream(self, say, body, path):
        message = self.whole(say, body, path)
        usage = message["usage"]
        start = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
        yield self.event({"type": "message_start", "message": message | start})
        yield self.event({"type": "ping"})
        for index, block in enumerate(message["content"]):
            empty, deltas = dict(block), []
            for name in ("text", "thinking", "signature"):
                if name in block:
                    empty[name] = ""
                    parts = [block[name]] if name == "signature" else pieces(block[name])
                    deltas += [{"type": f"{name}_delta", name: part} for part in parts]
            if "input" in block:
                empty["input"] = {}
                parts = pieces(as_json(block["input"])) if block["input"] else [""]
                deltas += [{"type": "input_json_delta", "partial_json": part} for part in parts]
            yield self.event(
                {"type": "content_block_start", "index": index, "content_block": empty}
            )
            for delta in deltas:
                yield self.event({"type": "content_block_delta", "index": index, "delta": delta})
            yield self.event({"type": "content_block_stop", "index": index})
        if not say.cut:
            delta, totals = {"stop_reason": message["stop_reason"]}, {"output_tokens": 30}
            yield self.event({"type": "message_delta", "delta": delta, "usage": totals})
            yield self.event({"type": "message_stop"})


class Gemini(Server):
    provider = "gemini"
    path = r"/v1\w*/models/[^:]+:(generateContent|streamGenerateContent\?alt=sse)"
    truncated, blocked, malformed = "MAX_TOKENS", "SAFETY", "MALFORMED_FUNCTION_CALL"

    def error(self, status, message, *details):
        status = 503 if status == 529 else status
        return Raw(status, {"error": {"code": status, "message": message, "details": details}})

    def wrong_key(self, key):
        return self.error(400, f"API key {key} not valid.", {"reason": "API_KEY_INVALID"})

    def rate_limit(self, seconds):
        message = "You exceeded your current quota, please check your plan and billing details."
        return self.error(429, message, {"retryDelay": f"{seconds}s"})

    def signature(self, path, part):
        """It holds a "+" and a "/", which the SDK sends back as "-" and "_"."""
        call = part.get("functionCall", {})
        model = path.partition(":")[0]
        return b"\xfb\xff\xfe" + digest(model, call.get("name"), call.get("args"))

    def check(self, body, path):
        config = body.get("generationConfig", {})
        demand(not {"temperature", "topP", "topK"} & config.keys(), "deprecated parameter")
        system = body.get("systemInstruction", {}).get("parts", [])
        demand(all(part["text"] for part in system), "empty system instruction")
        demand(body.get("contents"), "contents is not specified")
        demand('"$ref"' not in json.dumps(body.get("tools")), "ref loops are not supported")
        demand(body["contents"][-1]["role"] == "user", "the last turn must be the user's")
        waiting, role_before = [], None
        for content in body["contents"]:
            parts = content.get("parts")
            demand(parts, "contents.parts must not be empty")
            demand(all(any(part.values()) for part in parts), "empty text part")
            results = [part["functionResponse"] for part in parts if "functionResponse" in part]
            answered = [(result["name"], result.get("id")) for result in results]
            demand(answered == waiting, "function responses must match the calls before them")
            demand(len(results) in (0, len(parts)), "text mixed with function responses")
            demand(all(isinstance(result["response"], dict) for result in results), "response")
            calls = [part for part in parts if "functionCall" in part]
            waiting = [(c["functionCall"]["name"], c["functionCall"].get("id")) for c in calls]
            demand(all(NAME.fullmatch(name) for name, _ in waiting), "function name")
            if calls:
                demand(role_before == "user", "a function call must follow a user's turn")
                demand(calls[0].get("thoughtSignature"), "missing thought_signature")
            for result in results:
                for inner in result.get("parts", []):
                    self.check_blob(inner, "FunctionResponsePart", [*IMAGES, PDF])
            for part in parts:
                if not {"text", "functionCall", "functionResponse"} & part.keys():
                    self.check_blob(part, "Part", [*IMAGES, "image/heic", "image/heif", PDF])
                signature = part.get("thoughtSignature", "skip_thought_signature_validator")
                if signature != "skip_thought_signature_validator":
                    is_ours = base64.urlsafe_b64decode(signature) == self.signature(path, part)
                    demand(is_ours, "corrupted thought signature")
            role_before = content["role"]
        if "continuationToken" in body:
            token = base64.urlsafe_b64decode(body["continuationToken"])
            demand(token[:32] == digest(body["contents"]), "the token is for another request")

    def check_blob(self, part, kind, allowed):
        """Google reads a field's name in either case, and base64 in either alphabet."""
        blob = part.get("inlineData") or part.get("inline_data")
        demand(blob, "a part with no data")
        check_form(part, f"google.genai.types:{kind}")
        self.take_file(blob.get("mimeType") or blob.get("mime_type"), blob["data"], allowed, "-_")

    def whole(self, say, body, path):
        parts = [{"text": say.thinking, "thought": True}] if say.thinking else []
        parts += [{"text": piece} for piece in pieces(say.text)]
        calls = [{"functionCall": {"name": name, "args": args}} for name, args in say.calls]
        for number, call in enumerate(calls):
            call["functionCall"]["id"] = f"g{len(self.requests)}{number}"
        parts += [*calls, {"text": ""}]
        signed = (calls or parts[-1:])[0]
        signed["thoughtSignature"] = base64.b64encode(self.signature(path, signed)).decode()
        candidate = {
            "content": {"role": "model", "parts": parts},
            "finishReason": say.stop or "STOP",
        }
        if not (say.text or say.calls or say.thinking):
            del candidate["content"]
        if say.stop == "CONTINUATION":
            token = digest(body["contents"]) + bytes([len(self.requests)])
            candidate["continuationToken"] = base64.b64encode(token).decode()
        usage = {"promptTokenCount": 100, "cachedContentTokenCount": 40}
        usage |= {"candidatesTokenCount": 20, "thoughtsTokenCount": 10}
        return {"candidates": [candidate], "usageMetadata": usage}

    def stream(self, say, body, path):
        whole = self.whole(say, body, path)
        for part in whole["candidates"][0].pop("content", {}).get("parts", []):
            chunk = {"candidates": [{"content": {"role": "model", "parts": [part]}}]}
            yield self.event(chunk | {"usageMetadata": {"promptTokenCount": 1}})
        if not say.cut:
            yield self.event(whole)


class OpenAI(Server):
    provider, path, suffix = "openai", r"/v1/chat/completions", "/v1"
    truncated, blocked, malformed = "length", "content_filter", "tool_calls"
    media_types = (*IMAGES, "image/gif", PDF)

    def error(self, status, message, code=None):
        return Raw(status, {"error": {"message": message, "code": code}})

    def check(self, body, path):
        demand(body.get("tools") != [], "tools must not be empty")
        demand(body.get("stream") or "stream_options" not in body, "stream_options needs stream")
        demand(body["messages"], "messages must not be empty")
        for tool in body.get("tools", []):
            check_schema(tool["function"]["parameters"], "anyOf oneOf allOf enum const not")
        waiting = []
        for message in body["messages"]:
            demand(isinstance(message["content"], str | list), "content must be text or parts")
            has_parts = isinstance(message["content"], list) and message["role"] != "assistant"
            for part in message["content"] if has_parts else []:
                demand(message["role"] == "user" or part["type"] == "text", "only a user has files")
                check_form(part, "openai.types.chat:ChatCompletionContentPartParam")
                self.take_part(part.get("image_url", {}).get("url"), part.get("file"))
            if message["role"] == "tool":
                demand(waiting[:1] == [message["tool_call_id"]], "unexpected tool message")
                waiting.pop(0)
                continue
            demand(not waiting, "tool_calls must be followed by tool messages")
            demand(message.get("tool_calls") != [], "tool_calls must not be empty")
            calls = message.get("tool_calls", [])
            demand(message["role"] != "assistant" or message["content"] or calls, "empty message")
            waiting = [call["id"] for call in calls]
            demand(all(0 < len(call_id) <= 40 for call_id in waiting), "invalid id")
            for function in (call["function"] for call in calls):
                demand(NAME.fullmatch(function["name"]), "function name")
                try:
                    demand(isinstance(json.loads(function["arguments"]), dict), "invalid arguments")
                except ValueError:
                    raise Refusal("invalid arguments") from None
        demand(not waiting, "tool_calls must be followed by tool messages")

    def take_part(self, image_url, file):
        if url := file.get("file_data", "none") if file else image_url:
            demand(not file or file.get("filename", "").endswith(".pdf"), "missing filename")
            demand(found := re.match(r"data:([\w/]+);base64,", url), "not a data URL")
            demand((found[1] == PDF) == bool(file), "invalid MIME type")
            self.take_file(found[1], url[found.end() :], self.media_types)

    def whole(self, say, body, path):
        message = {"role": "assistant", "content": say.text or None, "reasoning": say.thinking}
        for number, (name, args) in enumerate(say.calls):
            call = {"id": f"c{len(self.requests)}{number}", "type": "function"}
            call["function"] = {"name": name, "arguments": as_json(args)}
            message.setdefault("tool_calls", []).append(call)
        usage = {"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 40}}
        usage |= {"completion_tokens": 30, "completion_tokens_details": {"reasoning_tokens": 10}}
        stop = say.stop or ("tool_calls" if say.calls else "stop")
        return {
            "choices": [{"index": 0, "message": message, "finish_reason": stop}],
            "usage": usage,
        }

    def stream(self, say, body, path):
        whole = self.whole(say, body, path)
        choice = whole["choices"][0]
        deltas = [{"reasoning": piece} for piece in pieces(say.thinking)]
        deltas += [{"content": piece} for piece in pieces(say.text)]
        for index, call in enumerate(choice["message"].get("tool_calls", [])):
            parts = [call | {"function": call["function"] | {"arguments": ""}}]
            parts += [{"function": {"arguments": p}} for p in pieces(call["function"]["arguments"])]
            deltas += [{"tool_calls": [part | {"index": index}]} for part in parts]
        for delta in deltas:
            yield self.event({"choices": [{"index": 0, "delta": delta, "finish_reason": None}]})
        if not say.cut:
            last = {"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}
            yield self.event({"choices": [last]})
            if body.get("stream_options", {}).get("include_usage"):
                yield self.event({"choices": [], "usage": whole["usage"]})
            yield "data: [DONE]\n\n"


class Responses(OpenAI):
    """A model that reasons and calls tools only on the Responses API."""

    path = r"/v1/(chat/completions|responses)"

    def __init__(self, accepts_none=False):
        super().__init__()
        self.accepts_none = accepts_none

    def check(self, body, path):
        if "input" not in body:
            is_off = body.get("reasoning_effort") == "none"
            demand(self.accepts_none or not is_off, "'reasoning_effort' does not support 'none'")
            demand(is_off or not body.get("tools"), "Function tools with reasoning_effort: no")
            return super().check(body, path)
        demand(not {"reasoning_effort", "max_tokens", "stream_options"} & body.keys(), "parameter")
        demand(body["store"] is False, "this account stores nothing")
        demand(all(tool["strict"] is False for tool in body.get("tools", [])), "strict schema")
        waiting, before = [], {}
        for item in body["input"]:
            if item.get("type") == "function_call":
                demand(isinstance(json.loads(item["arguments"]), dict), "invalid arguments")
                demand("id" not in item or "id" in before, "a call without its reasoning item")
                waiting.append(item["call_id"])
            elif item.get("type") == "function_call_output":
                demand(waiting and waiting.pop(0) == item["call_id"], "unexpected output")
            elif item.get("type") == "reasoning":
                demand(item["encrypted_content"], "reasoning item not found")
            is_user = item.get("role") == "user"
            parts = item["content"] if is_user else item.get("output")
            kind = "InputContent" if is_user else "FunctionCallOutputItem"
            for part in parts if isinstance(parts, list) else []:
                check_form(part, f"openai.types.responses:Response{kind}Param")
                self.take_part(part.get("image_url"), part["type"] == "input_file" and part)
            before = item
        demand(not waiting, "no output for a function call")

    def whole(self, say, body, path):
        if "input" not in body:
            return super().whole(say, body, path)
        output = [{"type": "reasoning", "id": "rs", "encrypted_content": say.thinking}]
        if say.text:
            content = [{"type": "output_text", "text": say.text}]
            output.append({"type": "message", "id": "m", "role": "assistant", "content": content})
        for number, (name, args) in enumerate(say.calls):
            call = {
                "type": "function_call",
                "id": "fc",
                "call_id": f"c{len(self.requests)}{number}",
            }
            output.append(call | {"name": name, "arguments": as_json(args)})
        usage = {"input_tokens": 100, "input_tokens_details": {"cached_tokens": 40}}
        usage |= {"output_tokens": 30, "output_tokens_details": {"reasoning_tokens": 10}}
        details = {"reason": say.stop} if say.stop else None
        status = "incomplete" if say.stop else "completed"
        return {"status": status, "incomplete_details": details, "output": output, "usage": usage}

    def stream(self, say, body, path):
        if "input" not in body:
            yield from super().stream(say, body, path)
            return
        yield self.event({"type": "response.created", "response": {"status": "in_progress"}})
        for piece in pieces(say.text):
            yield self.event({"type": "response.output_text.delta", "delta": piece})
        if not say.cut:
            whole = self.whole(say, body, path)
            yield self.event({"type": f"response.{whole['status']}", "response": whole})


class Ollama(OpenAI):
    provider, media_types = "ollama", IMAGES

    def __init__(self, capabilities=("completion", "tools", "vision")):
        super().__init__()
        self.capabilities = capabilities

    def answer(self, path, headers, body):
        if path == "/api/show":
            return Raw(200, {"capabilities": self.capabilities})
        return super().answer(path, headers, body)


SERVERS = [Claude, Gemini, OpenAI]
