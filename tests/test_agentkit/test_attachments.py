import asyncio
import json
import pickle
import zlib

import pydantic
import pytest

from agentkit import (
    Agent,
    AgentDefinition,
    Ask,
    Attachment,
    Reply,
    Request,
    Run,
    ToolCall,
    UserMessage,
    attachments,
    scripted,
    tool,
)
from agentkit.context import window
from agentkit.evaluation import Task, evaluate
from agentkit.files import FormatError
from agentkit.forking import fork
from agentkit.guardrails import redact
from agentkit.offloading import offload, read_result
from agentkit.replay import Recording, ReplayMiss, canonical
from agentkit.summaries import summary

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4
JPEG = b"\xff\xd8\xff\xe0" + b"photo" * 100
PDF = b"%PDF-1.4\n<< /Type /Pages >> << /Type /Page >> <</Type/Page/Rotate 0>>"
LOOK = Reply(calls=[ToolCall("look")])


def agent_with(model, *tools, **options):
    definition = AgentDefinition("reader", "Reads.", "Read.", [each.name for each in tools])
    return Agent(definition, model, tools, **options)


def looking_at(value, **options):
    return tool(lambda: value, name="look", **options)


def spying(requests, *replies):
    model = scripted(*replies)
    return lambda request: requests.append(request) or model(request)


@pytest.mark.parametrize(
    ("data", "declared", "expected"),
    [
        (PNG, None, "image/png"),
        (JPEG, "image/png", "image/jpeg"),  # a browser goes by the file's name
        (JPEG, "image/jpg", "image/jpeg"),
        (PDF, "application/octet-stream", "application/pdf"),
        (b"\xef\xbb\xbf\r\n" + PDF, None, "application/pdf"),
        (b"GIF89a....", None, "image/gif"),
        (b"RIFF\n\0\0\0WEBPVP8 ", None, "image/webp"),
        (b"\0\0\0\x18ftypheic", None, "image/heic"),
        (b"II*\0", "image/tiff", "image/tiff"),
    ],
)
def test_the_bytes_decide_the_type(data, declared, expected):
    assert Attachment(data, declared).media_type == expected


def test_a_file_is_read_at_once_and_only_its_name_is_kept(tmp_path):
    path = tmp_path / "reçu 1.PNG"
    path.write_bytes(JPEG)
    attachment = Attachment(str(path))
    path.unlink()
    assert attachment.data == JPEG
    assert repr(attachment) == "Attachment('reçu 1.PNG', image/jpeg, 504 bytes)"


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((b"",), ValueError, "is empty"),
        ((b"<html>Not found", "image/png"), ValueError, "is damaged, or is not a PDF"),
        ((b"a,b\n", "text/csv"), ValueError, "put its text in the prompt"),
        ((b"x", 'image/x"><b'), ValueError, "is damaged"),
        ((PNG * 3,), ValueError, "is over"),
        ((5,), TypeError, "a path or bytes"),
        (("no such.png",), FileNotFoundError, "no such.png"),
    ],
)
def test_what_cannot_be_attached_is_refused(arguments, error, words, monkeypatch):
    monkeypatch.setattr(attachments, "MAX_BYTES", 2000)
    with pytest.raises(error, match=words):
        Attachment(*arguments)


@pytest.mark.parametrize("given", [Attachment(PNG), "a.png", ["a.png"], [PNG], PNG, None])
def test_attachments_must_be_a_list_of_attachments(given):
    with pytest.raises(TypeError, match=r"attachments must be \[Attachment\("):
        agent_with(scripted()).run("Read it.", attachments=given)


def test_a_pydantic_model_of_your_own_can_hold_one():
    class Job(pydantic.BaseModel):
        scan: Attachment

    assert Job(scan=Attachment(PNG)).scan.data == PNG


