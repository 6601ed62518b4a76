"""Finding the parts of a JSON Schema: its subschemas, and what a `$ref` points to."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from .validation_errors import Schema

HOLD_DATA = {"const", "enum", "default", "examples", "dependentRequired"}
HOLD_NAMES = {"properties", "patternProperties", "dependencies", "dependentSchemas"}
HOLD_NAMES |= {"$defs", "definitions"}


def subschemas(node: Any) -> Iterator[Schema]:
    if isinstance(node, list):
        for each in node:
            yield from subschemas(each)
    elif isinstance(node, dict):
        yield node
        for keyword in node.keys() - HOLD_DATA:
            inner = node[keyword]
            has_names = keyword in HOLD_NAMES and isinstance(inner, dict)
            yield from subschemas(list(inner.values()) if has_names else inner)


def follow_ref(rule: Any, schema: Schema) -> Any:
    """What a rule's `$ref` points to, or else the rule itself."""
    ref = rule.get("$ref") if isinstance(rule, dict) else None
    target = ref_target(ref, schema) if isinstance(ref, str) and ref.startswith("#") else None
    return rule if target is None else target


def ref_target(ref: str, schema: Schema) -> Any:
    """The part at the JSON pointer after the "#", or None if there is no such part."""
    _, mark, pointer = ref.partition("#")
    anchor, *steps = unquote(pointer).split("/")
    target: Any = schema if mark and not anchor else None
    for step in steps:
        target = child(target, step.replace("~1", "/").replace("~0", "~"))
    return target


def child(node: Any, step: str | int) -> Any:
    """One step into a schema, or None if there is no such part."""
    if not isinstance(node, list | dict):
        return None
    parts: dict[Any, Any] = dict(enumerate(node)) if isinstance(node, list) else node
    return parts.get(str(step), parts.get(int(step)) if str(step).isdecimal() else None)


def expand_refs(rule: Any, schema: Schema, only_with: str = "") -> Any:
    """Put each `$ref`'s target in its place, or only those targets that have a certain keyword."""
    if isinstance(rule, list):
        return [expand_refs(each, schema, only_with) for each in rule]
    if not isinstance(rule, dict):
        return rule
    if (target := follow_ref(rule, schema)) is not rule and (not only_with or only_with in target):
        return {only_with: target[only_with]} if only_with else target
    return {key: expand_refs(each, schema, only_with) for key, each in rule.items()}
