"""Hooks are plain functions that run before and after each tool call, and on text in and out.

A before hook can prevent an action. An after hook can only change what is reported.
All fail closed: when a hook breaks, the call does not run, or the text is not passed on.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from ._support.errors import log_exception
from ._support.hook_metadata import name_of
from ._support.normalize import valid_text
from .events import Screened
from .messages import TIMED_OUT, UNKNOWN, UNTRUSTED, ToolCall, ToolResult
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
    exception: str = field(default="", repr=False, compare=False, kw_only=True)  # if a hook broke


BeforeHook = Callable[[ToolCall, Run], Ask | Deny | None]
AfterHook = Callable[[ToolResult, Run], ToolResult | str | None]
TextHook = Callable[[str, Run], Deny | str | None]


def run_before_hooks(
    hooks: Sequence[BeforeHook], call: ToolCall, run: Run
) -> tuple[Ask | Deny | None, str]:
    """Return the strictest verdict on a call, and the names of the hooks that gave it.

    One Deny decides. Otherwise every Ask goes into one question. None means that the call may run.
    """
    reasons, previews, names = [], [], []
    for hook in hooks:
        verdict = call_before_hook(hook, call, run)
        if isinstance(verdict, Deny):
            return replace(verdict, reason=str(verdict.reason)), name_of(hook)
        if isinstance(verdict, Ask):
            reasons.append(str(verdict.reason))
            previews.append(str(verdict.preview or ""))
            names.append(name_of(hook))
    if not reasons:
        return None, ""
    preview = valid_text("\n".join(filter(None, previews)))
    return Ask(" ".join(reasons), preview), ", ".join(names)


def call_before_hook(hook: BeforeHook, call: ToolCall, run: Run) -> Ask | Deny | None:
    """A hook that raises or breaks the rules denies the call."""
    failed = f"The guardrail {name_of(hook)} failed"
    copy = replace(call)  # a new ToolCall, which makes its own copy of the arguments
    try:
        verdict = hook(copy, run)
    except (Exception, SystemExit) as error:
        return Deny(f"{failed} ({type(error).__name__}).", exception=log_exception(failed, error))
    if copy != call:  # its author believes that the tool will get the new arguments
        return Deny(f"{failed}: it changed call.args, and a hook can only allow, ask or deny.")
    if not isinstance(verdict, Ask | Deny | None):
        kind = type(verdict).__name__
        return Deny(f"{failed}: it returned a {kind}, not Ask(...), Deny(...) or None.")
    return verdict


def run_after_hooks(
    hooks: Sequence[AfterHook], result: ToolResult, run: Run
) -> tuple[ToolResult, list[Screened]]:
    """Pass a result through each hook, which returns new text, a new result, or None to keep it.

    Return the last result, and an event for each hook that changed it.
    """
    events = []
    for hook in hooks:
        before = result
        try:
            changed = hook(replace(result, call=replace(result.call)), run)
            if isinstance(changed, ToolResult):
                # No hook can rewrite what happened, since limits are counted from it.
                result = replace(
                    changed, call=result.call, ran=result.ran, subresults=result.subresults
                )
            elif changed is not None and changed != result.content:
                result = replace(result, content=changed, attachments=())  # it replaces them too
        except (Exception, SystemExit) as error:
            exception = log_exception(f"The guardrail {name_of(hook)} failed", error)
            content = f"The tool ran, but its result is withheld: {failure(hook, error)}."
            result = replace(result, content=content, attachments=(), is_error=True)
            # The model cannot tell whether the action worked.
            result = replace(result, exception=exception).marked(UNKNOWN)
        for mark in (UNTRUSTED, UNKNOWN, TIMED_OUT):  # new words change none of these facts
            result = result.marked(mark) if mark in before.marks else result
        if result != before:
            events.append(Screened("result", "changed", name_of(hook), call_id=result.call.id))
    return result, events


def run_text_hooks(
    hooks: Sequence[TextHook], subject: Literal["input", "answer"], text: str, run: Run
) -> tuple[str | Deny, list[Screened]]:
    """Pass text through each hook, which returns new text, Deny(...), or None to keep it."""
    events: list[Screened] = []
    for hook in hooks:
        try:
            verdict = hook(text, run)
            if not isinstance(verdict, Deny | str | None):
                raise TypeError("a text hook returns text, Deny(...) or None")
        except (Exception, SystemExit) as error:
            log_exception(f"The guardrail {name_of(hook)} failed", error)
            verdict = Deny(f"The {subject} is withheld: {failure(hook, error)}.")
        if isinstance(verdict, str) and text.strip() and not verdict.strip():
            verdict = Deny(f"The guardrail {name_of(hook)} left nothing of the {subject}.")
        if isinstance(verdict, Deny):
            reason = str(verdict.reason)
            return Deny(reason), [*events, Screened(subject, "deny", name_of(hook), reason)]
        if verdict is not None and verdict != text:
            text = verdict
            events.append(Screened(subject, "changed", name_of(hook)))
    return text, events


def failure(hook: object, error: BaseException) -> str:
    # Only the type of the error is named. Its message could quote what the hook was to hide.
    return f"the guardrail {name_of(hook)} failed ({type(error).__name__})"
