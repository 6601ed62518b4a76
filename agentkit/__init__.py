"""A small agent library: a loop, tools and guardrails. Start reading at `loop.py`."""

from ._support.live_models import connect
from .attachments import Attachment
from .definition import AgentDefinition
from .hooks import Ask, Deny
from .loop import Agent
from .memory import Memory
from .messages import Message, Reply, ToolCall, ToolResult, ToolResults, Usage, UserMessage
from .models import Model, ModelError, Request, scripted
from .run import Run
from .tools import Tool, ToolError, tool

__version__ = "0.1.0"

__all__ = [
    "Agent",
    "AgentDefinition",
    "Ask",
    "Attachment",
    "Deny",
    "Memory",
    "Message",
    "Model",
    "ModelError",
    "Reply",
    "Request",
    "Run",
    "Tool",
    "ToolCall",
    "ToolError",
    "ToolResult",
    "ToolResults",
    "Usage",
    "UserMessage",
    "connect",
    "scripted",
    "tool",
]
