import json
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal

import pytest
from helpers.agents import always_ask, call, calls, make_agent, result_of
from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, RootModel, field_validator

from agentkit import ModelError, Reply, Run, scripted, tool


class Ticket(BaseModel):
    topic: Literal["refund", "delivery"]
    amount: float
    due: date | None = None

    @field_validator("amount")
    @classmethod
    def not_negative(cls, amount):
        if amount < 0:
            raise ValueError("it cannot be negative")
        return amount


GOOD = '{"topic": "refund", "amount": 4.5, "due": "2027-01-09"}'
TICKET = Ticket(topic="refund", amount=4.5, due=date(2027, 1, 9))


def watched(*replies):
    seen, model = [], scripted(*replies)
    return seen, make_agent(model=lambda r: seen.append(r) or model(r), output=Ticket)


@pytest.mark.parametrize(
    "text",
    [
        f" {GOOD}\n",
        f"```json\n{GOOD}\n```",
        f"```\r\n{GOOD}\r\n```\n",
        f'<think>The form is {{"topic": T}}.</think>\n{GOOD}',
        f"Only the closing tag comes.</think>```JSON\n{GOOD}\n```",
        GOOD.replace("}", ', "note": "</think> and ```"}'),
    ],
)
def test_the_answer_becomes_the_model(text):
    seen, agent = watched(calls(call("add", a=4)), text)
    run = agent.run("Go.")
    assert (run.status, run.output, run.text) == ("done", TICKET, text)
    assert '"enum": ["refund", "delivery"]' in seen[0].system
    assert run.events[0].system == seen[0].system


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        ("It is a refund.", "not one valid JSON object"),
        (f"I could not read it. An answer would look like {GOOD}.", "nothing before or after"),
        (f"For example:\n```json\n{GOOD}\n```", "nothing before or after"),
        (f"```json\n{GOOD}\n```\nBut I guessed.", "nothing before or after"),
        (f"```json\n{GOOD}\n```\n```json\n{GOOD}\n```", "nothing before or after"),
        (f"<think>{GOOD}</think>", "nothing before or after"),
        (f"<think>{GOOD}", "nothing before or after"),
        (f"[{GOOD}]", "nothing before or after"),
        (GOOD + GOOD, "not one valid JSON object"),
        ('{"topic": "refund", "amount": NaN}', "not one valid JSON object"),
        ('{"topic": "refund", "amount": 1e999}', "no NaN or infinity"),
        ('{"topic": "refund", "amount": "NaN"}', "no NaN or infinity"),
        ('{"topic": "refund"}', "amount is missing"),
        ('{"topic": "refund", "amount": true}', "amount must match"),
        ('{"topic": "refund", "amount": -1}', "amount: it cannot be negative"),
        ('{"topic": "money", "amount": 1}', 'but got "money"'),
    ],
)
def test_a_misfit_is_shown_to_the_model_once_and_kept_out_of_the_history(bad, told):
    seen, agent = watched(bad, GOOD)
    run = agent.run("Go.")
    _, answer, problem = seen[1].messages
    assert answer.text == bad and told in problem.text
    assert (run.output, run.steps) == (TICKET, 2)
    assert [message.text for message in run.messages] == ["Go.", GOOD]


class Line(BaseModel):
    unit_price: float = Field(alias="unitPrice")
    count: int = Field(1, validation_alias=AliasChoices("n", "howMany"))


class Basket(BaseModel):
    lines: list[Line] = Field(alias="Lines")
    by_shelf: dict[int, float] = {}


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        ('{"Lines": [{"unitPrice": true}]}', "Lines.0.unitPrice must match"),
        ('{"Lines": [{"unitPrice": 1, "howMany": true}]}', "Lines.0.howMany must match"),
        ('{"Lines": [{"unitPrice": -1e999}]}', "no NaN or infinity"),
        ('{"Lines": [], "by_shelf": {"1": true}}', "by_shelf.1 must match"),
        ('{"Lines": [], "by_shelf": {"1": 1e999}}', "no NaN or infinity"),
    ],
)
def test_an_alias_hides_no_bad_number(bad, told, tmp_path):
    @tool
    def buy(basket: Basket) -> None:
        """Buy."""

    assert not result_of(buy, basket=json.loads(bad)).ran
    run = make_agent(bad, '{"Lines": [{"unitPrice": 2}]}', output=Basket).run("Go.")
    assert told in next(event.reply.detail for event in run.events if event.kind == "replied")
    run.save(tmp_path / "run.json")
    assert Basket.model_validate(Run.load(tmp_path / "run.json").output) == run.output


