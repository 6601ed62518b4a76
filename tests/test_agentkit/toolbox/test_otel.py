"""Spans, as an in-memory exporter gets them. Every model here is scripted."""

import asyncio
import json
import threading
from dataclasses import replace

import pytest
from helpers.agents import add, always_ask, call, calls, make_agent, output_of, start_python
from helpers.provider_agent import RED
from helpers.provider_agent import make_agent as provider_agent
from helpers.strict_servers import SERVERS, Say
from opentelemetry import context
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import SpanKind, StatusCode

from agentkit import (
    Agent,
    AgentDefinition,
    Attachment,
    Deny,
    ModelError,
    Reply,
    Run,
    ToolError,
    UserMessage,
    scripted,
    tool,
)
from agentkit.guardrails import EMAIL, redact
from agentkit.messages import Usage
from agentkit.summaries import summary
from agentkit.toolbox.otel import OpenTelemetry

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
RUN = "invoke_agent clerk"


class Collector(SimpleSpanProcessor):
    def __init__(self):
        super().__init__(InMemorySpanExporter())
        self.provider, self.started = TracerProvider(shutdown_on_exit=False), []
        self.provider.add_span_processor(self)
        self.span = self.provider.get_tracer("test").start_as_current_span
        self.otel = OpenTelemetry(tracer_provider=self.provider)
        self.changed = threading.Condition()

    def on_start(self, span, parent_context=None):
        self.started.append(span)

    def on_end(self, span):
        with self.changed:
            super().on_end(span)
            self.changed.notify_all()

    def wait_for_all(self):
        with self.changed:
            return self.changed.wait_for(lambda: len(self.all) == len(self.started), 20)

    @property
    def all(self):
        return self.span_exporter.get_finished_spans()

    def named(self, name):
        return [span for span in self.all if span.name == name]

    def paths(self):
        """Each span as "grandparent > parent > span", with "!" and the type of its error."""
        by_id = {span.context.span_id: span for span in self.all}

        def path(span):
            return f"{path(by_id[span.parent.span_id])} > {span.name}" if span.parent else span.name

        def error(span):
            kind = span.attributes.get("error.type")
            assert (span.status.status_code is StatusCode.ERROR) == bool(kind)
            return f" !{kind}" if kind else ""

        return sorted(path(span) + error(span) for span in self.all)

    def text(self):
        return "".join(span.to_json() for span in self.all)


@pytest.fixture
def spans(caplog):
    """After each test, no span is open, no context has leaked and the SDK has not complained."""
    collector, before = Collector(), context.get_current()
    yield collector
    assert collector.wait_for_all()
    assert context.get_current() is before
    logged = caplog.get_records("call")
    assert [each.getMessage() for each in logged if each.name.startswith("opentelemetry")] == []


@pytest.fixture(params=["run", "arun"])
def start(request):
    if request.param == "run":
        return Agent.run
    return lambda agent, prompt, **options: asyncio.run(agent.arun(prompt, **options))


def team(tools, **settings):
    """A clerk who gives each tool to a subagent, whose prompt is that tool's name."""

    def model(request):
        prompt = request.messages[0].text
        if len(request.messages) > 1:
            return Reply("Done.")
        if prompt == "Go.":
            return calls(*(call("Task", agent=each.name, prompt=each.name) for each in tools))
        return calls(call(prompt))

    helpers = [AgentDefinition(each.name, "Helps.", "", [each.name]) for each in tools]
    boss = AgentDefinition("clerk", "Leads.", "", ["Task"])
    return Agent(boss, model, tools, subagents=helpers, **settings)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("options", [{}, {"read_only": True}, {"timeout": 20}], ids=str)
def test_spans_nest_from_the_callers_down_to_a_tools_own(spans, start, options, is_async):
    def plain() -> None:
        with spans.span("query"):
            pass

    async def awaited() -> None:
        await asyncio.sleep(0)
        plain()

    script = scripted(calls(call("work")), "Done.")

    def model(request):
        with spans.span("POST"):
            return script(request)

    def hook(call, run):
        with spans.span("check"):
            return None

    work = tool(name="work", **options)(awaited if is_async else plain)
    with spans.span("web"):
        start(make_agent(model=model, tools=[work], before_tool=[hook]), "Go.", on_event=spans.otel)
        with spans.span("after"):
            pass
    inside = ["", " > check", " > execute_tool work", " > execute_tool work > query"]
    inside += [" > chat", " > chat > POST"] * 2
    assert spans.paths() == sorted(["web", "web > after", *(f"web > {RUN}{x}" for x in inside)])


