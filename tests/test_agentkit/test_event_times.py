import time

from helpers.agents import call, calls, make_agent
from helpers.paths import TESTS

from agentkit import Run


def test_each_event_has_its_time_which_is_saved_but_not_shown_or_compared(monkeypatch):
    ticks = iter(range(1, 100))
    monkeypatch.setattr(time, "time", lambda: float(next(ticks)))
    agent = make_agent(calls(call("add", a=1)), "Done.")
    first, second = agent.run("Go."), agent.run("Go.")
    times = [event.time for event in Run.from_json(first.to_json()).events]
    assert times == list(range(1, len(first.events) + 1))
    assert first.events == second.events and repr(first.events) == repr(second.events)


def test_a_run_that_was_saved_without_times_opens_with_none():
    run = Run.load(TESTS / "fixtures" / "scripted_run_v1.json")
    assert {event.time for event in Run.from_json(run.to_json()).events} == {None}
