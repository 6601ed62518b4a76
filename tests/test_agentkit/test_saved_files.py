"""Saved runs and recordings: what is kept, and what is refused."""

import json
import os
import stat
import sys
from dataclasses import replace

import pytest
from helpers.agents import add, call, calls, make_agent, output_of, refund_tool, start_python
from helpers.paths import FIXTURES

from agentkit import (
    Ask,
    ModelError,
    Reply,
    Request,
    Run,
    ToolResult,
    ToolResults,
    Usage,
    UserMessage,
    scripted,
)
from agentkit.files import FormatError
from agentkit.replay import Recording, ReplayMiss
from agentkit.trials import run_trials

# Both files were written by version 1 of their format from scripted replies, and say so inside.
# Never write them again: they prove that files which people already have still open.
SAVED_RUN = FIXTURES / "scripted_run_v1.json"
RECORDING = FIXTURES / "scripted_recording_v1.jsonl"
PROMPT = "Add 1 and 2,\nthen refund Zoë."

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")


def clerk(model, paid):
    hooks = [lambda call, run: Ask("A refund.") if call.name == "refund" else None]
    return make_agent(model=model, tools=[add, refund_tool(paid)], before_tool=hooks)


def ask(text):
    return Request("", [UserMessage(text)])


def echo(request):
    """Stands in for a live model."""
    return Reply(request.messages[-1].text)


def test_a_version_1_run_opens_and_resumes():
    paid, run = [], Run.load(SAVED_RUN)
    assert (run.status, run.usage, run.messages[0].text) == ("paused", Usage(40, 9), PROMPT)
    assert run.messages[1].opaque == {"example": {"signature": "c2ln"}}
    done = clerk(scripted("Done."), paid).resume(run, approve=True)
    assert (paid, [result.content for result in done.results]) == ([3], ["3", "Paid 3."])


@pytest.mark.parametrize(
    "saved_as",
    [
        lambda data: data,
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
        lambda data: data.rstrip(),
        lambda data: data + b"\n\n",
        lambda data: data + b'{"request": {"sys',
    ],
    ids=["as written", "BOM and CRLF", "no last line end", "blank lines", "torn last line"],
)
def test_a_version_1_recording_replays_and_grows(tmp_path, saved_as):
    path = tmp_path / "Zoë's replies.jsonl"
    path.write_bytes(saved_as(RECORDING.read_bytes()))
    Recording(path, echo)(ask("New."))
    paid = []
    agent = clerk(Recording(path), paid)
    run = agent.resume(agent.run(PROMPT.replace("\n", "\r\n")), approve=True)
    assert (run.text, paid, run.messages[-1].origin) == ("Refunded $3.", [3], "recorded")
    assert Recording(path)(ask("New.")).text == "New."


def test_every_field_survives_save_and_load(tmp_path):
    made = call("add", a=10**30, b=[0.1, None, {"é": "\u2028"}])
    inner = ToolResult(call("refund", amount=4), "Paid.", marks=("untrusted",))
    history = [
        UserMessage("Hi."),
        calls(made, opaque={"x": [1]}, model="m", seconds=2.5, usage=Usage(1, 2, 3, 4, 5)),
        ToolResults([ToolResult(made, "", subresults=(inner,))]),
    ]
    run = make_agent(calls(call("add", a=float("nan"))), "Done.").run("Go.", history=history)
    run.save(tmp_path / "one.json")
    loaded = Run.load(tmp_path / "one.json")
    loaded.save(tmp_path / "two.json")
    assert (loaded, loaded.all_results[0]) == (run, inner)
    assert (tmp_path / "one.json").read_bytes() == (tmp_path / "two.json").read_bytes()


def test_a_save_that_fails_keeps_the_old_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError("The disk is full.")

    (path := tmp_path / "run.json").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="full"):
        Run.load(SAVED_RUN).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@posix_only
def test_a_saved_run_is_private_and_a_recording_is_an_ordinary_file(tmp_path):
    def mode(name):
        return stat.S_IMODE((tmp_path / name).stat().st_mode)

    (tmp_path / "ordinary").touch()
    Run.load(SAVED_RUN).save(tmp_path / "run")
    recording = Recording(tmp_path / "replies", echo)
    recording(ask("Hi."))
    assert (mode("run"), mode("replies")) == (0o600, mode("ordinary"))
    recording.keep_only([])
    assert mode("replies") == mode("ordinary")


def assert_refused(path, text, opener, words):
    path.write_text(text, encoding="utf-8")
    with pytest.raises(FormatError) as caught:
        opener(path)
    assert str(path) in str(caught.value)
    assert words in str(caught.value)
    assert path.read_text(encoding="utf-8") == text


