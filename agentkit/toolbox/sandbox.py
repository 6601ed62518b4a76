"""Confine a command with bubblewrap: no network, no secrets, and no writing outside the project."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from .paths import PROTECTED, fold, holds_home, is_secret, scan

SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"]
SETTINGS = ["/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/passwd", "/etc/group"]
ISOLATION = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]


def find() -> str | None:
    """The path of a bubblewrap that works here. Many containers have one that does not."""
    program = shutil.which("bwrap") if sys.platform == "linux" else None
    return program if program and Path(program).is_absolute() and _works(program) else None


@cache
def _works(program: str) -> bool:
    try:
        probe = [*_base(program), sys.executable, "-I", "-S", "-c", ""]
        return subprocess.run(probe, capture_output=True, timeout=10, env={}).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def _base(program: str) -> list[str]:
    words = [program, *ISOLATION, "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    python = {sys.prefix, sys.base_prefix}
    if os.path.islink(sys.executable):  # noqa: PTH114
        python.add(str((Path(sys.executable).parent / Path(sys.executable).readlink()).parents[1]))
    for place in [*SYSTEM, *SETTINGS, *sorted(python)]:
        if Path(place).exists() and not holds_home(Path(place)):
            words += ["--ro-bind", place, place]
    return words


def prefix(program: str, root: Path, scratch: Path) -> list[str]:
    """The words to put before a command. A later mount covers an earlier one."""
    words = [*_base(program), "--bind", str(root), str(root), "--bind", str(scratch), str(scratch)]
    for entry in scan(root):
        if entry.is_symlink():  # a mount would land on its target
            continue
        if fold(entry.name) in PROTECTED:
            words += ["--ro-bind", entry.path, entry.path]
        elif is_secret(entry.name) and entry.is_dir():
            words += ["--tmpfs", entry.path, "--remount-ro", entry.path]
        elif is_secret(entry.name):
            words += ["--ro-bind", "/dev/null", entry.path]
    return [*words, "--setenv", "HOME", "/tmp", "--chdir", str(root), "--remount-ro", "/", "--"]
