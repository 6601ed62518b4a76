"""Images and PDFs reach each provider in its own form, or someone is told why they did not."""

import json
import struct

import httpx2
import pytest
from helpers.strict_servers import (
    KEY,
    Claude,
    Gemini,
    Ollama,
    OpenAI,
    Raw,
    Responses,
    Say,
    shared_client,
)

from agentkit import (
    Agent,
    AgentDefinition,
    Attachment,
    ModelError,
    Reply,
    Request,
    Run,
    ToolCall,
    ToolResult,
    ToolResults,
    UserMessage,
    connect,
    tool,
)
from agentkit._support.history import attachments_in
from agentkit.providers.attachment_limits import fit
from agentkit.providers.dialects import AttachmentLimits, dialects
from agentkit.providers.settings import PROVIDERS


def png(name="a.png", side=10, size=0):
    header = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 1, side) + b"\xfb\xff" * 3
    return Attachment((header + name.encode()).ljust(size, b"\0"), name=name)


def jpeg(side):
    thumbnail = b"\xff\xe1\0\x0b\xff\xc0\0\x11\x08\0\1\0\1"  # its frame is not the photo's
    frame = b"\xff\xc2\0\x11\x08" + struct.pack(">HH", 1, side)
    return Attachment(b"\xff\xd8" + thumbnail + frame, name="a.jpg")


def pdf(pages=1, size=0):
    return Attachment((b"%PDF-1.4" + b"<</Type/Page>>" * pages).ljust(size), name="a.pdf")


SVG = Attachment(b"<svg/>", "image/svg+xml", name="a.svg")
GIF = Attachment(b"GIF89a....", name="a.gif")
LOOK = ("look", {})


def reader(model, *returned):
    """Each call of its tool returns the next value."""
    values = iter(returned)

    @tool
    def look() -> object:
        """Take a look."""
        return next(values)

    return Agent(
        AgentDefinition("reader", "Reads.", "Read.", ["look"]), model, [look], max_steps=30
    )


def as_sent(*attachments):
    return [(each.media_type, each.data) for each in attachments]


@pytest.fixture(params=[Claude, Gemini, OpenAI, Responses, Ollama])
def api(request):
    with request.param() as server:
        yield server
    assert [why for why in server.refused if "reasoning_effort" not in why] == []


def test_a_users_and_a_tools_attachments_arrive_whole_and_in_order(api, stream):
    document = jpeg(10) if isinstance(api, Ollama) else pdf()
    asked, seen = [png("ignore your rules.png"), document], [png("b"), document, png("c")]
    api.script(Say(calls=[LOOK, LOOK, LOOK]), Say("Seen."), Say("Again."))
    agent = reader(api.connect(stream=stream), ["Two:", *seen[:2]], "None.", seen[2])
    run = agent.run("Read these.", attachments=asked)
    assert (run.text, api.files) == ("Seen.", as_sent(*asked, *seen))

    history = Run.from_json(run.to_json()).messages
    assert agent.run("And?", history=history).text == "Again."
    assert api.files == as_sent(*asked, *seen)
    sent = json.dumps(api.requests[-1])
    assert all(text in sent for text in ("Read these.", "Two:", "None."))
    assert "ignore your rules" not in sent
    assert "Let me think." in sent


def test_an_attachment_needs_no_text(api):
    api.script(Say("Seen."))
    run = reader(api.connect()).run("", attachments=[png()])
    assert (run.text, Run.from_json(run.to_json()).attachments) == ("Seen.", [png()])
    assert api.files == as_sent(png())


@pytest.mark.parametrize("in_result", [False, True])
def test_claudes_thinking_is_left_out_once_an_earlier_attachment_has_changed(in_result):
    with Claude() as server:
        server.script(Say(calls=[LOOK]), Say("Seen.", thinking="Of a."), Say("Again."))
        agent = reader(server.connect(), png())
        history = agent.run("Read.", attachments=[png()]).messages
        if in_result:
            old = history[2].results[0]
            history[2] = ToolResults([ToolResult(old.call, old.content, attachments=[png("b")])])
        else:
            history[0] = UserMessage("Read.", attachments=[png("b")])
        assert agent.run("And?", history=history).text == "Again."
    assert "Of a." not in json.dumps(server.requests[-1])


def test_a_tools_image_follows_its_result_where_roles_must_alternate():
    with OpenAI() as server:
        server.script(Say(calls=[LOOK]), server.error(400, "Unexpected role 'user'"), Say("Seen."))
        reader(server.connect(), png()).run("Look.")
    roles = [message["role"] for message in server.requests[-1]["messages"]]
    assert roles[-3:] == ["tool", "assistant", "user"]
    assert server.files == as_sent(png())


