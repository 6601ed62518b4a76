"""The audit log, and its reader."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from hashlib import sha256

import pytest
from helpers.agents import add, call, calls, make_agent, output_of, refund_tool, start_python
from helpers.paths import FIXTURES
from pydantic import BaseModel, SecretStr

from agentkit import Ask, Attachment, ModelError, Reply, Run, ToolCall, ToolError, ToolResults, tool
from agentkit.audit import AuditError, AuditLog, read_log
from agentkit.files import FormatError
from agentkit.guardrails import CARD, ask_before, check_input, limit_amount, limit_calls, redact
from agentkit.replay import Recording
from agentkit.run import current_run
from coursekit.audit import read_audit


@pytest.fixture
def path(tmp_path):
    return tmp_path / "café logs" / "audit.jsonl"


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@tool
def broken(note: str = "") -> str:
    raise ToolError(f"Out of order. {note}".strip())


def busy_day(path):
    """One call each: allowed, denied, approved, declined, failed, unknown, and left waiting."""
    made = [call("add", a=1), *(call("refund", amount=amount) for amount in (900, 200, 300))]
    made += [call("broken"), call("nothing"), call("refund", amount=1)]
    hooks = [
        limit_amount("refund", "amount", 500),
        limit_amount("refund", "amount", 100, ask=True),
        ask_before("refund"),
        limit_calls("add", 5),
    ]
    tools, log = [add, refund_tool([]), broken], AuditLog(path)
    agent = make_agent(calls(*made), tools=tools, before_tool=hooks, after_tool=[redact(CARD)])
    agent.run("Go.", on_event=log).save(path.with_name("run.json"))
    run = agent.resume(Run.load(path.with_name("run.json")), approve=True, on_event=AuditLog(path))
    return agent.resume(run, approve=False, message="Too much.", on_event=log)


def test_every_call_verdict_approval_and_result_is_written(path):
    run, written = busy_day(path), lines(path)
    stories = [
        [line.get("verdict", line["event"]) for line in written if line.get("call") == each.id]
        for each in run.messages[1].calls
    ]
    assert stories == [
        ["call", "allow", "result"],
        ["call", "deny", "result"],
        ["call", "ask", "approved", "result"],
        ["call", "ask", "declined", "result"],
        ["call", "allow", "result"],
        ["call", "result"],
        ["call", "ask"],
    ]
    assert {(line["format"], line["version"], line["run"]) for line in written} == {
        ("agentkit.audit", 1, run.id)
    }
    assert all(datetime.fromisoformat(line["time"]).tzinfo for line in written)
    assert sys.platform == "win32" or path.stat().st_mode & 0o077 == 0


def test_the_reader_answers_the_questions(path):
    busy_day(path)
    audit = read_audit(path)
    assert [(row.args, row.outcome) for row in audit.denied] == [
        ({"amount": 900}, "denied"),
        ({"amount": 300}, "declined"),
    ]
    assert [(row.tool, row.outcome) for row in audit.failed] == [
        ("broken", "failed"),
        ("nothing", "not run"),
    ]
    assert [row.outcome for row in audit.approvals] == ["approved", "declined", "waiting"]
    assert audit.approvals[1].reason == "Too much."
    assert audit.never_fired == ["limit_calls(add <= 5)", "redact(card number)"]
    assert list(audit.fired.values()) == [1, 2, 3, 0, 0]


def test_text_hooks_and_a_tools_own_guard_are_counted(path):
    def careful(call, run):
        return None

    @tool(guard=careful)
    def card() -> str:
        return "4111111111111111"

    hooks = {"before_run": [check_input("rude")], "after_tool": [redact(CARD)]}
    agent = make_agent(calls(call("card")), "Done.", tools=[card], on_answer=[redact()], **hooks)
    for prompt in ("Go.", "Something rude."):
        agent.run(prompt, on_event=AuditLog(path))
    audit = read_audit(path)
    assert audit.never_fired == ["careful", redact().__name__]
    assert [row.guard for row in audit.denied] == ["check_input(restricted text)"]
    assert (audit.stopped, "rude" in path.read_text()) == ([], False)


def test_a_run_that_failed_is_reported(path):
    with pytest.raises(ModelError):
        make_agent().run("Go.", on_event=AuditLog(path))
    assert "(a run) | failed | The script has run out" in repr(read_audit(path))


def test_the_log_is_redacted_in_every_field_and_the_run_is_not(path):
    email = "ada@example.com"
    made = [
        call("broken", note=f"line\n{email}"),
        call(email, **{email: [{"card": 4111111111111111, "api_key": "hunter2"}]}),
        ToolCall("broken", f"not JSON {email}"),
    ]
    agent = make_agent(
        calls(*made), "Ok.", tools=[broken], before_tool=[lambda *_: Ask(email, email)]
    )
    for log in (AuditLog(path), AuditLog(path.with_name("plain.jsonl"), redact=None)):
        run = agent.resume(
            agent.run(email, on_event=log), approve=True, message=email, on_event=log
        )
        assert email in run.results[0].content
        for secret in (email, "4111111111111111", "hunter2"):
            assert (secret in log.path.read_text()) == (log.redact is None)
    assert lines(path)[1]["args"] == {"note": "line\n[email]"}


# When things go wrong


def test_a_path_that_cannot_be_written_raises_at_once(tmp_path):
    with pytest.raises(AuditError, match="Cannot write the audit log"):
        AuditLog(tmp_path)


@pytest.mark.parametrize("moment", ["started", "replied", "judged"])
def test_if_it_cannot_write_nothing_acts(path, moment):
    def spoil(event):
        if event.kind == moment:
            path.unlink()
            path.mkdir()

    paid = []
    agent = make_agent(calls(call("refund", amount=5)), "Done.", tools=[refund_tool(paid)])
    with pytest.raises(AuditError) as caught:
        agent.run("Go.", on_event=[spoil, AuditLog(path)])
    assert (paid, caught.value.run.status) == ([], "failed")


def test_an_approval_that_cannot_be_synced_does_not_act(path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    paid, hooks = [], [ask_before("refund")]
    agent = make_agent(
        calls(call("refund", amount=5)), tools=[refund_tool(paid)], before_tool=hooks
    )
    paused = agent.run("Go.")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(AuditError, match="No space left"):
        agent.resume(paused, approve=True, on_event=AuditLog(path))
    assert paid == []


def test_a_listener_that_breaks_hides_nothing_from_the_log(path):
    def viewer(event):
        if event.kind in ("answered", "ended"):
            raise RuntimeError("The viewer broke.")

    with pytest.raises(RuntimeError):
        make_agent(calls(call("add", a=1))).run("Go.", on_event=[viewer, AuditLog(path)])
    assert [line["event"] for line in lines(path)] == ["start", "call", "verdict", "result", "end"]


def test_after_a_kill_the_log_is_whole_and_names_the_call_that_was_running(path):
    code = """
