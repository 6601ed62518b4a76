"""Reading a function's parameters and type hints, also through decorators and `partial`."""

import inspect
import re
import sys
import typing
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace, UnionType
from typing import Annotated, Any, ForwardRef, Union, get_args, get_origin

from ..messages import ToolCall
from ..run import Run

HINT_PREFIX = r"""(\w+\.|Optional\[|Union\[|Annotated\[|None|[|,'" ])*"""
# From Python 3.14, a hint that names something undefined raises, unless it may stay a reference.
FORWARDREF = 3  # of `annotationlib.Format`
LAZY: dict[str, Any] = {"annotation_format": FORWARDREF} if sys.version_info >= (3, 14) else {}


def signature_of(function: Callable[..., Any], follow_wrapped: bool = True) -> inspect.Signature:
    if follow_wrapped and isinstance(bound := _partial_in(function), partial):
        # Made afresh, since after `update_wrapper` it would list what it has already bound.
        function = partial(bound.func, *bound.args, **bound.keywords)
    try:
        return inspect.signature(function, follow_wrapped=follow_wrapped, **LAZY)
    except ValueError:  # some built-in functions do not tell their parameters
        return inspect.signature(lambda *any_values, **any_keywords: None)


def bound_keywords(function: Callable[..., Any]) -> set[str]:
    """What `functools.partial` has filled in by name. That is not the model's to change."""
    bound = _partial_in(function)
    return {*bound.keywords, *bound_keywords(bound.func)} if isinstance(bound, partial) else set()


def _partial_in(function: Callable[..., Any]) -> object:
    return inspect.unwrap(function, stop=lambda each: isinstance(each, partial))


def resolve_hint(hint: Any, function: Callable[..., Any]) -> Any:
    """Evaluate a hint that was written as text. Raises NameError if it names nothing."""
    text = hint.__forward_arg__ if isinstance(hint, ForwardRef) else hint
    if not isinstance(text, str):
        return hint
    inner = _innermost(function)
    names = getattr(inner, "__globals__", None) or vars(inspect.getmodule(inner) or typing)
    holder = SimpleNamespace(__annotations__={"hint": text})
    return typing.get_type_hints(holder, names, include_extras=True)["hint"]


def hidden_parameters(function: Callable[..., Any]) -> dict[str, type]:
    """A parameter of type ToolCall or Run gets that object. The model neither sees nor sets it."""
    parameters = signature_of(function).parameters.values()
    pairs = ((each, kind) for each in parameters for kind in (ToolCall, Run))
    return {each.name: kind for each, kind in pairs if _names(each.annotation, kind, function)}


def _names(hint: Any, kind: type, function: Callable[..., Any]) -> bool:
    try:
        hint = resolve_hint(hint, function)
    except Exception:  # it was imported only for a type checker, or inside another function
        text = str(getattr(hint, "__forward_arg__", hint))
        return bool(re.match(rf"{HINT_PREFIX}{kind.__name__}\b", text))
    if type(hint).__name__ == "TypeAliasType":  # type Call = ToolCall
        return _names(hint.__value__, kind, function)
    if get_origin(hint) is Annotated:
        return _names(get_args(hint)[0], kind, function)
    if get_origin(hint) in (Union, UnionType):
        return any(_names(member, kind, function) for member in get_args(hint))
    hint = getattr(hint, "__supertype__", hint)  # a NewType
    return (get_origin(hint) or hint) is kind  # also Run[Invoice]


def _innermost(function: Callable[..., Any]) -> Any:
    function = inspect.unwrap(function)
    return _innermost(function.func) if isinstance(function, partial) else function