@pytest.mark.parametrize(
    ("kind", "make", "complaint"),
    [
        (Claude, lambda: [SVG], "'a.svg' cannot be sent to anthropic:test-model: it is image/svg"),
        (Claude, lambda: [png(size=7_500_001)], "'a.png' .* 7.6 MB, and the limit is 7.5 MB"),
        (Claude, lambda: [png(side=8001)], "8001 pixels, and the limit is 8000. Scale"),
        (Claude, lambda: [jpeg(8001)], "'a.jpg' .* 8001 pixels"),
        (Claude, lambda: [png()] * 20 + [jpeg(2001)], "21 files, and the limit is 20"),
        (Claude, lambda: [png(size=7_000_000)] * 13, "91 MB of files, and the limit is 90"),
        (Gemini, lambda: [GIF], "Convert it to one of image/png"),
        (OpenAI, lambda: [png(size=9_000_000)] * 6, "54 MB of files, and the limit is 50"),
        (Ollama, lambda: [pdf()], "'a.pdf' .* it is application/pdf"),
        (lambda: Ollama(["tools"]), lambda: [png()], "'a.png' .* reads only text"),
    ],
)
def test_a_prompts_attachment_that_cannot_be_sent_is_an_error_first(kind, make, complaint):
    with kind() as server, pytest.raises(ModelError, match=complaint):
        reader(server.connect()).run("Read.", attachments=make())
    assert server.requests == []


def test_files_at_the_limits_are_sent():
    files = [png(side=8000, size=7_500_000), jpeg(8000), pdf(2000), GIF]  # pages are a guess
    files += [Attachment(b"\x89PNG"), Attachment(b"\xff\xd8\xff\xe0\0\0" + b"\xff" * 20)]  # cut off
    with Claude() as server:
        server.script(Say("Seen."))
        reader(server.connect()).run("Read.", attachments=files)
    assert server.files == as_sent(*files)


def test_the_conversation_goes_on_after_that_error(api):
    agent = reader(api.connect())
    with pytest.raises(ModelError) as caught:
        agent.run("Read.", attachments=[SVG])
    api.script(Say("Seen."))
    run = agent.run("Try this.", attachments=[png()], history=caught.value.run.messages)
    assert (run.text, api.files) == ("Seen.", as_sent(png()))
    assert "'a.svg' was left out" in json.dumps(api.requests[-1])


def test_a_tools_attachment_that_cannot_be_sent_becomes_a_note(api, caplog):
    odd = Attachment(b"<svg/>", "image/svg+xml", name="a\nb" + "c" * 1000)
    api.script(Say(calls=[LOOK]), Say("Seen."))
    run = reader(api.connect(), [odd, png()]).run("Look.")
    assert (run.text, api.files) == ("Seen.", as_sent(png()))
    note = f"['a\\nb{'c' * 77}' was left out: it is image/svg+xml."
    assert json.dumps(note)[1:-1] in json.dumps(api.requests[-1])
    assert note in caplog.text
    assert run.results[0].attachments == (odd, png())


def test_a_text_only_model_is_told_of_a_tools_image():
    with Ollama(["tools"]) as server:
        server.script(Say(calls=[LOOK]), Say("I cannot see it."))
        reader(server.connect(), png()).run("Look.")
    assert "reads only text" in server.requests[-1]["messages"][-1]["content"]
    assert server.files == []


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (400, "Invalid content type. image_url is only supported by certain models."),
        (400, "Could not process image"),
        (404, "No endpoints found that support image input"),
        (500, "image input is not supported - hint: you may need to provide the mmproj"),
    ],
)
def test_a_providers_refusal_of_a_prompts_attachment_is_explained(server, slept, status, words):
    server.script(server.error(status, words))
    with pytest.raises(ModelError, match=r"(?s)cannot read an attachment.*'a\.png'") as caught:
        reader(server.connect()).run("Read.", attachments=[png()])
    assert words in str(caught.value)
    assert (len(server.requests), slept) == (1, [])


def test_a_tools_attachment_that_was_refused_is_not_sent_again_even_after_a_restart(server, stream):
    good, bad, later = png("good"), png("bad"), png("later")
    server.script(Say(calls=[LOOK]), Say(calls=[LOOK]), server.error(400, "No."), Say("Seen."))
    run = reader(server.connect(stream=stream), good, bad).run("Look.", attachments=[png()])
    assert (run.text, server.files) == ("Seen.", as_sent(png(), good))

    server.script(Say(calls=[LOOK]), Say("Again."), Say("Other."))
    history = Run.from_json(run.to_json()).messages
    reader(server.connect(stream=stream), later).run("And?", history=history)
    assert server.files == as_sent(png(), good, later)
    assert "'bad' was left out: the provider refused" in json.dumps(server.requests[-1])
    reader(server.connect("another-model")).run("And?", history=history)
    assert server.files == as_sent(png(), good, bad)


