"""Making a tool of a function: its name, description, schema and validator.

The function's defaults are passed on unchecked, and what `functools.partial` has bound is hidden
from the model. A pydantic argument refuses unknown names, unless its `extra` setting or a before
validator accepts them.
"""

import inspect
import math
import re
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import docstring_parser
import pydantic
from pydantic_core import to_json

from .model_validation import describe_problems, misreadings, schema_of, validate_json
from .signatures import bound_keywords, hidden_parameters, resolve_hint, signature_of
from .validation_errors import Schema, Validator, bad_arguments

# A docstring's notes on parameters, in Google or Sphinx style. They go into the schema instead.
PARAMETER_NOTES = re.compile(r"^(Args:|Arguments:|Parameters:|:param .*)$(\n+[ \t].*)*\n*", re.M)


def read_function(
    function: Callable[..., Any], name: str | None
) -> tuple[str, str, Schema, Validator]:
    """The schema and the validator come from one source, the signature, so that they agree."""
    named = function
    while isinstance(named, partial) and not hasattr(named, "__name__"):
        named = named.func
    if not callable(named) or (name is None and not hasattr(named, "__name__")):
        raise TypeError("@tool goes on a function. Its options need names: @tool(read_only=True).")
    name = str(getattr(named, "__name__", "")) if name is None else name
    docstring = inspect.getdoc(named) or ""
    parameters = _parameters_for_model(function, name)
    documented = docstring_parser.parse(docstring).params
    notes = {note.arg_name: note.description for note in documented if note.description}
    try:
        model, schema = _build(parameters, notes)
    except pydantic.PydanticUserError as error:
        culprit = next(parameter for parameter in parameters if not _builds(parameter))
        problem = f"Parameter {culprit.name!r} of {name} cannot become a JSON schema"
        if error.code == "typed-dict-version":  # pydantic cannot read the one in Python 3.11
            raise TypeError(f"{problem}. Import its TypedDict from typing_extensions.") from None
        raise TypeError(
            f"{problem}, so no model could send it. Use str, int, float, bool, Literal, a list or "
            "dict of those, or a pydantic model. Keep objects such as a connection outside the "
            "parameters."
        ) from error
    names = [parameter.name for parameter in parameters]

    def validate(args: dict[str, Any]) -> dict[str, Any]:
        try:
            found = vars(validate_json(model, schema, to_json(args), args)).values()
            # An Iterable[...] is checked only as it is read, and can be read only once.
            values = [list(value) if hasattr(value, "__next__") else value for value in found]
        except pydantic.ValidationError as error:
            raise bad_arguments(describe_problems(error, schema), schema) from None
        keywords = dict(zip(names, values, strict=True))
        if problems := list(misreadings(args, keywords, [], check_names=True)):
            raise bad_arguments(problems, schema)
        return keywords

    return name, PARAMETER_NOTES.sub("", docstring).strip(), schema, validate


def _parameters_for_model(function: Callable[..., Any], name: str) -> list[inspect.Parameter]:
    hidden, parameters = {*hidden_parameters(function), *bound_keywords(function)}, []
    for parameter in signature_of(function).parameters.values():
        where = f"Parameter {parameter.name!r} of {name}"
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"{where} cannot be passed by name. Remove the *, ** or /.")
        if parameter.name in hidden:
            continue
        if parameter.name == "self":
            raise TypeError(f"{where} has no object yet. Use tool(my_object.{name}).")
        if isinstance(parameter.default, float) and not math.isfinite(parameter.default):
            raise TypeError(f"{where} has a default that JSON cannot hold. Use None instead.")
        if parameter.annotation is parameter.empty:
            raise TypeError(f"{where} has no type hint. Add one, such as `{parameter.name}: str`.")
        try:
            hint = resolve_hint(parameter.annotation, function)
        except NameError as error:
            raise TypeError(
                f"A type hint of {name} cannot be read: {error}. "
                "Import or define that type at the top level of the file."
            ) from None
        parameters.append(parameter.replace(annotation=hint))
    return parameters


def _build(
    parameters: list[inspect.Parameter], notes: dict[str, str]
) -> tuple[type[pydantic.BaseModel], Schema]:
    fields: dict[str, Any] = {}
    for number, p in enumerate(parameters):
        # The real name is an alias, since pydantic reserves names such as "json" and "copy".
        note: dict[str, Any] = {"description": notes[p.name]} if p.name in notes else {}
        hint = Annotated[p.annotation, pydantic.Field(alias=p.name, **note)]  # type: ignore[name-defined]
        fields[f"field {number}"] = (hint, ... if p.default is p.empty else p.default)
    config = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False)
    model = pydantic.create_model("Arguments", __config__=config, **fields)
    return model, schema_of(model)


def _builds(parameter: inspect.Parameter) -> bool:
    try:
        _build([parameter], {})
    except pydantic.PydanticUserError:
        return False
    return True
