"""A hook's name, and what it needs of the agent that it is given to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

Hook = TypeVar("Hook", bound=Callable[..., object])


@dataclass(frozen=True)
class Needs:
    """What a hook counts on. A mistyped name would guard nothing, so `Agent` checks each one."""

    tools: Sequence[str] = ()  # the tools that it guards
    argument: str | None = None  # a parameter of each of those tools, or a path into one
    earlier: Sequence[str] = ()  # tools whose results it must have seen, even from the same reply
    seams: Sequence[str] = ("before_tool",)  # where it can go


def label(hook: Hook, name: str, needs: Needs) -> Hook:
    """Give a hook the name that traces and the audit log show, and say what it needs."""
    hook.__name__ = name
    hook.__dict__.update(needs=needs)
    return hook


def needs_of(hook: object) -> Needs:
    needs = getattr(hook, "needs", None)
    return needs if isinstance(needs, Needs) else Needs(seams=())


def name_of(function: object) -> str:
    return getattr(function, "__name__", type(function).__name__)
