"""Attachments in the course's panels and in ReAct, and lesson 12's receipt."""

import pytest
from helpers.html_reader import Parsed, text_of, widgets_in

from agentkit import Agent, AgentDefinition, Attachment, Reply, ToolCall, scripted, tool
from agentkit.replay import Recording, ReplayMiss
from coursekit.lessons.replay_miss_panel import panel_for_miss
from coursekit.react import react
from coursekit.shop import RECEIPT

READER = AgentDefinition("reader", "Reads.", "Read.", ["look"])
PHOTO, BILL = Attachment(RECEIPT), Attachment(b"%PDF-1.4", name="bill.pdf")


def reader(model, seen):
    return Agent(READER, model, [tool(lambda: seen, name="look")])


@pytest.mark.parametrize(("sent", "seen", "number"), [(PHOTO, BILL, 1), (BILL, PHOTO, 3)])
def test_a_miss_names_a_changed_picture_and_its_panel_shows_it(tmp_path, sent, seen, number):
    def live(request):
        return Reply("Done.") if request.messages[1:] else Reply(calls=[ToolCall("look")])

    reader(Recording(tmp_path / "r.jsonl", live), BILL).run("Read.", attachments=[BILL])
    with pytest.raises(ReplayMiss, match=f"differs in the attachments of message {number}") as miss:
        reader(Recording(tmp_path / "r.jsonl"), seen).run("Read.", attachments=[sent])

    panel = panel_for_miss(miss.value)
    (request,) = (each.value for each in widgets_in(panel.stage) if hasattr(each, "value"))
    assert "img" in Parsed(request).tags and "receipt.png image/png" in text_of(request)


def test_react_passes_attachments_on():
    script, requests = scripted("Action: look\nAction Input: {}", "Final Answer: Done."), []
    model = react(lambda request: requests.append(request) or script(request))
    reader(model, ["A bill.", BILL]).run("Read.", attachments=[PHOTO])
    question, _, observation = requests[-1].messages
    assert (question.attachments, observation.attachments) == ((PHOTO,), (BILL,))
    assert observation.text == "Observation: A bill."
