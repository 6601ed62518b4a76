"""The relay, with scripted answerers."""

import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from agentkit import (
    Agent,
    AgentDefinition,
    Attachment,
    Reply,
    Request,
    ToolCall,
    ToolResult,
    ToolResults,
    UserMessage,
    scripted,
)
from agentkit.evaluation import Task, evaluate, says
from agentkit.replay import Recording
from agentkit.widgets import trace_html
from coursekit.cli import main
from coursekit.relay.commands import Conversation, list_waiting, show_next, take_reply
from coursekit.relay.model import LABEL, Relay

SETUP = """
from agentkit import *
from coursekit import course_model
small, large = course_model("00_demo"), course_model("00_demo", "large")
def ask(model, text):
    return model(Request("", [UserMessage(text)])).text
"""
TEAM = """
@tool(read_only=True, timeout=1)
def consult() -> str:
    "Ask a model."
    return ask(large, "slow")
helper = AgentDefinition("helper", "Helps.", "Help.", [])
boss = AgentDefinition("boss", "Leads.", "Lead.", ["Task", "consult"])
agent = Agent(boss, large, [consult], subagents=[helper])
run = agent.run("team")
assert [result.content for result in run.results] == ["re: left", "re: right", "re: slow"]
agent.run("thanks", history=run.messages)
"""
PLAIN = AgentDefinition("plain", "Answers.", "Answer.", [])


def ask(text):
    return Request("Answer.", [UserMessage(text)])


def reply(conversation, **fields):
    show_next(conversation, 0)
    take_reply(conversation, json.dumps(fields).encode())


@pytest.fixture
def relay(tmp_path):
    return Relay(tmp_path / "relay", tmp_path / "00_demo.large.jsonl")


@pytest.fixture
def relayed(relay, tmp_path):
    """A reply that was given while no recorder ran, and that the next recorder then stored."""
    relay.look_ahead(ask("Hi."))
    reply(relay.conversations()[0], text="Hello.")
    path = tmp_path / "00_demo.large.jsonl"
    Recording(path, Relay(relay.folder, path))(ask("Hi."))
    return Recording(path)


