"""An experiment: the same tasks, tried on agents that differ in one thing."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from IPython.display import display

from agentkit import Agent, ModelError, Run
from agentkit.events import Event, Waiting
from agentkit.replay import ReplayMiss
from agentkit.trials import Rate, Trial, difference, run_trials

from . import charts
from .lesson import RECORD
from .settings import is_offline
from .tasks import Task

MAX_FAILURES = 3  # a live model that fails this often in a row has no key, credit or quota

Passes = Callable[[Task, Run], bool]


@dataclass(repr=False)
class Experiment:
    title: str
    trials: dict[str, list[Trial[Task]]] = field(default_factory=dict)  # by arm

    @property
    def rates(self) -> dict[str, Rate]:
        return {arm: Rate.of(trials) for arm, trials in self.trials.items()}

    def verdicts(self) -> list[str]:
        """Compare each arm with the first."""
        (first, base), *others = self.rates.items()
        lines = []
        for arm, rate in others:
            low, high = difference(rate, base)
            verdict = "higher" if low > 0 else "lower" if high < 0 else "inconclusive"
            if rate.total and base.total:
                gap = f"{100 * (rate.value - base.value):+.0f} points"
                verdict += f". The gap is {gap} ({100 * low:+.0f} to {100 * high:+.0f})"
            lines.append(f'"{arm}" against "{first}": {verdict}.')
        return lines

    def rescore(self, title: str, passes: Passes) -> "Experiment":
        """Mark the same runs by another test. This makes no new request."""

        def mark(trial: Trial[Task]) -> Trial[Task]:
            if trial.passed is None or trial.run is None:
                return trial
            return replace(trial, passed=bool(passes(trial.task, trial.run)))

        return Experiment(title, {arm: [*map(mark, ts)] for arm, ts in self.trials.items()})

    def __repr__(self) -> str:
        rates = [f"{arm}: {rate}" for arm, rate in self.rates.items()]
        return "\n".join([self.title, *rates, *self.verdicts()])

    def _repr_html_(self) -> str:
        return charts.results(self.title, self.trials, self.verdicts())


def measure(
    title: str, arms: dict[str, Agent], tasks: Sequence[Task], passes: Passes
) -> Experiment:
    """Try each task once on each agent, show the progress and then a chart, and return the runs."""
    if not arms or not tasks:
        raise ValueError("An experiment needs at least one arm and one task.")
    experiment = Experiment(title, {arm: [] for arm in arms})
    total = len(arms) * len(tasks)
    requests = len(tasks) * sum(agent.max_steps for agent in arms.values())
    print(f"{total} trials, which make at most {requests} model requests.")
    view = display(charts.Progress(0, total), display_id=True)
    failures: list[ModelError] = []

    def show(content: object) -> None:
        if view:  # outside a notebook there is nothing to update
            view.update(content)

    def progress(note: str = "") -> None:
        show(charts.Progress(sum(map(len, experiment.trials.values())), total, note))

    def on_event(event: Event) -> None:
        if isinstance(event, Waiting):
            progress(f"Waiting {event.seconds:.0f} s: {event.reason}")

    def attempt(agent: Agent, task: Task) -> Run:
        if len(failures) >= MAX_FAILURES:
            raise ModelError(str(failures[-1]))
        try:
            run = agent.run(task.message, on_event=on_event)
        except ModelError as error:
            if not isinstance(error, ReplayMiss):
                failures.append(error)
            raise
        failures.clear()
        return run

    try:
        for arm, agent in arms.items():
            for task in tasks:
                experiment.trials[arm] += run_trials([task], partial(attempt, agent), passes)
                progress()
    finally:
        show(experiment)  # also after the stop button: those trials were paid for

    errors = [trial.error for trials in experiment.trials.values() for trial in trials]
    if any(errors) and (is_offline() or RECORD in os.environ):
        # A student may carry on with trials that were not run. A test or a recording may not.
        raise ModelError(next(filter(None, errors)))
    return experiment
