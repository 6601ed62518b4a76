"""The library stands alone, and its reference page is true."""

import shutil

from helpers.agents import output_of, start_python
from helpers.paths import ROOT, copy_folder

SDKS = ["anthropic", "openai", "google.genai"]
HEAVY = [*SDKS, "ipywidgets", "IPython", "asyncio", "coursekit", "dotenv"]
HEAVY += ["fastjsonschema", "jsonschema"]


def test_importing_prints_nothing_and_loads_nothing_heavy(tmp_path):
    code = """
import sys
opened = []
sys.addaudithook(lambda event, details: event == "open" and opened.append(str(details[0])))
import agentkit, agentkit.audit, agentkit.guardrails, agentkit.replay, agentkit.trials
assert not set(sys.argv[1:]) & set(sys.modules), set(sys.argv[1:]) & set(sys.modules)
assert not [name for name in opened if name.endswith(".env")]
"""
    assert output_of(start_python(code, *HEAVY, cwd=tmp_path)) == ""
    assert list(tmp_path.iterdir()) == []


def test_a_renamed_copy_works_without_the_optional_folders(tmp_path):
    optional = shutil.ignore_patterns("providers", "toolbox", "widgets")
    copy_folder(ROOT / "agentkit", tmp_path / "my_agents", ignore=optional)
    code = """
import sys
sys.modules["agentkit"] = sys.modules["coursekit"] = None  # importing either now fails
from my_agents import *
from my_agents import audit, guardrails, replay, trials

@tool(read_only=True)
def add(a: int, b: int) -> int:
    return a + b

model = scripted(Reply(calls=[ToolCall("add", {"a": 1, "b": 2})]), "Three.")
agent = Agent(AgentDefinition("a", "", "", ["add"]), model, [add], before_tool=[lambda c, r: Ask()])
agent.run("Add.").save("run.json")
run = agent.resume(Run.load("run.json"), approve=True)
print(run.results[0].content, run.text)
try:
    connect("ollama")
except ImportError as error:
    print(error)
"""
    advice = "connect needs agentkit's providers folder. Copy it into my_agents."
    assert output_of(start_python(code, cwd=tmp_path)) == f"3 Three.\n{advice}\n"
