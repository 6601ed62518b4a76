"""Checking what a model sends against a pydantic model: a tool's arguments, or its answer."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import fields, is_dataclass
from decimal import Decimal
from functools import reduce
from operator import getitem
from traceback import walk_tb
from typing import Any

import pydantic
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_json, to_jsonable_python

from .errors import log_exception
from .normalize import json_copy
from .schema_parts import child, expand_refs, follow_ref
from .validation_errors import Schema, dotted, invalid, missing, unknown


def schema_of(kind: Any) -> Schema:
    write = getattr(kind, "model_json_schema", None) or pydantic.TypeAdapter(kind).json_schema
    schema = write(schema_generator=_NoTitles)
    schema.pop("title", None)
    return schema if "items" in schema else {"type": "object", "properties": {}} | schema


class _NoTitles(GenerateJsonSchema):
    """Titles only repeat the names, and cost tokens."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def validate_json(
    model: type[pydantic.BaseModel], schema: Schema, text: str | bytes, sent: Any
) -> pydantic.BaseModel:
    """Validate `text`, which holds `sent`. To send a default is the same as to leave it out.

    Or `limit: int = None` would offer null as its default, and then refuse it.
    """
    try:
        return model.model_validate_json(text)
    except pydantic.ValidationError as error:
        rest = json_copy(sent)
        for each in error.errors():
            _drop_default(rest, each["loc"], schema)
        if rest is None or rest == sent:
            raise
    return model.model_validate_json(to_json(rest))


def _drop_default(sent: Any, path: Sequence[str | int], schema: Schema) -> None:
    while path:  # a path can end in pydantic's name for a branch of a union
        try:
            parent = reduce(getitem, path[:-1], sent)
            if to_json(parent[path[-1]]) == to_json(_rule_at(path, schema)["default"]):
                del parent[path[-1]]
            return
        except (LookupError, TypeError):
            path = path[:-1]


def describe_problems(error: pydantic.ValidationError, schema: Schema) -> list[str]:
    """Put pydantic's errors into our own words."""
    return [_problem(schema, each) for each in error.errors()]


def _problem(schema: Schema, error: Any) -> str:
    path = error["loc"]
    if error["type"] == "missing":
        return missing(path)
    if error["type"] == "extra_forbidden":
        return unknown(path)
    if error["type"] == "value_error":  # raised by the author's own validator
        raised = error.get("ctx", {}).get("error", error["msg"])
        return f"{dotted(path)}: {_message_for_model(raised)}"
    rule = expand_refs(_rule_at(path[:1], schema) if path else {}, schema, "enum")
    choices = expand_refs(_rule_at(path, schema), schema, "enum")
    if len(path) > 1 and "anyOf" in rule and ("'enum'" in str(rule) or not _has_choices(choices)):
        path = path[:1]  # the rest of the path may be pydantic's name for a branch
    nested = choices if _has_choices(choices) else {}
    return invalid(path, error["input"], rule if len(path) == 1 else nested)


def _has_choices(rule: Schema) -> bool:
    return any(each.keys() & {"enum", "const"} for each in rule.get("anyOf", [rule]))


def _message_for_model(error: ValueError | str) -> str:
    """The ValueError of a library that the validator called, as for a bad URL, may quote a key."""
    if isinstance(error, str) or not error.__traceback__:
        return str(error)
    frames = [frame for frame, _ in walk_tb(error.__traceback__)]
    own, raiser = (frames[i].f_globals.get("__name__", "").split(".")[0] for i in (0, -1))
    is_library = raiser in sys.stdlib_module_names or "-packages" in frames[-1].f_code.co_filename
    return validator_fault(error) if is_library and raiser != own else str(error)


def validator_fault(error: Exception) -> str:
    log_exception("A validator raised an exception", error)
    return f"checking it raised {type(error).__name__}"


def _rule_at(path: Sequence[str | int], schema: Schema) -> Schema:
    """The part of the schema for the value at this path. Of a union, the first branch is taken."""
    rule = schema
    for step in path:
        rule = follow_ref(rule.get("anyOf", [rule])[0], schema)
        named = child(rule.get("properties", rule.get("prefixItems")), step)
        found = named or rule.get("items") or rule.get("additionalProperties")
        rule = found if isinstance(found, dict) else {}
    return rule


def plain(value: Any) -> Any:
    """Validated arguments as dicts and lists, with every amount a number that can be compared."""
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, pydantic.BaseModel):
        return plain(value.root if isinstance(value, pydantic.RootModel) else dict(value))
    if isinstance(value, set | frozenset):  # its own order differs from process to process
        return sorted(map(plain, value), key=repr)
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    return float(value) if isinstance(value, Decimal) else to_jsonable_python(value, fallback=str)


def misreadings(sent: Any, read: Any, path: list[object], check_names: bool) -> Iterator[str]:
    """What pydantic lets by. It reads "5" as 5, which helps. But `true` is no refund of $1."""
    if isinstance(sent, bool) and type(number := plain(read)) in (int, float):
        yield invalid(path, sent, {"type": "integer" if type(number) is int else "number"})
    elif isinstance(sent, dict) and isinstance(parts := _opened(read), dict):
        if check_names and _drops_unknown_names(read):  # a misspelt name would leave the default
            yield from (unknown([*path, name]) for name in sent.keys() - parts.keys())
        for key, part in parts.items():
            if isinstance(inner := sent.get(str(key)), (bool, dict, list)):
                yield from misreadings(inner, part, [*path, key], check_names)
    elif isinstance(sent, list) and isinstance(parts := _opened(read), list | tuple):
        for index, (one, other) in enumerate(zip(sent, parts, strict=False)):
            yield from misreadings(one, other, [*path, index], check_names)


def _drops_unknown_names(value: Any) -> bool:
    """Not if its author chose what to do with them, in its config or in a validator."""
    if type(value) is dict or not isinstance(value, pydantic.BaseModel):
        return False
    if isinstance(value, pydantic.RootModel):
        return False
    validators = value.__pydantic_decorators__.model_validators.values()
    return "extra" not in value.model_config and all(v.info.mode == "after" for v in validators)


def _opened(value: Any) -> Any:
    """The parts of a value. A model's fields are under every name by which they can be sent."""
    if isinstance(value, (dict, list, tuple)):
        return value
    if isinstance(value, pydantic.RootModel):
        return _opened(value.root)
    if not isinstance(value, pydantic.BaseModel):
        return plain(value)
    parts = dict(value)
    for name, field in type(value).model_fields.items():
        for alias in getattr(field.validation_alias, "choices", [field.validation_alias]):
            if isinstance(alias, str):
                parts[alias] = getattr(value, name)
            elif alias:  # an AliasPath
                parts.setdefault(alias.path[0], None)
    return parts
