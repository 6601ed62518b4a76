"""Which commit this code is. The build runs this file alone, so it imports nothing of ours."""

import subprocess
from pathlib import Path

# `git archive`, which makes GitHub's downloads, fills this in. So does `build_hook.py`.
STAMP = Path(__file__).with_name("commit.txt")
ROOT = Path(__file__).resolve().parents[2]
# All that goes into a copy. Running a lesson changes none of it.
SOURCES = ["agentkit", "coursekit/copying", "tests", "LICENSE", "pyproject.toml"]


def commit() -> str:
    stamp = STAMP.read_text(encoding="utf-8").strip()
    if not stamp.startswith("$Format"):
        return stamp
    try:
        head = _git("rev-parse", "--verify", "HEAD")
        edits = _git("status", "--porcelain", "--untracked-files=normal", "--", *SOURCES)
    except (OSError, subprocess.CalledProcessError):
        return "unknown, since git is missing or the course's folder is not a clone"
    return f"{head}, with uncommitted edits" if edits else head


def _git(*words: str) -> str:
    """Without --git-dir, git would answer for any repository that the folder lies in."""
    command = ["git", "--no-optional-locks", "--git-dir=.git", "--work-tree=.", *words]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, check=True)
    return done.stdout.decode(errors="replace").strip()
