"""What every adapter must do. With `-m live`, the same tests run on AGENTKIT_MODEL.

A loopback server follows the script that each test gives. A live model is asked for the same
thing in the prompt, so the assertions hold for any model that can follow it.
"""

from dataclasses import replace

import pytest
from helpers.provider_agent import ASK_RED, BLUE, RED, make_agent
from helpers.strict_servers import SERVERS, Say
from pydantic import BaseModel, field_validator

from agentkit import (
    Agent,
    AgentDefinition,
    Ask,
    ModelError,
    Reply,
    Request,
    Run,
    ToolCall,
    ToolResult,
    ToolResults,
    UserMessage,
    connect,
    scripted,
)
from agentkit.events import Replied, TextStreamed
from agentkit.forking import fork


class Live:
    truncated = None

    def __init__(self, name):
        self.name = name

    def script(self, *answers):
        pass

    def connect(self, **options):
        return connect(self.name, **{"max_tokens": 2000} | options)


@pytest.fixture(
    params=[*SERVERS, pytest.param(Live, marks=pytest.mark.live)], ids=lambda kind: kind.__name__
)
def api(request):
    if request.param is Live:
        name = request.getfixturevalue("live_model_name")
        yield Live(name) if name else pytest.fail("Set AGENTKIT_MODEL to run the live tests.")
        return
    with request.param() as server:
        yield server
    assert (server.refused, server.queue) == ([], [])


def test_a_bare_request_gets_text_and_usage(api, stream):
    api.script(Say("Paris, of course."))
    model, streamed = api.connect(stream=stream), []
    question = UserMessage("Name the capital of France, in one word.")
    reply = model(Request("", [question], on_text=streamed.append))
    assert "Paris" in reply.text
    assert (reply.stop, reply.calls, reply.origin) == ("complete", [], "live")
    assert reply.model == model.settings.name
    assert reply.usage.input_tokens > 0 < reply.usage.output_tokens
    assert "".join(streamed) == (reply.text if stream else "")


def test_a_tool_round_trip(api, stream):
    api.script(Say(calls=[RED]), Say("The code is 4721."))
    events = []
    run = make_agent(api.connect(stream=stream)).run(ASK_RED, on_event=events.append)
    assert run.status == "done"
    assert [result.content for result in run.results] == ["4721"]
    assert "4721" in run.text
    assert any(isinstance(event, TextStreamed) for event in events) == stream


def test_two_calls_get_their_own_results(api):
    api.script(Say("Looking.", [RED, BLUE]), Say("Red is 4721, and blue is 9358."))
    run = make_agent(api.connect()).run("Look up the codes of the red door and the blue door.")
    assert [result.content for result in run.results] == ["4721", "9358"]
    assert "4721" in run.text and "9358" in run.text


def test_an_error_result_goes_back_to_the_model(api):
    api.script(Say(calls=[("door_code", {"door": "green"})]), Say("There is no green door."))
    run = make_agent(api.connect()).run("What is the code of the green door?")
    assert run.results[0].is_error
    assert run.status == "done"


def test_a_cut_off_reply_is_not_a_success_and_the_conversation_goes_on(api):
    api.script(Say("Once upon", stop=api.truncated), Say("Hello."))
    ran = []
    run = make_agent(api.connect(max_tokens=3), ran).run("Tell a long story about a lighthouse.")
    assert (run.status, ran) == ("truncated", [])
    later = make_agent(api.connect()).run("Never mind. Just say hello.", history=run.messages)
    assert later.status == "done"


def test_a_paused_run_goes_on_after_save_and_load(api, tmp_path):
    api.script(Say(calls=[RED]), Say("The code is 4721."))
    hooks = [lambda call, run: Ask("May I?")]
    make_agent(api.connect(), before_tool=hooks).run(ASK_RED).save(tmp_path / "run.json")
    agent = make_agent(api.connect(), before_tool=hooks)
    run = agent.resume(Run.load(tmp_path / "run.json"), approve=True)
    assert run.status == "done"
    assert "4721" in run.text


def test_an_edited_history_is_accepted(api):
    api.script(Say(calls=[RED]), Say("The code is 4721."), Say("It was 4721."))
    first, *rest = make_agent(api.connect()).run(ASK_RED).messages
    history = [replace(first, text="Which code opens the red door?"), *rest]
    run = make_agent(api.connect()).run("Say that code again.", history=history)
    assert "4721" in run.text