def meeting_tools(spans):
    """Two tools that finish only if they run at the same time."""
    both = threading.Barrier(2, timeout=20)

    def make(name):
        @tool(name=name, read_only=True)
        def meet() -> None:
            with spans.span(f"in {name}"):
                both.wait()

        return meet

    return [make("a"), make("b")]


def test_concurrent_neighbours_each_hold_their_own_spans(spans, start):
    agent = make_agent(calls(call("a"), call("b")), "Done.", tools=meeting_tools(spans))
    start(agent, "Go.", on_event=spans.otel)
    assert {f"{RUN} > execute_tool {x} > in {x}" for x in "ab"} < set(spans.paths())


def test_a_quick_call_ends_when_it_finished_and_not_when_its_neighbour_did(spans):
    @tool(read_only=True)
    def slow() -> None:
        assert quick_ran.wait(20)
        threading.Event().wait(0.2)

    @tool(read_only=True)
    def quick() -> None:
        quick_ran.set()

    quick_ran = threading.Event()
    agent = make_agent(calls(call("slow"), call("quick")), "Done.", tools=[slow, quick])
    agent.run("Go.", on_event=spans.otel)
    (first,), (second,) = spans.named("execute_tool slow"), spans.named("execute_tool quick")
    assert second.end_time < first.end_time


def test_concurrent_subagents_lie_under_their_task_calls(spans, start):
    start(team(meeting_tools(spans)), "Go.", on_event=spans.otel)
    for name in "ab":
        inner = f"{RUN} > execute_tool Task > invoke_agent {name}"
        assert spans.paths().count(f"{inner} > chat") == 2
        assert f"{inner} > execute_tool {name} > in {name}" in spans.paths()
    assert spans.paths().count(f"{RUN} > chat") == 2
    parents = {spans.named(f"invoke_agent {name}")[0].parent.span_id for name in "ab"}
    assert parents == {span.context.span_id for span in spans.named("execute_tool Task")}


def test_one_listener_serves_runs_at_once_and_exports_only_the_metadata_that_is_named(spans):
    everyone = threading.Barrier(5, timeout=20)
    otel = replace(spans.otel, metadata={"user": "user.id", "absent": "tenant"})

    def model(request):
        everyone.wait()
        return calls(call("add", a=1)) if len(request.messages) == 1 else Reply("Done.")

    async def serve(user):
        with spans.span("web", attributes={"user.id": user}):
            await agent.arun("Go.", metadata={"user": user, "token": "SECRET"}, on_event=otel)

    async def main():
        await asyncio.gather(*map(serve, "abcde"))

    agent = make_agent(model=model)
    asyncio.run(main())
    assert len(spans.all) == 25
    assert len({(span.context.trace_id, span.attributes["user.id"]) for span in spans.all}) == 5
    assert "SECRET" not in spans.text() and "tenant" not in spans.text()


def test_a_tool_can_run_another_agent_with_the_same_listener(spans):
    @tool
    def consult() -> str:
        return make_agent("Yes.").run("Well?", on_event=spans.otel).text

    make_agent(calls(call("consult")), "Done.", tools=[consult]).run("Go.", on_event=spans.otel)
    assert f"{RUN} > execute_tool consult > {RUN} > chat" in spans.paths()
    assert spans.paths().count(f"{RUN} > chat") == 2


