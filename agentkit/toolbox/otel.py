"""OpenTelemetry: a listener that makes a span of each run, request and call.

The names are those of the GenAI semantic conventions. `toolbox/__init__.py` does not import this
file, so only a program that uses it needs `opentelemetry-api`.
"""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field
from typing import Any

from opentelemetry import context, trace

from .._support.runtime import runtime_of
from ..events import Answered, Ended, Event, Replied, Started, Summarised
from ..messages import TIMED_OUT, Reply, ToolCall, ToolResult, ToolResults, UserMessage
from ..models import Request
from ..run import Run, waiting_run

Json = dict[str, Any]
# The conventions' names for the fields of `Usage`, in order.
TOKENS = ("input", "output", "cache_read.input", "cache_write.input", "reasoning.output")


@dataclass(frozen=True, kw_only=True)
class OpenTelemetry:
    """Pass it as `on_event`. It keeps nothing of a run, so one serves many at once."""

    tracer_provider: trace.TracerProvider | None = None  # by default, the global one
    content: bool = False  # also export prompts, replies, arguments and results
    metadata: Mapping[str, str] = field(default_factory=dict)  # key in `run.metadata`: attribute
    is_blocking = True  # also under `arun`, only the run's own thread can set its current span

    def __post_init__(self) -> None:
        if not isinstance(self.content, bool) or not isinstance(self.metadata, Mapping):
            raise TypeError('content is True or False, and metadata is like {"user": "user.id"}.')

    def __call__(self, event: Event) -> None:
        if (root := waiting_run.get()) and not runtime_of(root).spans:
            runtime_of(root).spans = Spans(self, root)
        if not root or runtime_of(root).spans.options is not self:
            raise TypeError("Give a run one OpenTelemetry, unwrapped: on_event=[otel, other].")
        runtime_of(root).spans.update(event)