def test_a_validator_that_trips_over_the_answer_has_it_asked_again():
    class Size(BaseModel):
        size: Annotated[int, BeforeValidator(lambda word: {"small": 1}[word])]

    run = make_agent('{"size": "tiny"}', '{"size": "small"}', output=Size).run("Go.")
    assert (run.output.size, run.steps) == (1, 2)


def test_repairs_are_bounded_and_can_be_resumed():
    _, agent = watched("{}", "{}", "{}", GOOD)
    run = agent.run("Go.")
    assert (run.status, run.output, run.text, run.steps) == ("failed", None, "", 3)
    assert "topic is missing" in run.reason
    assert agent.resume(run).output == TICKET


def test_a_repair_is_sent_again_after_a_provider_failure():
    with pytest.raises(ModelError) as caught:
        watched("{}")[1].run("Go.")
    seen, agent = watched(GOOD)
    assert agent.resume(caught.value.run).output == TICKET
    assert "topic is missing" in seen[0].messages[-1].text


def test_a_cut_off_answer_is_no_output():
    run = make_agent(Reply(GOOD, stop="truncated"), output=Ticket).run("Go.")
    assert (run.status, run.output) == ("truncated", None)


def test_answer_hooks_come_first():
    hooks = [lambda text, run: text.replace("4.5", "0")]
    assert make_agent(GOOD, output=Ticket, on_answer=hooks).run("Go.").output.amount == 0


def test_it_survives_a_pause_and_is_saved_as_plain_data(tmp_path):
    agent = make_agent(calls(call("add", a=4)), GOOD, output=Ticket, before_tool=[always_ask])
    run = agent.resume(agent.run("Go."), approve=True)
    run.save(tmp_path / "run.json")
    assert Ticket.model_validate(Run.load(tmp_path / "run.json").output) == run.output == TICKET


@pytest.mark.parametrize("output", [dict, TICKET, RootModel[list[int]], str])
def test_output_must_be_a_model_with_fields(output):
    with pytest.raises(TypeError, match="output=Ticket"):
        make_agent("Hi.", output=output)


def test_a_saved_output_gives_the_same_instance_whatever_its_aliases(tmp_path):
    class Renamed(BaseModel):
        total: int = Field(0, serialization_alias="sum")
        item: str = Field(validation_alias="product")

    run = make_agent('{"total": 7, "product": "lamp"}', output=Renamed).run("Go.")
    run.save(tmp_path / "run.json")
    Run.load(tmp_path / "run.json").save(tmp_path / "again.json")
    again = Renamed.model_validate(Run.load(tmp_path / "again.json").output)
    assert (again.total, again.item) == (7, "lamp")


@dataclass
class Line:
    amount: float
    due: date | None = None

    def __post_init__(self):
        if self.amount < 0:
            raise ValueError("it cannot be negative")


LINE = '{"amount": 4.5, "due": "2027-01-09"}'


@pytest.mark.parametrize(
    ("output", "text", "expected"),
    [
        (Line, LINE, Line(4.5, date(2027, 1, 9))),
        (list[Line], f"```json\n[{LINE}]\n```", [Line(4.5, date(2027, 1, 9))]),
        (list[Ticket], f"<think>[1] or {{}}?</think>[{GOOD}]", [TICKET]),
        (list[str], "[]", []),
        (Ticket, f'<think>The form is {{"topic": T}}.</think>\n{GOOD}', TICKET),
    ],
)
def test_a_list_or_a_dataclass_is_an_answer_too_and_can_be_saved(output, text, expected):
    run = make_agent(model=scripted(text), output=output).run("Go.")
    assert (run.status, run.output) == ("done", expected)
    loaded = Run.from_json(run.to_json())
    assert RootModel[output].model_validate(loaded.output).root == expected
    assert Run.from_json(loaded.to_json()) == loaded


@pytest.mark.parametrize(
    ("output", "bad", "told"),
    [
        (list[Line], f'{{"items": [{LINE}]}}', "not one valid JSON array"),
        (list[Line], '[{"amount": 1}, {}]', "amount"),
        (list[Line], '[{"amount": -1}]', "it cannot be negative"),
        (list[int], "[true]", "integer"),
        (list[float], "[1e999]", "infinity"),
        (Line, f"[{LINE}]", "not one valid JSON object"),
        (Line, '{"amount": "much"}', "number"),
        (Line, '{"amount": true}', "number"),
    ],
)
def test_a_list_or_a_dataclass_that_does_not_fit_is_asked_for_again(output, bad, told):
    seen = []
    run = make_agent(model=lambda r: seen.append(r) or Reply(bad), output=output).run("Go.")
    kind = "object" if output is Line else "array"
    assert (run.status, run.output) == ("failed", None)
    assert f"one JSON {kind}" in seen[0].system
    assert told in seen[1].messages[-1].text
    assert seen[1].messages[-1].text.endswith(f"corrected JSON {kind}.")
