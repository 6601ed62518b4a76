"""Checking arguments against a JSON Schema that someone wrote.

`fastjsonschema` loads in milliseconds, but stops at draft 7. `jsonschema` can take seconds to load,
so it is kept for the few schemas that use what came later.

A schema is read as JSON Schema 2020-12, or as the older draft that `$schema` names, with known
formats and local references. Patterns mean what they do in JavaScript, except that a lookbehind of
varying length is refused. A schema with `allOf` or the like at its top level allows unknown names,
if the function takes them.
"""

import copy
import json
import re
from collections.abc import Callable
from typing import Any, NoReturn

from . import js_patterns
from .schema_parts import expand_refs, follow_ref, subschemas
from .validation_errors import Schema, Validator, bad_arguments, invalid, missing, unknown

# With one of these, a schema may declare arguments outside its "properties".
COMBINERS = {"allOf", "anyOf", "oneOf", "$ref", "if", "dependencies", "dependentSchemas"}
AFTER_DRAFT_7 = {"prefixItems", "minContains", "maxContains", "unevaluatedItems", "$anchor"}
AFTER_DRAFT_7 |= {"dependentRequired", "dependentSchemas", "unevaluatedProperties", "$dynamicRef"}
OUTSIDE = "a $ref points outside the schema; copy its target into $defs"

# Returns the first broken rule, if any: the value's path, the value, the keyword and its subschema.
Check = Callable[[Any], tuple[list[Any], Any, str, Schema] | None]


def validator_for(schema: Schema) -> Validator:
    originals: dict[str, str] = {}
    try:
        own = json.loads(json.dumps(closed(schema)))
        rules = list(subschemas(own))
        for rule in rules:
            _translate_patterns(rule, originals)
        is_later = "draft-0" not in own.get("$schema", "") and any(map(_is_after_draft_7, rules))
        check = _compile_2020(own, rules) if is_later else _compile_draft_7(own)
    except Exception as error:  # a bad schema can break the compiler in many ways
        problem = getattr(error, "message", error)
        raise ValueError(f"its schema is not valid JSON Schema: {problem}") from error

    def validate(args: dict[str, Any]) -> dict[str, Any]:
        if broken := check(args):
            problems = _describe(*broken, own)
            for translated, original in originals.items():
                problems = [each.replace(translated, original) for each in problems]
            raise bad_arguments(problems, schema)
        return copy.deepcopy(args)  # so that the function cannot change the history

    return validate


def closed(schema: Schema) -> Schema:
    """Unless the schema says otherwise, an argument that it does not list is a mistake."""
    listed = set(schema.get("required", ())) <= set(schema.get("properties", ()))
    is_open = {*COMBINERS, "unevaluatedProperties", "$dynamicRef"} & schema.keys()
    is_complete = "properties" in schema and listed and not is_open
    return ({"additionalProperties": False} if is_complete else {}) | schema


def _translate_patterns(rule: Schema, originals: dict[str, str]) -> None:
    def translate(pattern: str) -> str:
        translated = js_patterns.to_python(pattern)
        quoted = [json.dumps(each, ensure_ascii=False) for each in (translated, pattern)]
        originals[quoted[0]] = quoted[1]
        return translated

    if isinstance(rule.get("pattern"), str):
        rule["pattern"] = translate(rule["pattern"])
    if patterns := rule.get("patternProperties"):
        rule["patternProperties"] = {translate(each): patterns[each] for each in patterns}


def _is_after_draft_7(rule: Schema) -> bool:
    """Draft 7 also ignores the keywords beside a `$ref`."""
    checks = rule.keys() - {"title", "description", "default"}
    return bool(checks & AFTER_DRAFT_7) or ("$ref" in checks and len(checks) > 1)


def _compile_draft_7(schema: Schema) -> Check:
    import fastjsonschema  # only tools that are declared by a schema pay for this import

    validate = fastjsonschema.compile(schema, handlers=_NoDownloads(), use_default=False)

    def check(value: Any) -> Any:
        try:
            validate(value)
        except fastjsonschema.JsonSchemaValueException as error:
            return error.path[1:], error.value, error.rule, error.definition

    return check


def _compile_2020(schema: Schema, rules: list[Schema]) -> Check:
    from jsonschema import ValidationError, validators  # type: ignore[import-untyped, unused-ignore]

    def as_in_draft_7(keyword: str) -> Callable[..., list[ValidationError]]:
        used = {rule[keyword] for rule in rules if keyword in rule}
        checks = {each: _compile_draft_7({keyword: each}) for each in used}
        return lambda _, rule, value, __: [ValidationError(keyword)] if checks[rule](value) else []

    for rule in rules:
        for note in ("$schema", "title", "description", "examples"):  # servers send null for these
            rule.pop(note, None)
        if isinstance(rule.get("items"), list):  # how a tuple was written before 2020-12
            rule["prefixItems"], rule["items"] = rule["items"], rule.pop("additionalItems", True)
        if rule.get("$ref", "#")[:2] == "#/" and follow_ref(rule, schema) is rule:
            raise ValueError(f"there is nothing at {rule['$ref']}")
        if not rule.get("$ref", "#").startswith("#"):
            raise ValueError(OUTSIDE)
    validators.Draft202012Validator.check_schema(schema, format_checker=None)  # pyright: ignore
    # Left alone, it would check formats by what is installed, and find 19.99 no multiple of 0.01.
    keywords = {keyword: as_in_draft_7(keyword) for keyword in ("format", "multipleOf")}
    kind = validators.extend(validators.Draft202012Validator, keywords)
    # This registry downloads nothing.
    validator = kind(schema, registry=validators.SPECIFICATIONS)  # pyright: ignore

    def check(value: Any) -> Any:
        if error := next(validator.iter_errors(value), None):
            return list(error.path), error.instance, error.validator, error.schema

    return check


def _describe(path: list[Any], value: Any, keyword: str, rule: Schema, root: Schema) -> list[str]:
    if keyword == "required":
        return [missing([*path, name]) for name in rule[keyword] if name not in value]
    if keyword == "additionalProperties":
        patterns = rule.get("patternProperties", ())
        extra = (name for name in value if not any(re.search(each, name) for each in patterns))
        return [unknown([*path, name]) for name in extra if name not in rule.get("properties", {})]
    shown = ["prefixItems", "items"] if keyword == "items" else [keyword]
    broken = {each: expand_refs(rule[each], root) for each in shown if rule and each in rule}
    return [invalid(path, value, broken)]


class _NoDownloads(dict[str, Any]):
    """Stands in for every URL scheme: left alone, the validator would fetch a remote $ref."""

    def __contains__(self, scheme: object) -> bool:
        return True

    def __missing__(self, scheme: str) -> NoReturn:
        raise ValueError(OUTSIDE)
