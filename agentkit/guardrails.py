"""Ready-made guardrails. Each function here makes a hook, which you hand to an `Agent`:

    before_tool=[require_earlier(...), limit_amount(...), limit_total(...), limit_calls(...),
                 ask_before(...)]
    after_tool=[redact()]            # what the model reads
    on_answer=[redact()]             # what the user reads
    before_run=[check_input(...)]    # what the user wrote

`tool` is a tool, its name, or a list of those. `reason=` replaces a guardrail's own wording.
An argument inside another is named as "payment.amount". `hooks.py` shows how the agent runs them.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from fractions import Fraction
from json import JSONDecodeError
from typing import Any, Protocol, overload

from ._support import tallies
from ._support.argument_paths import value_at
from ._support.hook_metadata import Needs, label, name_of
from ._support.redaction import API_KEY, CARD, EMAIL, PHONE, Pattern, compile_all
from .hooks import Ask, BeforeHook, Deny, TextHook
from .messages import ToolCall, ToolResult
from .mistakes import check_function
from .run import Run
from .tools import Tool

__all__ = [
    "API_KEY",
    "CARD",
    "EMAIL",
    "PHONE",
    "Ask",
    "Deny",
    "ask_before",
    "check_input",
    "limit_amount",
    "limit_calls",
    "limit_total",
    "redact",
    "require_earlier",
]

Tools = str | Tool | Iterable[str | Tool]


def require_earlier(
    tool: Tools,
    earlier: Tools,
    *,
    matches: Callable[[ToolCall, ToolResult], object] | None = None,
    succeeded: Callable[[ToolResult], object] | None = None,
    only_first: bool = False,
    reason: str = "",
) -> BeforeHook:
    """Deny `tool` until `earlier` has succeeded in this conversation.

    `matches(call, result)` ties the two together: is this order that customer's?
    `succeeded(result)` rules out a result that is no error and yet proves nothing, such as [].
    With `only_first`, the first success is the only one that counts: one customer a conversation.
    """
    tools, sources = _names(tool), _names(earlier)
    source = " or ".join(sources)
    _check_optional(matches, 2, "matches must be a function of two arguments: (call, result).")
    _check_optional(succeeded, 1, "succeeded must be a function of one argument: (result).")

    def hook(call: ToolCall, run: Run) -> Deny | None:
        if call.name not in tools:
            return None
        problem = f"First call {source} successfully, then try again."
        for result in tallies.successes(run, hook, sources, latest_first=not only_first):
            if _holds(succeeded, result):
                if _holds(matches, call, result):
                    return None
                problem = f"This does not match what {source} found. Tell the user."
                if only_first:
                    break
        return Deny(reason or problem)

    rule = f" if {name_of(matches)}" if matches else ""
    name = f"require_earlier({'/'.join(sources)} before {'/'.join(tools)}{rule})"
    return label(hook, name, Needs(tools, earlier=sources))


def limit_amount(
    tool: Tools, argument: str, most: float, *, ask: bool = False, reason: str = ""
) -> BeforeHook:
    """Deny a call whose `argument` is over `most`, or with `ask=True` let a person decide."""
    tools, limit = _names(tool), _limit(most)

    def hook(call: ToolCall, run: Run) -> Ask | Deny | None:
        if call.name not in tools:
            return None
        amount = as_amount(value_at(call.args, argument))
        if amount is None:
            return Deny(f"The {argument} must be a number above 0.")
        if amount > limit:
            return _over(f"The {argument} is over the limit of {most}.", ask, reason)
        return None

    name = f"limit_amount({'/'.join(tools)}.{argument} <= {most})"
    return label(hook, name, Needs(tools, argument))


def limit_total(
    tool: Tools, argument: str, most: float, *, ask: bool = False, reason: str = ""
) -> BeforeHook:
    """Like `limit_amount`, for the sum over the conversation. A call that ran and failed counts."""
    tools, limit = _names(tool), _limit(most)

    def amount_of(call: ToolCall) -> Fraction | int:
        return as_amount(value_at(call.args, argument)) or 0

    def hook(call: ToolCall, run: Run) -> Ask | Deny | None:
        if call.name not in tools:
            return None
        amount = amount_of(call)
        if not amount:
            return Deny(f"The {argument} must be a number above 0.")
        spent = tallies.total(run, hook, tools, amount_of)  # of the calls that ran or are running
        if spent + amount > limit:
            return _over(f"This would take the total over the limit of {most}.", ask, reason)
        return None

    name = f"limit_total({'/'.join(tools)}.{argument} <= {most})"
    return label(hook, name, Needs(tools, argument))


def limit_calls(
    tool: Tools,
    most: int,
    *,
    per: str | Callable[[ToolCall], object] | None = None,
    each_turn: bool = False,
    ask: bool = False,
    reason: str = "",
) -> BeforeHook:
    """Let `tool` run `most` times in a conversation, whether those calls succeed or fail.

    `per="path"` counts each value of that argument separately. It can also be a function of
    the call. With `each_turn`, the count starts again when the user writes a new message.
    """
    tools, argument = _names(tool), per if isinstance(per, str) else None
    if type(most) is not int or most < 0:
        raise ValueError(f"The limit must be a whole number of 0 or more, not {most!r}.")
    if not argument:
        _check_optional(per, 1, "per must be the name of an argument, or a function of the call.")
    scope = f" per {argument or name_of(per)}" if per else ""

    def group(call: ToolCall) -> object:
        return per(call) if callable(per) else per and value_at(call.args, per)

    def hook(call: ToolCall, run: Run) -> Ask | Deny | None:
        if call.name not in tools:
            return None
        if tallies.total(run, hook, tools, lambda _: 1, group, group(call), each_turn) < most:
            return None
        problem = f"The limit on {call.name} is reached ({most}{scope})."
        if ask:
            return Ask(reason or problem)
        return Deny(reason or f"{problem} Stop, and tell the user what you tried.")

    name = f"limit_calls({'/'.join(tools)} <= {most}{scope}{' each turn' * each_turn})"
    return label(hook, name, Needs(tools, argument))


def ask_before(*tools: Tools, reason: str = "") -> BeforeHook:
    """Pause for a person's approval before each call of these tools."""
    names = _names(*tools)

    def hook(call: ToolCall, run: Run) -> Ask | None:
        if call.name in names:
            return Ask(reason or f"{call.name} needs a person's approval.")
        return None

    return label(hook, f"ask_before({'/'.join(names)})", Needs(names))


