"""What a tool returned, as JSON that holds all of it or says what was left out.

Tables, arrays and database rows are known by their methods, so none of their libraries is needed.

A dataclass, pydantic model, date, Decimal or enum gets pydantic's JSON. A database row, or a table
of pandas, polars or pyarrow, becomes one object for each row, with a pandas index first unless it
only counts the rows. Two columns or keys of one name become "id" and "id (2)". An array, a set or
an iterator becomes a list, and a set has the same order in every process. Bytes become their text
if they are UTF-8, hex up to 256 bytes, and otherwise a note of their size. Any other object becomes
its `str`, or a note if it has none of its own.

A value never makes a call fail: if a returned iterator raises, the model gets the items so far and
a note. But if a tool's own body yields and then raises, the call has failed.
"""

import inspect
import json
import re
from collections import UserList, deque
from collections.abc import ItemsView, Iterable, Iterator, KeysView, ValuesView
from contextlib import suppress
from dataclasses import fields, is_dataclass
from datetime import date, timedelta
from decimal import Decimal
from itertools import count
from operator import eq
from typing import Any

from pydantic_core import to_jsonable_python

from ..attachments import Attachment
from .errors import log_exception

MAX_ITEMS = 100_000  # items or table cells, since a generator or an array can be vast
MAX_DEPTH = 200
MAX_HEX_BYTES = 256  # enough for an id or a hash
MAX_INT_BITS = 300_000  # writing a number out takes quadratic time
CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
NANOSECONDS = ("nanosecond", "nanoseconds")
SCALARS = {str, float, bool, type(None)}
JSON = json.JSONEncoder(ensure_ascii=False, check_circular=False)


def to_json_text(value: Any) -> str:
    if type(value) is int and value.bit_length() < 2000:
        return str(value)
    return JSON.encode(_Converter().convert(value))


def read_generator(items: Iterator[Any], function: Any, deliberate: type[Exception]) -> Any:
    """The body of a tool that yields runs only now, so what it raises is the tool failing."""
    is_body = inspect.isgeneratorfunction(inspect.unwrap(function))
    return _Converter().limited(items, failures=Exception if is_body else deliberate)


