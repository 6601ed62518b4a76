"""`agentkit check`: run a student's exercise notebooks, and say how far they have come."""

import textwrap
from pathlib import Path

from .checks import Exercise, exercises
from .copies import find_copy, is_copy
from .errors import CommandError
from .notebook_files import Notebook, read_notebook
from .paths import course_source, find_lessons
from .runner import CHECK_CALL, Result, code_of, run_exercises

MESSAGE_LINES = 10


def check_progress(targets: list[str], timeout: float) -> int:
    """Print the progress. Returns 0 if every exercise passed, and otherwise 1."""
    paths = [path for target in targets or [""] for path in _notebooks(target)]
    passed = total = 0
    next_steps = []
    for path in dict.fromkeys(paths):
        print(_shown(path))
        expected = [exercise for exercise in exercises() if exercise.lesson == path.stem]
        try:
            notebook = _read(path)
            expected = expected or _exercises_in(notebook, path)
            results = _results(notebook, expected, timeout)
        except CommandError as error:
            print(f"{_indented(str(error), 2)}\n")
            total += len(expected)
            next_steps.append(f"see the message under {_shown(path)}.")
            continue
        print(_report(expected, results))
        left = [exercise for exercise in expected if results[exercise.id].outcome != "passed"]
        passed += len(expected) - len(left)
        total += len(expected)
        next_steps += [
            f"exercise {exercise.id} in {_shown(path)}.\nIf you are stuck, run "
            f'hint("{exercise.id}") in a cell. Save the notebook before you check again.'
            for exercise in left
        ]
    print(f"{passed} of {total} exercises passed.")
    print(f"Next: {next_steps[0]}" if next_steps else "That is all of them. Well done!")
    return 1 if next_steps else 0


def _notebooks(target: str) -> list[Path]:
    """The notebooks that a lesson, a notebook or a folder stands for. "" is the student's copy."""
    path = Path(target).expanduser().absolute()
    if target and path.is_file():
        return [path]
    if target and path.is_dir():
        if is_copy(path):
            return _in_copy(path, [])
        if found := sorted(path.glob("[!.]*.ipynb")):
            return found
        raise CommandError(f"There are no notebooks in {path}.")
    if path.suffix == ".ipynb" or len(Path(target).parts) > 1:
        raise CommandError(f"There is no file or folder {path}.")
    copy = find_copy()
    if not copy.is_dir():
        raise CommandError(
            f"There is no copy of the course in {copy}. Make one with `agentkit start`, "
            "or say where yours is: agentkit check FOLDER"
        )
    return _in_copy(copy, [target] if target else [])


def _in_copy(copy: Path, names: list[str]) -> list[Path]:
    return [copy / "exercises" / f"{lesson}.ipynb" for lesson in find_lessons(names)]


def _read(path: Path) -> Notebook:
    if not path.exists():
        raise CommandError("It is missing. `agentkit start` puts a fresh one in your copy.")
    notebook = read_notebook(path)
    if path.parent.name == "notebooks" and not CHECK_CALL.search("\n".join(code_of(notebook))):
        raise CommandError("This is a lesson. Its exercises are in the folder exercises/.")
    return notebook


def _exercises_in(notebook: Notebook, path: Path) -> list[Exercise]:
    """A renamed notebook is known by its checks, and answers for the whole of their lesson."""
    called = CHECK_CALL.findall("\n".join(code_of(notebook)))
    lessons = {exercise.lesson for exercise in exercises() if exercise.id in called}
    if not lessons:
        raise CommandError(f"{path.name} has none of the course's check(...) cells.")
    return [exercise for exercise in exercises() if exercise.lesson in lessons]


def _results(notebook: Notebook, expected: list[Exercise], timeout: float) -> dict[str, Result]:
    ids = [exercise.id for exercise in expected]
    original = course_source() / "exercises" / f"{expected[0].lesson}.ipynb"
    # Most of a course lies ahead, and an untouched notebook needs no kernel to say so.
    if original.is_file() and code_of(notebook) == code_of(read_notebook(original)):
        return dict.fromkeys(ids, Result("not attempted"))
    return run_exercises(notebook, ids, timeout)


def _report(expected: list[Exercise], results: dict[str, Result]) -> str:
    marks = "".join("#" if result.outcome == "passed" else "." for result in results.values())
    summary = f"  [{marks}] {marks.count('#')} of {len(marks)} passed"
    if set(results.values()) == {Result("not attempted")}:
        return f"{summary}, not started\n"
    lines = [summary]
    for exercise in expected:
        result = results[exercise.id]
        lines.append(f"  {exercise.id}  {result.outcome:<13}  {exercise.title}")
        if result.message and result.outcome != "passed":
            lines.append(_indented(result.message, 8))
    return "\n".join([*lines, ""])


def _indented(message: str, depth: int) -> str:
    """A message can quote the student's values, so keep it short and free of terminal codes."""
    lines = [line[:400] for line in message.expandtabs().splitlines() if line.strip()]
    if len(lines) > MESSAGE_LINES:
        lines[MESSAGE_LINES:] = ["(Run the cell in the notebook to see the rest.)"]
    printable = ["".join(c if c.isprintable() else "?" for c in line) for line in lines]
    return textwrap.indent("\n".join(printable), " " * depth)


def _shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
