"""An MCP server's tools as our tools. Each call needs approval, unless you allow the tool."""

import json
import logging
import os
import re
import threading
import weakref
from base64 import b64decode
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from ..attachments import Attachment
from ..hooks import Ask
from ..messages import ToolCall
from ..mistakes import check_positive
from ..run import Run
from ..tools import NAME, Tool, ToolError
from .mcp_connection import Connection, MCPError

__all__ = ["MCPClient", "MCPError"]


class MCPClient:
    """A connection to one server: a command as a list of words, or an http(s) address.

    The server's program gets `env` and a few basics such as PATH, and none of our keys.
    `headers` go to an address. `timeout` is in seconds, for the start and for each call.

    No shell reads the command, but a word that starts with `~/` is in your home folder. An address
    is reached through your proxy, unless it is on this machine. A program that died between calls
    is noticed by the next call, which fails.
    """

    def __init__(
        self,
        server: str | Sequence[str | os.PathLike[str]],
        *,
        env: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = 60,
    ) -> None:
        is_address = isinstance(server, str) and server.startswith(("http://", "https://"))
        words = server if isinstance(server, list | tuple) else []
        if not is_address and not (words and all(isinstance(w, str | os.PathLike) for w in words)):
            raise ValueError('Give an http(s) address, or a list of text: ["python", "server.py"].')
        if env if is_address else headers:
            raise ValueError("env= is for a command, and headers= is for an address.")
        settings = dict(env or headers or {})
        for name, value in settings.items():
            if not isinstance(value, str):
                raise ValueError(f"The value of {name} must be text, not {type(value).__name__}.")
            if is_address and not value.isprintable():
                raise ValueError(f"The value of {name} must be on one line.")
        check_positive(timeout=timeout)
        if not (find_spec("mcp") and find_spec("psutil")):
            raise ImportError('MCP needs two packages: pip install "mcp>=2.4,<3" psutil')

        target = server if isinstance(server, str) else [_expand_home(word) for word in server]
        self.timeout, self._lock, self._is_closed = timeout, threading.Lock(), False
        self._connect = partial(Connection, target, settings, timeout)
        self._open()
        self.tools: list[Tool] = []  # each one asks, is untrusted, and sends
        self.skipped = self._connection.skipped  # the tools that we cannot use, with the reason
        for name, listed in self._connection.listed.items():
            try:
                self.tools.append(self._convert(listed))
            except Exception as error:  # a stranger's schema can be wrong in any way
                self.skipped[name] = str(error)

    def tools_with(
        self,
        *,
        allow: Collection[str] = (),
        read_only: Collection[str] = (),
        sends: bool | Collection[str] = True,
        untrusted: bool | Collection[str] = True,
        prefix: str = "",
    ) -> list[Tool]:
        """The tools, with what you vouch for. What a server says about itself counts for nothing.

        Tools in `allow` do not ask. Nor do those in `read_only`, which also run side by side.
        `sends` and `untrusted` take True for all tools, False for none, or their names.
        """
        if prefix and not NAME.fullmatch(prefix):
            raise ValueError(f'{prefix!r} cannot start a tool\'s name. Use one such as "crm_".')
        allow, read_only, sends, untrusted = map(self._names, (allow, read_only, sends, untrusted))
        return [
            replace(
                tool,
                name=_valid_tool_name(prefix + tool.name),
                guard=None if tool.name in {*allow, *read_only} else tool.guard,
                read_only=tool.name in read_only,
                # Room for a restart, the call and a stop, which each end by themselves.
                timeout=2 * self.timeout + 10 if tool.name in read_only else None,
                sends=tool.name in sends,
                untrusted=tool.name in untrusted,
            )
            for tool in self.tools
        ]

    def close(self) -> None:
        """Disconnect, and end the server's program. Python's exit does this too."""
        with self._lock:
            self._is_closed = True
            self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        skipped = f", skipped={list(self.skipped)}" if self.skipped else ""
        return f"MCPClient(tools={[tool.name for tool in self.tools]}{skipped})"

    def _open(self) -> None:
        self._connection = self._connect()
        weakref.finalize(self, self._connection.stop.set)  # when a cell is run again

    def _names(self, names: bool | Collection[str]) -> list[str]:
        known = [tool.name for tool in self.tools]
        if isinstance(names, bool):
            return known if names else []
        # Checking a generator would use it up, and `sends` would then name no tool.
        is_list = isinstance(names, Collection) and not isinstance(names, str)
        if not is_list or set(names) - {*known, *self.skipped}:
            raise ValueError(f"Give a list of names from {known}, not {names!r}.")
        return list(names)

    def _convert(self, listed: Any) -> Tool:
        def use(**arguments: Any) -> object:
            return self._call(listed.name, arguments)

        declaration = {"name": _valid_tool_name(listed.name), "description": listed.description}
        tool = Tool.from_schema(declaration | {"input_schema": listed.input_schema}, use)
        schema = {"type": "object", "properties": {}} | tool.input_schema  # as providers expect
        return replace(tool, input_schema=schema, guard=ask_before_mcp, untrusted=True, sends=True)

    def _call(self, name: str, arguments: dict[str, Any]) -> object:
        with self._lock:
            if self._is_closed:
                raise MCPError("Not run: the connection to the MCP server has been closed.")
            if self._connection.stop.is_set():
                self._connection.close()
                try:
                    self._open()
                except MCPError as error:
                    logging.getLogger(__name__).warning("%s", error)
                    raise MCPError("Not run: the MCP server could not be reached.") from None
            connection = self._connection
        result = connection.call(name, arguments)
        read = [_read(block, takes_files=not result.is_error) for block in result.content]
        parts = [part for part in read if isinstance(part, str)]
        files = [part for part in read if isinstance(part, Attachment)]
        if (data := result.structured_content) is not None and not _repeats(data, parts):
            parts.append(json.dumps(data, ensure_ascii=False))
            for file in files:  # some servers repeat the bytes there
                parts[-1] = parts[-1].replace(f'"{file.base64}"', '"[attached]"')
        if files:
            return [*parts, *files]
        text = "\n".join(parts) or "The server gave no content."
        if result.is_error:
            raise ToolError(connection.redact(text))
        return text


