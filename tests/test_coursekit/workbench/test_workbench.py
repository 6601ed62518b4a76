"""my_agentkit.ipynb as students go through it: replays, borrowing, points and the export."""

import ast
import csv
import re
import shutil
import subprocess
import sys

import pytest
from helpers.answers.answers_my_agentkit import RIGHT_BY_ID
from helpers.html_reader import text_of
from helpers.my_agentkit_notebook import (
    borrowing,
    code_cells,
    definitions_in,
    run_notebook,
    with_answers,
)
from helpers.notebooks import save
from helpers.paths import ROOT
from helpers.strict_servers import Claude, Say

import agentkit
from agentkit.replay import Recording
from agentkit.widgets.trace import trace_html
from coursekit import show_piece
from coursekit.authoring.build import my_agentkit_files
from coursekit.checks.marking import mark
from coursekit.checks.my_agentkit import EXERCISES, PIECES
from coursekit.cli import main
from coursekit.cli.course_update import copy_course
from coursekit.copying import origin
from coursekit.lessons import models
from coursekit.workbench.adapter import our_run
from coursekit.workbench.assembly import lines_of_code

SOLVED, UNTOUCHED = code_cells(), code_cells("exercises")
OTHER_STYLE = with_answers(SOLVED, RIGHT_BY_ID)
WAITING = "waiting for some pieces"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def names():
    """The solved notebook, less its checks and demonstrations."""
    return run_notebook(definitions_in(SOLVED))


def outcomes(names):
    return {each.id: mark(each, [names[PIECES[each.id]]])[0] for each in EXERCISES}


def test_the_exported_files_have_not_drifted():
    for path, text in my_agentkit_files(ROOT).items():
        assert path.read_text(encoding="utf-8") == text, "Run: agentkit build my_agentkit"


def test_our_file_is_small_and_needs_only_the_standard_library():
    source = (ROOT / "solutions/my_agentkit.py").read_text(encoding="utf-8")
    assert 300 < lines_of_code(source) <= 350
    imports = [n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Import | ast.ImportFrom)]
    roots = {getattr(node, "module", node.names[0].name).split(".")[0] for node in imports}
    assert roots < sys.stdlib_module_names


