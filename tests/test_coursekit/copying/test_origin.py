"""A copy knows its commit however the course arrived, and the manual's way to update it works."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers.docs import blocks, read_page
from helpers.paths import ROOT, copy_folder
from helpers.workspaces import put, snapshot

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

RELEASED = "3fff5ed"
OPTIONS = ["--name", "shop_agents", "--with", "anthropic"]
FOLDERS = ["agentkit", "coursekit", "tests/fixtures", "tests/helpers", "tests/test_agentkit"]
FILES = [".env.example", ".gitattributes", ".gitignore", "LICENSE", "README.md", "pyproject.toml"]


@pytest.fixture(autouse=True)
def own_git_settings(tmp_path, monkeypatch):
    put(tmp_path, {"gitconfig": "[user]\nname = Ada\nemail = ada@example.com\n"})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # a file changes twice within a second


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def agentkit(course, *words):
    """With -m, Python takes the code in the current folder before what is installed."""
    return run(course, sys.executable, "-m", "coursekit", *words)


def commit_all(folder):
    for words in (["init"], ["add", "."], ["commit", "--allow-empty", "-m", "Work"]):
        run(folder, "git", *words)
    return run(folder, "git", "rev-parse", "HEAD")


def put_course(folder):
    for name in FOLDERS:
        shutil.rmtree(folder / name, ignore_errors=True)
        copy_folder(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    put(folder, {name: (ROOT / name).read_bytes() for name in FILES})
    put(folder, {"coursekit/copying/commit.txt": "$Format:%H$\n"})  # filled in, in a download
    return folder


@pytest.fixture
def course(tmp_path):
    return put_course(tmp_path / "course")


def recorded_by(course):
    project = course.with_name(f"project-{len([*course.parent.iterdir()])}")
    agentkit(course, "copy", project, *OPTIONS)
    _, commit, options = (project / "shop_agents/ORIGIN.txt").read_text("utf-8").splitlines()
    assert options == f"Options: {' '.join(OPTIONS)}"
    return commit.removeprefix("Commit: ")


def built(source, kind):
    """Build a wheel or an sdist, and return the folder that it unpacks to."""
    code = f"from hatchling.build import *; print(build_{kind}('dist'))"
    archive = source / "dist" / run(source, sys.executable, "-c", code)
    unpacked = source.with_name(f"{source.name}-{kind}")
    shutil.unpack_archive(archive, unpacked, "zip" if kind == "wheel" else "gztar")
    return unpacked if kind == "wheel" else next(unpacked.iterdir())


def test_a_clone_gives_its_commit_and_owns_up_to_edits(course):
    commit = commit_all(course)
    put(course, {"notebooks/00_loop.ipynb": "It was run and saved."})
    assert recorded_by(course) == commit
    put(course, {"agentkit/extra.py": ""})
    assert recorded_by(course) == f"{commit}, with uncommitted edits"
    assert recorded_by(built(course, "wheel")) == f"{commit}, with uncommitted edits"


def test_the_commit_of_an_enclosing_repository_is_never_given(course, tmp_path):
    commit_all(tmp_path)
    (course / ".git").mkdir()  # git passes over an empty one
    assert recorded_by(course).startswith("unknown")
    wheel = built(course, "wheel")
    commit_all(wheel)  # as after `pip install --target .`
    assert recorded_by(wheel).startswith("unknown")


def test_a_download_gives_its_commit_also_once_it_is_in_another_repository(course, tmp_path):
    commit = commit_all(course)
    run(course, "git", "archive", "--output=../download.zip", "HEAD")
    shutil.unpack_archive(tmp_path / "download.zip", tmp_path / "download")
    assert commit_all(tmp_path / "download") != commit == recorded_by(tmp_path / "download")


def test_a_wheel_made_from_an_sdist_gives_the_same_copy_as_the_clone(course, tmp_path):
    commit = commit_all(course)
    copies = []
    for source in (course, built(built(course, "sdist"), "wheel")):
        project = tmp_path / f"project-{len(copies)}"
        assert commit in agentkit(source, "copy", project, "--with", "all", "tests")
        copies.append(contents(project))
    assert copies[0] == copies[1] and Path("agentkit_tests/test_loop.py") in copies[0]


def contents(folder):
    return {path.relative_to(folder): data for path, data in snapshot(folder).items()}


def append(file, text):
    file.write_bytes(file.read_bytes() + text.encode())


def follow_the_manual(folder, commit):
    (commands,) = blocks(read_page("copying.md"), "sh")
    for line in filter(None, commands.replace("COMMIT", commit).splitlines()):
        program, *words = shlex.split(line)
        if program == "cd":
            folder = folder / words[0]
        elif program == "agentkit":
            agentkit(folder, *words)
        else:
            run(folder, program, *words)


def edited_project(course):
    project = course.with_name("my-project")
    agentkit(course, "copy", project, *OPTIONS)
    loop = project / "shop_agents/loop.py"
    loop.write_bytes(b"# My edit.\n" + loop.read_bytes())
    put(project, {"shop_agents/mine.py": "# Mine.\n", "shop_agents_example.py": "# Mine.\n"})
    (project / "test_shop_agents_example.py").unlink()
    commit_all(project)  # the fresh copy was never committed
    return project


def assert_is_the_later_version_with_my_edits(project, course):
    fresh = course.with_name("fresh")
    agentkit(course, "copy", fresh, *OPTIONS)
    expected = contents(fresh / "shop_agents") | {Path("mine.py"): b"# Mine.\n"}
    expected[Path("loop.py")] = b"# My edit.\n" + expected[Path("loop.py")]
    assert contents(project / "shop_agents") == expected
    assert [path.read_bytes() for path in project.glob("*.py")] == [b"# Mine.\n"]
    assert run(project, "git", "status", "--porcelain") == ""


def test_the_manuals_commands_take_a_later_version_and_keep_my_edits(course):
    put(course, {"agentkit/dropped.py": "OLD = 1\n"})
    commit = commit_all(course)
    project = edited_project(course)
    assert (project / "shop_agents/dropped.py").exists()

    (course / "agentkit/dropped.py").unlink()
    put(course, {"agentkit/added.py": "def new(): ...\n"})
    append(course / "agentkit/loop.py", "# A later fix.\n")
    append(course / "coursekit/copying/templates/test.py.txt", "# A later test.\n")
    commit_all(course)
    follow_the_manual(course, commit)
    assert_is_the_later_version_with_my_edits(project, course)


def test_they_stop_at_an_edited_file_that_the_library_has_dropped(course):
    put(course, {"agentkit/dropped.py": "OLD = 1\n"})
    commit = commit_all(course)
    project = edited_project(course)
    append(project / "shop_agents/dropped.py", "MINE = 2\n")
    commit_all(project)

    (course / "agentkit/dropped.py").unlink()
    commit_all(course)
    with pytest.raises(AssertionError, match=r"CONFLICT.*dropped\.py"):
        follow_the_manual(course, commit)
    assert (project / "shop_agents/dropped.py").read_bytes() == b"OLD = 1\nMINE = 2\n"


def test_they_serve_a_copy_of_the_first_release(tmp_path):
    assert f"`{RELEASED}`" in read_page("copying.md")
    if subprocess.run(["git", "cat-file", "-e", RELEASED], cwd=ROOT).returncode:
        pytest.skip("this folder lacks the project's history")
    course = tmp_path / "course"
    run(tmp_path, "git", "clone", "--shared", "--no-checkout", ROOT, course)
    run(course, "git", "switch", "--create", "later", RELEASED)
    project = edited_project(course)
    assert not (project / "shop_agents/ORIGIN.txt").exists()

    commit_all(put_course(course))
    follow_the_manual(course, RELEASED)
    assert_is_the_later_version_with_my_edits(project, course)