def test_pages_are_counted_also_when_they_are_compressed():
    packed = b"<< /Type /ObjStm >>\r\nstream\r\n" + zlib.compress(b"<</Type/Page>>" * 5)
    damaged = b"/ObjStm stream\nrubbish"
    assert Attachment(PDF).pages == 2
    assert Attachment(PDF + packed + damaged).pages == 7


def test_a_page_that_was_saved_again_counts_once_and_a_bookmark_is_no_page():
    tree, page = b"%PDF-1.7 <</Type/Pages/Count 2>>", b"<</Type/Page>>"
    assert Attachment(tree + page * 6).pages == 2
    assert Attachment(tree + page * 2 + b"<</Type/Outlines/Count 90>>").pages == 2


def test_the_model_is_sent_the_users_attachments_in_every_later_request():
    requests, sent = [], [Attachment(PNG), Attachment(PDF)]
    agent = agent_with(spying(requests, "A.", "B."), before_run=[lambda text, run: text.upper()])
    first = asyncio.run(agent.arun("Read.", attachments=sent))
    second = agent.run("And?", history=first.messages)
    assert [r.messages[0] for r in requests] == [UserMessage("READ.", attachments=sent)] * 2
    assert second.attachments == sent
    assert second.messages[2].attachments == ()


@pytest.mark.parametrize("options", [{}, {"read_only": True}])
@pytest.mark.parametrize(
    ("value", "content", "count"),
    [
        (Attachment(PNG), "[See the attachment.]", 1),
        (["Before:", Attachment(PNG), {"page": 2}, Attachment(PDF)], 'Before:\n{"page": 2}', 2),
        (("A chart.", Attachment(PNG)), "A chart.", 1),
        (["a", "b"], '["a", "b"]', 0),
    ],
)
def test_a_tool_returns_attachments_alone_or_in_a_list(value, content, count, options):
    (result,) = agent_with(scripted(LOOK, "."), looking_at(value, **options)).run("Look.").results
    assert (result.content, len(result.attachments), result.is_error) == (content, count, False)


def test_an_attachment_deep_in_a_result_is_named_as_left_out():
    run = agent_with(scripted(LOOK, "."), looking_at({"chart": Attachment(PNG)})).run("Look.")
    assert "[Left out: Attachment('attachment.png'" in run.results[0].content


@pytest.mark.parametrize(
    ("hook", "count"),
    [
        (lambda result, run: None, 1),
        (lambda result, run: result.content, 1),
        (lambda result, run: result.marked("seen"), 1),
        (lambda result, run: "Withheld.", 0),
        (lambda result, run: 1 / 0, 0),
    ],
)
def test_a_result_that_a_hook_replaces_or_withholds_loses_its_attachments(hook, count):
    look = looking_at(["Secret.", Attachment(PNG)])
    run = agent_with(scripted(LOOK, "."), look, after_tool=[hook]).run("Look.")
    assert len(run.results[0].attachments) == count
    assert (Attachment(PNG).base64 in run.to_json()) == bool(count)


@pytest.mark.parametrize(("text", "shown"), [("From a@example.com", "From [email]"), ("Hi", "Hi")])
def test_redact_keeps_a_results_attachments(text, shown):
    look = looking_at([text, Attachment(PNG)])
    run = agent_with(scripted(LOOK, "."), look, after_tool=[redact()]).run("Look.")
    assert (run.results[0].content, run.results[0].attachments) == (shown, (Attachment(PNG),))
    assert sum(event.kind == "screened" for event in run.events) == (text != shown)


@pytest.mark.parametrize(("varies", "status"), [(True, "done"), (False, "stuck")])
def test_a_new_picture_is_a_new_result(varies, status):
    shots = (Attachment(PNG + bytes(n * varies)) for n in range(9))
    look = tool(lambda: next(shots), name="look")
    assert agent_with(scripted(*[LOOK] * 4, "."), look).run("Look.").status == status


