"""Play the model: a person writes the replies, and the real loop, tools and hooks do the rest.

Nothing here waits. When the loop needs a reply that the person has not given, the run stops as
it does when a provider is down, and a click resumes it.
"""

import json
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import ipywidgets
from IPython import get_ipython
from IPython.display import display

from agentkit import Agent, ModelError, Reply, Request, Run, Tool, ToolCall
from agentkit.guardrails import summarize
from agentkit.widgets.markup import count, escape, stylesheet, tag
from agentkit.widgets.request import request_at
from agentkit.widgets.screen import Screen
from agentkit.widgets.story import Story
from agentkit.widgets.trace import View, static

STYLE = stylesheet(Path(__file__).with_name("playing.css"))
YOUR_TURN = "It is your turn: the run waits for you to reply as the model."
EXAMPLES = {
    "string": "text, with no quotes",
    "boolean": "true or false",
    "array": 'a list, such as ["a", "b"]',
    "object": 'JSON, such as {"a": 1}',
}
# The second half of a double click can land on the next turn's button, in the same place.
DOUBLE_CLICK_SECONDS = 0.5


def play(agent: Agent, question: str) -> "Panel":
    """Be this agent's model for one question. The panel shows itself, and `.run` is its run."""
    if not isinstance(agent, Agent):
        raise TypeError('play takes an agent and a question: play(agent, "Where is my order?").')
    panel = Panel(agent, lambda played: played.run(question))
    if get_ipython():
        display(panel)
    return panel


