"""The library's optional parts. Their files and dependencies are read from its own imports."""

import ast
import re
import sys
import tomllib
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from itertools import chain
from pathlib import Path

import agentkit
from agentkit import toolbox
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
    "opentelemetry.sdk": "opentelemetry-sdk",
    "PIL": "pillow",
    "opentelemetry": "opentelemetry-api",
    "pydantic_core": "pydantic",
    "starlette": "mcp",
    "typing_extensions": "typing-extensions",
    "uvicorn": "mcp",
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
    """Turn ["web,ollama", "mcp"] into the names of parts. "all" brings no tests."""
    known = [*entries(), "tests"]
    names = ",".join(wanted).lower().replace(",", " ").split()
    for name in names:
        if name not in (*known, "all"):
            guess = "".join(f" Did you mean {each}?" for each in get_close_matches(name, known, 1))
            raise CommandError(
                f"There is no part {name!r}.{guess} Use all, or: {', '.join(known)}."
            )
    names += entries() if "all" in names else []
    return [name for name in known if name in names]


def files_for(chosen: list[str]) -> dict[str, str]:
    """The text of each file that a copy needs, by its path inside the package."""
    starts = entries()
    waiting = [*LIBRARY.glob("*.py"), *LIBRARY.glob("_support/*.py"), LIBRARY / "py.typed"]
    waiting += [file for name in starts if name in chosen for file in starts[name]]
    texts: dict[Path, str] = {}
    while waiting:
        if (file := waiting.pop()) not in texts:
            texts[file] = file.read_text(encoding="utf-8")
            if file.suffix == ".py":  # a module's data is in a TOML file of the same name
                waiting += [*_own_imports(file), *file.parent.glob(f"{file.stem}.toml")]
    if any(file.parent == TOOLBOX.parent for file in texts):
        texts[TOOLBOX] = _toolbox_index(chosen)
    return {file.relative_to(LIBRARY).as_posix(): texts[file] for file in sorted(texts)}


def is_left_out(words: list[str], files: dict[str, str]) -> bool:
    """Whether a name such as ["toolbox", "Skills"] is in a part that these files lack."""
    if len(words) == 2 and words[0] == "toolbox" and words[1] in toolbox.__all__:
        return f'"{words[1]}"' not in files.get("toolbox/__init__.py", "")
    starts = ["/".join(words[: end + 1]) for end in range(len(words))]
    paths = [start + ending for start in starts for ending in (".py", "/__init__.py")]
    return any(path not in files and (LIBRARY / path).is_file() for path in paths)


def brought_by(module: str) -> str:
    """The name of the dependency that brings a module, or a name in it."""
    words = module.split(".")
    return BROUGHT_BY.get(".".join(words[:2])) or BROUGHT_BY.get(words[0], words[0])


def dependencies_of(files: dict[str, str]) -> set[str]:
    """What these files import from elsewhere."""
    sources = [text for path, text in files.items() if path.endswith(".py")]
    modules = {module for text in sources for level, module in _imports(text) if not level}
    return set(map(brought_by, modules)) - sys.stdlib_module_names


def requirements(names: set[str]) -> list[str]:
    """These dependencies, with the versions that the course asks for."""
    settings = tomllib.loads((course_source() / "pyproject.toml").read_text(encoding="utf-8"))
    project = settings["project"]
    known = chain(project["dependencies"], *project["optional-dependencies"].values())
    lines = {re.split(r"[^\w.-]", line)[0]: line for line in known}
    return sorted(lines[name] for name in names)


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