class _Converter:
    def __init__(self) -> None:
        self.enclosing: set[int] = set()
        self.items_left = MAX_ITEMS

    def convert(self, value: Any) -> Any:
        """Return JSON values. A part that cannot be read spoils nothing around it."""
        kind = type(value)
        if kind in SCALARS or (kind is int and value.bit_length() < 2000):
            return value
        if id(value) in self.enclosing:
            return f"[Left out: a circular reference to an enclosing {kind.__name__}.]"
        if len(self.enclosing) > MAX_DEPTH:
            return f"[Left out: a {kind.__name__} that is nested too deeply.]"
        self.enclosing.add(id(value))
        try:
            return self.standard(value)
        except Exception:
            return _described(value)
        finally:
            self.enclosing.remove(id(value))

    def standard(self, value: Any) -> Any:
        """Python's own types, and pydantic's."""
        if isinstance(value, dict):
            return self.record(dict.items(value) if hasattr(value, "getlist") else value.items())
        if isinstance(value, list | tuple):
            return [item if type(item) in SCALARS else self.convert(item) for item in value]
        if isinstance(value, set | frozenset):
            items = [self.convert(item) for item in value]
            # Only numbers come in the same order in every process, and a replay needs that.
            return items if set(map(type, value)) <= {int, float} else sorted(items, key=str)
        if isinstance(value, bytes | bytearray | memoryview):
            return _bytes_as_text(bytes(value))
        if issubclass(type(value), int) and (bits := value.bit_length()) >= 2000:
            if bits > MAX_INT_BITS:
                return f"[Left out: a whole number of {bits:,} bits.]"
            return value if bits < 14_000 else str(Decimal(value))  # int refuses over 4,300 digits
        if hasattr(type(value), "ndim") and value.ndim == 0:
            return self.array_scalar(value)
        if isinstance(value, Iterator):
            return self.limited(value)
        if hasattr(type(value), "__pydantic_serializer__"):
            try:
                return to_jsonable_python(value, fallback=self.convert)
            except Exception:  # one field, such as binary data, has no JSON form
                return self.convert(value.__pydantic_serializer__.to_python(value, by_alias=True))
        if is_dataclass(type(value)):
            return self.record((each.name, getattr(value, each.name)) for each in fields(value))
        is_view = isinstance(value, KeysView | ValuesView | ItemsView | UserList)
        if isinstance(value, deque) or (is_view and not set(map(type, value)) <= {int, *SCALARS}):
            return [self.convert(item) for item in value]
        if type(value).__name__ in ("NaTType", "NAType"):  # how pandas says "missing"
            return None
        if isinstance(value, date | timedelta) and any(getattr(value, n, 0) for n in NANOSECONDS):
            return str(value)  # pandas again: pydantic would round it
        return to_jsonable_python(value, fallback=self.foreign)

    def foreign(self, value: Any) -> Any:
        """Other libraries' types. Methods are sought on the class, as an object may invent them."""

        def has(*names: str) -> bool:
            return all(hasattr(type(value), name) for name in names)

        if has("to_frame", "iloc") and value.index.is_unique and len(value) <= self.items_left:
            return self.record(zip(value.index, value.array, strict=True))  # a pandas Series
        if has("iloc", "index"):
            frame = value.to_frame(value.name or "value") if has("to_frame") else value
            return self.data_frame(frame)
        if has("iter_rows", "height"):  # polars
            return self.table(value.columns, value.iter_rows(), value.height)
        if has("column_names", "num_rows", "columns"):  # pyarrow
            return self.table(value.column_names, zip(*value.columns, strict=True), value.num_rows)
        if has("as_py"):
            return self.convert(value.as_py())
        if has("dims", "to_dict"):  # xarray
            return self.convert(value.to_dict(data="array"))
        if has("todok"):  # a sparse matrix
            entries = ([*at, x] if value.ndim > 1 else [at, x] for at, x in value.todok().items())
            return {"shape": list(value.shape), "nonzero": self.limited(entries, value.nnz)}
        if has("ndim", "__len__") or has("to_pylist") or has("to_list", "dtype") or has("typecode"):
            return self.limited(value.getA() if has("getA") else value, len(value))
        if has("getroot") or has("itertext"):
            from xml.etree.ElementTree import tostring

            return tostring(value.getroot() if has("getroot") else value, encoding="unicode")
        if has("toxml") or has("as_string", "get_payload"):  # an email's keys are only its headers
            return value.toxml() if has("toxml") else value.as_string()
        if has("_mapping", "_fields"):  # a row of SQLAlchemy's
            return self.record(zip(value._fields, value, strict=True))
        if hasattr(value, "keys"):
            names = list(value.keys())
            # Asked by name, a row gives the first column of that name, and SQLite's ignores case.
            if len({str(name).lower() for name in names}) == len(names):
                return self.record((name, value[name]) for name in names)
            return self.record(zip(names, value.values() if has("values") else value, strict=True))
        return _described(value)

    def array_scalar(self, value: Any) -> Any:
        if names := getattr(value.dtype, "names", None):
            return self.record((name, value[name]) for name in names)
        kind, item = getattr(value.dtype, "kind", ""), value.tolist()
        if item is None:  # masked, or not a time
            return None
        if kind in ("m", "M") or type(item) is type(value):  # tolist makes nanoseconds a bare int
            return str(value)
        is_short_float = kind == "f" and type(value).__name__ in ("float16", "float32")
        return float(str(value)) if is_short_float else self.convert(item)  # 0.1, not 0.100000001

    def data_frame(self, frame: Any) -> Any:
        """The index comes first in each row, unless it only counts the rows."""
        index = frame.index
        levels = [index.get_level_values(level) for level in range(index.nlevels)]
        if index.names == [None] and index.dtype.kind == "i" and all(map(eq, index, count())):
            levels = []
        names = [*("index" if each.name is None else each.name for each in levels), *frame.columns]
        columns = [*levels, *(column.array for _, column in frame.items())]
        return self.table(names, zip(*columns, strict=True), len(frame))

    def table(self, names: Iterable[Any], rows: Iterable[Iterable[Any]], total: int) -> Any:
        """One object for each row, so that a result that is cut still has whole rows."""
        keys = list(self.record((name, None) for name in names))
        return self.limited((dict(zip(keys, row, strict=True)) for row in rows), total)

    def record(self, pairs: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
        """Names that are the same as JSON are numbered: `id`, then `id (2)`."""
        found: dict[str, Any] = {}
        repeats: dict[str, int] = {}
        for key, item in pairs:
            name = first = key if type(key) is str else self.key_text(key)
            while name in found:
                repeats[first] = repeats.get(first, 1) + 1
                name = f"{first} ({repeats[first]})"
            found[name] = item if type(item) in SCALARS else self.convert(item)
        return found

    def key_text(self, key: Any) -> str:
        try:
            (text,) = to_jsonable_python({key: None}, fallback=str)
        except Exception:
            text = self.convert(key)
        return str(text)

    def limited(self, source: Iterable[Any], total: int | None = None, failures: Any = ()) -> Any:
        """A list of the items. If some are left out, a note comes first, where no cut reaches."""
        items: list[Any] = []
        try:
            for item in source:
                if self.items_left <= 0:
                    rest = "Reading stopped there" if total is None else f"There are {total:,}"
                    break
                self.items_left -= len(item) or 1 if type(item) is dict and total else 1
                items.append(self.convert(item))
            else:
                return items
        except failures:
            raise
        except Exception as error:
            if total is not None:
                raise
            log_exception("Reading a tool's result raised an exception", error)
            rest = f"Reading the next raised {type(error).__name__}"
        return [f"[Left out: all but the first {len(items):,} items. {rest}.]", *items]


def _bytes_as_text(data: bytes) -> str:
    with suppress(UnicodeDecodeError):
        if not CONTROL_CHARACTER.search(text := data.decode()):
            return text
    if len(data) <= MAX_HEX_BYTES:
        return f"[{len(data)} bytes, in hex: {data.hex()}]"
    return f"[Left out: {len(data):,} bytes of binary data, which is not UTF-8 text.]"


def _described(value: object) -> str:
    kind = type(value)
    if kind is Attachment:
        return f"[Left out: {value}. A tool must return it alone, or as an item of a list.]"
    with suppress(Exception):
        if kind.__str__ is not object.__str__ or kind.__repr__ is not object.__repr__:
            return str(value)
    return f"[Left out: an object of type {kind.__name__}, which has no text form.]"
