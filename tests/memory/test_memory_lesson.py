"""Lesson 06 keeps notes from cell to cell, and its last request quotes them."""

from pathlib import Path

from coursekit.notebook_files import read_notebook

LESSON = Path(__file__).parents[2] / "notebooks" / "06_memory.ipynb"


def test_the_lesson_still_replays_when_each_cell_is_run_twice():
    names = {"__name__": "lesson"}
    for cell in read_notebook(LESSON)["cells"]:
        if cell["cell_type"] == "code":
            for _ in range(2):
                exec(compile(cell["source"], cell["id"], "exec"), names)
    assert names["good_run"].results[0].call.args == {"order_id": "ORD-123"}
