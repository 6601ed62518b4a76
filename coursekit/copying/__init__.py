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
from . import parts

TEMPLATES = Path(__file__).with_name("templates")
# pytest and pip give the first four a meaning, and Windows allows no folder the other names.
RESERVED = re.compile(r"tests?|conftest|setup|con|prn|aux|nul|com\d|lpt\d", re.I)


def copy(folder: str, name: str, wanted: list[str]) -> int:
    chosen = parts.choose(wanted)
    check_name(name)
    project = Path(folder).expanduser()
    library = parts.files_for(chosen)
    needs = parts.requirements_of(library)
    origin = f"A copy of agentkit {__version__}. Optional parts: {', '.join(chosen) or 'none'}."
    library["LICENSE"] = (course_source() / "LICENSE").read_text(encoding="utf-8")
    library["requirements.txt"] = "\n".join([f"# {origin}", *needs, ""])
    example = f"{name.replace('.', '_')}_example"
    beside = {
        f"{example}.py": _template("example", example),
        f"test_{example}.py": _template("test", example),
    }
    package = project.joinpath(*name.split("."))
    _check_free(project, package, list(beside))
    _write(project, package, _renamed(library, name), _renamed(beside, name))

    install = " ".join(f'"{need}"' for need in needs)
    print(f"{origin}\n\nWrote, in {project}:")
    print(f"    {name.replace('.', '/')}/ (with LICENSE and requirements.txt)")
    print(*(f"    {file}" for file in beside), sep="\n")
    print(f"\nAdd these dependencies to your project:\n    pip install {install} pytest")
    print("\nOnly the test needs pytest. Then, in that folder:")
    print(f"    python {example}.py\n    python -m pytest test_{example}.py")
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
    for file in files:
        shutil.copyfile(course_source() / "solutions" / file, project / file)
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


def _renamed(files: dict[str, str], name: str) -> dict[str, str]:
    """Only imports change. File formats keep their names, so any copy opens a saved run."""
    return {
        path: re.sub(r"\bfrom agentkit\b", f"from {name}", text) for path, text in files.items()
    }


def _check_free(project: Path, package: Path, beside: list[str]) -> None:
    packages = [each for each in (package, *package.parents) if project in each.parents]
    modules = [each.with_suffix(".py") for each in packages]  # an import would find only one
    for path in (package, *modules, *(project / file for file in beside)):
        if os.path.lexists(path):
            advice = "Choose another FOLDER or --name, or move it away."
            raise CommandError(f"{path} exists already, so nothing was written. {advice}")
    for path in package.parents:
        if os.path.lexists(path) and not path.is_dir():
            raise CommandError(f"{path} is not a folder, so nothing was written.")


def _write(project: Path, package: Path, library: dict[str, str], beside: dict[str, str]) -> None:
    """Write everything or nothing. The package gets its name last, once it is whole."""
    with ExitStack() as undo:
        for folder in reversed(package.parents):
            if not folder.exists():
                folder.mkdir()
                undo.callback(_remove_if_empty, folder)
                if project in folder.parents:  # mypy and pytest need it to find a dotted name
                    (folder / "__init__.py").touch()
                    undo.callback((folder / "__init__.py").unlink)
        draft = package.with_name(f".draft-{uuid4().hex[:8]}")
        draft.mkdir()
        undo.callback(shutil.rmtree, draft, ignore_errors=True)
        for path, text in library.items():
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            (draft / path).write_bytes(text.encode())
        for path, text in beside.items():
            (project / path).touch(exist_ok=False)
            undo.callback((project / path).unlink)
            (project / path).write_bytes(text.encode())
        draft.rename(package)
        undo.pop_all()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
