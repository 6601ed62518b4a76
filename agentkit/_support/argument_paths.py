"""Naming an argument inside another, as "payment.amount". A name may have a dot of its own."""

from collections.abc import Iterator
from typing import Any

from .schema_parts import follow_ref
from .validation_errors import Schema


def value_at(args: dict[str, Any], path: str) -> Any:
    """None if there is no such value, or if there are two: one of them could be a decoy."""
    found = list(_values_at(args, path))
    return found[0] if len(found) == 1 else None


def _values_at(args: dict[str, Any], path: str) -> Iterator[Any]:
    for name, value in args.items():
        if name == path:
            yield value
        elif isinstance(value, dict) and path.startswith(f"{name}."):
            yield from _values_at(value, path.removeprefix(f"{name}."))


def paths_towards(path: str, rule: Any, schema: Schema) -> Iterator[str]:
    """The paths that a rule offers at each step towards `path`, which is among them if it fits."""
    rule = rule if isinstance(rule := follow_ref(rule, schema), dict) else {}
    if "properties" in rule:
        for name, inner in rule["properties"].items():
            yield name
            if path.startswith(f"{name}."):
                below = paths_towards(path.removeprefix(f"{name}."), inner, schema)
                yield from (f"{name}.{each}" for each in below)
    elif branches := rule.get("anyOf") or rule.get("oneOf") or rule.get("allOf"):
        for branch in branches:
            yield from paths_towards(path, branch, schema)
    elif "object" in rule.get("type", "object"):
        yield path  # a schema that lists no properties gives nothing to check against