class Panel:
    """Shows the request and takes the person's reply. `run` is the run so far."""

    run: Run

    def __init__(self, agent: Agent, begin: Callable[[Agent], Run], intro: str = "") -> None:
        self.agent, self.intro = replace(agent, model=self._model), intro
        self.stage = ipywidgets.VBox()
        self.form = ipywidgets.VBox().add_class("ak-form")
        self.screen = Screen(ipywidgets.HTML(STYLE + intro), self.stage, self.form)
        self._replies: list[Reply] = []
        self._cell: int | None = None
        self._turn = 0
        self._deaf_until = 0.0
        self._advance(lambda: begin(self.agent))

    @property
    def is_your_turn(self) -> bool:
        return self.run.status == "failed" and self.run.reason == YOUR_TURN

    def reply(self, reply: Reply | str) -> None:
        """Give the model's next reply, as the buttons do. Text is an answer."""
        if not self.is_your_turn:
            raise ValueError(f"The run is {self.run.status!r}, and does not wait for a reply.")
        reply = Reply(text=reply) if isinstance(reply, str) else reply
        self._replies = [replace(reply, origin="person")]
        self._advance(lambda: self.agent.resume(self.run))

    def decide(self, approve: bool) -> None:
        """Answer a guardrail's question, as the buttons do."""
        self._advance(lambda: self.agent.resume(self.run, approve=approve))

    def __repr__(self) -> str:
        state = "your turn" if self.is_your_turn else self.run.status
        return f"Play the model({count(self.run.steps, 'step')}, {state})"

    def _ipython_display_(self) -> None:
        # As a cell's last line, `play(...)` would otherwise show twice.
        if self._cell != (cell := get_ipython().execution_count):
            self._cell = cell
            self.screen.show(self._copy(), repr(self))

    def _model(self, request: Request) -> Reply:
        if not self._replies:
            raise ModelError(YOUR_TURN)
        return self._replies.pop()

    def _advance(self, go: Callable[[], Run]) -> None:
        try:
            self.run = go()
        except (Exception, KeyboardInterrupt) as error:
            # An error from inside the loop carries its run, whose trace says what went wrong.
            run = getattr(error, "run", None)
            if run is None:
                raise
            self.run = run
        self._turn += 1
        story = Story(self.run.events)
        if self.is_your_turn:
            self.stage.children = [ipywidgets.HTML(_your_turn(story))]
            self.form.children = [self._reply_form()]
        else:
            self.stage.children = [View(story).widget]
            self.form.children = self._approval_form() if self.run.pending else []
        self.screen.update_copy(self._copy(), repr(self))

    def _copy(self) -> str:
        story = Story(self.run.events)
        if not self.is_your_turn:
            return self.intro + static(story)
        note = tag("small", "", "Run this cell to call a tool or answer, as the model would.")
        return self.intro + _your_turn(story) + tag("div", "foot", note)

    def _reply_form(self) -> ipywidgets.Widget:
        answer = ipywidgets.Textarea(placeholder="What you say to the user", rows=2)
        answer.observe(self._typed, "value")

        def send() -> None:
            if answer.value.strip():
                self.reply(answer.value)
            else:
                answer.placeholder = "Type your answer here first."

        tools = self.agent.allowed
        title = "Or answer, which ends the run" if tools else "Answer"
        choices = [self._call_form(tools)] if tools else []
        choices.append(_choice(title, answer, self._button("Send answer", send)))
        return ipywidgets.HBox(choices).add_class("ak-choices")

    def _call_form(self, tools: dict[str, Tool]) -> ipywidgets.Widget:
        picker, fields = ipywidgets.Dropdown(options=list(tools)), ipywidgets.VBox()

        def parameters() -> dict[str, Any]:
            return dict(tools[picker.value].input_schema.get("properties", {}))

        def show_fields(_: object = None) -> None:
            fields.children = [
                ipywidgets.Text(description=name, placeholder=_placeholder(schema))
                for name, schema in parameters().items()
            ]
            for field in fields.children:
                field.observe(self._typed, "value")

        def call() -> None:
            typed = zip(parameters().items(), (f.value for f in fields.children), strict=True)
            args = {name: read_argument(text, schema) for (name, schema), text in typed if text}
            self.reply(Reply(calls=[ToolCall(picker.value, args)]))

        picker.observe(show_fields, "value")
        show_fields()
        return _choice("Call a tool", picker, fields, self._button("Call tool", call))

    def _approval_form(self) -> list[ipywidgets.Widget]:
        words = "<b>A guardrail asks a person.</b> You are that person now. May the call run?"
        approve = self._button("Approve", lambda: self.decide(True))
        deny = self._button("Deny", lambda: self.decide(False), style="danger")
        return [ipywidgets.HTML(words), ipywidgets.HBox([approve, deny])]

    def _typed(self, _: object) -> None:
        self._deaf_until = 0.0  # a click that follows typing is not half of a double click

    def _button(
        self, label: str, action: Callable[[], None], style: str = "primary"
    ) -> ipywidgets.Widget:
        turn = self._turn

        def clicked(_: object) -> None:
            if turn != self._turn or time.monotonic() < self._deaf_until:
                return
            try:
                action()
            except Exception as error:  # JupyterLab would hide it in its log
                problem = tag("div", "note bad", escape(summarize(error), 1000))
                self.form.children = [*self.form.children[:2], ipywidgets.HTML(problem)]
            self._deaf_until = time.monotonic() + DOUBLE_CLICK_SECONDS

        button = ipywidgets.Button(description=label, button_style=style)
        button.on_click(clicked)
        return button


def read_argument(text: str, schema: Any) -> Any:
    """Text stays text where the tool takes text, and is otherwise read as JSON.

    What is not JSON goes to the loop as typed, and the player gets the error that a model would.
    """
    if "string" in _types(schema):
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _types(schema: Any) -> list[str]:
    if not isinstance(schema, dict):  # JSON Schema allows a bare `true`
        return []
    own = schema.get("type", [])
    nested = [name for option in schema.get("anyOf", []) for name in _types(option)]
    return ([own] if isinstance(own, str) else own) + nested


def _placeholder(schema: Any) -> str:
    choices = schema.get("enum", []) if isinstance(schema, dict) else []
    return " or ".join(map(str, choices or [EXAMPLES.get(t, t) for t in _types(schema)]))


def _choice(title: str, *children: ipywidgets.Widget) -> ipywidgets.Widget:
    return ipywidgets.VBox([ipywidgets.HTML(f"<b>{title}</b>"), *children]).add_class("ak-choice")


def _your_turn(story: Story) -> str:
    title = tag("b", "title", "You are the model")
    source = tag("span", "source person", escape(story.setup.agent))
    step = tag("small", "facts", f"Step {story.steps[-1].number}")
    request = request_at(story, len(story.steps) - 1, "This request is all that you know")
    return tag("div", "head", title, source, step) + request
