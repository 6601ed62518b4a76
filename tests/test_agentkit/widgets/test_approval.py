"""Approve and Deny in a trace. The replies are scripted, and the tool really runs."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
from helpers.html_reader import Parsed, buttons, control, text_of, widget_text
from hypothesis import example, given, settings
from hypothesis import strategies as st

from agentkit import Agent, AgentDefinition, Ask, ModelError, Reply, Run, ToolCall, scripted, tool
from agentkit.replay import ReplayMiss
from agentkit.run import Pause
from agentkit.widgets import Trace, forms, trace_html
from agentkit.widgets.approval_text import (
    escape_invisible,
    exact_call,
    preview_lines,
    question_html,
)
from coursekit.lessons import play_model

DIFF = "--- a.py\n+++ a.py\n@@ -1,2 +1,2 @@\n same\n--- old\n+++ new\n"


@pytest.fixture
def shop(monkeypatch):
    monkeypatch.setattr(forms, "DOUBLE_CLICK_SECONDS", 0)
    paid = []

    @tool
    def process_refund(order_id: str, amount: float) -> None:
        paid.append(amount)

    return SimpleNamespace(tools=[process_refund], refunds=paid)


def refunds(*amounts):
    orders = [{"order_id": "ORD-456", "amount": amount} for amount in amounts]
    return Reply(calls=[ToolCall("process_refund", args) for args in orders])


def clerk(shop, *replies):
    """An agent whose model gives each reply in turn, or raises it."""
    left = list(replies)

    def model(request):
        if isinstance(reply := left.pop(0), BaseException):
            raise reply
        return scripted(reply)(request)

    definition = AgentDefinition("clerk", "Refunds.", "Be brief.", ["process_refund"])
    ask = lambda call, run: Ask("A person decides.", preview=DIFF)  # noqa: E731
    return Agent(definition, model, shop.tools, before_tool=[ask])


def paused(agent, *others):
    trace = Trace(agent=agent)
    run = agent.run("Refund me.", on_event=[*others, trace])
    assert run.status == "paused" and trace.run is run
    return trace, trace.widget()


def test_the_question_holds_the_call_the_reason_and_the_diff(shop):
    trace, _ = paused(clerk(shop, refunds(5)))
    asked = 'May this call run? A person decides. process_refund(order_id="ORD-456", amount=5.0'
    for text in (widget_text(trace.view.form), text_of(trace_html(trace.run))):
        assert asked in text and "+++ new" in text
    assert buttons(trace.view.form) == ["Approve", "Deny"] and not shop.refunds


def test_a_double_click_pays_once_and_never_approves_the_next_question(shop, monkeypatch):
    trace, widget = paused(clerk(shop, refunds(5, 6), "Done."))
    monkeypatch.setattr(forms, "DOUBLE_CLICK_SECONDS", 600)
    first = control(widget, "Button", "Approve")
    first.click()
    first.click()  # the second half arrives before the page has changed
    (second := control(widget, "Button", "Approve")).click()  # or after
    assert len(shop.refunds) == 1 and trace.run.pending.args["amount"] == 6

    second.disabled = False  # as its timer does
    second.click()
    assert (len(shop.refunds), trace.run.text, buttons(widget)) == (2, "Done.", [])
    assert "What the person was shown" in widget_text(widget)


def test_a_denial_carries_its_message_and_every_listener_hears_it(shop):
    heard = []
    trace, widget = paused(clerk(shop, refunds(5), "Sorry."), heard.append)
    control(widget, "Text").value = " Ask for a photo. "
    control(widget, "Button", "Deny").click()
    assert trace.run.results[0].content == "Denied by a person. Ask for a photo."
    assert heard == trace.data.events == trace.run.events and not shop.refunds


def test_a_loaded_run_gets_buttons_and_listeners(shop, tmp_path):
    agent, heard = clerk(shop, refunds(5), "Done."), []
    agent.run("Refund me.").save(tmp_path / "run.json")
    trace = Trace(Run.load(tmp_path / "run.json"), agent=agent, on_event=heard.append)
    control(trace.widget(), "Button", "Approve").click()
    assert (trace.run.text, len(shop.refunds), heard[-1].status) == ("Done.", 1, "done")


@pytest.mark.parametrize("label", ["Approve", "Deny"])
def test_a_pause_that_was_answered_in_code_says_so(shop, label):
    trace, widget = paused(agent := clerk(shop, refunds(5), "Done."))
    agent.resume(trace.run, approve=True)
    control(widget, "Button", label).click()
    assert "already answered" in widget_text(widget)
    assert (len(shop.refunds), buttons(widget)) == (1, [])


def test_only_the_latest_view_has_buttons(shop):
    trace, first = paused(clerk(shop, refunds(5), "Done."))
    second = trace.widget()
    assert (buttons(first), buttons(second)) == ([], ["Approve", "Deny"])
    assert "moved on" in widget_text(first)


def test_with_no_agent_the_trace_says_how_to_get_buttons(shop):
    trace = Trace(clerk(shop, refunds(5)).run("Refund me."))
    assert "Trace(agent=agent)" in widget_text(widget := trace.widget()) and not buttons(widget)
    with pytest.raises(ValueError, match="needs an agent"):
        trace.decide(True)
    with pytest.raises(TypeError, match="takes an Agent"):
        Trace(agent="clerk")
    with pytest.raises(ValueError, match=r"on_event=\[trace, other\]"):
        Trace(on_event=print)


@pytest.mark.parametrize(
    ("error", "words"),
    [(ModelError("The key is wrong."), "The key is wrong."), (KeyboardInterrupt(), "interrupted")],
)
def test_a_failure_after_a_click_is_shown_and_repeats_no_call(shop, error, words):
    trace, widget = paused(clerk(shop, refunds(5), error, "Done."))
    control(widget, "Button", "Approve").click()
    assert words in widget_text(widget)
    control(widget, "Button", "Try again").click()
    assert (trace.run.text, len(shop.refunds), buttons(widget)) == ("Done.", 1, [])


@pytest.mark.parametrize("kind", ["started", "answered", "ended"])
def test_a_listener_that_breaks_after_a_click_is_shown(shop, kind):
    def log(event):
        if is_full and event.kind == kind:
            raise OSError("The disk is full.")

    is_full = False
    trace, widget = paused(clerk(shop, refunds(5), "Done."), log)
    is_full = True
    control(widget, "Button", "Approve").click()
    assert "The disk is full." in widget_text(widget) and "Approve" not in buttons(widget)
    assert trace.data.ending.status == trace.run.status


def test_a_miss_after_a_click_lets_the_student_play_on(shop):
    assert Trace.on_replay_miss is play_model.reply_form_for_miss
    heard, miss = [], ReplayMiss("It differs in message 3.")
    trace, widget = paused(clerk(shop, refunds(5), miss, miss), heard.append)
    control(widget, "Button", "Deny").click()
    for words in ("It differs in message 3.", "AGENTKIT_MODEL", "all that you know"):
        assert words in widget_text(widget)
    control(widget, "Text", "order_id").value = "ORD-456"
    control(widget, "Text", "amount").value = "2"
    control(widget, "Button", "Call tool").click()
    control(widget, "Button", "Approve").click()
    control(widget, "Text").value = "You get $2."
    control(widget, "Button", "Send answer").click()
    assert (trace.run.text, len(shop.refunds), heard[-1].status) == ("You get $2.", 1, "done")
    assert "played by a person" in widget_text(widget) and not buttons(widget)


def test_the_library_alone_gives_advice_after_a_miss(shop, monkeypatch):
    monkeypatch.setattr(Trace, "on_replay_miss", None)
    _, widget = paused(clerk(shop, refunds(5), ReplayMiss("It differs.")))
    control(widget, "Button", "Deny").click()
    assert "Run the cell again" in widget_text(widget)


def test_the_wrong_agent_is_an_error_in_the_form(shop):
    agent = clerk(shop, refunds(5))
    other = replace(agent, definition=replace(agent.definition, name="other"))
    widget = Trace(agent.run("Refund me."), agent=other).widget()
    control(widget, "Button", "Approve").click()
    assert "belongs to the agent 'clerk'" in widget_text(widget) and not shop.refunds


@pytest.mark.parametrize(
    "hidden", "\r\n\x1b\x7f\x9b\xa0\xad\u061c\u200d\u200f\u2028\u202e\u3164\ufe0f\ufeff\U000e0041"
)
def test_no_character_can_hide(hidden):
    assert escape_invisible(f"a{hidden}é课") == f"a{ascii(hidden)[1:-1]}é课"


@settings(max_examples=60)
@given(st.text(), st.text())
@example("a\u202eb", "a\\u202eb")
@example("a\nb", "a\\nb")
def test_two_calls_that_differ_are_shown_differently(one, other):
    shown = [exact_call(ToolCall("run", {"command": text})) for text in (one, other)]
    assert (shown[0] == shown[1]) == (one == other)
    assert shown[0].isprintable()


def test_a_name_cannot_pose_as_two_arguments():
    assert exact_call(ToolCall("t", {"a=1, b": 2})) == 't("a=1, b"=2)'


def test_a_question_is_whole_and_stays_text():
    text = "<img src=x>&amp;" + " " * 50_000 + "end"
    parsed = Parsed(question_html(Pause("1", ToolCall("t", {"a": text}), text, text)))
    shown = "".join(parsed.pieces)
    assert shown.count(text) == 3 and json.dumps(text) in shown
    assert parsed.tags == {"div", "b", "span", "code"}


def test_only_a_diff_is_coloured():
    kinds = ["plain", "plain", "place", "plain", "removed", "added"]
    assert [kind for kind, _ in preview_lines(DIFF)] == kinds
    assert preview_lines("- a list\n+ more") == [("plain", "- a list"), ("plain", "+ more")]