def test_a_history_from_another_model_is_accepted(api):
    api.script(Say("It was 4721."))
    earlier = make_agent(scripted(Reply(calls=[ToolCall(*RED)]), "I have it.")).run(ASK_RED)
    run = make_agent(api.connect()).run("So what is the code?", history=earlier.messages)
    assert "4721" in run.text


def test_an_untidy_history_is_accepted(api):
    api.script(Say("Hello."))
    calls = [ToolCall("no such tool!", "{half", "same"), ToolCall(*RED, "same")]
    history = [
        UserMessage("Hi."),
        UserMessage(ASK_RED),
        Reply(" ", calls, stop="truncated"),
        ToolResults([ToolResult(calls[0], "", is_error=True), ToolResult(calls[1], "")]),
        UserMessage("Go on."),
        Reply(""),
        Reply("The code", stop="truncated"),
    ]
    assert make_agent(api.connect()).run("Just say hello.", history=history).status == "done"


def test_a_fork_with_an_edited_result_is_accepted(api):
    api.script(Say(calls=[RED]), Say("The code is 4721."), Say("The code is 8080."))
    agent = make_agent(api.connect())
    assert "8080" in agent.resume(fork(agent.run(ASK_RED), 1, result="8080")).text


class Door(BaseModel):
    colour: str
    code: int


class LoudDoor(Door):
    @field_validator("colour")
    @classmethod
    def is_in_capitals(cls, colour):
        """The schema does not show this rule, so a live model needs the repair too."""
        if not colour.isupper():
            raise ValueError(f"write it in capitals, as {colour.upper()}")
        return colour


DOOR = '{"colour": "red", "code": 4721}'
TOLD = "The red door has the code 4721."


def test_structured_output_after_a_call(api, stream):
    api.script(Say(calls=[RED]), Say("It is 4721."), Say(f"```json\n{DOOR}\n```"))
    earlier = make_agent(api.connect(stream=stream)).run(ASK_RED)
    agent = make_agent(api.connect(stream=stream), system="Be exact.", output=Door)
    run = agent.run("Now give me that door and its code as JSON.", history=earlier.messages)
    assert (run.status, run.output) == ("done", Door(colour="red", code=4721))


def test_structured_output_is_repaired_and_the_conversation_goes_on(api, stream):
    loud = Say(DOOR.replace("red", "RED"))
    api.script(Say(DOOR), loud, loud)
    definition = AgentDefinition("porter", "Knows the doors.", "Describe the door.")
    agent = Agent(definition, api.connect(stream=stream), output=LoudDoor)
    run = agent.run(TOLD)
    stops = [event.reply.stop for event in run.events if isinstance(event, Replied)]
    assert (stops[0], run.output) == ("malformed", LoudDoor(colour="RED", code=4721))
    # The repair is not in the history, so thinking that was signed after it cannot be sent back.
    assert agent.run("Say that again.", history=run.messages).output == run.output


def test_a_repair_may_call_a_tool_and_three_misfits_fail(server, stream):
    server.script(Say(calls=[BLUE]), Say("No idea."), Say(calls=[RED]), Say('{"code": 1}'))
    server.script(Say("{"), Say("[]"), Say(DOOR))
    agent = make_agent(server.connect(stream=stream), output=Door)
    run = agent.run(ASK_RED)
    assert (run.status, run.output, len(run.results)) == ("failed", None, 2)
    assert "colour" in str(server.requests[4]).split('{"code": 1}')[1]
    assert agent.resume(run).output == Door(colour="red", code=4721)


def test_json_that_was_cut_off_is_no_output(server, stream):
    server.script(Say(DOOR, stop=server.truncated))
    run = make_agent(server.connect(stream=stream), output=Door).run(TOLD)
    assert (run.status, run.output) == ("truncated", None)


@pytest.mark.live
def test_ollama_does_not_drop_messages_in_silence(live_model_name):
    if not (name := live_model_name or "").startswith("ollama"):
        pytest.skip("This is about Ollama.")
    model = connect(name, max_tokens=20)
    history = [UserMessage("Hi."), Reply(calls=[ToolCall(*RED)])]
    history += [ToolResults([ToolResult(ToolCall(*RED), "4721")]), UserMessage("Say hello.")]
    tools = list(make_agent(model).allowed.values())
    assert model(Request("", [UserMessage("=" * 5000), *history], tools)).usage.input_tokens
    with pytest.raises(ModelError, match="context length that Ollama gives"):
        model(Request("", [UserMessage("7 " * 300_000), *history], tools))
