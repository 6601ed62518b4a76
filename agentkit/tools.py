"""A tool is a function, with a name, a description and a schema for the model to read."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypedDict, Unpack, overload

from typing_extensions import TypeVar

from ._support import normalize
from ._support.declared_schemas import read_declaration
from ._support.function_schemas import read_function
from ._support.model_validation import plain
from ._support.result_text import to_json_text
from ._support.signatures import hidden_parameters
from ._support.validation_errors import BadArguments, Schema, Validator
from .attachments import Attachment
from .hooks import BeforeHook
from .messages import ToolCall, ToolResult
from .run import Run

NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")  # what every provider accepts
DEFAULT_TIMEOUT = 30.0

# Covariant, so that different tools can share a list. A ParamSpec would not allow that.
Function = TypeVar("Function", default=Any, covariant=True)
F = TypeVar("F", bound=Callable[..., Any])


class ToolError(Exception):
    """Raise this in a tool to tell the model what went wrong, and what to try instead."""


class Options(TypedDict, total=False):
    """What `@tool` and `Tool.from_schema` take. Each is explained as a field of `Tool`."""

    read_only: bool
    timeout: float | None
    polls: bool
    guard: BeforeHook | None
    untrusted: bool
    sends: bool | Callable[[ToolCall, Run], bool]


@dataclass(frozen=True, eq=False)
class Tool(Generic[Function]):
    """Make one with `@tool` or `Tool.from_schema`. Calling it calls the function, unchecked."""

    name: str
    description: str
    input_schema: Schema = field(repr=False)
    function: Callable[..., Any] = field(repr=False)
    validator: Validator = field(repr=False)
    _: KW_ONLY
    read_only: bool = False  # it changes nothing, so it may run beside its neighbours
    timeout: float | None = field(default=None, repr=False)  # in seconds
    polls: bool = field(default=False, repr=False)  # repeating a call is normal, and not "stuck"
    # A before hook for this tool's calls. It travels with the tool, so nobody can forget it.
    guard: BeforeHook | None = field(default=None, repr=False)
    untrusted: bool = field(default=False, repr=False)  # a stranger may have written its results
    # Its arguments can reach a stranger. A function of (call, run) says so for each call.
    sends: bool | Callable[[ToolCall, Run], bool] = field(default=False, repr=False)

    def __post_init__(self) -> None:
        if not NAME.fullmatch(self.name):
            raise ValueError(
                f"Providers refuse the tool name {self.name!r}. Use up to 64 of a-z, A-Z, 0-9, "
                "_ and -, starting with a letter or _."
            )
        if self.read_only:
            normalize.default(self, "timeout", DEFAULT_TIMEOUT)
        is_positive = isinstance(self.timeout, int | float) and self.timeout > 0
        if self.timeout is not None and not is_positive:
            raise ValueError(f"The timeout of {self.name} must be a number of seconds above 0.")
        if inspect.isasyncgenfunction(self.function):
            raise TypeError(f"An async tool cannot yield. Make {self.name} return a list.")

    if TYPE_CHECKING:  # a type checker then knows the arguments and the result of a direct call

        @property
        def __call__(self) -> Function: ...

    else:

        def __call__(self, *args, **kwargs):
            return self.function(*args, **kwargs)

    @property
    def declaration(self) -> dict[str, Any]:
        """All that the model ever learns about this tool."""
        return {
            "name": self.name,
            "description": self.description,
            "input_schema": self.input_schema,
        }

    @classmethod
    def from_schema(
        cls, declaration: dict[str, Any], function: Callable[..., Any], **options: Unpack[Options]
    ) -> "Tool":
        """Make a tool of `{name, description, input_schema or parameters}` and a function.

        The function gets the arguments as keywords. The options are those of `@tool`.
        """
        _check_options(options)
        name, description, schema, validator = read_declaration(declaration, function)
        return cls(name, description, schema, function, validator, **options)

    def validate(self, call: ToolCall, run: Run | None = None) -> tuple[ToolCall, dict[str, Any]]:
        """Return the call as hooks see it, and the keywords for the function.

        Both hold the validated arguments, defaults included. The call holds them as JSON values
        (a date is text, a Decimal is a number), so they are the same after save and load.
        """
        if call.malformed is None:
            keywords = self.validator(call.args)
            checked = ToolCall(call.name, plain(keywords), call.id)
            if checked.malformed is None:
                ours = {Run: run, ToolCall: replace(checked)} if self._hidden else {}
                return checked, keywords | {name: ours[kind] for name, kind in self._hidden.items()}
        raise BadArguments("they must be one JSON object, with no NaN or infinity.")

    @cached_property
    def _hidden(self) -> dict[str, type]:
        """The parameters `call: ToolCall` and `run: Run` are ours to fill in, not the model's."""
        offered = self.input_schema.get("properties", ())  # then `Run` is a class of your own
        found = hidden_parameters(self.function).items()
        return {name: kind for name, kind in found if kind is ToolCall or name not in offered}


@dataclass
class ValidCall:
    """A call to an allowed tool, whose arguments fit its schema."""

    tool: Tool
    call: ToolCall  # with the validated arguments, as hooks and people see them
    keywords: dict[str, Any]  # the same as Python values, for the function
    sent: dict[str, Any]  # the arguments as the model wrote them


@overload
def tool(function: F, /, *, name: str | None = None, **options: Unpack[Options]) -> Tool[F]: ...
@overload
def tool(*, name: str | None = None, **options: Unpack[Options]) -> Callable[[F], Tool[F]]: ...
def tool(function: Any = None, /, *, name: str | None = None, **options: Unpack[Options]) -> Any:
    """Make a tool of a function: its name, its docstring and its type hints.

    Use it bare, or with options: `@tool(read_only=True)`. `name` replaces the function's name.
    """
    _check_options(options)
    if function is None:
        return lambda function: tool(function, name=name, **options)
    name, description, schema, validator = read_function(function, name)
    return Tool(name, description, schema, function, validator, **options)


def as_result(call: ToolCall, value: object) -> ToolResult:
    """A tool may return an attachment, alone or in a list with other values."""
    parts = value if isinstance(value, list | tuple) else [value]
    if not (attachments := [part for part in parts if isinstance(part, Attachment)]):
        return ToolResult(call, as_text(value))
    text = "\n".join(as_text(part) for part in parts if not isinstance(part, Attachment))
    return ToolResult(call, text or "[See the attachment.]", attachments=attachments)


def as_text(value: object) -> str:
    """A result that is not text becomes JSON, which says what it leaves out."""
    return value if isinstance(value, str) else to_json_text(value)


def _check_options(options: Mapping[str, object]) -> None:
    known = Options.__annotations__
    for name in options.keys() - known:
        raise TypeError(f"A tool has no option {name!r}. Use one of: {', '.join(known)}.")
