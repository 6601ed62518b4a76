"""Ready-made tools. Each one bounds its own time, and carries its own guard if it can do harm."""

from .database import database_query
from .workspace import Workspace

__all__ = ["Workspace", "database_query"]
