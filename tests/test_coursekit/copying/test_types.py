"""mypy and pyright, with no settings: a fresh copy passes, and a builder's mistakes do not."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from coursekit.cli import main

pytestmark = pytest.mark.types

# Each line that ends in "# wrong" must get an error, and no other line may.
PROGRAM = """
from dataclasses import dataclass
from typing import assert_type

from pydantic import BaseModel

from shop.agents import Agent, AgentDefinition, Attachment, Run, Tool, scripted, tool


class Invoice(BaseModel):
    total: float


@dataclass
class Line:
    text: str


@tool
def add(a: int, b: int = 0) -> int:
    return a + b


@tool(name="whose", read_only=True, timeout=5)
async def owner(run: Run) -> str:
    return str(run.metadata["user"])


@tool(readonly=True)  # wrong
def misspelt() -> None: ...


tool(len, timeout="soon")  # wrong
Tool.from_schema({}, print, read_only=True)
Tool.from_schema({}, print, readonly=True)  # wrong

assert_type(add(1, b=2), int)
add("one")  # wrong
add(1, c=2)  # wrong
add()  # wrong

clerk = AgentDefinition("clerk", "Reads invoices.", "Be brief.", ["add", "whose"])
agent = Agent(clerk, scripted("{}"), [add, owner], output=Invoice)
run = agent.run("Read it.", attachments=[Attachment("a.pdf")], metadata={"user": "ada"})
print(run.output.total + 1)
print(run.output.nope)  # wrong
for line in Agent(clerk, scripted("[]"), output=list[Line]).run("List them.").output:
    print(line.text.upper())
    print(line.nope)  # wrong
agent.resume(Run.from_json(run.to_json()), approve=True)
agent.resume(run, aprove=True)  # wrong


async def serve() -> None:
    assert_type(await owner(run), str)
    paused = await agent.arun("Pay it.", history=run.messages, on_event=print)
    await agent.arun("Pay it.", histroy=run.messages)  # wrong
    await agent.aresume(paused, aprove=True)  # wrong
    assert_type(await agent.aresume(paused, approve=True), Run[Invoice])
"""


def check(folder, *command):
    command = [sys.executable, "-m", *command, "."]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    assert done.returncode in (0, 1) and done.stdout, done.stdout + done.stderr
    return done.stdout


def mypy(folder):
    return re.findall(r"(?m)^(.+?):(\d+): error: (.*)", check(folder, "mypy", "--strict"))


def pyright(folder):
    report = json.loads(check(folder, "pyright", "--outputjson", "--pythonpath", sys.executable))
    return [
        (each["file"], each["range"]["start"]["line"] + 1, each["message"])
        for each in report["generalDiagnostics"]
    ]


@pytest.mark.parametrize("options", [[], ["--with", "all", "tests"]], ids=["smallest", "whole"])
@pytest.mark.parametrize("checker", [mypy, pyright])
def test_the_only_errors_are_the_builders_mistakes(tmp_path, checker, options):
    assert main(["copy", str(tmp_path), "--name", "shop.agents", *options]) == 0
    (tmp_path / "program.py").write_text(PROGRAM, encoding="utf-8")
    lines = enumerate(PROGRAM.splitlines(), start=1)
    wrong = {("program.py", number) for number, line in lines if line.endswith("# wrong")}
    errors = {(Path(file).name, int(line)): text for file, line, text in checker(tmp_path)}
    assert {place: text for place, text in errors.items() if place not in wrong} == {}
    assert errors.keys() == wrong
