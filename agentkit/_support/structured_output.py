"""Structured output: the answer is JSON that fits a type, or it is asked for again.

It travels as ordinary text, so it needs nothing from the provider, and `on_answer` hooks see it.
"""

import json
from dataclasses import is_dataclass, replace
from typing import Any, cast, get_origin

from pydantic import BaseModel, RootModel, ValidationError
from pydantic_core import from_json

from ..events import Replied
from ..messages import Message, Reply, UserMessage
from ..run import Run
from ..tools import ToolError
from .json_answers import json_in
from .model_validation import (
    describe_problems,
    misreadings,
    plain,
    schema_of,
    validate_json,
    validator_fault,
)
from .normalize import json_copy
from .validation_errors import BadArguments, summary

MISFIT = "The answer does not fit the schema: "


def model_of(output: Any) -> type[BaseModel]:
    """A list or a dataclass is wrapped, so that all three kinds are checked in one way."""
    is_class = isinstance(output, type)
    if (get_origin(output) or output) is list or (is_class and is_dataclass(output)):
        return RootModel[output]
    if is_class and issubclass(output, BaseModel) and not issubclass(output, RootModel):
        return cast(type[BaseModel], output)
    raise TypeError(
        "output takes a pydantic model's class with named fields, a dataclass or a list: "
        "output=Ticket, or output=list[Ticket]."
    )


def instructions(output: object) -> str:
    model_of(output)  # which refuses any other kind
    schema = schema_of(output)
    kind, text = schema["type"], json.dumps(schema, ensure_ascii=False, sort_keys=True)
    return f"Give your final answer as one JSON {kind}, and nothing else. Its schema:\n{text}"


def read_answer(output: object, run: Run, reply: Reply, text: str) -> Reply:
    """Set `run.output`, or mark the reply as malformed, which makes the loop ask again."""
    try:
        run.output = validate_answer(model_of(output), json_in(text))
    except BadArguments as problem:
        return replace(reply, stop="malformed", detail=f"{MISFIT}{problem}")
    return reply


def validate_answer(output: type[BaseModel], text: str) -> object:
    """Check the answer as a tool's arguments are checked, except that it may say more."""
    sent, schema = from_json(text or "null"), schema_of(output)
    if not isinstance(sent, list if (kind := schema["type"]) == "array" else dict):
        raise BadArguments(f"it is not one valid JSON {kind}, with nothing before or after it")
    try:
        found = validate_json(output, schema, text, sent)
    except ValidationError as error:
        problems = describe_problems(error, schema)
    except ToolError as error:
        problems = [str(error)]
    except Exception as error:  # its message was not written for the model, and may hold a key
        problems = [validator_fault(error)]
    else:
        problems = list(misreadings(sent, found, [], check_names=False))
        given = found.model_dump(exclude_unset=True, warnings=False)
        if json_copy(plain(given)) is None:  # 1e999 is read as infinity, and so is "inf"
            problems.append("it must hold no NaN or infinity")
        if not problems:
            return found.root if isinstance(found, RootModel) else found
    raise BadArguments(summary(problems))


def repair(output: object, run: Run) -> list[Message]:
    """The answer that did not fit, and why. They go into one request, and not into the history."""
    replies = (event.reply for event in reversed(run.events) if isinstance(event, Replied))
    last = next(replies, Reply())
    if not last.detail.startswith(MISFIT):
        return []
    kind = schema_of(output)["type"]
    return [Reply(last.text), UserMessage(f"{last.detail}. Send the corrected JSON {kind}.")]
