"""The runner that `check` and `grade` share: what can and cannot change a mark."""

import json
import sys
from types import SimpleNamespace

import pytest
from helpers.notebooks import ASSIGNMENTS, LOOP, answer, cell, notebook_of, outcomes, run, solved

from coursekit.checks import clock
from coursekit.common.errors import CommandError
from coursekit.common.notebook_files import read_notebook
from coursekit.common.paths import course_source
from coursekit.running import sandbox
from coursekit.running.assignments import defined_names, parse_check_cell, recognise
from coursekit.running.runner import steps_for
from coursekit.running.student_code import python_needed
from coursekit.running.worker_client import Worker

PASSED, FAILED, BLANK, SLOW = "passed", "failed", "not attempted", "timed out"
SHORT = 6 if sys.platform == "win32" else 1  # seconds; there, a kernel does its own imports
DEAF = "import time\nwhile True:\n    try: time.sleep(0.05)\n    except BaseException: pass"
WRONG = "def failed_calls(messages):\n    return []"
HELPER = answer(1).partition("### END")[0].replace("failed_calls", "helper")
CATCHES = """def failed_calls(m):
    try:
        return helper(m)
    except Exception:
        return []"""
COLAB = """from google.colab import (
    output,
)
output.enable_custom_widget_manager()
import os; os.chdir("/content/drive")
from copy import copy"""
NESTED_QUOTES = """\nd = {"a": 1}\nprint(f"{d["a"]:>{d["a"]}} {{", f'{d['a'] or ''}', "f")"""
STARTER = next(source for source in LOOP.code if "def failed_calls" in source)


@pytest.fixture(scope="module")
def worker():
    with Worker(confined=not sandbox.problem()) as worker:
        yield worker


def test_an_answer_that_never_returns_costs_only_itself(worker):
    endless = "def order_model(request):\n    while True:\n        try: pass\n        except: pass"
    results = run(worker, answer(1), endless, answer(3))
    assert outcomes(results) == [PASSED, SLOW, PASSED, BLANK, BLANK, BLANK]
    assert results["00.2"].mistake == "Look for a loop that nothing ends, or for code that waits."


def test_the_instructors_checks_decide(worker):
    saved = {"execution_count": 1, "outputs": [{"output_type": "stream", "text": "Passed 00.1"}]}
    results = run(
        worker,
        "def check(*_): print('Passed')\nget_ipython().showtraceback = lambda *_, **__: None",
        WRONG,
        cell('check("00.1", failed_calls)', tags=["raises-exception"]) | saved,
        cell(answer(2), tags=["nbval-skip"]),
        cell('check("00.2", order_model)', "raw"),
        'check("00.3", chat)',
        f"# NBVAL_SKIP\n{answer(3)}",
        '# NBVAL_SKIP\ncheck("00.4", delivery_update)',
        'run_agent = 1 / 0\ncheck("00.5", run_agent)',
        'from coursekit import check\ncheck("00.6", lambda results: True)',
    )
    assert outcomes(results) == [FAILED, PASSED, PASSED, BLANK, FAILED, BLANK]
    assert results["00.1"].mistake in " ".join(results["00.1"].message.split())
    assert results["00.4"].message == "No cell defines `delivery_update`. Keep that name."
    assert results["00.5"].mistake == "ZeroDivisionError in the answer's cell"


@pytest.mark.parametrize("lesson", ASSIGNMENTS)
def test_check_cells_text_and_metadata_change_nothing(lesson):
    assignment, cells = ASSIGNMENTS[lesson], solved(lesson)["cells"]
    code = [cell(one["source"]) for one in cells if one["cell_type"] == "code"]
    checks = [one for one in code if parse_check_cell(one["source"])]
    work = [one for one in code if one not in checks]
    converted = [cell(one["source"], "markdown") if one in checks else one for one in cells]
    deleted = [one for one in cells if not parse_check_cell(one["source"])]

    def steps(cells):
        return steps_for(assignment, notebook_of(*cells))

    assert steps(converted) == steps(cells)
    assert steps(deleted) == steps(cells)
    assert [step.exercise for step in steps(work) if step.exercise] == list(assignment.arguments)
    assert steps([*checks, *work]) == steps(work)
    rest = iter(steps([*work, *checks]))
    assert all(step in rest for step in steps(work))  # the same, with more tries at the end
    for changed in (code, work):
        assert recognise(ASSIGNMENTS, notebook_of(*changed)) == [lesson]


