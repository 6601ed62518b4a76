"""Buttons that are safe to double-click, and the form in which a person approves a call."""

import threading
from collections.abc import Callable

import ipywidgets  # type: ignore[import-untyped, unused-ignore]

from .._support.errors import describe_error
from ..run import Pause
from .approval_text import question_html
from .markup import escape, tag

# The second half of a double click can land on the next question's button, in the same place.
# So a new button is disabled for this long.
DOUBLE_CLICK_SECONDS = 0.5


def new_form() -> ipywidgets.VBox:
    """An empty form. Setting its `children` also puts its earlier buttons out of action."""
    return ipywidgets.VBox().add_class("ak-form")


def button(
    form: ipywidgets.VBox, label: str, action: Callable[[], object], style: str = "primary"
) -> ipywidgets.Button:
    made = ipywidgets.Button(description=label, button_style=style)

    def clicked(_: object) -> None:
        if not made.disabled and _contains(form, made):
            show_errors(form, action)

    made.on_click(clicked)
    if DOUBLE_CLICK_SECONDS:
        made.disabled = True
        timer = threading.Timer(DOUBLE_CLICK_SECONDS, setattr, [made, "disabled", False])
        timer.daemon = True
        timer.start()
    return made


def show_errors(form: ipywidgets.VBox, action: Callable[[], object]) -> None:
    """Show a callback's error in the form. JupyterLab would hide it in its log."""
    try:
        action()
    except Exception as error:
        form.children = [*form.children, note(describe_error(error), "bad")]


def note(text: str, tone: str = "warn") -> ipywidgets.HTML:
    return ipywidgets.HTML(tag("div", f"note text {tone}", escape(text, 2000)))


def row(*children: ipywidgets.Widget) -> ipywidgets.HBox:
    return ipywidgets.HBox(children).add_class("ak-controls")


def ask(form: ipywidgets.VBox, pause: Pause, decide: Callable[[bool, str], object]) -> None:
    """Fill the form with a question. A click calls `decide(approve, message)`."""
    hint = "If you deny: a message to the model (optional)"
    # Sent whole when the box is left. Sent key by key, its end could arrive after the click.
    message = ipywidgets.Text(placeholder=hint, continuous_update=False)
    approve = button(form, "Approve", lambda: decide(True, ""))
    deny = button(form, "Deny", lambda: decide(False, message.value.strip()), "danger")
    form.children = [ipywidgets.HTML(question_html(pause)), row(approve, deny, message)]


def _contains(box: ipywidgets.Widget, wanted: ipywidgets.Widget) -> bool:
    return box is wanted or any(_contains(child, wanted) for child in getattr(box, "children", ()))
