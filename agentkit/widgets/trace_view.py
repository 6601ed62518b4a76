"""The widgets of a trace: the steps as they happen, and a slider to see what the model was sent."""

import threading

import ipywidgets  # type: ignore[import-untyped, unused-ignore]

from ..events import Ended, Event
from . import timeline
from .approval_text import question_html
from .display import WidgetWithFallback
from .forms import new_form
from .markup import count, fold, tag
from .request_html import request_at, setup
from .trace_data import TraceData

PAGE = 25  # steps in one HTML widget. Only the last page changes, so only it is sent again.
REDRAW_SECONDS = 0.1


class TraceView:
    """The widgets that show one run."""

    def __init__(self, data: TraceData) -> None:
        self.data = data
        self.heading, self.focus = ipywidgets.HTML(), ipywidgets.HTML()
        self.pages = ipywidgets.VBox().add_class("ak-rows")
        self.slider = ipywidgets.IntSlider(max=0, readout=False, tooltip="Step through the run")
        self.hint = ipywidgets.HTML()
        self.slider.observe(lambda _: self.draw(), "value")
        scrubber = ipywidgets.HBox([self.slider, self.hint]).add_class("ak-scrubber")
        self.overview = ipywidgets.VBox([self.pages])
        self.form = new_form()
        parts = [self.heading, scrubber, self.overview, self.focus, self.form]
        self.widget = ipywidgets.VBox(parts)
        self.output: WidgetWithFallback | None = None
        self._lock = threading.RLock()
        self._timer: threading.Timer | None = None
        self._settled = 0  # the steps before this one are drawn, and cannot change
        self.draw()

    def show(self) -> None:
        self.output = WidgetWithFallback(self.widget)
        self.output.show(static_html(self.data), summary(self.data))

    def add(self, event: Event) -> None:
        with self._lock:
            self.data.add(event)
            if isinstance(event, Ended) and not event.within:
                self.draw()
                if self.output:
                    self.output.update_copy(static_html(self.data), summary(self.data))
            elif self._timer is None:
                # A timer draws many events at once, and also the last one before a long wait.
                self._timer = threading.Timer(REDRAW_SECONDS, self.draw)
                self._timer.start()

    def draw(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            self._timer = None
            self.heading.value = timeline.heading(self.data)
            self._draw_pages()
            self.slider.max = len(self.data.requests)
            chosen = self.slider.value
            self.overview.layout.display = "none" if chosen else None
            self.focus.value = _focus(*self.data.requests[chosen - 1]) if chosen else ""
            self.hint.value = (
                f"<b>Step {chosen:,} of {self.slider.max:,}.</b> Slide left for the whole run."
                if chosen
                else "Slide to see what the model was sent at each step."
            )

    def _draw_pages(self) -> None:
        steps, pages = self.data.steps, list(self.pages.children)
        last = max(len(steps) - 1, 0)
        for page in range(self._settled // PAGE, last // PAGE + 1):
            if page == len(pages):
                pages.append(ipywidgets.HTML())
            pages[page].value = _rows(self.data, page * PAGE, (page + 1) * PAGE)
        self.pages.children, self._settled = pages, last
        if len(self.data.requests) > timeline.LONG:
            self.overview.add_class("ak-long")


def _focus(data: TraceData, index: int) -> str:
    rows = _rows(data, max(index - 2, 0), index + 3, chosen=index)
    return tag("div", "focus", tag("div", "rows", rows), request_at(data, index))


def _rows(data: TraceData, start: int, stop: int, chosen: int = -1) -> str:
    is_running = data.ending.status == "running"
    rows = [timeline.first_row(data)] if start == 0 else []
    for index, step in enumerate(data.steps[start:stop], start):
        kinds = "row chosen" if index == chosen else "row"
        rows.append(timeline.step_row(data, step, is_running, kinds))
    return "".join(rows) + (timeline.last_row(data) if stop >= len(data.steps) else "")


def static_html(data: TraceData, note: str = "Run this cell to get the slider.") -> str:
    title = "System prompt and tools " + tag("small", "facts", note)
    sent = fold(title, tag("div", "request", setup(data.setup)))
    asked = data.pending_approval
    question = tag("div", "form", question_html(asked)) if asked else ""
    return timeline.heading(data) + timeline.all_rows(data) + question + tag("div", "foot", sent)


def summary(data: TraceData) -> str:
    steps = count(len(data.requests), "step")
    return f"Trace({data.setup.agent!r}, {steps}, {data.ending.status})"