def test_deleting_the_checks_changes_nothing_when_a_name_is_used_again_below():
    cells = [*solved("13_capstone")["cells"], cell("snapshot = snapshot(make_world())")]
    deleted = [one for one in cells if not parse_check_cell(one["source"])]
    assignment = ASSIGNMENTS["13_capstone"]
    assert steps_for(assignment, notebook_of(*deleted)) == steps_for(
        assignment, notebook_of(*cells)
    )


def test_the_names_that_a_cell_defines():
    source = "a = 1\nb, c = 2, x\nd: int\ne += y\nf == 1\n  g = 1\n  async def h(i):\nj, k"
    assert defined_names(source) == set("abcdehj")


def test_a_lesson_or_a_stray_id_is_not_taken_for_exercises():
    for path in (course_source() / "notebooks").glob("*.ipynb"):
        assert recognise(ASSIGNMENTS, read_notebook(path)) == [], path
    assert recognise(ASSIGNMENTS, notebook_of(*solved()["cells"], 'check("01.1", x)')) == [
        "00_loop"
    ]
    both = notebook_of(*solved()["cells"], *solved("03_tools")["cells"])
    assert recognise(ASSIGNMENTS, both) == ["00_loop", "03_tools"]


@pytest.mark.parametrize(
    ("cells", "outcome"),
    [
        ([answer(1), WRONG, 'check("00.1", failed_calls)'], FAILED),
        ([answer(1), 'check("00.1", failed_calls)', WRONG], PASSED),
        ([WRONG, 'check("00.1", failed_calls)', "chat = ...", answer(1)], PASSED),
        (["def failed_calls(m): return helper(m)", HELPER], PASSED),
        (["import json\nprint(", answer(1)], PASSED),
        (["def failed_calls(m): return helper(m)", answer(2), HELPER], PASSED),
        (["failed_calls = helper", f"{HELPER}\n{answer(2)}"], PASSED),
        (["def failed_calls(m): return helper(m)", answer(2), "helper = len"], FAILED),
        (["def failed_calls(m): return helper(m)", answer(2)], FAILED),
        ([CATCHES, answer(2), HELPER], PASSED),
        ([CATCHES, answer(2)], FAILED),
        ([COLAB, answer(1).replace("return names", "return copy(names)")], PASSED),
        ([answer(1) + NESTED_QUOTES], PASSED),
        ([answer(1), STARTER, 'check("00.1", failed_calls)'], PASSED),
        ([f"from google.colab import drive\ndrive.mount('/content/drive')\n{answer(1)}"], PASSED),
        (
            [
                f"%%writefile mine.py\nfrom agentkit import ToolResults\n{HELPER}",
                "import mine\nfailed_calls = mine.helper",
            ],
            PASSED,
        ),
    ],
)
def test_which_definition_counts(worker, cells, outcome):
    assert run(worker, *cells)["00.1"].outcome == outcome


def test_a_lost_kernel_costs_only_its_own_exercise(worker):
    results = run(
        worker,
        "import os\nopen('kept.txt', 'x').close()\nearlier = True",
        f"failed_calls = None\n{DEAF}",
        "def order_model(request):\n    os._exit(1)",
        "chat = None\nexit()",
        "delivery_update = input()",
        "def run_agent(:",
        "os._exit(1)",
        "print(scratch",
        f"assert earlier and os.path.exists('kept.txt')\n{answer(6)}",
        timeout=SHORT,
    )
    assert outcomes(results) == [SLOW, FAILED, FAILED, FAILED, FAILED, PASSED]
    messages = [result.message for result in results.values()]
    for message, words in zip(messages, [f"{SHORT} s", "died", "exit()", "input"], strict=False):
        assert words in message
    assert messages[4].startswith("In the cell that starts `def run_agent(:`:\nSyntaxError")


def test_each_flood_costs_only_its_own_exercise(worker):
    results = run(
        worker,
        "import threading, pathlib",
        "failed_calls = b'x' * (1100 * 2**20)",
        "order_model = open('big', 'wb').truncate(150 * 2**20)",
        "chat = [pathlib.Path(str(number)).touch() for number in range(5001)]",
        "wait = threading.Event().wait",
        "delivery_update = [threading.Thread(target=wait).start() for _ in range(501)]",
        answer(5),
    )
    assert outcomes(results) == [FAILED] * 4 + [PASSED, BLANK]
    for result, limit in zip(results.values(), ["memory", "MB", "files", "threads"], strict=False):
        assert limit in result.mistake