def test_the_solution_uses_every_recorded_reply_and_exports_our_file(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv(models.USAGE_LOG, str(log := tmp_path / "log"))
    names = run_notebook(SOLVED)
    recording = Recording(models.RECORDINGS / "my_agentkit.jsonl")
    used = set(log.read_text(encoding="utf-8").splitlines())
    assert used == {f"recorded {models.fingerprint('small', key)}" for key in recording.entries}
    assert {entry["reply"]["origin"] for entry in recording.entries.values()} == {"live"}
    for name in ("my_agentkit.py", "test_my_agentkit.py"):
        assert (tmp_path / name).read_bytes() == (ROOT / "solutions" / name).read_bytes()

    # A student scrolls back, and runs an early demonstration with the finished library.
    run_notebook([source for source in SOLVED if "if bench.ready" in source], names)
    assert WAITING not in capsys.readouterr().out


@pytest.mark.parametrize("sources", [OTHER_STYLE, borrowing(UNTOUCHED)], ids=["other", "borrowed"])
def test_another_library_replays_every_run_and_works_alone(sources, tmp_path, capsys):
    run_notebook(sources)
    printed = capsys.readouterr().out
    assert WAITING not in printed
    assert "done | paid out: [{'order_id': 'ORD-790', 'amount': 400.0}]" in printed
    assert printed.count("caught: ") == 6
    has_their_words = "Oops! " in (tmp_path / "my_agentkit.py").read_text(encoding="utf-8")
    assert has_their_words == (sources is OTHER_STYLE)
    # -S leaves out site-packages, and so the course.
    script = "from test_my_agentkit import *; test_the_loop(); test_the_guardrails()"
    subprocess.run([sys.executable, "-S", "-c", script], check=True)


@pytest.mark.parametrize(
    "change",
    [
        lambda names, request: {"system": "Be rude."},
        lambda names, request: {"tools": []},
        lambda names, request: {"messages": [names["UserMessage"]("Hi."), *request.messages[1:]]},
        lambda names, request: {"messages": with_result(names, request, content='{"total": 1}')},
        lambda names, request: {"messages": with_result(names, request, is_error=True)},
    ],
    ids=["prompt", "tools", "question", "data", "failure"],
)
def test_a_request_that_means_something_else_is_a_miss(names, change):
    opening = next(source for source in SOLVED if source.startswith("ORDERS_PROMPT"))
    run_notebook(
        [opening, next(s for s in SOLVED if '\ncustomer_text = "How much did' in s)], names
    )
    request = names["Request"](
        names["ORDERS_PROMPT"], names["run"].messages[:3], names["order_tools"]
    )
    assert names["bench"].model(request).text == names["run"].text != ""
    with pytest.raises(agentkit.ModelError, match="own prompts are recorded"):
        names["bench"].model(names["replace"](request, **change(names, request)))


def with_result(names, request, **changes):
    result = names["replace"](request.messages[2].results[0], **changes)
    return [*request.messages[:2], names["ToolResults"]([result])]


def test_a_live_model_gets_the_students_requests_and_its_thinking_back(monkeypatch):
    with Claude() as server:
        server.script(Say(calls=[("lookup_order", {"order_id": "ORD-123"})]), Say("It shipped."))
        monkeypatch.setattr(models, "live_model_name", lambda: "anthropic:test-model")
        monkeypatch.setattr(models, "connect", lambda name: server.connect())
        names = run_notebook(definitions_in(SOLVED))
        tools = names["bench"].tools(names["Shop"]().tools)
        definition = names["AgentDefinition"]("tracker", "", "", ["lookup_order"])
        run = names["Agent"](definition, names["bench"].model, tools).run("Where is it?")
    assert (run.text, server.refused) == ("It shipped.", [])
    assert server.requests[1]["messages"][1]["content"][0]["type"] == "thinking"
    assert "live anthropic:test-model" in " ".join(text_of(trace_html(our_run(run))).split())


def test_the_trace_shows_each_call_of_a_students_script_with_its_own_result(names):
    calls = [names["refund_call"](40), names["refund_call"]("lots")]
    agent, _ = names["refund_agent"](names["scripted"](names["Reply"](calls=calls), "Bye."))
    shown = " ".join(text_of(trace_html(our_run(agent.run("Go.")))).split())
    assert re.search(
        r"scripted, not a real model.*Go\..*40.*Paid\..*lots.*not run.*Bye\..*done", shown
    )


def test_with_every_other_piece_broken_each_piece_keeps_its_point(names):
    right = {name: names[name] for name in PIECES.values()}
    broken = [f"def {name}(*args, **keywords):\n    raise SystemError" for name in right]
    run_notebook(broken, names)
    assert set(outcomes(names).values()) == {"failed"}
    for exercise in EXERCISES:
        assert mark(exercise, [right[PIECES[exercise.id]]])[0] == "passed", exercise.id


def test_a_borrowed_piece_earns_no_point_until_the_student_runs_their_own(names):
    names["bench"].borrow("S0.2", "S6")
    unearned = [id for id, outcome in outcomes(names).items() if outcome != "passed"]
    assert unearned == ["S0.2", "S6.1", "S6.2", "S6.3"]
    assert "borrowed" in mark(EXERCISES[1], [names["record_result"]])[1]
    run_notebook(["ours = record_result\ndef record_result(*args):\n    ours(*args)"], names)
    assert outcomes(names)["S0.2"] == "failed"
    run_notebook([RIGHT_BY_ID["S0.2"]], names)
    assert outcomes(names)["S0.2"] == "passed"
    with pytest.raises(ValueError, match='such as "S0"'):
        names["bench"].borrow("S7")


def test_borrowing_one_piece_does_not_lend_the_next(capsys):
    names = run_notebook([SOLVED[0], 'bench.borrow("S0.1")'])
    assert not names["bench"].ready(0)
    assert "It needs S0.2 (record_result), S0.3" in capsys.readouterr().out


@pytest.mark.parametrize("stage", range(1, 7))
def test_a_student_can_start_at_a_later_stage(stage, capsys):
    start = next(n for n, source in enumerate(SOLVED) if f"bench.size({stage - 1})" in source) + 1
    while f"bench.size({stage - 1})" in SOLVED[start]:  # that cell's other variants
        start += 1
    borrowed = [f'bench.borrow("S{earlier}")' for earlier in range(stage)]
    run_notebook([SOLVED[0], *borrowed, *(s for s in SOLVED[start:] if not s.startswith("check("))])
    printed = capsys.readouterr().out
    assert "Wrote my_agentkit.py" in printed and WAITING not in printed


def test_the_export_replaces_only_a_file_that_nobody_has_edited(names, tmp_path, capsys):
    library, tests = tmp_path / "my_agentkit.py", tmp_path / "test_my_agentkit.py"
    names["bench"].export()
    library.write_bytes(library.read_bytes().replace(b"\n", b"\r\n"))  # as git may on Windows
    tests.write_bytes(edited := tests.read_bytes() + b"# mine\n")
    run_notebook([RIGHT_BY_ID["S0.1"], RIGHT_BY_ID["S5.2"], "bench.export()"], names)
    assert b"Oops! " in library.read_bytes() and tests.read_bytes() == edited
    assert "Kept test_my_agentkit.py" in capsys.readouterr().out

    for content in (library.read_bytes().replace(b"Oops", b"Ouch"), b"", b"\xff my own file"):
        library.write_bytes(content)
        names["bench"].export()
        assert library.read_bytes() == content


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        (
            "def count_tokens(m):\n    return bench and len(repr(m)) // 4",
            "coursekit",
        ),
        ("if True:\n    N = 4\ndef count_tokens(m):\n    return len(repr(m)) // N", "uses N."),
        ("JSON_TYPES = undefined_name", "uses undefined_name."),
        ("def window(max_tokens):\n    return list", "S6.1 (window)"),
    ],
)
def test_code_that_would_not_work_alone_is_not_exported(names, cell, words, tmp_path, capsys):
    try:
        run_notebook([cell], names)
    except NameError:
        names["In"].append(cell)
    names["bench"].export()
    assert words in capsys.readouterr().out
    assert list(tmp_path.iterdir()) == []