@pytest.mark.parametrize(
    ("source", "opener", "noun"),
    [(SAVED_RUN, Run.load, "saved run"), (RECORDING, lambda p: Recording(p, echo), "recording")],
)
def test_foreign_and_newer_files_are_refused_untouched(tmp_path, source, opener, noun):
    text = source.read_text(encoding="utf-8")
    other = (RECORDING if source == SAVED_RUN else SAVED_RUN).read_text(encoding="utf-8")
    for foreign in (other, "name,total\n", "[1]", '{"cells": []}', "[" * 100_000):
        assert_refused(tmp_path / "file", foreign, opener, f"is not a {noun}")
    for version, words in [("3", "Upgrade agentkit"), ('"1"', "its version is '1'"), ("0", "is 0")]:
        changed = text.replace('"version": 1', f'"version": {version}')
        assert_refused(tmp_path / "file", changed, opener, words)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda run: run.pop("messages"), "messages: Field required"),
        (lambda run: run["messages"][1].pop("role"), "messages.1"),
        (lambda run: run["messages"][1].update(calls=7), "messages.1.assistant.calls"),
        (lambda run: run["messages"].pop(1), "Message 2 does not answer"),
        (lambda run: run["messages"][2]["results"][0].pop("call"), "call: Field required"),
        (lambda run: run["pause"]["call"].pop("id"), "pending call"),
        (lambda run: run.update(status="sleeping"), "status: "),
        (lambda run: run.update(status="done"), "a call that has no result"),
        (lambda run: run.update(pause=None), "pending call"),
        (lambda run: run.update(start=9), "first message is missing"),
    ],
)
def test_a_damaged_run_is_refused_with_the_cause(tmp_path, damage, words):
    data = json.loads(SAVED_RUN.read_bytes())
    damage(data["run"])
    assert_refused(tmp_path / "run.json", json.dumps(data), Run.load, words)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('{"request"', "<<<<<<< HEAD\n", "line 2 is not JSON"),
        ('"reply"', '"answer"', "'reply' is missing"),
        ('"system"', '"prompt"', "'system' is missing"),
        ('"text"', '"words"', "'text' is missing"),
        ('"complete"', '"over"', "stop: "),
    ],
)
def test_a_damaged_recording_is_refused_with_the_cause(tmp_path, old, new, words):
    text = RECORDING.read_text(encoding="utf-8").replace(old, new, 1)
    assert_refused(tmp_path / "replies.jsonl", text, Recording, words)


def test_only_what_is_missing_is_recorded_and_at_once(tmp_path):
    path, asked = tmp_path / "new" / "replies.jsonl", []
    for texts in ("ab", "abc"):
        recording = Recording(path, lambda r: asked.append(r) or echo(r), {"seed": 1})
        for text in texts:
            recording(ask(text))
            assert Recording(path)(ask(text)).text == text
    assert asked == [ask("a"), ask("b"), ask("c")]
    assert [entry["settings"] for entry in recording.entries.values()] == [{"seed": 1}] * 3
    recording.keep_only(list(recording.entries)[1:2])
    assert [entry["reply"]["text"] for entry in Recording(path).entries.values()] == ["b"]


def test_a_scripted_reply_is_not_recorded(tmp_path):
    with pytest.raises(ModelError, match="only live replies"):
        Recording(tmp_path / "replies.jsonl", scripted("Hello."))(ask("Hi."))
    with pytest.raises(FileNotFoundError, match="Pass live="):
        Recording(tmp_path / "replies.jsonl")


def test_a_miss_names_the_difference_never_goes_live_and_can_be_continued(monkeypatch):
    monkeypatch.setenv("AGENTKIT_MODEL", "anthropic")
    monkeypatch.setattr("agentkit.providers.connect", pytest.fail)
    before, agent = RECORDING.read_bytes(), clerk(Recording(RECORDING), [])
    changed = {
        "the system prompt": replace(agent.definition, system_prompt="Be kind."),
        "the list of tools": replace(agent.definition, allowed_tools=["add"]),
    }
    for part, definition in changed.items():
        with pytest.raises(ReplayMiss, match=f"differs in {part}"):
            replace(agent, definition=definition).run(PROMPT)
    with pytest.raises(ReplayMiss, match=r"message 1:\n.*Add 1 and 2.*\n.*Add 5") as caught:
        agent.run("Add 5.")
    assert replace(agent, model=scripted("Five.")).resume(caught.value.run).text == "Five."
    assert RECORDING.read_bytes() == before


def test_each_trial_and_each_retry_has_its_own_reply(tmp_path):
    def answers(model, repeats):
        trials = run_trials(
            ["Hi."], make_agent(model=model).run, lambda t, r: True, repeats=repeats
        )
        return [trial.run.text if trial.passed else trial.error for trial in trials]

    path, texts = tmp_path / "replies.jsonl", iter(["One.", "", "Two."])
    assert answers(Recording(path, lambda request: Reply(next(texts))), 2) == ["One.", "Two."]
    *replayed, missed = answers(Recording(path), 3)
    assert replayed == ["One.", "Two."]
    assert "differs in the trial's number" in missed


@posix_only
def test_processes_that_record_to_one_file_lose_nothing(tmp_path):
    code = """
import sys
from agentkit import Reply, Request, UserMessage
from agentkit.replay import Recording

recording = Recording(sys.argv[1], lambda request: Reply("x" * 20_000))
print("ready", flush=True)
input()
for number in range(50):
    recording(Request(sys.argv[2], [UserMessage(str(number))]))
"""
    processes = [start_python(code, tmp_path / "replies.jsonl", name) for name in "ab"]
    assert [process.stdout.readline() for process in processes] == ["ready\n"] * 2
    for process in processes:
        print(file=process.stdin, flush=True)
    assert [output_of(process) for process in processes] == ["", ""]
    assert len(Recording(tmp_path / "replies.jsonl").entries) == 100