import sys
from helpers.agents import *
from agentkit.audit import AuditLog

@tool
def pay() -> str:
    print("paying", flush=True)
    return sys.stdin.read()

agent = make_agent(calls(call("add", a=1), call("pay")), tools=[add, pay])
agent.run("Go.", on_event=AuditLog(sys.argv[1]))
"""
    with start_python(code, path) as process:
        said = process.stdout.readline()
        process.kill()
        process.wait()
    assert said == "paying\n"
    assert [line["event"] for line in lines(path)][-3:] == ["verdict", "result", "verdict"]
    make_agent("Hello.").run("Hi.", on_event=AuditLog(path))
    audit = read_audit(path)
    assert ([(row.tool, row.outcome) for row in audit.failed], audit.torn) == (
        [("pay", "no result")],
        [],
    )


def echo_model(request):
    if isinstance(request.messages[-1], ToolResults):
        return Reply("Done.")
    return calls(call("broken", note=request.messages[0].text + " pad" * 2500))


def run_many(path, name):
    agent, log = make_agent(model=echo_model, tools=[broken]), AuditLog(path, redact=None)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: agent.run(f"{name}{number}", on_event=log), range(8)))


def test_threads_and_processes_share_one_file(path):
    code = (
        "import sys; from test_agentkit.test_audit_log import run_many; "
        "print(flush=True); input(); run_many(*sys.argv[1:])"
    )
    others = [start_python(code, path, name) for name in "ab"]
    for process in others:
        process.stdout.readline()
    for process in others:
        print(file=process.stdin, flush=True)
    run_many(path, "c")
    assert [output_of(process) for process in others] == ["", ""]
    runs = {}
    for line in lines(path):
        runs.setdefault(line["run"], []).append(line)
    assert len(runs) == 24
    for run in runs.values():
        assert [line["event"] for line in run] == ["start", "call", "verdict", "result", "end"]
        assert run[1]["args"] == run[2]["args"] == run[3]["args"]


@pytest.mark.parametrize("torn", [b"{", b'{"format": "agentkit.audit", "vers', b"\0\0\0"])
@pytest.mark.parametrize("is_first", [True, False])
def test_a_torn_line_spoils_no_other(path, torn, is_first):
    busy_day(path)
    whole = [] if is_first else lines(path)
    path.write_bytes((b"" if is_first else path.read_bytes()) + torn)
    stub = {"event": "torn", "text": torn.decode(), "line": len(whole) + 1}
    assert list(read_log(path)) == [*whole, {"format": "agentkit.audit", "version": 1} | stub]
    make_agent("Hello.").run("Hi.", on_event=AuditLog(path))
    audit = read_audit(path)
    assert (len(audit.entries), audit.torn) == (len(whole) + 2, [len(whole) + 1])
    assert "cut short by a crash: 1" in repr(audit)
    assert lines(path)[len(whole)]["text"] == torn.decode()


def test_a_log_from_0_1_0_opens_whole_wherever_it_is_cut(tmp_path):
    """Never make this fixture again: it stands for the files that users already have."""
    released = FIXTURES / "audit_v1.jsonl"
    whole, data = lines(released), released.read_bytes().rstrip()
    assert list(read_log(released)) == whole
    assert [row.outcome for row in read_audit(released).approvals] == ["approved"]
    for end in range(data.rindex(b"\n") + 2, len(data)):
        (tmp_path / "cut").write_bytes(data[:end])
        *before, last = read_log(tmp_path / "cut")
        assert (before, last["event"]) == (whole[:-1], "torn")


def test_a_log_that_an_editor_saved_is_read_and_added_to(path):
    busy_day(path)
    before = read_audit(path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n").strip())
    assert read_audit(path) == before
    make_agent("Hello.").run("Hi.", on_event=AuditLog(path))
    assert len(read_audit(path).entries) == len(before.entries) + 2


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"\nMy notes.\n", "is damaged, or is not a log"),
        (b'{\n  "a": 1\n}', "is damaged, or is not a log"),
        (b'{"format": "agentkit.run", "version": 1}', "is not a log"),
        (b'{"format": "agentkit.audit", "version": 2}', "Upgrade agentkit"),
        ('{"format": "agentkit.audit"}'.encode("utf-16"), "utf-8"),
    ],
)
@pytest.mark.parametrize("opener", [AuditLog, read_audit, lambda path: list(read_log(path))])
def test_another_kind_of_file_is_refused_untouched(tmp_path, content, complaint, opener):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(FormatError, match=complaint):
        opener(tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == content


def test_what_is_shown_is_text_and_is_the_same_each_time(path):
    shown = []
    for each in (path, path.with_name("again.jsonl")):
        made = [call("broken", note=f"<script>\x1b[2J{number}") for number in range(52)]
        make_agent(calls(*made), "Done.", tools=[broken]).run("Go.", on_event=AuditLog(each))
        shown.append(repr(read_audit(each)) + read_audit(each)._repr_html_())
    assert shown[0] == shown[1]
    assert shown[0].count("... and 2 more") == 2
    assert "\x1b" not in shown[0]
    assert "<script>" not in read_audit(path)._repr_html_()


def test_a_run_inside_a_tool_keeps_its_own_lines(path):
    seen, log = [], AuditLog(path)
    listeners = [log, lambda event: seen.append(current_run.get().id == event.run_id)]

    @tool(read_only=True)
    def consult() -> str:
        return make_agent("Inner.").run("Hi.", on_event=listeners).id

    run = make_agent(calls(call("consult")), "Ok.", tools=[consult]).run("Go.", on_event=listeners)
    inner = run.results[0].content
    assert [line["run"] for line in lines(path)] == [run.id] * 3 + [inner] * 2 + [run.id] * 2
    assert (set(seen), current_run.get()) == ({True}, None)


def test_a_named_secret_is_hidden_in_results_and_in_arguments_that_were_cut_off(tmp_path):
    @tool
    def login() -> dict[str, str]:
        """Log in."""
        return {"access_token": 'dummy"dummy', "user": "ada"}

    attempts = [ToolCall("login", {}), ToolCall("login", {}, malformed='{"password": "dummy')]
    log = AuditLog(tmp_path / "audit.jsonl")
    make_agent(Reply(calls=attempts), "Done.", tools=[login]).run("Go.", on_event=log)
    text = log.path.read_text(encoding="utf-8")
    assert "ada" in text
    assert "dummy" not in text


def logged(path, args, returns="Ok."):
    @tool
    def send(data: dict) -> object:
        return returns

    agent = make_agent(calls(call("send", data=args)), "Done.", tools=[send])
    agent.run("Go.", on_event=AuditLog(path))
    return path.read_text(encoding="utf-8")


SECRET_NAMES = """secret_key private_key password_confirmation newPassword2 AWS_SECRET_ACCESS_KEY
    X-Api-Key apikey privateKeyPem db_pass passwd credentials Set-Cookie card_cvv pin tokenValue"""


@pytest.mark.parametrize("name", SECRET_NAMES.split())
def test_a_secret_is_known_by_any_word_of_its_name_at_any_depth(path, name):
    assert "dummy" not in logged(path, {"rows": [{name: {"old": "dummy"}}]})
    assert "dummy" not in logged(path, {"name": name, "value": "dummy"})
    assert "dummy" not in logged(path, {}, returns=[{name: ["a]", {"old": "dummy"}]}])


def test_other_names_stay_readable(path):
    names = ["key", "sort_key", "max_tokens", "token_count", "secretary", "passenger", "shipping"]
    data = dict.fromkeys(names, "plain")
    logged(path, data, returns=data)
    result = lines(path)[-2]
    assert (result["args"], json.loads(result["content"])) == ({"data": data}, data)


@pytest.mark.parametrize(
    "text",
    [
        "{'secret_key': 'a dummy', 'user': 'ada'}",
        "Login(password='a dummy', user='ada')",
        "DB_PASSWORD=a dummy\nUSER=ada",
        "Authorization: Basic dummy\nFrom: ada",
        "postgres://ada:dummy@localhost/shop",
        json.dumps({"body": json.dumps({"private_key": "a dummy", "user": "ada"})}),
        '{"user": "ada", "credentials": {"a": "cut off, dummy',
    ],
)
def test_a_named_secret_is_hidden_in_any_kind_of_text(path, text):
    written = logged(path, {}, returns=text)
    assert "ada" in written and "dummy" not in written


class Account(BaseModel):
    words: list[SecretStr]


@pytest.mark.parametrize("phrase", ['a "dummy"', ["dummy" * 50]])
def test_a_secret_str_is_hidden_whatever_its_name_also_where_text_repeats_it(path, phrase):
    @tool
    def unlock(phrase: SecretStr, account: Account) -> str:
        return f"Opened with {phrase.get_secret_value()}."

    reply = calls(call("unlock", phrase=phrase, account={"words": ["other dummy"]}))
    log = AuditLog(path)
    run = make_agent(reply, "Done.", tools=[unlock]).run("Go.", on_event=log)
    assert "dummy" in run.results[0].content
    assert "dummy" not in path.read_text(encoding="utf-8")


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    model = Recording("~/replies.jsonl", live=lambda request: Reply("Hello.", model="scripted"))
    make_agent(model=model).run("Go.", on_event=AuditLog("~/audit.jsonl"))
    assert [each.name for each in tmp_path.iterdir()] == ["home"]
    assert read_audit("~/audit.jsonl").entries and Recording("~/replies.jsonl").entries


def test_an_attachment_is_logged_once_by_its_redacted_name_and_its_digest(path):
    bill, scan = b"%PDF-1.4 a bill", b"%PDF-1.4 a scan"
    look = tool(lambda: Attachment(scan, name="scan 7.pdf"), name="look")
    log = AuditLog(path, redact=redact(r"(?P<digit>\d)"))
    agent = make_agent(calls(call("look")), "Done.", tools=[look], before_tool=[ask_before(look)])
    run = agent.run("Go.", attachments=[Attachment(bill, name="bill.pdf")], on_event=log)
    run = agent.resume(Run.from_json(run.to_json()), approve=True, on_event=log)
    later = make_agent("Hello.", before_run=[check_input("secret")])
    later.run("Hi.", history=run.messages, on_event=log)
    later.run("A secret.", attachments=[Attachment(bill)], on_event=log)
    assert [(e["event"], e["attachments"]) for e in lines(path) if "attachments" in e] == [
        ("start", [{"name": "bill.pdf", "digest": sha256(bill).hexdigest()}]),
        ("result", [{"name": "scan [digit].pdf", "digest": sha256(scan).hexdigest()}]),
    ]
    assert not any(start in path.read_bytes() for start in (b"%PDF", b"JVBER"))


def test_lines_with_no_attachment_have_the_fields_of_0_1_0(path):
    busy_day(path)
    fields = {entry["event"]: list(entry) for entry in lines(FIXTURES / "audit_v1.jsonl")}
    assert all(list(entry) == fields[entry["event"]] for entry in lines(path))
