"""The library's own tests, cut down to those that can run beside a copy.

A statement at the top level of a test file is left out if it needs what the copy lacks: the
course, this repository, another part, or a name from a statement that is left out.
"""

import ast
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..common.paths import course_source
from . import parts

SUITE = "test_agentkit"
ONLY_HERE = {"ROOT", "shared_data"}  # the repository, and a fixture of data that lies beside it
TOOLS = {"pytest", "hypothesis", "opentelemetry-sdk"}  # which only tests need
# Where a test names modules. Elsewhere, "agentkit.run" is a file format, which keeps its name.
MODULES = re.compile(r'\b(from |import [\w., ]*|(setattr\(|modules, |set_level\(.*)\s*")agentkit\b')


@dataclass(eq=False)
class Statement:
    node: ast.stmt
    text: str  # with the comments and blank lines above it


class Suite:
    def __init__(self, library: dict[str, str]) -> None:
        self.library = library
        self.folder = course_source() / "tests"
        self.installed = TOOLS | parts.dependencies_of(library)
        self._files: dict[Path, tuple[list[Statement], set[str]]] = {}

    def files(self) -> dict[str, str]:
        """The text of the tests and of their helpers, by their path in the copy."""
        top = self.folder / SUITE
        waiting, texts = [], {}
        for file in top.rglob("test_*.py"):
            if self._is_wanted(file):
                waiting += [file, *file.parent.glob("conftest.py")]
        while waiting:
            file = waiting.pop()
            path = file.relative_to(top if top in file.parents else self.folder).as_posix()
            if path not in texts:
                kept, _ = self._read(file)
                if file.name.startswith("test_"):
                    kept = _without_unused(kept)
                texts[path] = "".join(each.text for each in kept)
                waiting += _named_in(texts[path], self.folder.glob("helpers/*.py"))
        packages = {(Path(path).parent / "__init__.py").as_posix(): "" for path in texts}
        return dict(sorted((packages | texts).items()))

    def fixtures(self, files: dict[str, str]) -> dict[str, bytes]:
        """The data that these tests name."""
        text = "".join(files.values())
        named = [each for each in self.folder.glob("fixtures/*") if each.name in text]
        found = [file for each in named for file in (each, *each.rglob("*")) if file.is_file()]
        return {file.relative_to(self.folder).as_posix(): file.read_bytes() for file in found}

    def _is_wanted(self, file: Path) -> bool:
        """A file tests what it imports from the library's folder of the same name."""
        folder = file.parent.relative_to(self.folder / SUITE)
        if (folder / "__init__.py").as_posix() not in self.library:
            return False
        text = "".join(each.text for each in self._read(file)[0])
        subject = ".".join(["\nfrom agentkit", *folder.parts])
        has_subject = subject in text or subject not in file.read_text(encoding="utf-8")
        return has_subject and "\ndef test_" in text

    def _read(self, file: Path) -> tuple[list[Statement], set[str]]:
        """The statements that can run, and the names that are lost with the others."""
        if file not in self._files:
            kept, lost = list(_statements(file)), set(ONLY_HERE)
            if (conftest := file.with_name("conftest.py")) != file and conftest.exists():
                fixtures = re.findall(r"(?m)^def (\w+)", conftest.read_text(encoding="utf-8"))
                lost |= self._read(conftest)[1].intersection(fixtures)
            for each in kept:
                if lacking := self._lacking_imports(each.node):
                    lost |= lacking
                    _drop_imports(each, lacking)
            kept = [each for each in kept if each.text]
            while gone := [each for each in kept if self._needs_more(each, lost)]:
                lost.update(*(_binds(each.node) for each in gone))
                kept = [each for each in kept if each not in gone]
            self._files[file] = kept, lost
        return self._files[file]

    def _needs_more(self, statement: Statement, lost: set[str]) -> bool:
        if isinstance(statement.node, ast.Import | ast.ImportFrom):
            return False
        for node in ast.walk(statement.node):
            match node:
                case ast.Name(id=name) | ast.arg(arg=name) if name in lost:
                    return True
                case ast.Import() | ast.ImportFrom() if self._lacking_imports(node):
                    return True
                case ast.Constant(str(text)) if any(map(self._lacks, _names_in(text))):
                    return True
        return False

    def _lacking_imports(self, node: ast.stmt) -> set[str]:
        if not isinstance(node, ast.Import | ast.ImportFrom):
            return set()
        start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        return {_bound(alias) for alias in node.names if self._lacks(start + alias.name)}

    def _lacks(self, dotted: str) -> bool:
        first, *rest = dotted.split(".")
        if dotted.startswith("helpers.strict_servers") and self._lacks("agentkit.providers"):
            return True  # they reach the providers through `connect`, which every copy has
        if first == "agentkit":
            return parts.is_left_out(rest, self.library)
        if first in ("helpers", SUITE):
            file = self.folder.joinpath(first, *rest[:-1]).with_suffix(".py")
            return not file.is_file() or rest[-1] in self._read(file)[1]
        is_there = first in sys.stdlib_module_names or parts.brought_by(dotted) in self.installed
        return not is_there


