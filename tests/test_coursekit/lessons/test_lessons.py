"""The lessons against their recordings, and against models that behave quite differently."""

import json
import re
from functools import partial

import pytest
from helpers.lesson_cells import code_cells, run_cells, saved
from helpers.paths import ROOT
from helpers.strict_servers import Claude, Say

from agentkit import ModelError, connect
from agentkit.replay import Recording
from coursekit import course_model
from coursekit.authoring.record import variants
from coursekit.common.notebook_files import read_notebook
from coursekit.experiments import Experiment
from coursekit.lessons import models as lessons
from coursekit.relay.model import LABEL
from coursekit.worlds import routing, tasks

each_lesson = pytest.mark.parametrize(
    "path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem
)


def entries(path):
    for size in lessons.SIZES:
        file = lessons.recording_path(lessons.RECORDINGS, path.stem, size)
        if file.exists():
            yield from ((size, key, entry) for key, entry in Recording(file).entries.items())


@each_lesson
def test_every_variant_replays_and_the_saved_outputs_are_current(path, tmp_path, monkeypatch):
    log, shown = tmp_path / "log", []
    monkeypatch.setenv(lessons.USAGE_LOG, str(log))
    monkeypatch.setattr("coursekit.lessons.source_display.display", shown.append)
    monkeypatch.setattr("coursekit.workbench.views.display", shown.append)
    cells = code_cells(path)
    assert max(len(variants(cell)) for cell in cells) >= 3

    # Students run a cell twice, and that must make no request that is not recorded.
    names = run_cells(form for cell in cells for form in [*variants(cell), cell])

    used = {line.split()[1] for line in log.read_text(encoding="utf-8").splitlines()}
    stored = {lessons.fingerprint(size, key) for size, key, _ in entries(path)}
    assert used == stored, "Run: agentkit record"
    stale = "Run: agentkit build --outputs"
    listings = (item.data for item in shown if item.data.startswith(("From ", "<details><summ")))
    sources = list(dict.fromkeys(listings))
    assert sources == saved(path, "text/markdown") != [], stale
    for experiment in (value for value in names.values() if isinstance(value, Experiment)):
        assert repr(experiment) in saved(path, "text/plain"), stale
        fewest = 12 if experiment.title.endswith("names the right team") else 20  # only practice
        assert all(rate.total >= fewest for rate in experiment.rates.values())


@each_lesson
def test_a_score_quoted_in_the_text_is_in_the_output(path):
    cells = read_notebook(path)["cells"]
    prose = " ".join(cell["source"] for cell in cells if cell["cell_type"] == "markdown")
    outputs = json.dumps([cell["outputs"] for cell in code_cells(path)])
    assert [n for n in re.findall(r"(\d+) of 24", prose) if f" {n}/24" not in outputs] == []


@each_lesson
def test_each_recorded_reply_names_its_real_model_and_settings(path):
    for size, _, entry in entries(path):
        reply = entry["reply"]
        if reply["origin"] == "relayed":
            assert (size, reply["model"], reply["seconds"]) == ("large", LABEL, 0)
            assert not any(reply["usage"].values())
        else:
            assert reply["origin"] == "live"
            assert reply["model"] and reply["usage"]["input_tokens"] > 0
        assert entry["settings"]


@each_lesson
def test_links_lead_somewhere(path):
    text = " ".join(c["source"] for c in read_notebook(path)["cells"] if "outputs" not in c)
    links = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert f"../exercises/{path.name}" in links
    assert [link for link in links if not (path.parent / link).is_file()] == []


@pytest.fixture
def few_tasks(monkeypatch):
    for name in ("NO_ORDER_ID", "WITH_ORDER_ID", "SHARED_NAME", "WHICH_TOOL", "OVER_THE_LIMIT"):
        monkeypatch.setattr(tasks, name, getattr(tasks, name)[:2])
    for name in ("PRACTICE", "HELD_OUT"):
        monkeypatch.setattr(routing, name, getattr(routing, name)[:1])


@pytest.mark.live
@each_lesson
def test_the_lesson_runs_on_the_model_that_is_set(path, few_tasks, monkeypatch):
    """Every cell runs, and every request gets a reply. The experiments have fewer tasks."""
    monkeypatch.delenv("PYTEST_VERSION")  # under pytest, a lesson would replay
    monkeypatch.chdir(path.parent)
    assert lessons.live_model_name(), "Set AGENTKIT_MODEL to run the live tests."
    replies, errors = [], []

    def ask(model, request):
        try:
            replies.append(reply := model(request))
        except ModelError as error:  # an experiment would only count it as not run
            errors.append(error)
            raise
        return reply

    monkeypatch.setattr(lessons, "connect", lambda name: partial(ask, connect(name)))
    names = run_cells(code_cells(path))
    print(f"{path.stem}: {len(replies)} replies")
    # Lesson 12 goes on without its picture.
    assert replies and [error for error in errors if "reads only text" not in str(error)] == []
    experiments = [value for value in names.values() if isinstance(value, Experiment)]
    trials = [trial for each in experiments for arm in each.trials.values() for trial in arm]
    assert [trial.error for trial in trials if "crashed" in trial.error] == []


def never_calls(body):
    return Say("I would rather not.")


def only_fumbles(body):
    return Say("Action: x\nAction Input: {", calls=[("no_such_tool", {}), ("lookup_order", {})])


@each_lesson
@pytest.mark.parametrize("behaviour", [never_calls, only_fumbles])
def test_no_cell_assumes_a_particular_reply(path, behaviour, few_tasks, monkeypatch):
    with Claude() as server:
        server.script(*[behaviour] * 500)
        monkeypatch.setattr(lessons, "live_model_name", lambda: "anthropic")
        monkeypatch.setattr(lessons, "connect", lambda name: server.connect())
        run_cells(code_cells(path))
    assert server.requests and server.refused == []


def test_a_lesson_does_not_go_live_under_test(monkeypatch):
    monkeypatch.delenv("AGENTKIT_OFFLINE")
    monkeypatch.setenv("AGENTKIT_MODEL", "ollama:anything")
    model = course_model("00_loop")
    assert isinstance(model, Recording) and model.live is None


def test_an_unknown_lesson_names_the_known_ones():
    with pytest.raises(ValueError, match="00_loop, 01_definition"):
        course_model("loop")
