"""The wheel and the sdist: each holds the whole course, and nothing else that lies in a clone."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest
from hatchling import build
from helpers.paths import ROOT, copy_folder

PACKAGES = ["agentkit", "coursekit"]
COURSE = ["docs", "exercises", "notebooks", "solutions"]
TESTS = ["tests/fixtures", "tests/helpers", "tests/test_agentkit"]
STRAYS = [
    ".env",
    "notebooks/.env",
    "exercises/.ipynb_checkpoints/00_loop-checkpoint.ipynb",
    "coursekit/__pycache__/cli.pyc",
    "my-course/exercises/00_loop.ipynb",
    "submissions/Ada/00_loop.ipynb",
]
UNWANTED = shutil.ignore_patterns(".*", "__pycache__")


def files(folder, parts):
    paths = [path for part in parts for path in (folder / part).rglob("*") if path.is_file()]
    paths = [path for path in paths if path.suffix != ".pyc"]  # the build compiles its hook
    return {path.relative_to(folder).as_posix() for path in paths} - set(STRAYS)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The project as someone has used it."""
    clone = tmp_path_factory.mktemp("clone")
    for part in [*PACKAGES, *COURSE, *TESTS]:
        copy_folder(ROOT / part, clone / part, ignore=UNWANTED)
    for name in (".env.example", ".gitignore", "LICENSE", "README.md", "pyproject.toml"):
        shutil.copy(ROOT / name, clone)
    for name in STRAYS:
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        (clone / name).write_bytes(b"private")
    return clone


def test_the_sdist_holds_the_course_and_no_stray_file(clone, tmp_path, monkeypatch):
    monkeypatch.chdir(clone)
    with tarfile.open(tmp_path / build.build_sdist(str(tmp_path))) as sdist:
        names = {name.split("/", 1)[1] for name in sdist.getnames()}
    at_the_top = {".env.example", ".gitignore", "LICENSE", "README.md", "pyproject.toml"}
    assert names == files(clone, [*PACKAGES, *COURSE, *TESTS]) | at_the_top | {"PKG-INFO"}


def test_the_wheel_holds_the_course_and_works_in_any_folder(clone, tmp_path, monkeypatch):
    monkeypatch.chdir(clone)
    with zipfile.ZipFile(tmp_path / build.build_wheel(str(tmp_path))) as wheel:
        names = {name for name in wheel.namelist() if ".dist-info/" not in name}
        wheel.extractall(tmp_path / "installed")
    course = files(clone, COURSE) | {".env.example", "LICENSE", "README.md", "pyproject.toml"}
    course |= files(clone, TESTS) - files(clone, ["tests/helpers/answers"])
    assert names == files(clone, PACKAGES) | {f"coursekit/course/{name}" for name in course}

    settings = {"PYTHONPATH": tmp_path / "installed", "JUPYTER_DATA_DIR": tmp_path / "jupyter"}
    environment = os.environ | {name: str(folder) for name, folder in settings.items()}
    (tmp_path / "installed/coursekit/course/docs/only-in-the-wheel.md").touch()
    for words in (["start", "--copy-only", "--solutions"], ["copy", "project", "--with", "all"]):
        command = [sys.executable, "-m", "coursekit", *words]
        subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    copied = files(tmp_path / "my-course", COURSE)
    assert copied == files(clone, COURSE) | {"docs/only-in-the-wheel.md"}
    assert (tmp_path / "project/agentkit/LICENSE").is_file()
