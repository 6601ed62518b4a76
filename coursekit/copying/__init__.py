"""`agentkit copy`: write the library into a builder's project, under a name of their choice."""

import keyword
import os
import re
import shutil
import sys
import sysconfig
from contextlib import ExitStack, suppress
from importlib.machinery import PathFinder
from pathlib import Path
from uuid import uuid4

from agentkit import __version__

from ..common.errors import CommandError
from ..common.paths import MY_AGENTKIT, course_source
from . import origin, parts, suite

TEMPLATES = Path(__file__).with_name("templates")
# pytest and pip give the first four a meaning, and Windows allows no folder the other names.
RESERVED = re.compile(r"tests?|conftest|setup|con|prn|aux|nul|com\d|lpt\d", re.I)


def copy(folder: str, name: str, wanted: list[str]) -> int:
    chosen = parts.choose(wanted)
    check_name(name)
    project = Path(folder).expanduser()
    library = parts.files_for(chosen)
    needs = parts.requirements(parts.dependencies_of(library))
    options = " ".join(["--name", name, *(["--with", *chosen] if chosen else [])])
    record = f"A copy of agentkit {__version__}.\nCommit: {origin.commit()}\nOptions: {options}\n"
    package, flat = name.replace(".", "/"), name.replace(".", "_")
    example, tests = f"{flat}_example", f"{flat}_tests"
    own = {
        "LICENSE": (course_source() / "LICENSE").read_text(encoding="utf-8"),
        "ORIGIN.txt": record,
        "requirements.txt": "\n".join([*needs, ""]),
    }
    files = {f"{package}/{path}": _renamed(text, name) for path, text in (library | own).items()}
    files[f"{example}.py"] = _renamed(_template("example", example), name)
    files[f"test_{example}.py"] = _renamed(_template("test", example), name)
    written = [f"{package}/", f"{example}.py", f"test_{example}.py"]
    if "tests" in chosen:
        files |= _tests(library, name, tests)
        written.append(f"{tests}/")
    _check_free(project, written)
    _write(project, written, files)

    install = " ".join(f'"{need}"' for need in needs)
    print(f"{record}\nWrote, in {project}:", *written, sep="\n    ")
    print(f"\nAdd these dependencies to your project:\n    pip install {install} pytest")
    print("\nOnly the test needs pytest. Then, in that folder:")
    print(f"    python {example}.py\n    python -m pytest test_{example}.py")
    if "tests" in chosen:
        print("\nFor the library's own tests:")
        print(f"    pip install -r {tests}/requirements.txt\n    python -m pytest {tests}")
    if live := [each for each in chosen if each in parts.PROVIDERS]:
        model = live[0] if parts.PROVIDERS[live[0]].default_model else f"{live[0]}:ID"
        print(f"\nFor a live model:\n    python {example}.py {model}")
    else:
        print("\nconnect() needs a provider, and this copy has none. Choose parts with --with:")
        print(f"    {', '.join(parts.entries())}")
    return 0


def copy_tiny(folder: str, name: str, wanted: list[str]) -> int:
    """Write the library that students build, which is one file, and its tests."""
    if wanted or name != "agentkit":
        raise CommandError("--tiny is one file that you can rename. Leave out --name and --with.")
    project, files = Path(folder).expanduser(), [f"{MY_AGENTKIT}.py", f"test_{MY_AGENTKIT}.py"]
    for path in (project / file for file in [MY_AGENTKIT, *files]):
        if os.path.lexists(path):
            advice = "Choose another FOLDER, or move it away."
            raise CommandError(f"{path} exists already, so nothing was written. {advice}")
    project.mkdir(parents=True, exist_ok=True)
    record = f"# Made by `agentkit copy --tiny`. Commit: {origin.commit()}\n".encode()
    for file in files:
        (project / file).write_bytes(record + (course_source() / "solutions" / file).read_bytes())
    print(f"Wrote {' and '.join(files)} in {project}.")
    print("They need only Python. For a live model, install anthropic, google-genai or openai.")
    return 0