def renamed(text: str, name: str, package: str) -> str:
    """A test, for the library called `name` and its tests in `package`."""
    text = re.sub(r"(?m)\bimport agentkit$", "import agentkit as agentkit", text)
    text = MODULES.sub(lambda found: re.sub(r"(?<!as )\bagentkit\b", name, found[0]), text)
    text = re.sub(r"\bfrom helpers\b", f"from {package}.helpers", text)
    text = re.sub(rf"\bfrom {SUITE}\b", f"from {package}", text)
    return text and f"# type: ignore\n{text}"  # tests have no annotations


def _statements(file: Path) -> Iterator[Statement]:
    source = file.read_text(encoding="utf-8")
    lines, start = source.split("\n"), 0
    for node in ast.parse(source).body:
        yield Statement(node, "\n".join([*lines[start : node.end_lineno], ""]))
        start = node.end_lineno or start


def _names_in(text: str) -> Iterator[str]:
    """What of ours a string names, as code for another process or as something to patch."""
    yield from re.findall(r"\b(?:agent|course)kit\.[\w.]+", text)
    for module, names in re.findall(r"from ((?:agent|course)kit[\w.]*) import ([\w, ]+)", text):
        yield from (f"{module}.{name.strip()}" for name in names.split(","))


def _bound(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _binds(node: ast.stmt) -> set[str]:
    match node:
        case ast.Import(names=names) | ast.ImportFrom(names=names):
            return set(map(_bound, names))
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return {name}
        case ast.Assign(targets=targets):
            return {n.id for each in targets for n in ast.walk(each) if isinstance(n, ast.Name)}
    return set()


def _drop_imports(statement: Statement, names: set[str]) -> None:
    node = statement.node
    assert isinstance(node, ast.Import | ast.ImportFrom)
    node.names = [alias for alias in node.names if _bound(alias) not in names]
    above = statement.text.removesuffix(statement.text.lstrip("\n"))
    statement.text = f"{above}{ast.unparse(node)}\n" if node.names else ""


def _without_unused(statements: list[Statement]) -> list[Statement]:
    """Leave out the imports, fixtures and values that served only tests that are gone."""
    used: set[str] = set()
    kept: list[Statement] = []

    def is_needed(each: Statement) -> bool:
        names = _binds(each.node)
        is_for_pytest = re.search(r"(?m)^((def|class) [Tt]est|pytestmark|@.*autouse)", each.text)
        return bool(is_for_pytest or names & used or not names)

    while more := [each for each in statements if each not in kept and is_needed(each)]:
        kept += more
        for each in more:
            if not isinstance(each.node, ast.Import | ast.ImportFrom):
                used.update(re.findall(r"\w+", each.text))
    for each in kept:
        if isinstance(each.node, ast.Import | ast.ImportFrom) and _binds(each.node) - used:
            _drop_imports(each, _binds(each.node) - used)
    return [each for each in statements if each in kept]


def _named_in(text: str, helpers: Iterator[Path]) -> list[Path]:
    return [file for file in helpers if f"helpers.{file.stem} " in text or file.name in text]