def test_the_attributes_are_the_conventions(spans):
    first = calls(call("add", a=1), usage=Usage(50, 40, 30, 20, 10), model="gemini:flash")
    run = make_agent(first, Reply("Do", stop="truncated")).run("Go.", on_event=spans.otel)
    assert [(span.kind, dict(span.attributes)) for span in spans.all] == [
        (
            SpanKind.CLIENT,
            {
                "gen_ai.operation.name": "chat",
                "gen_ai.provider.name": "gcp.gemini",
                "gen_ai.request.model": "flash",
                "gen_ai.response.finish_reasons": ("tool_call",),
                "gen_ai.usage.input_tokens": 50,
                "gen_ai.usage.output_tokens": 40,
                "gen_ai.usage.cache_read.input_tokens": 30,
                "gen_ai.usage.cache_write.input_tokens": 20,
                "gen_ai.usage.reasoning.output_tokens": 10,
            },
        ),
        (
            SpanKind.INTERNAL,
            {
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": "add",
                "gen_ai.tool.call.id": run.results[0].call.id,
            },
        ),
        (
            SpanKind.CLIENT,
            {"gen_ai.operation.name": "chat", "gen_ai.response.finish_reasons": ("length",)},
        ),
        (
            SpanKind.INTERNAL,
            {
                "gen_ai.operation.name": "invoke_agent",
                "gen_ai.agent.name": "clerk",
                "agentkit.run.id": run.id,
                "agentkit.run.status": "truncated",
                "error.type": "truncated",
            },
        ),
    ]


@pytest.mark.parametrize("kind", SERVERS, ids=lambda kind: kind.__name__)
def test_a_providers_request_is_named_for_its_model(spans, kind):
    with kind() as server:
        server.script(Say(calls=[RED]), Say("Done."))
        model = server.connect()
        run = provider_agent(model).run("Go.", on_event=spans.otel)
    requests = spans.named(f"chat {model.settings.model}")
    assert len(requests) == 2
    tokens = sum(span.attributes["gen_ai.usage.input_tokens"] for span in requests)
    assert tokens == run.usage.input_tokens


def test_a_summarys_request_gets_a_span(spans):
    def writer(request):
        return Reply("In short.", model="ollama:small:1b", usage=Usage(7, 3))

    history = [UserMessage("Hello."), *[Reply("x" * 900), UserMessage("More.")] * 5, Reply("No.")]
    agent = make_agent("Done.", context=summary(writer, 500))
    run = agent.run("Go.", history=history, on_event=spans.otel)
    summaries = sum(event.kind == "summarised" for event in run.events)
    assert spans.paths() == [RUN, *[f"{RUN} > chat"] * (summaries + 1)]
    assert spans.all[0].attributes["gen_ai.request.model"] == "small:1b"
    assert spans.all[0].attributes["gen_ai.usage.input_tokens"] == 7


def test_each_failure_has_its_type_and_no_text_of_the_conversation_leaves(spans, start):
    @tool
    def fail(how: str) -> Attachment:
        if how == "SECRET file":
            return Attachment(PNG, name="SECRET.png")
        raise ToolError(how) if how == "SECRET polite" else KeyError(how)

    def deny(call, run):
        return Deny("SECRET reason") if call.args["how"] == "SECRET denied" else None

    made = [call("fail", how=f"SECRET {how}") for how in ("file", "polite", "bug", "denied")]
    script = scripted(calls(*made, call("fail", SECRET=1), call("SECRET_tool"), text="SECRET"))

    def model(request):
        if len(request.messages) > 1:
            raise ModelError("SECRET from the provider")
        return script(request)

    agent = make_agent(model=model, tools=[fail], before_tool=[deny])
    agent = replace(agent, definition=replace(agent.definition, system_prompt="SECRET"))
    with pytest.raises(ModelError):
        start(agent, "SECRET", attachments=[Attachment(PNG, name="SECRET")], on_event=spans.otel)
    ends = ["fail", "fail !ToolError", "fail !KeyError", "unknown !not_run", *["fail !not_run"] * 2]
    expected = [f"{RUN} !failed", f"{RUN} > chat", f"{RUN} > chat !ModelError"]
    assert spans.paths() == sorted([*expected, *(f"{RUN} > execute_tool {end}" for end in ends)])
    assert "SECRET" not in spans.text()


