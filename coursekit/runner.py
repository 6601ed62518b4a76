"""Run an exercise notebook, and find out what became of each exercise.

Only a result that `check` itself wrote can be a pass. Saved outputs and exit codes count for
nothing.
"""

import json
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from .notebook_files import Cell, Notebook, notebook_bytes

if TYPE_CHECKING:
    from .nbval_session import CellRun

CHECK_CALL = re.compile(r"""^[^#\n]*\bcheck\(\s*["'](\d+\.\d+)["']""", re.MULTILINE)
OUTCOMES = ("passed", "failed", "not attempted", "timed out")


@dataclass(frozen=True)
class Result:
    outcome: str  # one of OUTCOMES
    message: str = ""


def run_exercises(notebook: Notebook, ids: list[str], timeout: float) -> dict[str, Result]:
    """A result for each of `ids`. The notebook runs offline, alone in a temporary folder."""
    from .nbval_session import run_cells

    with tempfile.TemporaryDirectory(prefix="agentkit-", ignore_cleanup_errors=True) as folder:
        path = Path(folder) / "exercises.ipynb"
        path.write_bytes(notebook_bytes(_code_only(notebook)))
        found = _results(run_cells(path, timeout))
    missing = 'Its check did not run. Is the cell with check("{}", ...) deleted or skipped?'
    return {id: found.get(id, Result("not attempted", missing.format(id))) for id in ids}


def code_of(notebook: Notebook) -> list[str]:
    return [cell["source"] for cell in notebook["cells"] if cell["cell_type"] == "code"]


def _code_only(notebook: Notebook) -> Notebook:
    """The same code, free of whatever an editor saved around it."""
    unrun: Cell = {"cell_type": "code", "outputs": [], "execution_count": None}
    cells = [
        {**unrun, "source": cell["source"], "metadata": {"tags": cell["metadata"].get("tags", [])}}
        for cell in notebook["cells"]
        if cell["cell_type"] == "code"
    ]
    return {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}


def _results(cells: "list[CellRun]") -> dict[str, Result]:
    """Each exercise's last result, or else the error that kept it from getting one."""
    found: dict[str, Result] = {}
    broken: list[CellRun] = []  # since the previous check
    for cell in cells:
        if cell.error:
            broken.append(cell)
        called, written = CHECK_CALL.findall(cell.source), _parse(cell.results)
        if broken:
            found |= dict.fromkeys(called, _failure(broken[0]))
        # An answer whose cell broke was never defined, so to its check it looks untouched.
        lost = [other for other in broken if other is not cell and _defines(other, cell)]
        for id, result in written.items():
            found[id] = _failure(lost[0]) if lost and result.outcome == "not attempted" else result
        if called or written:
            broken = []
    return found


def _defines(cell: "CellRun", check: "CellRun") -> bool:
    """Does this cell define a name that the check uses? It may be too broken to parse."""
    names = re.findall(r"(?m)^(?:async def |def |class |(?=\w+ *[=:]))(\w+)", cell.source)
    return not set(names).isdisjoint(re.findall(r"\w+", check.source))


def _failure(cell: "CellRun") -> Result:
    first_line = cell.source.strip().partition("\n")[0][:60]
    error = re.sub(r"\(\d+\.py, line", "(line", cell.error)  # the kernel's name for the cell
    message = f"In the cell that starts `{first_line}`:\n{error}"
    return Result("timed out" if cell.timed_out else "failed", message)


def _parse(lines: str) -> dict[str, Result]:
    found = {}
    for line in lines.split("\n"):
        try:
            entry = json.loads(line)
            if entry["outcome"] in OUTCOMES:
                found[entry["id"]] = Result(entry["outcome"], str(entry["message"]))
        except (ValueError, TypeError, KeyError):
            continue  # a kernel that is killed can leave half a line
    return found
