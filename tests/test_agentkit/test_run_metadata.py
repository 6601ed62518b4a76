import asyncio
import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import date
from uuid import uuid4

import pytest

from agentkit import (
    Agent,
    AgentDefinition,
    Ask,
    Attachment,
    Reply,
    Run,
    Tool,
    ToolCall,
    scripted,
    tool,
)
from agentkit.files import FormatError
from agentkit.forking import fork

CLERK = AgentDefinition("clerk", "Pays.", "Pay.", ["pay"])
LEAD = AgentDefinition("lead", "Leads.", "Lead.", ["Task"])
DEPUTY = AgentDefinition("deputy", "Leads too.", "Lead on.", ["Task"])
ADA = {"user": "ada-7741", "roles": ["customer"]}


def model(request):
    if len(request.messages) > 1:
        return Reply("Done.")
    below = {"Lead.": "deputy", "Lead on.": "clerk"}.get(request.system)
    call = ToolCall("Task", {"agent": below, "prompt": "Pay."}) if below else ToolCall("pay")
    return Reply(calls=[call])


def paying(paid, **options):
    @tool(**options)
    def pay(run: Run, call: ToolCall, amount: int = 5) -> str:
        paid.append(run.metadata["user"])
        run.metadata["paid"] = amount
        return "Paid."

    return pay


def ask(call, run):
    return Ask(f"For {run.metadata['user']}?") if call.name == "pay" else None


@pytest.mark.parametrize("options", [{}, {"read_only": True}, {"timeout": 5}])
@pytest.mark.parametrize("team", [[CLERK], [LEAD, DEPUTY, CLERK]], ids=["alone", "nested"])
def test_a_tool_pays_the_runs_user_after_a_pause_in_a_database(team, options):
    paid = []
    agent = Agent(team[0], model, [paying(paid, **options)], subagents=team[1:], before_tool=[ask])
    with closing(sqlite3.connect(":memory:")) as database:
        text = agent.run("Pay me.", metadata=ADA).to_json()
        paused = Run.from_json(database.execute("SELECT ?", [text]).fetchone()[0])
    assert paused.reason == "For ada-7741?"
    run = asyncio.run(agent.aresume(paused, approve=True))
    assert (run.status, paid, run.metadata) == ("done", ["ada-7741"], ADA | {"paid": 5})
    assert paused.metadata == ADA and "paid" not in ADA


def test_the_model_is_sent_neither_the_metadata_nor_the_parameter():
    requests = []
    agent = Agent(CLERK, lambda request: requests.append(request) or model(request), [paying([])])
    asyncio.run(agent.arun("Pay me.", metadata=ADA))
    assert "ada-7741" not in repr(requests)
    assert list(requests[0].tools[0].input_schema["properties"]) == ["amount"]


def by_schema(run: "Run | None", **rest):
    return run.metadata["user"]


OPEN = {"name": "pay", "input_schema": {"type": "object", "additionalProperties": True}}


@pytest.mark.parametrize("pay", [paying([]), Tool.from_schema(OPEN, by_schema)])
def test_the_model_cannot_fill_in_the_run(pay):
    forged = Reply(calls=[ToolCall("pay", {"run": {"metadata": {"user": "eve"}}})])
    (result,) = Agent(CLERK, scripted(forged, "."), [pay]).run("Pay.", metadata=ADA).results
    assert result.content == "ada-7741" or not result.ran


def test_a_fork_has_its_own_copy_and_a_new_turn_has_none():
    paid = []
    agent = Agent(LEAD, model, [paying(paid)], subagents=[DEPUTY, CLERK])
    run = agent.run("Pay me.", metadata=ADA)
    forked = fork(run, 0)
    forked.metadata["user"] = "bob"
    agent.resume(forked)
    assert (paid, run.metadata["user"]) == (["ada-7741", "bob"], "ada-7741")
    assert agent.run("Thanks.", history=run.messages).metadata == {}


@pytest.mark.parametrize(
    "value", [uuid4(), date(2027, 1, 1), (1, 2), {1: "a"}, float("nan"), object(), b"a", "\ud800"]
)
def test_metadata_that_would_not_survive_saving_is_refused_at_once(value):
    with pytest.raises(TypeError, match="dict of JSON values"):
        Agent(CLERK, scripted(), [paying([])]).run("Pay.", metadata={"user": value})

    run = Agent(CLERK, model, [paying([])]).run("Pay.", metadata=ADA)
    run.metadata["added"] = value
    with pytest.raises(ValueError, match=r"cannot be saved \(its metadata holds"):
        run.to_json()


def test_a_run_is_copied_while_a_tool_on_another_thread_writes_to_its_metadata():
    class Writes:  # at the moment when a copy reaches it
        def __deepcopy__(self, memo):
            run.metadata["seen"]["later"] = 1

    run = Run("clerk", [], metadata={"seen": {"first": Writes(), "ids": [1]}})
    run.copy().metadata["seen"]["ids"].append(2)
    assert run.metadata["seen"]["ids"] == [1]


def test_a_parameter_that_the_schema_offers_is_the_models_even_if_its_type_is_named_run():
    def log(run: "tracking.Run"):  # noqa: F821
        return run

    schema = {"type": "object", "properties": {"run": {"type": "integer"}}}
    pay = Tool.from_schema({"name": "pay", "input_schema": schema}, log)
    script = scripted(Reply(calls=[ToolCall("pay", {"run": 7})]), ".")
    assert Agent(CLERK, script, [pay]).run("Pay.").results[0].content == "7"


def test_a_run_is_read_in_each_form_that_a_database_driver_returns():
    photo = Attachment(b"\x89PNG")
    run = Agent(CLERK, model, [paying([])]).run("Pay.", attachments=[photo], metadata=ADA)
    text = json.dumps(json.loads(run.to_json()), sort_keys=True)
    column = json.loads(text)
    assert [Run.from_json(form) for form in (text, memoryview(text.encode()), column)] == [run] * 3
    assert column == json.loads(text)


def test_only_a_run_that_an_older_reader_would_misread_is_of_version_2():
    agent = Agent(CLERK, lambda request: Reply("Hello."), [paying([])])
    extras = [{}, {"metadata": ADA}, {"attachments": [Attachment(b"\x89PNG")]}]
    saved = [json.loads(agent.run("Hello.", **extra).to_json()) for extra in extras]
    assert [each["version"] for each in saved] == [1, 2, 2]


def test_an_output_that_0_1_0_found_inside_a_sentence_is_saved_again():
    run = Agent(CLERK, scripted('Here: {"a": 1}'), [paying([])]).run("Hello.")
    assert Run.from_json(replace(run, output={"a": 1}).to_json()).output == {"a": 1}


def test_save_writes_what_to_json_returns(tmp_path):
    run = Agent(CLERK, model, [paying([])]).run("Payez-moi, s’il vous plaît.", metadata=ADA)  # noqa: RUF001
    run.save(tmp_path / "run.json")
    assert (tmp_path / "run.json").read_bytes() == run.to_json().encode()
    assert Run.from_json(run.to_json().encode()) == run


@pytest.mark.parametrize("text", ["", "[]", None, '{"format": "agentkit.run", "version": 1}'])
def test_text_that_is_no_run_is_refused_with_no_word_of_a_file(text):
    with pytest.raises(FormatError, match=r"^The text is") as caught:
        Run.from_json(text)
    assert "file" not in str(caught.value)