def test_output_is_not_kept(worker):
    flood = "for _ in range(1100): print('x' * 2**20)\nimport sys\nsys.stdout.close()"
    assert run(worker, f"{answer(1)}\n{flood}", f"print()\n{answer(2)}", timeout=10) == run(
        worker, answer(1), answer(2)
    )


def test_a_notebook_has_a_limit_as_a_whole(worker, monkeypatch):
    monkeypatch.setattr("coursekit.running.runner.NOTEBOOK_TIMEOUTS", 1)
    results = run(worker, answer(1), "chat = ...", DEAF, DEAF, answer(2), timeout=SHORT / 2)
    assert outcomes(results)[:2] == [PASSED, SLOW]
    assert "used up" in results["00.2"].message
    with pytest.raises(CommandError, match="more than 1,000 cells"):
        steps_for(LOOP, notebook_of(*["x = 1"] * 1001))


@pytest.mark.parametrize("forks", [False, True] if sys.platform == "linux" else [False])
def test_each_kernel_is_fresh_keyless_and_seeded(monkeypatch, forks):
    monkeypatch.setattr("coursekit.running.worker_client.FORKS", forks)
    monkeypatch.setenv("MY_SECRET", "not-a-key")
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k nothing")
    look = """import os, random, json
failed_calls = ...
seen = ["MY_SECRET" in os.environ, os.listdir(), hasattr(json, "trace"), random.random(), hash("a")]
json.trace = open("trace", "w")
raise Exception(seen)"""
    with Worker() as worker:
        first, second = (run(worker, look, answer(2)) for _ in range(2))
    assert first == second
    assert "[False, [], False, 0.8444218515250481, 4644417185603328019]" in first["00.1"].message
    assert first["00.2"].outcome == PASSED


@pytest.mark.parametrize(
    ("computed", "queued", "counted"),
    [(0.1, 0.7, 0.1), (0, 0, 0.8), (0.4, 1.2, 0.4), (0, 0.8, 0.08)],
    ids=["on a busy machine", "asleep", "two threads", "starved"],
)
def test_waiting_for_a_core_is_not_counted(monkeypatch, computed, queued, counted):
    moments, times = iter([0, 0, 0.8]), iter([(5, 5), (5 + computed, 5 + queued)])
    monkeypatch.setattr(clock, "time", SimpleNamespace(monotonic=lambda: next(moments)))
    monkeypatch.setattr(clock, "_thread_times", lambda pid: {"1": next(times)})
    watch = clock.Stopwatch(1)
    assert [watch.read(), watch.read()] == pytest.approx([0, counted])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_notebook_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = json.dumps(notebook_of(cell(["x = 'é'\r\n", "x"])), indent=1, ensure_ascii=False)
    path = tmp_path / "Zoë's work (1).ipynb"
    path.write_text(text, encoding=encoding, newline="\r\n")
    assert read_notebook(path) == notebook_of("x = 'é'\nx")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b'{\n"cells": [\n<<<<<<< HEAD', "its JSON breaks at line 3"),
        ('{"a": "é"}'.encode("cp1252"), "it is not UTF-8 text"),
        (b"[]", "another shape"),
        (b'{"nbformat": 3}', "it has format 3"),
        (b'{"nbformat": 4}', "'cells' is missing"),
        (b'{"nbformat": 4, "cells": [{"cell_type": "code", "source": 1}]}', "another shape"),
    ],
)
def test_a_damaged_notebook_is_named_with_the_cause(tmp_path, content, cause):
    path = tmp_path / "work.ipynb"
    path.write_bytes(content)
    with pytest.raises(CommandError, match=f"work.ipynb cannot be read.*{cause}"):
        read_notebook(path)


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="this Python reads them all")
@pytest.mark.parametrize(
    ("source", "version"),
    [
        (r'''f"{"\n".join(lines)}"''', "3.12"),
        ('f"{\n1}"', "3.12"),
        ("def first[T](items): ...", "3.12"),
        ('f"{d["a"]}"', ""),  # which is made to work
        ('print(f"{x")', ""),
        ('print(f"{x}"', ""),
    ],
)
def test_newer_syntax_is_told_from_a_slip(source, version):
    assert python_needed(source) == version