@pytest.mark.parametrize("source", ["user", "tool"])
@pytest.mark.parametrize(("untrusted", "status"), [(True, "paused"), (False, "done")])
def test_sending_asks_after_an_untrusted_attachment(source, untrusted, status):
    attachment = Attachment(PDF, untrusted=untrusted)
    tools = looking_at(attachment), tool(lambda: "Sent.", name="send", sends=True)
    if source == "user":
        first = agent_with(scripted("."), *tools).run("Read.", attachments=[attachment])
    else:
        first = agent_with(scripted(LOOK, "."), *tools).run("Read.")
    agent = agent_with(scripted(Reply(calls=[ToolCall("send")]), "."), *tools)
    history = Run.from_json(first.to_json()).messages
    assert agent.run("Send it.", history=history).status == status


@pytest.mark.parametrize("reader", ["user", "tool", "subagent"])
@pytest.mark.parametrize("sender", ["agent", "subagent"])
@pytest.mark.parametrize("when", ["same turn", "after a pause", "later turn"])
@pytest.mark.parametrize("hook", [redact(), lambda result, run: "Withheld."])
@pytest.mark.parametrize("untrusted", [True, False])
def test_an_untrusted_attachment_is_never_forgotten(reader, sender, when, hook, untrusted):
    attachment, sent = Attachment(PDF, untrusted=untrusted), []
    tools = [
        looking_at(["From a@example.com", attachment]),
        tool(lambda: None, name="wait", guard=lambda call, run: Ask()),
        tool(lambda: sent.append(1), name="send", sends=True),
    ]

    def model(request):
        """Make each call that the last user message names. "Task:send" delegates one."""
        if not isinstance(last := request.messages[-1], UserMessage) or last.text == "nothing":
            return Reply("Done.")
        steps = [word.partition(":") for word in last.text.split()]
        made = [ToolCall(n, {"agent": "aide", "prompt": p} if p else {}) for n, _, p in steps]
        return Reply(calls=made)

    aide = AgentDefinition("aide", "Helps.", "Help.", ["look", "send"])
    boss = AgentDefinition("boss", "Leads.", "Lead.", ["look", "wait", "send", "Task"])
    agent = Agent(boss, model, tools, subagents=[aide], after_tool=[hook])
    read = {"user": "", "tool": "look", "subagent": "Task:look"}[reader]
    send = {"agent": "send", "subagent": "Task:send"}[sender]
    rest = {"same turn": send, "after a pause": f"wait {send}", "later turn": ""}[when]
    prompt = f"{read} {rest}".strip() or "nothing"
    run = agent.run(prompt, attachments=[attachment] * (reader == "user"))
    run = Run.from_json(run.to_json())
    if when == "after a pause":
        run = agent.resume(run, approve=True)
    elif when == "later turn":
        run = agent.run(send, history=agent.run("nothing", history=run.messages).messages)
    assert (run.pending, sent) == ((ToolCall("send"), []) if untrusted else (None, [1]))


def test_a_saved_run_holds_each_attachment_once(tmp_path):
    photo, renamed = Attachment(JPEG), Attachment(JPEG, name="again.jpg", untrusted=True)
    hooks = [lambda call, run: Ask() if run.results else None]
    agent = agent_with(scripted(LOOK, LOOK, "."), looking_at(renamed), before_tool=hooks)
    run = agent.run("Look.", attachments=[photo])
    run.save(tmp_path / "run.json")
    loaded = Run.load(tmp_path / "run.json")
    assert (tmp_path / "run.json").read_text(encoding="utf-8").count(photo.base64) == 1
    assert loaded == run == pickle.loads(pickle.dumps(run))
    assert loaded.attachments[0] is loaded.events[1].added[0].attachments[0]
    assert [r.attachments for r in agent.resume(loaded, approve=True).results] == [(renamed,)] * 2


@pytest.mark.parametrize("stored", [{}, {Attachment(PNG).digest: Attachment(PNG[:-9]).base64}])
def test_a_saved_run_whose_attachment_is_lost_or_changed_is_refused(stored):
    run = agent_with(scripted(".")).run("Read.", attachments=[Attachment(PNG)])
    with pytest.raises(FormatError, match="damaged"):
        Run.from_json(json.dumps(json.loads(run.to_json()) | {"attachments": stored}))