def check_name(name: str) -> None:
    """A dotted name, such as shop.agents, puts the copy inside a package of the builder's."""
    words = name.split(".")
    if len(name) > 100 or not all(re.fullmatch(r"_?[A-Za-z]\w*", w, re.ASCII) for w in words):
        problem = "is no package name. Use up to 100 letters (a to z), digits and _, a letter first"
    elif any(keyword.iskeyword(word) or RESERVED.fullmatch(word) for word in words):
        problem = "has a meaning of its own to Python, its tools or Windows"
    elif words[0] in sys.stdlib_module_names:
        problem = f"would clash with Python's own {words[0]}"
    elif words[0] != "agentkit" and _is_installed(words[0]):
        problem = f"would hide the installed package {words[0]}"
    else:
        return
    raise CommandError(f"The name {name!r} {problem}. Try one like --name shop_agents.")


def _is_installed(name: str) -> bool:
    """The course installs all that a copy can need, also the dependencies' own dependencies."""
    folders = [sysconfig.get_path("purelib"), sysconfig.get_path("platlib")]
    return name == "coursekit" or PathFinder.find_spec(name, folders) is not None


def _template(kind: str, example: str) -> str:
    text = (TEMPLATES / f"{kind}.py.txt").read_text(encoding="utf-8")
    return text.replace("agentkit_example", example)


def _renamed(text: str, name: str) -> bytes:
    """Only imports change. File formats keep their names, so any copy opens a saved run."""
    return re.sub(r"\bfrom agentkit\b", f"from {name}", text).encode()


def _tests(library: dict[str, str], name: str, package: str) -> dict[str, bytes]:
    """They are a package of their own, so their helpers and fixtures hide none of the builder's."""
    chosen = suite.Suite(library)
    texts = chosen.files() | {"conftest.py": (TEMPLATES / "conftest.py.txt").read_text("utf-8")}
    files = {path: suite.renamed(text, name, package).encode() for path, text in texts.items()}
    needs = parts.requirements(parts.dependencies_of(texts) & suite.TOOLS)
    theirs = f"-r ../{name.replace('.', '/')}/requirements.txt"
    files["requirements.txt"] = "\n".join([theirs, *needs, ""]).encode()
    return {f"{package}/{path}": data for path, data in (files | chosen.fixtures(texts)).items()}


def _check_free(project: Path, written: list[str]) -> None:
    paths = [project / each for each in written]
    above = [each for path in paths for each in path.parents]
    # An import would find only one of a package and a module with the same name.
    modules = [each.with_suffix(".py") for each in paths + above if project in each.parents]
    for path in paths + modules:
        if os.path.lexists(path):
            advice = "Choose another FOLDER or --name, or move it away."
            raise CommandError(f"{path} exists already, so nothing was written. {advice}")
    for path in above:
        if os.path.lexists(path) and not path.is_dir():
            raise CommandError(f"{path} is not a folder, so nothing was written.")


def _write(project: Path, written: list[str], files: dict[str, bytes]) -> None:
    """Write everything or nothing. Each file and folder gets its name last, once all are whole."""
    with ExitStack() as undo:
        for folder in reversed((project / written[0]).parents):
            if not folder.exists():
                folder.mkdir()
                undo.callback(_remove_if_empty, folder)
                if project in folder.parents:  # mypy and pytest need it to find a dotted name
                    (folder / "__init__.py").touch()
                    undo.callback((folder / "__init__.py").unlink)
        draft = project / f".draft-{uuid4().hex[:8]}"
        draft.mkdir()
        undo.callback(shutil.rmtree, draft, ignore_errors=True)
        for path, data in files.items():
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            (draft / path).write_bytes(data)
        for path in written:
            (draft / path).rename(project / path)
            undo.callback((project / path).rename, draft / path)
        shutil.rmtree(draft)
        undo.pop_all()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
