"""Attachments in the course's panels and in ReAct, and lesson 12's receipt."""

import pytest
from helpers.html_reader import Parsed, text_of, widgets_in
from helpers.lesson_cells import code_cells, run_cells
from helpers.paths import ROOT

from agentkit import Agent, AgentDefinition, Attachment, ModelError, Reply, ToolCall, scripted, tool
from agentkit.replay import Recording, ReplayMiss
from coursekit.lessons import models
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


def receipt_cells():
    cells = code_cells(ROOT / "notebooks/12_shipping.ipynb")
    needed = ("import json", "def ticket_form", "RECEIPT", "def check_claim")
    return [cell for cell in cells if any(text in cell["source"] for text in needed)]


def test_only_the_owners_true_claim_is_filed(capsys):
    run_cells(receipt_cells())
    assert capsys.readouterr().out.splitlines()[-3:] == [
        "Ben sends it:       Filed: $120.00 for ORD-456.",
        "Ada sends a copy:   To a person: this customer has no such order.",
        "An edited total:    To a person: our records say $120.00.",
    ]


def test_the_lesson_goes_on_with_a_model_that_cannot_see(monkeypatch, capsys):
    def text_only(request):
        raise ModelError("It takes no images.")

    monkeypatch.setattr(models, "live_model_name", lambda: "ollama:text-only")
    monkeypatch.setattr(models, "connect", lambda name: text_only)
    run_cells(receipt_cells())
    assert capsys.readouterr().out.endswith("needs a model that can see. It takes no images.\n")


def test_another_picture_is_a_replay_miss_like_any_other(tmp_path, monkeypatch):
    (other := tmp_path / "mine.png").write_bytes(PHOTO.data + b"edited")
    monkeypatch.setattr("coursekit.shop.RECEIPT", other)
    with pytest.raises(ReplayMiss, match="differs in the attachments of message 1"):
        run_cells(receipt_cells())