def test_the_size_counts_only_the_students_own_pieces_as_theirs(names, monkeypatch):
    shown = []
    monkeypatch.setattr("coursekit.workbench.display", lambda data, raw: shown.append(data))
    names["bench"].size(2)
    names["bench"].borrow("S2.1")
    names["bench"].size(2)
    names["bench"].size(6)
    mine, borrowed, whole = (data["text/plain"] for data in shown)
    assert "added 7, and 7 of" in mine and "added 7, and 4 of" in borrowed
    ours = (ROOT / "solutions/my_agentkit.py").read_text(encoding="utf-8")
    assert f"has {lines_of_code(ours)} lines" in whole


def test_a_lesson_shows_our_piece_folded_above_the_librarys(monkeypatch):
    shown = []
    monkeypatch.setattr("coursekit.workbench.views.display", shown.append)
    show_piece("run_loop", agentkit.Agent._loop)
    folded, _, library = shown[0].data.partition("</details>")
    assert "def run_loop(" in folded and "def _loop(" in library


def test_check_and_grade_mark_the_whole_notebook_or_single_stages(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))
    answers = {"S0.1": "def execute_tool(tool, call):\n    return 1 / 0", "S2.2": "def start_run(:"}
    work = borrowing(with_answers(OTHER_STYLE, answers), ["S1.1"])
    path = save(tmp_path / "class/Ada/homework.ipynb", *work)
    assert main(["check", str(path)]) == 1
    report = capsys.readouterr().out
    assert re.findall(r"(?m)^  (S\S+)  (failed|not attempted)", report) == [
        ("S0.1", "failed"),
        ("S1.1", "not attempted"),
        ("S2.2", "failed"),
    ]
    assert "19 of 22 exercises passed." in report

    copy = copy_course(tmp_path / "my-course").folder
    shutil.copy(path, copy / "exercises/my_agentkit.ipynb")
    monkeypatch.chdir(copy)
    assert main(["check", "S4"]) == 0
    assert "4 of 4 exercises passed." in capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    main(["grade", "class", "--out", "marks", "--unconfined", "--exercises", "S1", "S3"])
    with (tmp_path / "marks/grades.csv").open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    points = {name.split()[0]: value for name, value in row.items() if re.match(r"S\d", name)}
    assert points == {"S1.1": "0", "S1.2": "1", "S3.1": "1", "S3.2": "1", "S3.3": "1", "S3.4": "1"}


def test_copy_tiny_writes_one_file_and_its_tests_and_overwrites_nothing(tmp_path, capsys):
    assert main(["copy", "project", "--tiny"]) == 0
    written = {path.name: path.read_bytes() for path in (tmp_path / "project").iterdir()}
    names = ["my_agentkit.py", "test_my_agentkit.py"]
    record = f"# Made by `agentkit copy --tiny`. Commit: {origin.commit()}\n".encode()
    assert written == {name: record + (ROOT / "solutions" / name).read_bytes() for name in names}
    (tmp_path / "project/my_agentkit.py").unlink()
    assert main(["copy", "project", "--tiny"]) == 2
    assert [path.name for path in (tmp_path / "project").iterdir()] == ["test_my_agentkit.py"]
    assert main(["copy", "other", "--tiny", "--with", "mcp"]) == 2
    assert not (tmp_path / "other").exists()