def test_content_is_exported_as_the_hooks_left_it_and_attachments_by_name(spans):
    picture, hide = Attachment(PNG, name="bill.png"), redact(EMAIL)

    @tool
    def scan(page: int) -> list:
        return ["From ada@example.com", picture]

    replies = calls(call("scan", page=1)), "Café, bob@example.com"
    agent = make_agent(*replies, tools=[scan], on_answer=[hide])
    otel = replace(spans.otel, content=True)
    run = agent.run("Go.", attachments=[picture], on_event=otel)
    about, (result,) = spans.named("chat")[1].attributes, run.results
    file, call_id = {"type": "attachment", **picture.reference}, result.call.id
    asked = {"type": "tool_call", "id": call_id, "name": "scan", "arguments": {"page": 1}}
    answered = {"type": "tool_call_response", "id": call_id, "response": result.content}
    assert json.loads(about["gen_ai.input.messages"]) == [
        {"role": "user", "parts": [{"type": "text", "content": "Go."}, file]},
        {"role": "assistant", "parts": [asked]},
        {"role": "tool", "parts": [answered, file]},
    ]
    assert about["gen_ai.system_instructions"] == '[{"type": "text", "content": "Be brief."}]'
    assert json.loads(about["gen_ai.output.messages"]) == [
        {"role": "assistant", "parts": [{"type": "text", "content": run.text}]}
    ]
    assert "bob@" not in spans.text() and picture.base64[:40] not in spans.text()

    spans.started.clear()
    spans.span_exporter.clear()
    make_agent(*replies, tools=[scan], after_tool=[hide]).run("Go.", on_event=otel)
    about = spans.named("execute_tool scan")[0].attributes
    assert about["gen_ai.tool.call.arguments"] == '{"page": 1}'
    assert about["gen_ai.tool.call.result"].startswith("From ")
    assert "ada@" not in spans.text()


@pytest.mark.parametrize("approve", [True, False])
def test_a_resumed_run_has_the_id_of_the_one_that_paused(spans, approve):
    agent = make_agent(calls(call("add", a=1)), "Done.", before_tool=[always_ask])
    saved = agent.run("Go.", on_event=spans.otel).to_json()
    assert spans.paths() == [RUN, f"{RUN} > chat"]
    run = agent.resume(Run.from_json(saved), approve=approve, on_event=spans.otel)
    parts = [span.attributes for span in spans.named(RUN)]
    assert [each["agentkit.run.status"] for each in parts] == ["paused", "done"]
    assert [each["agentkit.run.id"] for each in parts] == [run.id] * 2
    assert f"{RUN} > execute_tool add" + ("" if approve else " !not_run") in spans.paths()


@pytest.mark.parametrize("read_only", [False, True])
def test_a_pause_inside_a_subagent_ends_every_span(spans, read_only):
    def ask(call, run):
        return always_ask(call, run) if call.name == "act" else None

    agent = team([tool(name="act", read_only=read_only)(lambda: "Did it.")], before_tool=[ask])
    run = agent.run("Go.", on_event=spans.otel)
    assert len(spans.all) == len(spans.started) == 5
    agent.resume(run, approve=True, on_event=spans.otel)
    assert f"{RUN} > execute_tool Task > invoke_agent act > execute_tool act" in spans.paths()
    assert spans.paths().count(f"{RUN} > chat") == 2
    assert "!" not in "".join(spans.paths())


@pytest.mark.parametrize("is_async", [False, True])
def test_a_call_that_times_out_does_not_wait_for_its_thread(spans, is_async):
    release = threading.Event()

    def blocks() -> None:
        release.wait(20)

    async def sleeps() -> None:
        await asyncio.sleep(20)

    hang = tool(name="hang", timeout=0.3)(sleeps if is_async else blocks)
    reworded = [lambda result, run: replace(result, content="Too slow.", marks=())]
    agent = make_agent(calls(call("hang")), "Done.", tools=[hang], after_tool=reworded)
    agent.run("Go.", on_event=spans.otel)
    assert f"{RUN} > execute_tool hang !timeout" in spans.paths()
    release.set()


def test_an_error_that_only_speaks_of_a_timeout_is_none(spans):
    @tool
    def fetch() -> None:
        raise ToolError("Timed out at the shop.")

    make_agent(calls(call("fetch")), "Done.", tools=[fetch]).run("Go.", on_event=spans.otel)
    assert f"{RUN} > execute_tool fetch !ToolError" in spans.paths()


