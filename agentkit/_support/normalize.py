"""Tidying the fields of a frozen dataclass while it is being made, from its `__post_init__`."""

from typing import Any

from pydantic_core import from_json, to_json

set_field = object.__setattr__  # the way in that `dataclasses` itself uses


def json_copy(value: object) -> Any:
    """A copy made of JSON values, or None if it holds NaN, infinity or endless nesting."""
    try:
        return from_json(to_json(value), allow_inf_nan=False)
    except ValueError:
        return None


def snapshot(value: Any) -> Any:
    """A copy of nested dicts and lists. Unlike with `deepcopy`, a thread may be writing to them."""
    if type(value) is dict:
        return {key: snapshot(item) for key, item in value.copy().items()}
    return list(map(snapshot, value.copy())) if type(value) is list else value


def valid_text(value: str) -> str:
    """Replace half-characters (lone surrogates), which no provider or file accepts."""
    return value.encode(errors="replace").decode()


def text(owner: object, name: str) -> None:
    value = getattr(owner, name)
    if not isinstance(value, str):
        kind = type(owner).__name__
        raise TypeError(f"{kind}.{name} must be text (a str), not {type(value).__name__}.")
    if not value.isascii():
        set_field(owner, name, valid_text(value))


def arguments(call: Any) -> None:
    """Give a call its own copy of its arguments. If they are no JSON object, it is malformed."""
    args = json_copy(call.args)
    if not isinstance(args, dict):
        set_field(call, "malformed", ascii(call.args))
        args = {}
    set_field(call, "args", args)


def list_of(owner: object, name: str, kind: type, expected: str, make: type = list) -> None:
    value = getattr(owner, name)
    items = list(value) if hasattr(value, "__iter__") else [None]
    for item in items:
        if not isinstance(item, kind):
            raise TypeError(f"{type(owner).__name__}.{name} must be {expected}.")
    set_field(owner, name, make(items))


def add_mark(result: Any, mark: str) -> None:
    if mark not in result.marks:
        set_field(result, "marks", (*result.marks, mark))


def flag_untrusted(message: object) -> None:
    set_field(message, "untrusted", True)


def default(owner: object, name: str, value: object) -> None:
    if getattr(owner, name) is None:
        set_field(owner, name, value)