class Spans:
    """The open spans of one run and its subagents. The loop calls `around` and `close`.

    A span starts with its work, and is finished at the event that tells the outcome. So it exports
    only what the hooks let through, and a call that timed out does not wait for its thread.
    """

    def __init__(self, options: OpenTelemetry, root: Run) -> None:
        self.options, self.root = options, root
        self.tracer = trace.get_tracer("agentkit", tracer_provider=options.tracer_provider)
        self.open: dict[str, trace.Span] = {}  # by a run's id, a call's id, or "chat" + a run's id
        self.stopped: dict[str, int] = {}  # when the work ended
        self.raised: dict[str, str] = {}  # only the exception's type: its message can hold anything
        self.tools: set[str] = set()
        self.outer = context.attach(context.get_current())

    def update(self, event: Event) -> None:
        if isinstance(event, Started):
            self.tools.update(tool["name"] for tool in event.tools)
            about: Json = {"gen_ai.agent.name": event.agent, "agentkit.run.id": event.run_id}
            # It stays the current span until its Task call ends, or until `close`.
            context.attach(self.start(event.run_id, "invoke_agent", event.agent, about))
        elif isinstance(event, Replied | Summarised):
            about = _about_reply(event.reply) | _about_model(event.reply.model)
            about |= self.content("gen_ai.output.messages", [event.reply])
            self.end(f"chat{event.run_id}", about)
        elif isinstance(event, Answered):
            result, call = event.result, event.result.call
            if call.id not in self.open:  # it did not run
                with trace.use_span(self.open.get(event.run_id, trace.get_current_span())):
                    self.start_call(call)
            about = self.content("gen_ai.tool.call.arguments", call.args)
            about |= self.content("gen_ai.tool.call.result", result.content)
            raised = self.raised.pop(call.id, "tool_error" if result.ran else "not_run")
            cause = "timeout" if TIMED_OUT in result.marks else raised
            self.end(call.id, about, cause if result.is_error else "")
        elif isinstance(event, Ended):
            error = "" if event.status in ("done", "paused") else event.status
            self.end(event.run_id, {"agentkit.run.status": event.status}, error)

    @contextmanager
    def around(self, run: Run, work: ToolCall | Request, model: object) -> Iterator[None]:
        """Make a call's or a request's span the current one, on the thread that does the work."""
        if isinstance(work, ToolCall):
            key, inner = work.id, self.start_call(work)
        else:
            key, name = f"chat{run.id}", getattr(getattr(model, "settings", None), "name", "")
            about = self.content("gen_ai.input.messages", work.messages)
            about |= self.content("gen_ai.system_instructions", _text(work.system))
            inner = self.start(key, "chat", name.partition(":")[2], about | _about_model(name))
        outer = context.attach(inner)
        try:
            yield
        except BaseException as error:
            self.raised[key] = type(error).__name__
            raise
        finally:
            self.stopped[key] = time.time_ns()
            context.detach(outer)
            if self.root.status != "running":  # this thread outlived the run
                self.end(key, {})

    def close(self) -> None:
        """Finish what got no outcome, such as a request that failed or a Task that is paused."""
        context.detach(self.outer)
        for key in list(self.open):
            self.end(key, {})

    def start_call(self, call: ToolCall) -> context.Context:
        name = call.name if call.name in self.tools else "unknown"  # a model can invent one
        about = {"gen_ai.tool.name": name, "gen_ai.tool.call.id": call.id}
        return self.start(call.id, "execute_tool", name, about)

    def start(self, key: str, operation: str, name: str, about: Json) -> context.Context:
        self.end(key, {})  # a request that failed, if a context function caught the error
        wanted, known = self.options.metadata, self.root.metadata
        about |= {wanted[each]: known[each] for each in wanted if each in known}
        about["gen_ai.operation.name"] = operation
        kind = trace.SpanKind.CLIENT if operation == "chat" else trace.SpanKind.INTERNAL
        self.open[key] = self.tracer.start_span(f"{operation} {name}".strip(), None, kind, about)
        return trace.set_span_in_context(self.open[key])

    def end(self, key: str, about: Json, error: str = "") -> None:
        if span := self.open.pop(key, None):
            span.set_attributes(about)
            if error := error or self.raised.pop(key, ""):
                span.set_attribute("error.type", error)
                span.set_status(trace.StatusCode.ERROR)
            span.end(self.stopped.pop(key, None))

    def content(self, name: str, value: object) -> Json:
        """All the text of a conversation leaves through here."""
        if self.options.content and not isinstance(value, str):
            value = json.dumps(value, default=_as_json, ensure_ascii=False)
        return {name: value} if self.options.content else {}


def _about_model(name: str) -> Json:
    provider, _, model = name.partition(":")
    provider = "gcp.gemini" if provider == "gemini" else provider
    return {"gen_ai.provider.name": provider, "gen_ai.request.model": model} if model else {}


def _about_reply(reply: Reply) -> Json:
    finished = "tool_call" if reply.calls else "stop"
    reasons = {"complete": finished, "truncated": "length", "blocked": "content_filter"}
    about: Json = {"gen_ai.response.finish_reasons": [reasons.get(reply.stop, reply.stop)]}
    counts = zip(TOKENS, astuple(reply.usage), strict=True)  # 0 means that none was reported
    return about | {f"gen_ai.usage.{kind}_tokens": count for kind, count in counts if count}


def _as_json(value: Any) -> Json:
    """A message or one of its parts, in the conventions' form."""
    if isinstance(value, ToolCall):
        return {"type": "tool_call", "id": value.id, "name": value.name, "arguments": value.args}
    if isinstance(value, ToolResult):
        return {"type": "tool_call_response", "id": value.call.id, "response": value.content}
    if isinstance(value, ToolResults):
        return {"role": "tool", "parts": [p for r in value.results for p in (r, *r.attachments)]}
    if isinstance(value, UserMessage | Reply):
        others = value.calls if isinstance(value, Reply) else value.attachments
        return {"role": value.role, "parts": [*_text(value.text), *others]}
    return {"type": "attachment", **value.reference}


def _text(text: str) -> list[Json]:
    return [{"type": "text", "content": text}] if text else []
