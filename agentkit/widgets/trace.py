"""The trace: it follows a run, and lets a person answer when the run pauses.

Nothing here waits. A paused run returns, the cell ends, and a click resumes the run.
"""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import ClassVar

import ipywidgets  # type: ignore[import-untyped, unused-ignore]
from IPython import get_ipython

from .._support.runtime import combine, runtime_of
from ..events import Ended, Event, Started
from ..loop import Agent
from ..mistakes import AlreadyAnswered
from ..models import Model
from ..replay import ReplayMiss
from ..run import Listeners, Run, current_run
from . import forms
from .approval_text import question_html
from .markup import card, tag
from .trace_data import TraceData, trace_data_of
from .trace_view import TraceView, static_html, summary

STOPPED = ("failed", "interrupted")
ANSWERED = "This question was already answered elsewhere, so your click changed nothing."
MOVED_ON = "This trace has moved on to another cell or run, and its buttons with it."
NO_BUTTONS = (
    "Answer with <code>agent.resume(run, approve=True)</code> or <code>False</code>. "
    "For buttons, give the trace its agent: <code>Trace(agent=agent)</code>."
)
NOT_RECORDED = (
    "Nobody recorded a reply to this choice. Run the cell again to choose differently, "
    "or give the agent a live model."
)


class Trace:
    """Show a run: `Trace(run)` afterwards, or `agent.run(..., on_event=Trace())` as it happens.

    Given `agent`, a paused run gets Approve and Deny buttons. `trace.run` is the latest run.
    After a click, every listener of the run still gets its events. A run that is passed in has no
    listeners, so name them in `on_event`.
    """

    # An application can set this to offer more than advice when a recording has no reply.
    on_replay_miss: ClassVar[Callable[["Trace"], list[ipywidgets.Widget]] | None] = None

    def __init__(
        self,
        run: Run | None = None,
        *,
        agent: Agent | None = None,
        on_event: Listeners = None,
    ) -> None:
        if not isinstance(agent, Agent | None):
            raise TypeError(f"agent= takes an Agent, not a {type(agent).__name__}.")
        if on_event and run is None:
            raise ValueError("Give both to the run: agent.run(..., on_event=[trace, other]).")
        self.data = trace_data_of(run) if run is not None else TraceData()
        self.run, self.agent = run, agent
        self.view: TraceView | None = None
        others = combine(on_event)
        self._listeners: Listeners = [self, others] if others else self
        self._cell: int | None = None  # the execution count of the cell that shows `view`
        self._is_click = False  # the events come from a click, and not from a cell

    def __call__(self, event: Event) -> None:
        if isinstance(event, Started) and not event.within:
            self._start(event)
        (self.view or self.data).add(event)
        if self.view is None and hasattr(get_ipython(), "kernel"):
            self._ipython_display_()
        elif isinstance(event, Ended) and not event.within:
            self._ask()

    def decide(self, approve: bool, message: str = "") -> None:
        """Answer the run's question, as the buttons do. A denial tells the model `message`."""
        agent, run = self._resumable()
        self.run_from_click(
            lambda to: agent.resume(run, approve=approve, message=message, on_event=to)
        )

    def go_on(self, model: Model | None = None) -> None:
        """Continue a failed or interrupted run, if need be with another model."""
        agent, run = self._resumable()
        self.run_from_click(
            lambda to: replace(agent, model=model or agent.model).resume(run, on_event=to)
        )

    def run_from_click(self, go: Callable[[Listeners], Run]) -> None:
        """Call `go(listeners)` for a click. If the run breaks off, offer a way forward."""
        self._is_click, is_miss = True, False
        try:
            self.run = go(self._listeners)
        except AlreadyAnswered:
            return self._show_form(forms.note(ANSWERED))
        except (Exception, KeyboardInterrupt) as error:
            if getattr(error, "run", None) is None or self.data.ending.status not in STOPPED:
                raise  # the trace does not show this error
            is_miss = isinstance(error, ReplayMiss)
        finally:
            self._is_click = False
        if self.view and is_miss:
            offer = Trace.on_replay_miss
            self._show_form(*(offer(self) if offer else [forms.note(NOT_RECORDED)]))
        elif self.view and self.data.ending.status in STOPPED:
            again = forms.button(self.view.form, "Try again", self.go_on)
            words = ipywidgets.HTML("Nothing is lost, and no call will be repeated.")
            self._show_form(forms.row(again, words))

    def widget(self) -> ipywidgets.Widget:
        """Make the trace's widget, to be placed inside another."""
        self._leave_view()
        self.view = TraceView(self.data)
        self._ask()
        return self.view.widget

    def __repr__(self) -> str:
        return summary(self.data)

    def _ipython_display_(self) -> None:
        self.widget()
        assert self.view
        self._cell = get_ipython().execution_count
        self.view.show()

    def _start(self, event: Started) -> None:
        is_another_run = self.run is not None and self.run.id != event.run_id
        is_another_cell = self._cell is not None and get_ipython().execution_count != self._cell
        # What an earlier cell shows stays as it was, and this cell gets a view of its own.
        if is_another_run or (is_another_cell and not self._is_click):
            self._leave_view()
            self.data = TraceData([] if is_another_run else self.data.events)
            self.view = self._cell = None
        else:
            self._show_form()
        if run := current_run.get():
            self.run, self._listeners = run, runtime_of(run).listener

    def _leave_view(self) -> None:
        notes = [forms.note(MOVED_ON)] if self.data.pending_approval else []
        self._show_form(*notes)

    def _ask(self) -> None:
        if not (self.view and self.data.pending_approval):
            return
        if self.agent and self.run and self.run.pause:
            forms.ask(self.view.form, self.run.pause, self.decide)
        else:
            question = question_html(self.data.pending_approval)
            advice = tag("small", "", NO_BUTTONS)
            self._show_form(ipywidgets.HTML(question), ipywidgets.HTML(advice))

    def _show_form(self, *children: ipywidgets.Widget) -> None:
        if self.view:
            self.view.form.children = children

    def _resumable(self) -> tuple[Agent, Run]:
        if self.agent is None or self.run is None:
            raise ValueError("This needs an agent and a run: Trace(run, agent=agent).")
        return self.agent, self.run


def trace_html(run: Run) -> str:
    """A run's trace as HTML that needs no kernel, script or other file."""
    shared = deepcopy(run)  # a deep copy leaves out the messages of exceptions
    return card(static_html(trace_data_of(shared), note=""))