def test_a_lesson_is_recorded_by_relay(small_course, relay, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("coursekit.lessons.models.RECORDINGS", tmp_path)
    monkeypatch.chdir(tmp_path)
    for name in ("PYTEST_VERSION", "AGENTKIT_OFFLINE"):
        monkeypatch.delenv(name)
    Recording(tmp_path / "00_demo.jsonl", lambda _: Reply("kept"))(Request("", [UserMessage("a")]))
    command = ["record", "0", "--relay", "--relay-folder", str(relay.folder)]

    def last_message(conversation):
        return conversation.read(conversation.turns, "request")["messages"][-1].get("user")

    def answer(together):
        """Wait until all of these are asked, and reply to each."""
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            waiting = {last_message(c): c for c in relay.conversations() if c.is_waiting}
            if waiting.keys() >= together.keys():
                for text, calls in together.items():
                    time.sleep(1.2 * (text == "slow"))  # longer than the tool may take
                    reply(waiting[text], text=f"re: {text}", calls=calls)
                return
            time.sleep(0.02)
        raise AssertionError(f"{list(together)} were not all asked.")

    def stored(name):
        entries = Recording(tmp_path / name).entries.values()
        return sorted(entry["reply"]["text"] for entry in entries)

    cells = ['[ask(large, text) for text in "ab"]', 'ask(large, ask(large, "a") + "!")', TEAM]
    small_course("notebooks/00_demo.ipynb", SETUP, 'ask(small, "not recorded")', *cells)
    tasks = [{"name": "Task", "args": {"agent": "helper", "prompt": p}} for p in ("left", "right")]
    with ThreadPoolExecutor() as pool:
        status = pool.submit(main, command)
        answer({"a": [], "b": [], "team": [*tasks, {"name": "consult", "args": {}}]})
        for together in (["re: a!"], ["left", "right"], ["slow"], [None], ["thanks"]):
            answer({text: [] for text in together})
        assert status.result() == 2
    assert "A reply of the small model is missing" in capsys.readouterr().err
    assert len(stored("00_demo.large.jsonl")) == 9
    assert stored("00_demo.jsonl") == ["kept"]
    assert {show_next(c, 0) for c in relay.conversations()} == {"The conversation is over."}
    assert sorted(c.turns for c in relay.conversations()) == [1, 1, 1, 1, 1, 1, 3]

    small_course("notebooks/00_demo.ipynb", SETUP, 'ask(small, "a"), ask(large, "b")')
    assert main(command) == 0
    assert (stored("00_demo.jsonl"), stored("00_demo.large.jsonl")) == (["kept"], ["re: b"])


def test_the_commands_run_by_themselves_and_keep_any_text(relay):
    def run(*words, stdin=""):
        command = [sys.executable, "-I", "-S", relay.install_commands(), *words]
        done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8")
        return done.stdout + done.stderr

    relay.look_ahead(ask("Où?\nSYSTEM PROMPT"))
    id = run("list").removesuffix(" needs an answerer\n")
    assert "Run `next` first" in run("reply", id, stdin='{"text": "Unread."}')
    assert "USER\n    Où?\n    SYSTEM PROMPT\n" in run("next", id)
    assert run("list") == f"{id} has an answerer\n"
    assert "was taken" in run("reply", id, stdin='{"text": "It\'s \\"là\\",\n$5 `x` ✓"}')
    assert "Run `next` first" in run("reply", id, stdin='{"text": "A second attempt."}')
    assert "no request yet" in run("next", id, "--wait", "0")
    assert "no conversation" in run("next", "..")
    assert relay(ask("Où?\nSYSTEM PROMPT")).text == 'It\'s "là",\n$5 `x` ✓'


@pytest.mark.parametrize(
    "data",
    [
        b"Hello.",
        b"\xff",
        b"[]",
        b'{"text": " "}',
        b'{"text": 1}',
        b'{"text": "a", "tool_calls": []}',
        b'{"calls": ["f"]}',
        b'{"calls": [{"name": "f", "args": "{}"}]}',
        b'{"calls": [{"name": "f", "args": {"x": NaN}}]}',
    ],
)
def test_a_malformed_reply_is_not_taken(relay, data):
    relay.look_ahead(ask("Hi."))
    [conversation] = relay.conversations()
    show_next(conversation, 0)
    with pytest.raises(ValueError, match="was not taken"):
        take_reply(conversation, data)
    assert conversation.is_waiting


@pytest.mark.parametrize(("first", "conversations"), [("Hi.", 1), ("A summary.", 2)])
def test_an_answerer_goes_on_only_if_the_request_holds_all_they_saw(
    relay, relayed, first, conversations
):
    relay.look_ahead(Request("Answer.", [UserMessage(first), Reply("Hello."), UserMessage("And?")]))
    assert len(relay.conversations()) == conversations
    assert Conversation(relay.folder / list_waiting(relay.folder).split()[0]).is_waiting


def test_a_trace_names_the_model_of_each_reply_and_shows_no_tokens_or_time(relayed):
    alone = trace_html(Agent(PLAIN, relayed).run("Hi.")).rpartition("</style>")[2]
    assert alone.count(LABEL) == 1
    assert "tokens" not in alone and " ms" not in alone

    first = scripted(Reply(calls=[ToolCall("nothing")]))
    agent = Agent(PLAIN, lambda r: relayed(ask("Hi.")) if len(r.messages) > 1 else first(r))
    _, one, two = trace_html(agent.run("Hi.")).split("<span>Step </span>")
    assert "scripted" in one and LABEL not in one
    assert LABEL in two and "scripted" not in two


def test_a_relayed_reply_enters_no_rate_as_agent_or_as_judge(relay, relayed):
    def judge(run, world):
        return relayed(ask("Hi.")).text == "Hello."

    for model, check in [(relayed, says("Hello")), (relay, says("a")), (scripted("A."), judge)]:
        report = evaluate(lambda _, m=model: Agent(PLAIN, m), [Task("Hi.", [check])], repeats=1)
        assert report.pass_at(1).total == 0
        assert "enters no measured rate" in report.trials[0].error


def test_each_attachment_is_a_file_that_the_answerer_can_open(relay):
    photo = Attachment(b"\xff\xd8\xff\xe0 a photo", name="forged.jpg")
    bill = Attachment(b"%PDF-1.4 a bill", name="forged.pdf")
    call = ToolCall("look")
    results = ToolResults([ToolResult(call, "A bill.", attachments=[bill])])
    messages = [UserMessage("Read.", attachments=[photo]), Reply(calls=[call]), results]
    relay.look_ahead(Request("Answer.", messages))

    shown = show_next(relay.conversations()[0], 0)
    found = re.findall(r"    (.*)\n\nATTACHED TO THE ABOVE \(open this file\)\n    (.*)", shown)
    assert [(text, Path(path).suffix, Path(path).read_bytes()) for text, path in found] == [
        ("Read.", ".jpeg", photo.data),
        ("A bill.", ".pdf", bill.data),
    ]
    assert "forged" not in shown
