"""What a tool returns reaches the model whole, or with a note of what was left out."""

import itertools
import json
import sqlite3
from collections import deque, namedtuple
from contextlib import closing
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePosixPath
from uuid import UUID
from xml.etree import ElementTree

import pytest
from helpers.agents import result_of
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field, SecretStr
from pydantic_core import to_jsonable_python

from agentkit import ToolError, tool
from agentkit.tools import as_text


class Speed(Enum):
    SLOW = "slow"


class Receipt(BaseModel):
    total: Decimal = Field(Decimal("1.50"), serialization_alias="sum")
    key: SecretStr = SecretStr("dummy")
    scan: bytes = b"ok"


@dataclass
class Box:
    content: object


class Unprintable:
    def __repr__(self):
        raise RuntimeError("dummy")


def returned(value):
    return result_of(tool(returning(value)))


def returning(value):
    def give() -> object:
        return value

    return give


OTHERS = [Speed.SLOW, Receipt(), UUID(int=1), PurePosixPath("a/b"), b"text", {3, 1}, range(3)]
OTHERS += [date(2026, 3, 1), datetime(2026, 3, 1, 9), timedelta(1), Decimal("1.50"), {1: 2}.keys()]
OTHERS += [{None: 1, 1.5: 2, True: 3, (1, 2): 4, Speed.SLOW: 5}, namedtuple("Point", "x")(1)]
ORDINARY = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from(OTHERS),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner) | st.builds(Box, inner),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(ORDINARY)
def test_an_ordinary_value_is_written_as_pydantic_writes_it(value):
    expected = json.dumps(to_jsonable_python([value], fallback=str), ensure_ascii=False)
    assert as_text([value]) == expected


def circle():
    items = [1]
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({1: "a", "1": "b"}, {"1": "a", "1 (2)": "b"}),
        ({frozenset([1]): 2}, {"[1]": 2}),
        ({"b", "a", "c"}, ["a", "b", "c"]),
        (deque([Box(1)]), [{"content": 1}]),
        (Box(b"\xff\x00"), {"content": "[2 bytes, in hex: ff00]"}),
        (bytes(9000), "[Left out: 9,000 bytes of binary data, which is not UTF-8 text.]"),
        (
            Receipt(scan=b"\xff"),
            {"sum": "1.50", "key": "**********", "scan": "[1 bytes, in hex: ff]"},
        ),
        ([10**5000], ["1" + "0" * 5000]),
        ([1 << 10**6], ["[Left out: a whole number of 1,000,001 bits.]"]),
        (circle(), [1, "[Left out: a circular reference to an enclosing list.]"]),
        (
            [Unprintable(), 1],
            ["[Left out: an object of type Unprintable, which has no text form.]", 1],
        ),
        (ElementTree.fromstring('<bill state="paid"/>'), '<bill state="paid" />'),
    ],
    ids=itertools.count(),
)
def test_an_awkward_value_is_no_error_and_spoils_nothing_around_it(value, expected):
    result = returned(value)
    assert (json.loads(result.content), result.is_error) == (expected, False)


def test_nan_in_a_models_number_field_is_written_as_in_a_dict():
    class Reading(BaseModel):
        mean: float | None
        peaks: list[float]

    values = {"mean": float("nan"), "peaks": [float("inf")]}
    for value in (values, Reading(**values)):
        assert returned(value).content == '{"mean": NaN, "peaks": [Infinity]}'


def test_endless_values_say_where_they_stop():
    deep = []
    for _ in range(5000):
        deep = [deep]
    assert "nested too deeply" in as_text(deep)
    result = returned(itertools.count())
    assert result.content.startswith('["[Left out: all but the first 100,000 items.')
    assert not result.is_error


def test_a_joined_row_keeps_columns_of_the_same_name():
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        rows = database.execute("SELECT 1 AS id, 2 AS id, 3 AS ID")
        assert json.loads(as_text(rows)) == [{"id": 1, "id (2)": 2, "ID": 3}]


def test_a_generator_that_raises_fails_only_a_tool_that_it_is_the_body_of():
    def pages():
        yield 1
        raise OSError("dummy")

    body, value = result_of(tool(pages)), returned(pages())
    assert (body.content, body.is_error) == ("The tool raised OSError.", True)
    note = "[Left out: all but the first 1 items. Reading the next raised OSError.]"
    assert (json.loads(value.content), value.is_error) == ([note, 1], False)
    assert as_text(pages()) == value.content


def test_a_tool_error_from_a_returned_generator_reaches_the_model():
    def pages():
        yield 1
        raise ToolError("Page 2 is gone.")

    result = returned(pages())
    assert (result.content, result.is_error) == ("Page 2 is gone.", True)


COLUMNS = {"id": [1, 2], "paid": [True, False], "price": [0.5, 2.0]}
ROWS = '[{"id": 1, "paid": true, "price": 0.5}, {"id": 2, "paid": false, "price": 2.0}]'


@pytest.mark.parametrize(
    ("library", "maker"), [("pandas", "DataFrame"), ("polars", "DataFrame"), ("pyarrow", "table")]
)
def test_a_table_becomes_rows_with_their_own_types(library, maker):
    make = getattr(pytest.importorskip(library), maker)
    assert as_text(make(COLUMNS)) == ROWS
    long = returned(make({"a": list(range(1500)), "b": ["x"] * 1500})).content
    assert long.startswith('[{"a": 0, "b": "x"}, ') and "[Cut: " in long


def test_pandas_keeps_repeated_labels_and_missing_values():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"at": [pandas.NaT]})
    assert json.loads(as_text(pandas.concat([frame] * 20))) == [{"index": 0, "at": None}] * 20
    assert as_text(pandas.concat([frame] * 2, axis=1)) == '[{"at": null, "at (2)": null}]'
    assert as_text(pandas.Series(["a", "a"]).value_counts()) == '{"a": 2}'


def test_an_array_is_not_abridged():
    numpy = pytest.importorskip("numpy")
    assert json.loads(as_text(numpy.arange(2000))) == list(range(2000))
    assert as_text([numpy.float32(0.1), numpy.bool_(True), numpy.eye(1)]) == "[0.1, true, [[1.0]]]"


def test_a_table_is_known_by_its_methods():
    class Frame:
        columns, height = ("id", "id"), 60_000

        def iter_rows(self):
            return ((n, True) for n in range(self.height))

    note, first, *_ = json.loads(as_text(Frame()))
    assert note == "[Left out: all but the first 50,000 items. There are 60,000.]"
    assert first == {"id": 0, "id (2)": True}
