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
from helpers.workspaces import put
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from coursekit.cli import main
from coursekit.copying import parts, suite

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
    for file in re.findall("pip install -r (.*)", printed):
        needs += re.findall(r"(?m)^\w.*", (folder / file).read_text("utf-8"))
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
    assert (package / "ORIGIN.txt").read_text("utf-8").endswith("\nOptions: --name shop.agents\n")
    assert {path.name for path in package.iterdir() if path.is_dir()} <= {"__pycache__", "_support"}


# ollama has the files of openai.
@pytest.mark.parametrize("part", [part for part in parts.entries() if part != "ollama"])
def test_each_part_imports_with_only_its_printed_dependencies(tmp_path, capsys, part):
    assert copy(tmp_path, "--name", "mine", "--with", part) == 0
    run_alone(tmp_path, capsys.readouterr().out, IMPORT_ALL)


@pytest.mark.parametrize(
    ("chosen", "sample", "left_out"),
    [
        ("otel web", "test_standalone_copy or test_otel", "providers|strict_servers|widgets"),
        ("gemini database", "test_database_query or test_a_bare_request", "test_skills|widgets"),
        ("all", "test_provider_tables or test_skills", "test_env_and_doctor"),
    ],
)
def test_the_tests_of_the_parts_pass_alone(tmp_path, capsys, monkeypatch, chosen, sample, left_out):
    """Every test is collected, and finds its fixtures. A sample runs."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    assert copy(tmp_path, "--name", "shop.agents", "--with", *chosen.split(), "tests") == 0
    code = f"""
import pytest

class Plan:
    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items):
        assert len(items) > 1000
        for item in items:
            found = item._fixtureinfo.name2fixturedefs.keys() | {{"request"}}
            assert found >= set(item.fixturenames), item.nodeid

sys.exit(pytest.main(["--strict-markers", "--assert=plain", "-k", {sample!r}], [Plan()]))
"""
    assert " passed" in run_alone(tmp_path, capsys.readouterr().out, code)
    tests = {path: path.read_text("utf-8") for path in tmp_path.glob("shop_agents_tests/**/*.py")}
    for path, text in tests.items():
        assert not re.search(left_out, path.relative_to(tmp_path / "shop_agents_tests").as_posix())
        assert not re.search(r"(from|import|-m) (agentkit|coursekit|helpers)\b", text), path


def test_only_the_tests_that_need_what_a_copy_lacks_are_left_out(tmp_path):
    kept = """import pytest

from agentkit import tool

LIMIT = 3


# About the first test.
def test_core(tmp_path):
    assert tool and LIMIT and pytest
"""
    left_out = """

@pytest.fixture
def shop():
    return Shop(ONLY_FOR_THE_SHOP)


ONLY_FOR_THE_SHOP = json.loads("1")


def test_the_course(shop): ...
def test_the_repository(shared_data): ...
def test_another_part(): Skills()
def test_a_late_import(): import yaml
def test_a_process(): exec("from agentkit.toolbox import database_query, Skills")
def test_a_patch(monkeypatch): monkeypatch.setattr("agentkit.widgets.trace.LIMIT", 1)
"""
    imports = "import json\nfrom agentkit.toolbox import Skills\nfrom coursekit import Shop\n"
    put(tmp_path, {"test_agentkit/test_a.py": imports + kept + left_out})
    put(tmp_path, {"test_agentkit/test_b.py": imports + left_out})
    chosen = suite.Suite(parts.files_for(["database"]))
    chosen.folder = tmp_path
    assert chosen.files() == {"__init__.py": "", "test_a.py": kept}


def test_a_part_brings_no_other():
    files = parts.files_for(["ollama", "database"])
    assert "providers/openai.py" in files and "providers/gemini.py" not in files
    assert {"providers/dialects.toml", "providers/error_messages.toml"} <= set(files)
    assert [path for path in files if "toolbox" in path] == [
        "toolbox/__init__.py",
        "toolbox/database.py",
    ]
    assert sorted(parts.dependencies_of(files)) == [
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
    assert theirs == ours | {Path("ORIGIN.txt"), Path("requirements.txt")}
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
    "taken",
    [
        "a/b/loop.py",
        "a/b",
        "a",
        "a.py",
        "a/b.py",
        "a_b_example.py",
        "test_a_b_example.py",
        "a_b_tests/mine.py",
    ],
)
def test_it_overwrites_and_shadows_nothing(tmp_path, capsys, monkeypatch, taken):
    (tmp_path / taken).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / taken).write_text("mine")
    before = contents(tmp_path)
    monkeypatch.chdir(tmp_path)
    assert copy(".", "--name", "a.b", "--with", "tests") == 2
    assert "nothing was written" in capsys.readouterr().err and contents(tmp_path) == before


@pytest.mark.parametrize("error", [OSError(28, "No space left"), KeyboardInterrupt()])
@pytest.mark.parametrize("step", ["write_bytes", "rename"])
def test_a_failure_leaves_nothing_behind(tmp_path, monkeypatch, step, error):
    works = getattr(Path, step)

    def fail_on_the_last_file(path, argument):
        if path.name.startswith("test_"):
            raise error
        works(path, argument)

    monkeypatch.setattr(Path, step, fail_on_the_last_file)
    assert copy(tmp_path / "new" / "project", "--name", "a.b") != 0
    assert not contents(tmp_path)


def test_the_manual_lists_every_part():
    manual = read_page("copying.md")
    for part in [*parts.entries(), "tests"]:
        assert re.search(rf"^\| [^|]*`{part}`", manual, re.M), part