def test_a_fork_keeps_attachments_unless_their_result_is_replaced():
    agent = agent_with(scripted(LOOK, "."), looking_at(Attachment(PNG)))
    run = agent.run("Look.", attachments=[Attachment(PDF)])
    assert fork(run, 1).messages == run.messages[:3]
    assert fork(run, 1, result="No picture.").results[0].attachments == ()


def test_a_replay_needs_the_same_bytes_and_not_the_same_name(tmp_path):
    def live(request):
        return LOOK if len(request.messages) == 1 else Reply("Seen.")

    def play(model, sent, returned):
        return agent_with(model, looking_at(Attachment(returned))).run("?", attachments=[sent])

    path = tmp_path / "replies.jsonl"
    play(Recording(path, live), Attachment(PDF), PNG)
    assert play(Recording(path), Attachment(PDF, name="tmp81.pdf"), PNG).text == "Seen."
    with pytest.raises(ReplayMiss, match="the attachments of message 1"):
        play(Recording(path), Attachment(PDF + b" "), PNG)
    with pytest.raises(ReplayMiss, match="message 3"):
        play(Recording(path), Attachment(PDF), JPEG)


def test_a_request_with_no_attachment_is_recorded_as_in_version_1():
    run = agent_with(scripted(LOOK, "."), looking_at("Text.")).run("Look.")
    user, _, results = canonical(Request("", run.messages[:3]))["messages"]
    assert (user, results) == ({"user": "Look."}, {"results": [["look", "Text.", False]]})


def browse(context, *later):
    """Look at six pictures, and return the run and its requests."""
    shots, requests = (Attachment(PNG + bytes(n), name=f"{n}.png") for n in range(9)), []
    look = tool(lambda: next(shots), name="look")
    model = spying(requests, *[LOOK] * 6, *later, ".")
    return agent_with(model, look, read_result, context=context).run("Look."), requests


def test_attachments_count_towards_the_context():
    _, requests = browse(window(7_000))
    results = [[r for m in each.messages for r in getattr(m, "results", [])] for each in requests]
    assert [len(each) for each in results] == [0, 1, 2, 3, 1, 2, 3]


def test_a_summary_is_told_the_names_of_what_is_dropped():
    asked = []
    browse(summary(spying(asked, "Pictures."), 7_000))
    assert "[Attached: 0.png]" in asked[0].messages[0].text


def test_an_offloaded_picture_can_be_read_again():
    label = browse(offload(7_000))[0].results[1].label
    run, _ = browse(offload(7_000), Reply(calls=[ToolCall("read_result", {"label": label})]))
    assert [each.name for each in run.results[-1].attachments] == ["1.png"]


def test_an_evals_task_brings_its_attachments_and_metadata():
    def has_both(run, world):
        return (run.attachments, run.metadata) == ([Attachment(PDF)], {"user": "ada"})

    task = Task("Read.", [has_both], attachments=[Attachment(PDF)], metadata={"user": "ada"})
    report = evaluate(lambda world: agent_with(scripted(".")), [task], repeats=1, quiet=True)
    assert [trial.passed for trial in report.trials] == [True]


def test_a_task_with_no_text_is_named_by_its_files():
    invoice = Attachment(PDF, name="invoice.pdf")
    assert str(Task("", [lambda run, world: True], attachments=[invoice])) == "invoice.pdf"


def test_a_prompt_that_is_only_a_file_passes_a_text_hook():
    agent = agent_with(scripted("Read."), before_run=[redact()])
    assert agent.run("", attachments=[Attachment(PDF)]).text == "Read."
    blanking = agent_with(scripted("Read."), before_run=[lambda text, run: " "])
    assert blanking.run("Read.", attachments=[Attachment(PDF)]).status == "blocked"