@pytest.mark.parametrize("read_only", [False, True])
def test_ctrl_c_in_a_subagents_tool_ends_every_span(spans, read_only):
    @tool(read_only=read_only)
    def stop() -> None:
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        team([stop]).run("Go.", on_event=spans.otel)
    inner = f"{RUN} > execute_tool Task > invoke_agent stop"
    assert [path for path in spans.paths() if "!" in path] == [
        f"{RUN} !interrupted",
        f"{RUN} > execute_tool Task !KeyboardInterrupt",
        f"{inner} !interrupted",
        f"{inner} > execute_tool stop !KeyboardInterrupt",
    ]


def test_a_subagent_that_outlives_the_run_leaves_no_span_open(spans):
    working, release = threading.Event(), threading.Event()

    @tool(read_only=True)
    def stop() -> None:
        assert working.wait(20)
        raise KeyboardInterrupt

    @tool(read_only=True)
    def linger() -> None:
        working.set()
        release.wait(20)

    with pytest.raises(KeyboardInterrupt):
        team([stop, linger]).run("Go.", on_event=spans.otel)
    assert len(spans.all) == len(spans.started)
    assert f"{RUN} > execute_tool Task > invoke_agent linger !interrupted" in spans.paths()
    release.set()


@pytest.mark.parametrize("where", ["request", "tool"])
def test_a_cancelled_run_ends_every_span_also_if_it_is_resumed_at_once(spans, where):
    working, release = threading.Event(), threading.Event()

    @tool
    async def hang() -> None:
        working.set()
        await asyncio.sleep(20)

    def model(request):
        if working.is_set():
            return Reply("Done.")
        if where == "request":
            working.set()
            release.wait(20)
            request.on_text("Late.")
        return calls(call("hang"))

    async def main():
        task = asyncio.create_task(agent.arun("Go.", on_event=spans.otel))
        await asyncio.to_thread(working.wait, 20)
        task.cancel()
        with pytest.raises(asyncio.CancelledError) as stopped:
            await task
        await agent.aresume(stopped.value.run, on_event=spans.otel)

    agent = make_agent(model=model, tools=[hang])
    asyncio.run(main())
    release.set()
    assert spans.wait_for_all()
    stopped = "chat" if where == "request" else "execute_tool hang"
    errors = [path for path in spans.paths() if "!" in path]
    assert errors == [f"{RUN} !interrupted", f"{RUN} > {stopped} !Cancelled"]
    assert len(spans.named(RUN)) == 2


@pytest.mark.parametrize("kind", ["started", "requested", "replied", "judged", "answered", "ended"])
@pytest.mark.parametrize("order", [list, reversed])
def test_another_listener_that_raises_leaves_no_span_open(spans, kind, order):
    def broken(event):
        if event.kind == kind:
            raise OSError

    with pytest.raises(OSError):
        agent = make_agent(calls(call("add", a=1)), "Done.", tools=[add])
        agent.run("Go.", on_event=list(order([broken, spans.otel])))
    assert len(spans.all) == len(spans.started) and spans.named(RUN)


def test_mistakes_get_a_clear_error(spans):
    for options in ({"content": "false"}, {"metadata": ["user"]}):
        with pytest.raises(TypeError, match="content is True or False"):
            OpenTelemetry(**options)
    with pytest.raises(TypeError, match="one OpenTelemetry"):
        make_agent("Hi.").run("Go.", on_event=[spans.otel, OpenTelemetry()])
    with pytest.raises(TypeError, match="unwrapped"):
        asyncio.run(make_agent("Hi.").arun("Go.", on_event=lambda event: spans.otel(event)))


def test_without_a_provider_the_run_is_as_ever():
    agent = make_agent(calls(call("add", a=1)), "Done.")
    assert agent.run("Go.", on_event=OpenTelemetry()).events == agent.run("Go.").events


def test_the_rest_of_the_library_does_not_load_opentelemetry():
    code = "import sys, agentkit.toolbox; print('opentelemetry' in sys.modules)"
    assert output_of(start_python(code)) == "False\n"
