"""Show a widget so that it is still readable without its kernel.

JupyterLab prefers an output's widget to its HTML, also when the widget is gone, and then says
"model not found". So a plain HTML copy follows in an output of its own. The living widget hides
the copy, and the copy's style hides a dead widget.

After a page reload, no output can be updated. So the widget holds the latest copy too, to show once
its kernel is gone, and leaves it in a folder that the server may name, to save with the notebook.
"""

# IPython ships py.typed, yet leaves DisplayHandle without types.
# mypy: allow-untyped-calls

import json
import os
from pathlib import Path

import ipywidgets  # type: ignore[import-untyped, unused-ignore]
from IPython.display import DisplayHandle

from ..files import write_whole
from ..messages import new_id
from .markup import CLASSES, STYLE, STYLES, card, stylesheet

WIDGET_STYLE = STYLE + stylesheet(STYLES / "widget.css")


class WidgetWithFallback:
    def __init__(self, *children: ipywidgets.Widget) -> None:
        self._name = new_id("ak-copy")
        hide = f"<style>.{self._name}{{display:none}}</style>"
        self._latest = ipywidgets.HTML().add_class("ak-latest")
        style = ipywidgets.HTML(WIDGET_STYLE + hide)
        self.widget = ipywidgets.VBox([style, *children, self._latest])
        for name in (*CLASSES.split(), "ak-widget"):
            self.widget.add_class(name)
        self._copy: DisplayHandle | None = None

    def show(self, html: str, summary: str) -> None:
        """Put the widget and its copy in the running cell."""
        blank = {"text/html": "<span></span>", "text/plain": ""}
        DisplayHandle().display((self.widget._repr_mimebundle_() or {}) | blank, raw=True)
        self._copy = DisplayHandle()
        self._copy.display(self._bundle(html, summary), raw=True)

    def update_copy(self, html: str, summary: str) -> None:
        if self._copy:
            self._copy.update(self._bundle(html, summary), raw=True)

    def _bundle(self, html: str, summary: str) -> dict[str, str]:
        self._latest.value = html
        bundle = {"text/html": card(html, kind=f"ak-copy {self._name}"), "text/plain": summary}
        if folder := os.environ.get("AGENTKIT_WIDGET_COPIES"):
            write_whole(Path(folder, self._name), json.dumps(bundle))
        return bundle