def ask_before_mcp(call: ToolCall, run: Run) -> Ask:
    return Ask(f"{call.name} runs on an MCP server, and nobody has vouched for it.")


def _expand_home(word: str | os.PathLike[str]) -> str:
    """No shell reads the command, so nothing else would."""
    return re.sub(r"^~(?=[/\\]|$)", lambda _: str(Path.home()), os.fspath(word))


def _valid_tool_name(name: str) -> str:
    """A name that providers accept. The hash keeps "files.read" apart from "files/read"."""
    if NAME.fullmatch(name):
        return name
    stem = re.sub(r"[^\w-]|^(?=[\d-])", "_", name, flags=re.ASCII)
    return f"{stem[:55]}_{sha256(name.encode()).hexdigest()[:8]}"


def _repeats(data: object, parts: list[str]) -> bool:
    """Whether the text holds all of the structured content. Often it is only a summary."""
    forms = [data]
    if isinstance(data, dict) and list(data) in (["result"], ["content"]):
        forms += data.values()  # how servers wrap a value that is no object
    values = list(map(_parsed, parts))
    return bool(parts) and any(form in (*parts, *values, parts, values) for form in forms)


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _read(block: Any, takes_files: bool) -> str | Attachment:
    part = getattr(block, "resource", block)
    if hasattr(part, "text"):
        return str(part.text)
    if block.type == "resource_link":
        return f"[Link: {block.name}, {block.uri}]"
    kind = part.mime_type or block.type
    if not takes_files:  # an error has only text
        return f"[Left out, since it came with an error: {kind}]"
    with suppress(ValueError):
        return Attachment(b64decode(part.blob if block.type == "resource" else part.data), kind)
    return f"[Left out, since it is not text, a valid image or a PDF: {kind}]"
