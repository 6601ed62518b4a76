"""The nbval runner, on notebooks whose `check` is a stand-in that writes the same result lines."""

import json

import pytest

from coursekit.errors import CommandError
from coursekit.notebook_files import read_notebook
from coursekit.runner import Result, run_exercises

STAND_IN = """
import json, os
def check(id, right):
    with open(os.environ["AGENTKIT_RESULTS"], "a") as file:
        outcome = "passed" if right else "failed"
        print(json.dumps({"id": id, "outcome": outcome, "message": ""}), file=file)
    assert right
"""


def notebook_of(*cells):
    cells = [{"source": cell} if isinstance(cell, str) else cell for cell in cells]
    return {"nbformat": 4, "cells": [{"cell_type": "code", "metadata": {}} | c for c in cells]}


def test_only_a_positive_result_counts(monkeypatch):
    monkeypatch.setenv("AGENTKIT_MODEL", "anthropic:any")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-a-key")
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k nothing")
    monkeypatch.delenv("AGENTKIT_OFFLINE")
    saved = {"execution_count": 1, "outputs": [{"output_type": "stream", "text": "passed"}]}
    notebook = notebook_of(
        STAND_IN,
        'check("0.1", True)',
        {"source": 'check("0.2", False)', **saved},
        '# NBVAL_SKIP\ncheck("0.3", True)',
        {"source": 'check("0.4", True)', "metadata": {"tags": ["nbval-skip"]}},
        {"source": 'check("0.5", True)', "cell_type": "raw"},
        '# check("0.6", True)',
        {"source": 'check("0.7", False)', "metadata": {"tags": ["raises-exception"]}},
        "def answer(:",
        'check("0.8", answer())',
        "name = input()",
        'check("0.9", name)',
        "live = {'AGENTKIT_MODEL', 'ANTHROPIC_API_KEY'} & set(os.environ)",
        'check("0.10", not live and os.environ["AGENTKIT_OFFLINE"] == "1")',
        "get_ipython().showtraceback = lambda *_, **__: None",
        'check("0.11", False)',
    )
    results = run_exercises(notebook, [f"0.{number}" for number in range(1, 13)], timeout=30)
    assert [result.outcome for result in results.values()] == [
        *["passed", "failed"],
        *["not attempted"] * 4,
        *["failed", "failed", "failed", "passed", "failed", "not attempted"],
    ]
    assert "deleted or skipped" in results["0.12"].message
    assert results["0.8"].message.startswith("In the cell that starts `def answer(:`:\nSyntaxError")
    assert "input" in results["0.9"].message


def test_a_lost_kernel_costs_only_its_own_exercise():
    deaf = "import time\nwhile True:\n    try: time.sleep(0.05)\n    except BaseException: pass"
    notebook = notebook_of(
        STAND_IN + "earlier = True",
        'check("0.1", True)',
        deaf,
        'check("0.2", never_set)',
        'check("0.3", os._exit(1))',
        "exit()",
        'check("0.4", never_set)',
        'check("0.5", earlier)',
    )
    results = run_exercises(notebook, ["0.1", "0.2", "0.3", "0.4", "0.5"], timeout=2)
    assert results["0.1"] == results["0.5"] == Result("passed")
    assert results["0.2"].outcome == "timed out"
    assert results["0.3"].outcome == results["0.4"].outcome == "failed"
    assert "kernel died" in results["0.3"].message
    assert "exit()" in results["0.4"].message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_notebook_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = json.dumps(notebook_of({"source": ["x = 'é'\r\n", "x"]}), indent=1, ensure_ascii=False)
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
