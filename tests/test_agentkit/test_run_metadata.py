import asyncio
import sqlite3
from contextlib import closing
from datetime import date
from uuid import uuid4

import pytest

from agentkit import Agent, AgentDefinition, Ask, Reply, Run, Tool, ToolCall, scripted, tool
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
