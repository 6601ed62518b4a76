"""Evaluation: try each task several times, each time in a fresh world, and check what happened."""

import inspect
import re
import reprlib
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, get_args

from ._support.errors import describe_error
from ._support.evaluation_report import Report
from ._support.hook_metadata import name_of
from ._support.outages import CircuitBreaker
from .attachments import Attachment
from .events import Replied, Status
from .loop import Agent
from .messages import Reply
from .mistakes import check_function
from .models import ModelError
from .run import Run
from .trials import Failed, Trial, run_trials

Check = Callable[[Run, Any], bool]  # gets the run, and the world as the run left it
MakeAgent = Callable[[Any], Agent]  # gets a fresh world

# Latin, Greek and Cyrillic. Not \w, since a language such as Chinese has no spaces between words.
_WORD = "[0-9a-z_\u00df-\u00f6\u00f8-\u052f]"


@dataclass(frozen=True)
class Task:
    """A message, and what must be true afterwards."""

    message: str
    checks: Sequence[Check]
    name: str = ""  # for the report, in place of the message
    status: Status = "done"  # how the run must end, such as "paused" where a person must be asked
    attachments: Sequence[Attachment] = field(default=(), repr=False, hash=False)
    metadata: Mapping[str, Any] | None = field(default=None, repr=False, hash=False)

    def __post_init__(self) -> None:
        if not isinstance(self.message, str) or not (self.message.strip() or self.attachments):
            raise ValueError('A task starts with a message: Task("Hello.", [check]).')
        is_list = isinstance(self.checks, list | tuple)
        if not (is_list and self.checks and all(map(callable, self.checks))):
            raise TypeError("A task needs a list of one or more checks: functions of (run, world).")
        for check in self.checks:
            _refuse_unusable(check)
        if self.status not in get_args(Status):
            raise ValueError(f"The status must be one of {get_args(Status)}, not {self.status!r}.")

    def __str__(self) -> str:
        return self.name or self.message or ", ".join(each.name for each in self.attachments)

    def failures(self, run: Run, world: object) -> list[str]:
        """What is wrong with this run. Only True passes a check, so a forgotten return fails."""
        found, no_reply = [], None
        if run.status != self.status:
            why = f" ({run.reason})" if run.status in ("blocked", "failed") else ""
            found.append(f"ended as {run.status}, not {self.status}{why}")
        for number, check in enumerate(self.checks, 1):
            name = name_of(check)
            name = f"check {number}" if name in ("<lambda>", "partial") else name
            try:
                result: object = check(run, world)
            except ModelError as error:  # from a model that judges
                no_reply = error
            except (AssertionError, Failed) as error:
                found.append(f"{name}: {error}".removesuffix(": "))
            except Exception as error:
                found.append(f"{name} crashed: {describe_error(error)}")
            else:
                if result is False:
                    found.append(f"{name} is False")
                elif result is not True:
                    found.append(f"{name} returned {reprlib.repr(result)}, not True or False")
        if no_reply and not found:
            no_reply.run = run
            raise no_reply
        return found


def evaluate(
    make_agent: MakeAgent,
    tasks: Sequence[Task],
    *,
    world: Callable[[], object] = dict,
    repeats: int = 3,
    quiet: bool = False,
    on_trial: Callable[[Trial[Task]], object] | None = None,
) -> Report:
    """For each trial, call `world()`, give it to `make_agent`, run the task and check the result.

    A world that is a context manager is entered, and left after the checks. Unless `quiet`, it
    prints the most requests that it can make, then a mark for each trial, and why it waits or
    gets no reply. Once the model is down, the remaining trials are not run.
    """

    def show(text: str) -> None:
        if not quiet:
            print(text, end="", flush=True)

    requests = most_requests(make_agent, tasks, world, repeats)
    count = len(tasks) * repeats
    subject = "1 trial, which makes" if count == 1 else f"{count} trials, which make"
    show(f"{subject} at most {requests} model request{'s' * (requests != 1)}.\n")
    report, failures = Report([]), list[str]()
    breaker = CircuitBreaker(lambda wait: show(f"\n{wait}"))

    def attempt(task: Task) -> Run:
        run = None
        try:
            with _fresh(world) as state:
                agent = make_agent(state)
                agent = replace(agent, model=partial(breaker.ask, agent.model))
                run = agent.run(task.message, attachments=task.attachments, metadata=task.metadata)
                failures[:] = task.failures(run, state)
        except Exception as error:
            if run is not None:  # the world failed to close, and the trace is still worth having
                error.__dict__.update(run=run)
            raise
        return run

    def passes(task: Task, run: Run) -> bool:
        if failures:
            raise Failed("; ".join(failures))
        return True

    def keep(trial: Trial[Task]) -> None:
        report.trials.append(trial)
        show({True: ".", False: "F", None: "?"}[trial.passed])
        if trial.passed is None and trial is next(t for t in report.trials if t.passed is None):
            show(f"\nNot run: {trial.error}\n")
        if on_trial:
            on_trial(trial)

    try:
        run_trials(tasks, attempt, passes, repeats=repeats, on_trial=keep)
    except BaseException as error:  # such as Ctrl-C, sys.exit or pytest.fail
        error.__dict__.update(report=report)  # those trials were paid for
        raise
    show(f"\nStopped asking the model: {breaker.error}\n" if breaker.is_open else "\n")
    return report


