"""Guardrails are hooks: plain functions that run before and after each tool call.

A before hook can prevent an action. An after hook can only change what is reported.
Both fail closed: when a hook breaks, the call does not run, or its result is not shown.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from traceback import format_exception_only

from .messages import ToolCall, ToolResult
from .run import Run


@dataclass(frozen=True)
class Ask:
    """Pause the run until a person approves this call. The person reads the reason.

    `preview` is longer text for them, such as a diff. If it is no longer the same when they
    approve, they are asked again.
    """

    reason: str = "This call needs a person's approval."
    preview: str = field(default="", repr=False)


@dataclass(frozen=True)
class Deny:
    """Do not run this call. The model reads the reason, so say what it can do instead."""

    reason: str = "This call is not allowed."


BeforeHook = Callable[[ToolCall, Run], Ask | Deny | None]
AfterHook = Callable[[ToolResult, Run], ToolResult | str | None]


def judge(hooks: Sequence[BeforeHook], call: ToolCall, run: Run) -> tuple[Ask | Deny | None, str]:
    """Return the strictest verdict on a call, and the names of the hooks that gave it."""
    questions: list[tuple[str, str, str]] = []
    for hook in hooks:
        name = name_of(hook)
        try:
            shown = replace(call)  # a copy
            verdict = hook(shown, run)
            if shown != call:  # its author believes that the tool will get the new arguments
                raise TypeError("it changed call.args, and a hook can only allow, ask or deny")
            if not isinstance(verdict, Ask | Deny | None):
                raise TypeError(f"it returned {verdict!r}, not Ask(...), Deny(...) or None")
        except (Exception, SystemExit) as error:
            return Deny(f"The guardrail {name} failed. {summarize(error)}"), name
        if isinstance(verdict, Deny):
            return Deny(str(verdict.reason)), name
        if isinstance(verdict, Ask):
            questions.append((str(verdict.reason), str(verdict.preview or ""), name))
    if not questions:
        return None, ""
    reasons, previews, names = zip(*questions, strict=True)
    # Saving replaces half-characters, and the preview must be the same after it is loaded.
    preview = "\n".join(filter(None, previews)).encode(errors="replace").decode()
    return Ask(" ".join(reasons), preview), ", ".join(names)


def review(hooks: Sequence[AfterHook], result: ToolResult, run: Run) -> ToolResult:
    """Pass a result through each hook, which returns new text, a new result, or None to keep it."""
    for hook in hooks:
        try:
            # No hook can rewrite what happened, since limits are counted from it.
            changed = hook(replace(result, call=replace(result.call)), run)
            if isinstance(changed, ToolResult):
                result = replace(
                    changed, call=result.call, ran=result.ran, subresults=result.subresults
                )
            elif changed is not None:
                result = replace(result, content=changed)
        except (Exception, SystemExit) as error:
            # Only the kind of error is named. Its message could quote what the hook was to hide.
            failure = f"the guardrail {name_of(hook)} failed ({type(error).__name__})"
            content = f"The tool ran, but its result is withheld: {failure}."
            result = replace(result, content=content, is_error=True)
    return result


def name_of(function: object) -> str:
    return getattr(function, "__name__", type(function).__name__)


def summarize(error: BaseException) -> str:
    return "".join(format_exception_only(error)).strip()