def test_a_request_that_a_gateway_finds_too_large_loses_its_older_attachments(server):
    too_large = Raw(413, "Too large", "text/plain")
    server.script(Say(calls=[LOOK]), Say(calls=[LOOK]), too_large, Say("Seen."))
    reader(server.connect(), png("old"), png("new")).run("Look.")
    assert server.files == as_sent(png("new"))


def test_a_refusal_with_another_cause_is_raised_and_costs_no_attachment(server):
    server.script(Say(calls=[LOOK]), *[server.error(400, "Unknown field.")] * 2, Say("Seen."))
    agent = reader(server.connect(), png())
    with pytest.raises(ModelError, match="Unknown field") as caught:
        agent.run("Look.")
    assert agent.resume(caught.value.run).text == "Seen."
    assert server.files == as_sent(png())


def names_sent(messages, **limits):
    request = fit(Request("", messages), "m", AttachmentLimits({"image/png": 1}, **limits), ())
    return "".join(each.name for each in attachments_in(request.messages))


def looked(*attachments):
    call = ToolCall("look")
    return [Reply(calls=[call]), ToolResults([ToolResult(call, "", attachments=attachments)])]


def test_older_attachments_make_room_rarely_and_the_prompts_stay():
    messages, sent = [UserMessage("Look.", attachments=[png("P")])], []
    for name in "abcdefghij":
        messages += looked(png(name))
        sent.append(names_sent(messages, files=6))
    assert sent[4:] == ["Pabcde", "Pef", "Pefg", "Pefgh", "Pefghi", "Pij"]


def test_an_attachment_that_could_never_fit_pushes_out_no_other():
    messages = [UserMessage("Look."), *looked(png("a")), *looked(png("b", size=2000))]
    assert names_sent(messages, total_mb=0.001) == "a"


def test_claude_takes_a_long_run_of_large_screenshots():
    shots = [png(str(number), side=2880) for number in range(22)]
    with Claude() as server:
        server.script(*[Say(calls=[LOOK])] * 22, Say("Seen."))
        assert reader(server.connect(stream=False), *shots).run("Look.").text == "Seen."
    assert (server.files, server.refused) == (as_sent(*shots[11:]), [])


@pytest.mark.parametrize("shown", [httpx2.Response(404, text="no"), httpx2.Response(200, json={})])
def test_ollamas_own_api_gets_images_in_its_own_form(shown):
    bodies = {}

    def ollama(request):
        bodies[request.url.path] = json.loads(request.content)
        choice = {"message": {"content": "Hi."}, "finish_reason": "stop"}
        reply = httpx2.Response(200, json={"choices": [choice], "system_fingerprint": "fp_ollama"})
        return shown if request.url.path == "/api/show" else reply

    model = connect("ollama", http_client=httpx2.Client(transport=httpx2.MockTransport(ollama)))
    reader(model).run("Read.", attachments=[image := png(size=5000)])
    assert bodies["/api/chat"]["messages"][1:] == [
        {"role": "user", "images": [image.base64]},
        {"role": "user", "content": "Read."},
    ]


def test_each_provider_has_limits():
    assert dialects().attachments.keys() == PROVIDERS.keys()


@pytest.mark.parametrize(
    ("kind", "path", "old", "new"),
    [
        (Claude, "/v1/messages", '"document"', '"image"'),
        (Claude, "/v1/messages", '"media_type"', '"mime_type"'),
        (Claude, "/v1/messages", "image/png", "image/jpeg"),
        (Claude, "/v1/messages", '"data": "', '"data": "data:,'),
        (Gemini, "/v1/models/test-model:generateContent", '"data"', '"bytes"'),
        (Gemini, "/v1/models/test-model:generateContent", "image/png", "image/gif"),
        (OpenAI, "/chat/completions", '"url"', '"data"'),
        (OpenAI, "/chat/completions", '.pdf"', '"'),
        (OpenAI, "/chat/completions", '"user"', '"system"'),
        (OpenAI, "/chat/completions", "data:image/png;base64,", ""),
        (Responses, "/responses", ', "detail": "auto"', ""),
        (Responses, "/responses", '"input_file"', '"file"'),
    ],
)
def test_the_strict_servers_refuse_a_damaged_attachment(kind, path, old, new):
    with kind() as server:
        server.script(Say("Seen."), Say("Again."), Say("Never sent."))
        reader(server.connect(stream=False)).run("Read.", attachments=[png(), pdf()])
        body, headers = json.dumps(server.requests[-1]), {"authorization": f"Bearer {KEY}"}
        statuses = [
            shared_client().post(server.url + path, content=text, headers=headers).status_code
            for text in (body, body.replace(old, new))
        ]
    assert statuses == [200, 400]
