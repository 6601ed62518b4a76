"""Time the workspace's tools on a large tree, and on ten times that. Needs git."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from agentkit.toolbox import Workspace

TEXT = "".join(f"value_{line} = compute({line}, 'a line of ordinary code')\n" for line in range(80))


def measure(files):
    with tempfile.TemporaryDirectory() as folder:
        for number in range(files):
            file = Path(folder, f"part{number // 1000}/unit{number // 50}/file{number}.py")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(TEXT, encoding="utf-8")
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        for words in [["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]]:
            subprocess.run(["git", *identity, "-c", "gc.auto=0", *words], cwd=folder, check=True)
        workspace, plain = Workspace(folder), Workspace(folder, confine=False)
        name = "part0/unit0/file0.py"
        jobs = {
            "list_files": workspace.list_files,
            "read_file": lambda: workspace.read_file(name),
            "search_files, no match": lambda: workspace.search_files("absent"),
            "edit_file and undo": lambda: (
                workspace.edit_file(name, "_7 ", "_x ") + workspace.undo()
            ),
            "git_status": workspace.git_status,
            "run_command, unconfined": lambda: plain.run_command("echo a"),
            f"run_command, confined={workspace.confined}": lambda: workspace.run_command("echo a"),
        }
        for label, job in jobs.items():
            times = []
            for _ in range(3):
                started = time.perf_counter()
                result = job()
                times.append(time.perf_counter() - started)
            median = statistics.median(times) * 1000
            print(f"{files:>7,} files  {label:<30}{median:>9.1f} ms  {result[-24:]!r}")


if __name__ == "__main__":
    measure(5_000)
    measure(50_000)
