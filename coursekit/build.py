"""`agentkit build`: make exercises/ from solutions/, and refresh the saved outputs."""

import os
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING

from .answers import make_exercise
from .errors import CommandError
from .notebook_files import notebook_bytes, portable_metadata, read_notebook, save_if_changed
from .paths import PACKAGED_COURSE, course_source, find_lessons

if TYPE_CHECKING:
    from nbformat import NotebookNode

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
CELL_TIMEOUT = 120


def build(names: list[str], outputs: bool = False) -> int:
    """Build the named lessons, or all. One faulty notebook does not hold up the others."""
    course = course_source()
    if course == PACKAGED_COURSE:
        raise CommandError("build changes the course itself, so run it in a clone of the course.")
    jobs = [("exercises", _save_exercise, "solutions")]
    if outputs:
        jobs += [(part, _save_outputs, part) for part in ("notebooks", "solutions")]
    status = 0
    for lesson in find_lessons(names):
        for target, save, source in jobs:
            name = f"{lesson}.ipynb"
            if not (course / source / name).is_file():
                continue
            try:
                changed = save(course / source / name, course / target / name)
            except CommandError as error:
                print(f"{target}/{name}: left as it was. {error}")
                status = 1
            else:
                print(f"{target}/{name}: {'saved' if changed else 'up to date'}")
    return status


def _save_exercise(source: Path, target: Path) -> bool:
    return save_if_changed(target, notebook_bytes(make_exercise(source)))


def _save_outputs(source: Path, target: Path) -> bool:
    import nbformat

    before = source.read_bytes()
    notebook = execute(source, {"AGENTKIT_OFFLINE": "1"}, CELL_TIMEOUT)
    if source.read_bytes() != before:
        raise CommandError("It was edited while it ran. Build again.")
    return save_if_changed(target, f"{nbformat.writes(notebook)}\n".encode())


def execute(path: Path, env: dict[str, str], timeout: int | None) -> "NotebookNode":
    """Run a notebook in this Python, with `env` added to the environment. Nothing is saved.

    `timeout` is in seconds for each cell. A cell that fails raises CommandError.
    """
    import nbformat
    from jupyter_client.kernelspec import KernelSpecManager
    from nbclient import NotebookClient
    from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError

    path = Path(path)
    notebook: NotebookNode = nbformat.reads(notebook_bytes(read_notebook(path)).decode(), 4)
    started: list[int] = []
    client = NotebookClient(
        notebook,
        kernel_name="python3",
        timeout=timeout,
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
        on_cell_start=lambda cell, cell_index: started.append(cell_index + 1),
    )
    # With no folders to search, "python3" can only mean the Python that runs this code.
    client.create_kernel_manager().kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
    try:
        client.execute(
            cwd=str(path.parent), env=os.environ | env, stderr=subprocess.DEVNULL, cleanup_kc=True
        )
    except CellExecutionError as error:
        raise CommandError(f"{path}, cell {started[-1]}: {error.ename}: {error.evalue}") from error
    except CellTimeoutError as error:
        raise CommandError(f"{path}, cell {started[-1]}: not done after {timeout} s.") from error
    except DeadKernelError as error:
        raise CommandError(f"{path}, cell {started[-1]}: the kernel died.") from error
    notebook.metadata = portable_metadata()
    for cell in notebook.cells:
        cell.metadata.pop("execution", None)
        for output in cell.get("outputs", []):
            # A saved view points at a widget that is gone, and would hide the static HTML.
            output.get("data", {}).pop(WIDGET_VIEW, None)
    return notebook
