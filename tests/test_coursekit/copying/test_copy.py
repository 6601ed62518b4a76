"""`agentkit copy`: a copy works alone, under any name, and harms nothing that was there."""

import ast
import re
import subprocess
import sys
from functools import cache
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import pytest
from helpers.docs import read_page
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from coursekit.cli import main
from coursekit.copying import parts

# Runs code as if only the given modules were installed.
ONLY = """
import sys

class Only:
    def find_spec(self, name, path, target=None):
        if name in {hidden!r}:
            raise ModuleNotFoundError(f"No module named {{name!r}}", name=name)

sys.meta_path.insert(0, Only())
"""
IMPORT_ALL = """
import importlib, pkgutil, mine
for module in pkgutil.walk_packages(mine.__path__, "mine."):
    importlib.import_module(module.name)
"""
installed = cache(packages_distributions)


def copy(folder, *options):
    return main(["copy", str(folder), *options])


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def hidden_without(lines):
    """The installed modules that `pip install` would not bring for these requirements."""
    seen, waiting = set(), [Requirement(line) for line in lines]
    while waiting:
        need = waiting.pop()
        for extra in ("", *need.extras):
            if (key := (canonicalize_name(need.name), extra)) not in seen:
                seen.add(key)
                more = map(Requirement, requires(need.name) or [])
                waiting += [m for m in more if not m.marker or m.marker.evaluate({"extra": extra})]
    names = {name for name, _ in seen}
    others = {m for m, by in installed().items() if not names & set(map(canonicalize_name, by))}
    return others | {"agentkit", "coursekit"}


def run_alone(folder, printed, code):
    needs = re.findall(r'"(.+?)"', re.search("pip install .*", printed)[0])
    code = ONLY.format(hidden=hidden_without([*needs, "pytest"])) + code
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_example_and_its_test_pass_under_a_dotted_name(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    project = tmp_path / "mon café" / "new"
    assert copy(project, "--name", "shop.agents") == 0
    code = "import shop_agents_example as e, pytest; e.main(); sys.exit(pytest.main(['-q']))"
    output = run_alone(project, capsys.readouterr().out, code)
    assert "Refunded: {'ORD-456': 120.0}" in output and "4 passed" in output
    package = project / "shop" / "agents"
    assert (package / "LICENSE").read_text("utf-8").startswith("MIT License")
    assert "A copy of agentkit 0." in (package / "requirements.txt").read_text("utf-8")
    assert {path.name for path in package.iterdir() if path.is_dir()} <= {"__pycache__", "_support"}


# ollama has the files of openai.
@pytest.mark.parametrize("part", [part for part in parts.entries() if part != "ollama"])
def test_each_part_imports_with_only_its_printed_dependencies(tmp_path, capsys, part):
    assert copy(tmp_path, "--name", "mine", "--with", part) == 0
    run_alone(tmp_path, capsys.readouterr().out, IMPORT_ALL)


def test_a_part_brings_no_other():
    files = parts.files_for(["ollama", "database"])
    assert "providers/openai.py" in files and "providers/gemini.py" not in files
    assert {"providers/dialects.toml", "providers/error_messages.toml"} <= set(files)
    assert [path for path in files if "toolbox" in path] == [
        "toolbox/__init__.py",
        "toolbox/database.py",
    ]
    names = [Requirement(line).name for line in parts.requirements_of(files)]
    assert names == [
        "docstring-parser",
        "fastjsonschema",
        "httpx2",
        "jsonschema",
        "openai",
        "pydantic",
        "typing-extensions",
    ]


def test_all_the_parts_are_the_whole_library_and_none_names_the_course(tmp_path):
    assert copy(tmp_path, "--name", "mine", "--with", "all") == 0
    ours = {
        path.relative_to(parts.LIBRARY)
        for path in parts.LIBRARY.rglob("*.*")
        if not any(name.startswith((".", "__pycache__")) for name in path.parts[-2:])
    }
    theirs = {path.relative_to(tmp_path / "mine") for path in (tmp_path / "mine").rglob("*.*")}
    assert theirs == ours | {Path("requirements.txt")}
    for path in tmp_path.rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        assert not re.search(r"coursekit|(import|from|-m) agentkit|\([\"']agentkit[\"']\)", text)
    index = (tmp_path / "mine" / "toolbox" / "__init__.py").read_text("utf-8")
    assert ast.dump(ast.parse(index)) == ast.dump(ast.parse(parts.TOOLBOX.read_text("utf-8")))


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        *((name, "no package name") for name in ["", "my-kit", "2x", "../up", "a.", "__main__"]),
        *((name, "meaning of its own") for name in ["class", "shop.import", "NUL", "tests"]),
        *((name, "Python's own") for name in ["json", "email.agents"]),
        *((name, "would hide") for name in ["pydantic", "typing_extensions", "coursekit"]),
    ],
)
def test_a_bad_name_is_refused(tmp_path, capsys, name, problem):
    assert copy(tmp_path / "new", "--name", name) == 2
    assert problem in capsys.readouterr().err and not contents(tmp_path)


def test_an_unknown_part_is_refused(tmp_path, capsys):
    assert copy(tmp_path, "--with", "web,olama") == 2
    assert "Did you mean ollama?" in capsys.readouterr().err and not contents(tmp_path)


@pytest.mark.parametrize(
    "taken", ["a/b/loop.py", "a/b", "a", "a.py", "a/b.py", "a_b_example.py", "test_a_b_example.py"]
)
def test_it_overwrites_and_shadows_nothing(tmp_path, capsys, monkeypatch, taken):
    (tmp_path / taken).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / taken).write_text("mine")
    before = contents(tmp_path)
    monkeypatch.chdir(tmp_path)
    assert copy(".", "--name", "a.b") == 2
    assert "nothing was written" in capsys.readouterr().err and contents(tmp_path) == before


@pytest.mark.parametrize("error", [OSError(28, "No space left"), KeyboardInterrupt()])
def test_a_failure_leaves_nothing_behind(tmp_path, monkeypatch, error):
    write = Path.write_bytes

    def fail_on_the_last_file(path, data):
        if path.name.startswith("test_"):
            raise error
        write(path, data)

    monkeypatch.setattr(Path, "write_bytes", fail_on_the_last_file)
    assert copy(tmp_path / "new" / "project") != 0
    assert not contents(tmp_path)


def test_the_manual_lists_every_part():
    manual = read_page("copying.md")
    for part in parts.entries():
        assert re.search(rf"^\| [^|]*`{part}`", manual, re.M), part