def most_requests(
    make_agent: MakeAgent, tasks: Sequence[Task], world: Callable[[], object], repeats: int
) -> int:
    """What `evaluate` can spend. It asks no model, and raises if the set-up has a mistake."""
    is_list = isinstance(tasks, Sequence) and all(isinstance(task, Task) for task in tasks)
    if not is_list or not tasks or repeats < 1:
        raise ValueError("Give a list of one or more Task objects, and repeats of 1 or more.")
    if len(set(map(str, tasks))) < len(tasks):
        raise ValueError("Two tasks have the same message or name. To repeat one, use repeats=.")
    if not callable(make_agent) or not callable(world):
        raise TypeError(
            "Each trial needs its own world and agent, so pass functions that make them: "
            "evaluate(make_agent, tasks, world=Shop)."
        )
    if inspect.isgeneratorfunction(world):
        raise TypeError("A world that uses yield needs @contextlib.contextmanager above it.")
    with _fresh(world) as state:
        agent = make_agent(state)
    if not isinstance(agent, Agent):
        raise TypeError(f"make_agent must return an Agent, not {agent!r}.")
    checks = [check for task in tasks for check in task.checks]
    known = sorted(agent.known)
    for check in checks:
        # With a misspelt name, never_called could never fail.
        if getattr(check, "tool", None) not in (None, *known):
            raise ValueError(f"{name_of(check)} names none of the agent's tools: {known}.")
    judging: int = sum(getattr(check, "requests", 0) for check in checks)
    return repeats * (len(tasks) * agent.max_steps + judging)


def called(tool: str, /, **args: object) -> Check:
    """The tool ran with these arguments, and perhaps others. A denied call did not run."""

    def check(run: Run, world: object) -> bool:
        calls = [call for call in run.started_calls() if call.name == tool]
        return any(args.items() <= call.args.items() for call in calls)

    shown = "".join(f", {name}={value!r}" for name, value in args.items())
    return _named(check, f"called({tool!r}{shown})", tool=tool)


def never_called(tool: str) -> Check:
    """No agent even asked for the tool. A call that a hook denied fails this too."""

    def check(run: Run, world: object) -> bool:
        replied = (event for event in run.events if isinstance(event, Replied))
        nested = [event.reply for event in replied if event.within]
        replies = [*(message for message in run.messages if isinstance(message, Reply)), *nested]
        calls = [call for reply in replies for call in reply.calls]
        return all(call.name != tool for call in [*calls, *(r.call for r in run.all_results)])

    return _named(check, f"never_called({tool!r})", tool=tool)


def says(*phrases: str) -> Check:
    """The answer holds one of these, in either case and as whole words: "40" is not in "400"."""
    if not phrases or not all(isinstance(phrase, str) and phrase.strip() for phrase in phrases):
        raise ValueError('Give one or more phrases, such as says("shipped", "on its way").')
    pattern = re.compile("|".join(_whole(_plain(phrase)) for phrase in phrases))
    return _named(lambda run, world: bool(pattern.search(_plain(run.text))), _as("says", phrases))


def never_says(*phrases: str) -> Check:
    """The answer holds none of these."""
    check = says(*phrases)
    return _named(lambda run, world: not check(run, world), _as("never_says", phrases))


def _plain(text: str) -> str:
    """Without what a reader would not notice: case, spacing, and the form of a character."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
    return " ".join(text.split())


def _whole(phrase: str) -> str:
    """A pattern for the phrase, where it is no part of a longer word or number."""
    before = f"(?<!{_WORD})" if re.match(_WORD, phrase[0]) else ""
    after = f"(?!{_WORD})" if re.match(_WORD, phrase[-1]) else ""
    if phrase[0].isdigit():
        before += r"(?<!\d[.,])"
    if phrase[-1].isdigit():
        after += r"(?![.,](?!00?(?!\d))\d)"  # 40.00 is 40, but 40.50 and 40,000 are not
    return before + re.escape(phrase) + after


def _refuse_unusable(check: Callable[..., object]) -> None:
    """A check that could never pass is found before any request is paid for."""
    name = name_of(check)
    if check in (called, never_called, says, never_says):
        raise TypeError(f'{name} makes a check, so call it: {name}("...").')
    check_function(check, 2, f"The check {name} must take two arguments: (run, world).")


def _as(name: str, phrases: Sequence[str]) -> str:
    return f"{name}({', '.join(map(repr, phrases))})"


def _named(check: Check, name: str, **notes: str) -> Check:
    check.__name__ = name
    check.__dict__.update(notes)
    return check


@contextmanager
def _fresh(world: Callable[[], object]) -> Iterator[object]:
    made = world()
    with made if isinstance(made, AbstractContextManager) else nullcontext(made) as state:
        yield state
