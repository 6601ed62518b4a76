"""Which parameters the model sees, what fills the others, and what a validator may tell it."""

import functools
import json
import sys
import urllib.request
from enum import Enum
from typing import Annotated, Optional, TypedDict

import pytest
from helpers.agents import make_agent, result_of
from pydantic import AfterValidator, BaseModel

import agentkit as ak
from agentkit import Tool, ToolCall, ToolError, tool

Call = ToolCall | None
AMOUNT = {"type": "object", "properties": {"amount": {"type": "integer"}}}


def declare(function, schema=AMOUNT):
    return Tool.from_schema({"name": "pay", "input_schema": schema}, function)


@pytest.mark.parametrize(
    "hint",
    [
        ak.ToolCall | None,
        Optional["ToolCall"],
        Annotated[ToolCall | None, "the key"],
        "ak.ToolCall",
        "'ToolCall | None'",
        "Call",
        "imported_for_type_checking.ToolCall | None",
    ],
    ids=str,
)
def test_the_call_is_hidden_and_filled_in_however_its_type_is_written(hint):
    def pay(amount: int, call=None) -> str:
        return call.id

    pay.__annotations__["call"] = hint
    for made in (tool(pay), declare(pay)):
        assert list(made.input_schema["properties"]) == ["amount"]
        result = result_of(made, amount=1)
        assert result.content == result.call.id
        assert not result_of(made, amount=1, call={"name": "pay", "id": "mine"}).ran


def weather(key: str, city: str) -> str:
    """Today's weather."""
    return f"{key} {city}"


@pytest.mark.parametrize(
    "bound",
    [
        functools.partial(weather, "dummy"),
        functools.partial(weather, key="dummy"),
        functools.update_wrapper(functools.partial(weather, "dummy"), weather),
    ],
)
def test_what_partial_has_bound_is_neither_shown_nor_the_models_to_change(bound):
    made = tool(bound)
    assert (made.name, made.description) == ("weather", "Today's weather.")
    assert "dummy" not in json.dumps(made.declaration)
    for each in (made, declare(bound, {"type": "object"})):
        assert result_of(each, city="Oslo").content == "dummy Oslo"
        assert not result_of(each, city="Oslo", key="mine").ran


@pytest.mark.parametrize(
    "function", [lambda amount, currency: 0, lambda amount, /: 0, lambda total=0: 0, lambda: 0]
)
def test_a_function_that_its_schema_can_never_call_is_refused(function):
    with pytest.raises(TypeError, match="must take each of its schema's properties"):
        declare(function)


def test_a_decorator_may_supply_an_argument():
    def pay(bank, amount):
        return f"{bank} {amount}"

    with_bank = functools.wraps(pay)(lambda **args: pay("Ours", **args))
    assert result_of(declare(with_bank), amount=1).content == "Ours 1"


def test_an_argument_that_only_the_function_requires_is_asked_for():
    made = declare(lambda amount: amount)
    assert result_of(made, amount=1).content == "1"
    assert "amount is missing" in result_of(made).content


class Speed(Enum):
    SLOW = "slow"
    FAST = "fast"


class Parcel(BaseModel):
    speed: Speed
    weight: int = None


@pytest.mark.parametrize(
    ("hint", "sent"),
    [
        (Speed, "express"),
        (Speed | None, "express"),
        (list[Speed], ["express"]),
        (dict[str, Speed], {"a": "express"}),
        (Parcel, {"speed": "express"}),
        (list[Parcel] | None, [{"speed": "express"}]),
    ],
)
def test_a_wrong_choice_is_told_the_right_ones(hint, sent):
    def ship(value): ...

    ship.__annotations__ = {"value": hint}
    assert '["slow", "fast"]' in result_of(tool(ship), value=sent).content


def test_a_default_that_the_schema_offers_is_accepted():
    @tool
    def ship(parcel: Parcel, limit: int = None) -> list:  # noqa: RUF013
        return [parcel.weight, limit]

    assert result_of(ship, parcel={"speed": "slow", "weight": None}, limit=None).content == (
        "[null, null]"
    )
    assert not result_of(ship, parcel={"speed": None}).ran


def test_a_misspelt_field_is_refused_unless_its_model_says_to_ignore_it():
    class Lenient(Parcel, extra="ignore"): ...

    @tool
    def ship(parcels: list[Parcel], spare: Lenient | None = None) -> None: ...

    misspelt = {"speed": "slow", "wieght": 2}
    assert "parcels.0.wieght is not a parameter" in result_of(ship, parcels=[misspelt]).content
    assert result_of(ship, parcels=[], spare=misspelt).ran


def test_a_typed_dict_works_or_the_error_says_which_one_to_import():
    class Line(TypedDict):
        item: str

    def order(line: Line) -> str:
        return line["item"]

    if sys.version_info >= (3, 12):
        assert result_of(tool(order), line={"item": "pen"}).content == "pen"
    else:
        with pytest.raises(TypeError, match="TypedDict from typing_extensions"):
            tool(order)


class OutOfStock(ValueError): ...


def raising(error):
    def check(value):
        raise error

    return check


@pytest.mark.parametrize(
    ("check", "told"),
    [
        (raising(ValueError("Ask for less.")), "Ask for less."),
        (raising(OutOfStock("Ask for less.")), "Ask for less."),
        (raising(ToolError("Ask for less.")), "Ask for less."),
        (raising(OSError("key=dummy")), "raised OSError"),
        (raising(AssertionError("key=dummy")), "must match"),
        (lambda value: urllib.request.Request("no-scheme?key=dummy"), "raised ValueError"),
    ],
)
def test_a_validator_tells_the_model_only_what_was_written_for_it(check, told):
    class Order(BaseModel):
        count: Annotated[int, AfterValidator(check)]

    @tool
    def place(order: Order) -> None: ...

    result = result_of(place, order={"count": 1})
    run = make_agent(*['{"count": 1}'] * 3, output=Order).run("Go.")
    assert (result.ran, run.status) == (False, "failed")
    for text in (result.content, run.reason):
        assert told in text and "dummy" not in text


def test_a_tool_can_be_given_another_name():
    def pay(amount: int) -> int:
        return amount

    named = [tool(name="pay_out", read_only=True)(pay), tool(pay, name="pay_out")]
    assert [(each.name, each(amount=2)) for each in named] == [("pay_out", 2)] * 2
    for name in ("pay out", ""):
        with pytest.raises(ValueError, match="refuse the tool name"):
            tool(pay, name=name)
