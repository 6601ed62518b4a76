"""Making a tool of a declaration, whose arguments are checked against its own JSON Schema."""

import copy
from collections.abc import Callable
from inspect import Parameter
from typing import Any

from .json_schema import closed, validator_for
from .signatures import bound_keywords, hidden_parameters, signature_of
from .validation_errors import Schema, Validator, bad_arguments, missing, unknown

VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def read_declaration(
    declaration: dict[str, Any], function: Callable[..., Any]
) -> tuple[str, str, Schema, Validator]:
    """Return a tool's name, description, schema and validator, or say what the mistake is."""
    name = declaration.get("name") if isinstance(declaration, dict) else None
    if not isinstance(name, str):
        raise ValueError('A declaration needs a "name", such as "lookup_order".')
    schema = copy.deepcopy(declaration.get("input_schema", declaration.get("parameters")))
    if not isinstance(schema, dict) or schema.get("type") != "object":
        raise ValueError(
            f'The declaration of {name} needs an "input_schema" of the form '
            '{"type": "object", "properties": {...}}.'
        )
    if not callable(function):
        raise TypeError(f"Pass the function for {name} itself, without calling it.")
    try:
        check = validator_for(schema)
    except ValueError as error:
        raise ValueError(f"Cannot make the tool {name}: {error}") from None
    # A decorator may supply arguments itself, so only the outermost function says what is needed.
    taken = signature_of(function, follow_wrapped=False).parameters
    needed = {p.name for p in taken.values() if p.default is p.empty and p.kind not in VARIADIC}
    needed -= set(hidden_parameters(function))
    _check_fit(name, schema, function, needed)
    bound = bound_keywords(function) - set(schema.get("properties", ()))
    takes_any = any(each.kind is each.VAR_KEYWORD for each in taken.values())

    def validate(args: dict[str, Any]) -> dict[str, Any]:
        keywords = check(args)  # the schema may allow more than the function does
        extra = [each for each in args if each in bound or not (takes_any or each in taken)]
        problems = [missing([each]) for each in needed - args.keys()]
        if problems := problems + [unknown([each]) for each in extra]:
            raise bad_arguments(problems, schema)
        return keywords

    return name, declaration.get("description") or "", schema, validate


def _check_fit(name: str, schema: Schema, function: Callable[..., Any], needed: set[str]) -> None:
    """Raise if no arguments could suit both the schema and the function."""
    offered = {*schema.get("properties", ()), *schema.get("required", ())}
    if closed(schema).get("additionalProperties") is not False or "patternProperties" in schema:
        offered |= needed
    keywords = dict.fromkeys([*offered, *hidden_parameters(function)])
    try:
        signature_of(function).bind_partial(**keywords)
        signature_of(function, follow_wrapped=False).bind(**keywords)
    except TypeError as error:
        advice = "must take each of its schema's properties as a keyword, and need no others"
        raise TypeError(f"The function for {name} {advice}, but {error}.") from None