def check_input(*patterns: Pattern, max_chars: int | None = None, reason: str = "") -> TextHook:
    """Refuse a user's message that matches a pattern or is too long. The user reads the reason."""
    refused = compile_all(patterns)
    if not refused and max_chars is None:
        raise ValueError("Say what to refuse: check_input(CARD) or check_input(max_chars=2000).")
    longest = None if max_chars is None else _limit(max_chars)

    def hook(text: str, run: Run) -> Deny | None:
        if longest is not None and len(text) > longest:
            return Deny(reason or f"Please shorten your message to {max_chars:,} characters.")
        for pattern, kind in refused.items():
            if pattern.search(text):
                return Deny(reason or f"Please send your message again without the {kind}.")
        return None

    rules = [*refused.values(), *([f"{max_chars} characters"] if max_chars else [])]
    return label(hook, f"check_input({'/'.join(rules)})", Needs(seams=["before_run"]))


class Redactor(Protocol):
    @overload
    def __call__(self, subject: str, run: Run | None = None, /) -> str: ...
    @overload
    def __call__(self, subject: ToolResult, run: Run | None = None, /) -> ToolResult | str: ...


def redact(*patterns: Pattern) -> Redactor:
    """Hide what these regular expressions match: by default API_KEY, EMAIL, CARD and PHONE.

    It fits `after_tool`, `on_answer`, `before_run` and `AuditLog`, and takes plain text too.
    Attachments are kept as they are: it cannot read the text in a picture or a PDF.
    """
    hidden = compile_all(patterns or (API_KEY, EMAIL, CARD, PHONE))

    def hook(subject: ToolResult | str, run: Run | None = None) -> Any:
        text = subject if isinstance(subject, str) else subject.content
        for pattern, kind in hidden.items():
            text = pattern.sub(f"[{kind}]", text)
        if isinstance(subject, ToolResult) and subject.attachments:
            return replace(subject, content=text)  # text alone would replace the attachments too
        return text

    name = f"redact({'/'.join(hidden.values())})"
    return label(hook, name, Needs(seams=["after_tool", "on_answer", "before_run"]))


def as_amount(value: object) -> Fraction | None:
    """The exact value of a number above 0, or of plain digits such as "12.50". Otherwise None."""
    is_digits = isinstance(value, str) and re.fullmatch(r"[0-9]+(\.[0-9]+)?", value)
    if isinstance(value, str) and not is_digits:
        return None
    try:
        amount = Fraction(str(value))  # as written, so that 0.1 + 0.2 is exactly 0.3
    except ValueError:  # True, None, NaN, a list
        return None
    return amount if amount > 0 else None


def _over(problem: str, ask: bool, reason: str) -> Ask | Deny:
    if ask:
        return Ask(reason or problem)
    return Deny(reason or f"{problem} Do not split it up. A person must handle this.")


def _holds(test: Callable[..., object] | None, *arguments: object) -> bool:
    try:
        answer = test is None or test(*arguments)
    except JSONDecodeError:
        return False  # a result that was cut proves nothing, but a later one still can
    if isinstance(answer, Ask | Deny):  # it would count as true
        raise TypeError(f"{name_of(test)} must return True or False")
    return bool(answer)


def _check_optional(function: object, arguments: int, advice: str) -> None:
    if function is not None:
        check_function(function, arguments, advice)


def _limit(most: object) -> Fraction:
    if isinstance(most, str) or (limit := as_amount(most)) is None:
        raise ValueError(f"The limit must be a number above 0, not {most!r}.")
    return limit


def _names(*tools: Tools) -> list[str]:
    names: list[str] = []
    for each in tools:
        if isinstance(each, str | Tool):
            names.append(each if isinstance(each, str) else each.name)
        elif isinstance(each, Iterable):
            names += _names(*each)
        else:
            raise TypeError(f'{name_of(each)} is no tool. Give a name, such as "process_refund".')
    if not names:
        raise ValueError('Name at least one tool, such as "process_refund".')
    return names
