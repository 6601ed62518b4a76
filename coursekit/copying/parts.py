"""The library's optional parts. Their files and dependencies are read from its own imports."""

import ast
import re
import sys
import tomllib
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from pathlib import Path

import agentkit
from agentkit.providers.settings import PROVIDERS as PROVIDERS

from ..common.errors import CommandError
from ..common.paths import course_source

LIBRARY = Path(agentkit.__file__).parent
TOOLBOX = LIBRARY / "toolbox" / "__init__.py"
# The dependency that brings a module, where their names differ.
BROUGHT_BY = {
    "anyio": "mcp",
    "bs4": "beautifulsoup4",
    "docstring_parser": "docstring-parser",
    "google": "google-genai",
    "IPython": "ipywidgets",
    "PIL": "pillow",
    "opentelemetry": "opentelemetry-api",
    "pydantic_core": "pydantic",
    "typing_extensions": "typing-extensions",
    "yaml": "pyyaml",
}


def entries() -> dict[str, list[Path]]:
    """Each part, with the files that it starts from. What those import comes with them."""
    providers, widgets = LIBRARY / "providers", LIBRARY / "widgets"
    return {
        **{
            name: [providers / "__init__.py", providers / f"{provider.adapter}.py"]
            for name, provider in PROVIDERS.items()
        },
        **{file.stem: [file] for file in _own_imports(TOOLBOX)},
        "otel": [TOOLBOX.with_name("otel.py")],
        "widgets": [*widgets.glob("*.py"), *widgets.glob("styles/*.css")],
    }


def choose(wanted: list[str]) -> list[str]:
    """Turn ["web,ollama", "mcp"] into the names of parts."""
    known = list(entries())
    names = ",".join(wanted).lower().replace(",", " ").split()
    for name in names:
        if name not in (*known, "all"):
            guess = "".join(f" Did you mean {each}?" for each in get_close_matches(name, known, 1))
            raise CommandError(
                f"There is no part {name!r}.{guess} Use all, or: {', '.join(known)}."
            )
    return [name for name in known if name in names or "all" in names]


def files_for(chosen: list[str]) -> dict[str, str]:
    """The text of each file that a copy needs, by its path inside the package."""
    starts = entries()
    waiting = [*LIBRARY.glob("*.py"), *LIBRARY.glob("_support/*.py"), LIBRARY / "py.typed"]
    waiting += [file for name in chosen for file in starts[name]]
    texts: dict[Path, str] = {}
    while waiting:
        if (file := waiting.pop()) not in texts:
            texts[file] = file.read_text(encoding="utf-8")
            if file.suffix == ".py":  # a module's data is in a TOML file of the same name
                waiting += [*_own_imports(file), *file.parent.glob(f"{file.stem}.toml")]
    if any(file.parent == TOOLBOX.parent for file in texts):
        texts[TOOLBOX] = _toolbox_index(chosen)
    return {file.relative_to(LIBRARY).as_posix(): texts[file] for file in sorted(texts)}


def requirements_of(files: dict[str, str]) -> list[str]:
    """What these files import from elsewhere, with the versions that the course asks for."""
    settings = tomllib.loads((course_source() / "pyproject.toml").read_text(encoding="utf-8"))
    project = settings["project"]
    known = project["dependencies"] + project["optional-dependencies"]["otel"]
    lines = {re.split(r"[^\w.-]", line)[0]: line for line in known}
    modules = {
        module.partition(".")[0]
        for path, text in files.items()
        if path.endswith(".py")
        for level, module in _imports(text)
        if not level
    }
    return sorted({lines[BROUGHT_BY.get(name, name)] for name in modules - sys.stdlib_module_names})


@cache
def _imports(source: str) -> list[tuple[int, str]]:
    """Each import, also inside a function: its number of leading dots, and the dotted name."""
    found = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found += [(0, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            found += [(node.level, node.module or alias.name) for alias in node.names]
    return found


def _own_imports(file: Path) -> Iterator[Path]:
    for level, module in _imports(file.read_text(encoding="utf-8")):
        if level:
            path = file.parents[level - 1].joinpath(*module.split("."))
            yield path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def _toolbox_index(chosen: list[str]) -> str:
    """toolbox/__init__.py, offering only the chosen parts."""
    tree = ast.parse(TOOLBOX.read_text(encoding="utf-8"))
    kept = [
        node for node in tree.body if isinstance(node, ast.ImportFrom) and node.module in chosen
    ]
    names = sorted(alias.name for node in kept for alias in node.names)
    lines = [f'"""{ast.get_docstring(tree)}"""', "", *map(ast.unparse, kept), "", "__all__ = ["]
    return "\n".join([*lines, *(f'    "{name}",' for name in names), "]", ""])
