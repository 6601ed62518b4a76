"""The coding agent of lesson 08, which `agentkit chat` also runs.

Recorded requests quote the system prompt: a change needs a new recording.
"""

import posixpath

from agentkit import Agent, AgentDefinition, Model, ToolCall
from agentkit.guardrails import limit_calls
from agentkit.toolbox import Workspace

SYSTEM_PROMPT = """\
You are a coding assistant in one project folder. Use your tools to look at its files.
- Plan first: before a change, say in one line what you will do.
- Verify with tools: read a file before you describe or change it, and run the tests after a change.
- If a request is unclear or would destroy work, ask before you act.
- After three attempts at one subtask, stop and say what you tried.
Answer briefly."""

ATTEMPTS = 3


def path(call: ToolCall) -> str:
    """One name for a file, however the model spells it: a.py, ./a.py or /A.py."""
    spelled: str = call.args["path"]
    return posixpath.normpath("./" + spelled.strip().replace("\\", "/")).lower()


def coding_agent(workspace: Workspace, model: Model) -> Agent:
    """Plan first, verify with tools, ask when unsure, and make three attempts at a subtask."""
    definition = AgentDefinition(
        name="coding_assistant",
        description="Reads, explains, changes and tests the code in one project folder.",
        system_prompt=SYSTEM_PROMPT,
        allowed_tools=[tool.name for tool in workspace.tools],
    )
    # A hook cannot see a subtask, so it counts what it can see: changes to one file, and runs of
    # one command. The user's next message starts the count again.
    attempts = [
        limit_calls(["write_file", "edit_file"], ATTEMPTS, per=path, each_turn=True),
        limit_calls("run_command", ATTEMPTS, per="command", each_turn=True),
    ]
    return Agent(definition, model, workspace.tools, before_tool=attempts)
