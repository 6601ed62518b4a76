"""One run of an MCP server's program, or one session at its address, on the official `mcp` SDK.

The SDK is asynchronous. A connection has an event loop on a thread of its own, so a tool stays a
plain function, and Jupyter's loop plays no part.
"""

import asyncio
import atexit
import logging
import os
import re
import tempfile
import threading
from concurrent.futures import CancelledError, Future, wait
from contextlib import AsyncExitStack
from typing import IO, Any
from urllib.parse import parse_qsl, urlsplit

from pydantic import ValidationError

from ..tools import ToolError
from .process_cleanup import killing_orphans, marked

MAX_PAGES = 100
MIN_SECRET_CHARS = 8  # a shorter setting, such as "1" or "UTC", is no key
LOCAL_HOSTS = ("localhost", "127.0.0.1", "[::1]")
UNKNOWN = "The outcome is unknown: the action may have happened, so do not repeat it."


class MCPError(ToolError):
    """A server could not be reached, stopped, or did not answer in time."""


class Connection:
    """`settings` are a program's environment variables, or an address's headers."""

    def __init__(self, server: str | list[str], settings: dict[str, str], timeout: float) -> None:
        self.server, self.settings, self.timeout = server, settings, timeout
        self.stop, self.status, self.stderr = threading.Event(), 0, ""
        self.skipped: dict[str, str] = {}  # the tools that break the protocol, with the reason
        # On Windows, Jupyter makes the default loop one that cannot start a program.
        self.loop = getattr(asyncio, "ProactorEventLoop", asyncio.new_event_loop)()
        self.ready: Future[dict[str, Any]] = Future()
        self.thread = threading.Thread(target=self._run, name="agentkit-mcp", daemon=True)
        atexit.register(self.close)
        self.thread.start()
        try:
            self.listed: dict[str, Any] = self._wait(self.ready)  # the tools, by name
        except BaseException:
            self.close()
            raise

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        import mcp

        async def work() -> Any:
            return await asyncio.wait_for(self.client.call_tool(name, arguments), self.timeout)

        future = asyncio.run_coroutine_threadsafe(work(), self.loop)
        is_program = not isinstance(self.server, str)
        try:
            return self._wait(future)
        except TimeoutError:
            if is_program:
                self.close()  # or it could still act, at any later time
            problem = f"The MCP server gave no answer in {self.timeout:g} s."
        except (mcp.ConnectionClosedError, mcp.SessionNotFoundError, CancelledError):
            self.close()
            problem = "The connection to the MCP server was lost."
        except mcp.MCPError as error:  # also a gateway's timeout, behind which the call goes on
            cause = re.sub(r"https?://\S+", "[an address]", self.redact(str(error)))
            problem = f"The MCP server answered with an error ({cause})."
            if error.code == mcp.types.INVALID_PARAMS:
                raise MCPError(problem) from None
        except (ValueError, RuntimeError):  # also a request for input, which we cannot give
            problem = "The MCP server's answer could not be read."
        except KeyboardInterrupt:
            future.cancel()
            if is_program:
                self.stop.set()
            raise
        if self.stderr:  # for the program's owner: a crash report is not for the model
            logging.getLogger(__name__).warning("%s It printed:\n%s", problem, self.stderr)
        raise MCPError(f"{problem} {UNKNOWN}")

    def redact(self, error: str) -> str:
        """A server's error often quotes the key that we gave it, and the model must not see it."""
        given = [*self.settings.items()]
        if isinstance(self.server, str):
            given += [("address", self.server), *parse_qsl(urlsplit(self.server).query)]
        for name, value in given:
            if len(secret := value.removeprefix("Bearer ")) >= MIN_SECRET_CHARS:
                error = error.replace(secret, f"[{name}]")
        return error

    def close(self) -> None:
        self.stop.set()
        self.thread.join()

    def _wait(self, future: Future[Any]) -> Any:
        while not wait([future], timeout=0.1).done:  # in steps, or Windows would miss Ctrl-C
            if not self.thread.is_alive() and future.cancel():
                break
        return future.result()

    def _run(self) -> None:
        with (
            tempfile.TemporaryFile() as log,  # stderr needs a real file, which Jupyter's is not
            asyncio.Runner(loop_factory=lambda: self.loop) as run,
            killing_orphans() as marker,  # the SDK leaves a crashed server's children running
        ):
            try:
                run.run(self._supervise(log, marker))
            except Exception as error:
                if not self.ready.done():
                    self.ready.set_exception(MCPError(self._describe_connection_error(error, log)))
            finally:
                self.stop.set()
                self.stderr = _stderr_tail(log)
        atexit.unregister(self.close)

    async def _supervise(self, log: Any, marker: dict[str, str]) -> None:
        import anyio
        import mcp  # noqa: F401 (slow to import, and that is not the server's time)

        deadline = anyio.current_time() + self.timeout
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._keep_connected, log, marker)
            while not self.stop.is_set():
                if not self.ready.done() and anyio.current_time() > deadline:
                    raise TimeoutError(f"no answer in {self.timeout:g} s")
                await anyio.sleep(0.05)
            tasks.cancel_scope.cancel()

    async def _keep_connected(self, log: Any, marker: dict[str, str]) -> None:
        import httpx2
        import mcp
        import psutil  # type: ignore[import-untyped, unused-ignore]
        from mcp.client.streamable_http import streamable_http_client

        async def note_status(response: httpx2.Response) -> None:
            self.status = response.status_code  # the SDK's errors leave it out

        async with AsyncExitStack() as stack:
            if isinstance(self.server, str):
                http = httpx2.AsyncClient(
                    headers=self.settings,
                    timeout=None,
                    event_hooks={"response": [note_status]},
                    # A proxy would look for "localhost" on its own machine.
                    mounts={"all://" + host: None for host in LOCAL_HOSTS},
                )
                await stack.enter_async_context(http)
                transport = streamable_http_client(self.server, http_client=http)
            else:
                (program, *args), env = self.server, self.settings | marker
                start = mcp.StdioServerParameters(command=program, args=args, env=env)
                transport = mcp.stdio_client(start, log)
            # A result that misses its own schema is still what happened, so it is passed on.
            layers = [self._skip_invalid_tools]
            self.client = mcp.Client(transport, validate_tool_results=False, middleware=layers)
            await stack.enter_async_context(self.client)
            programs = [*marked((child.pid for child in psutil.Process().children()), marker)]
            self.ready.set_result(await _list_tools(self.client))
            # The SDK misses a server's death while a child of the server keeps its pipe open.
            while all(program.is_running() for program in programs):
                await asyncio.sleep(0.1)
            await asyncio.sleep(0.1)  # its last answer may still be in the pipe
            self.stop.set()

    async def _skip_invalid_tools(self, message: Any, send: Any) -> Any:
        """The SDK checks a list of tools as a whole, so one invalid tool would fail them all."""
        page = await send(message)
        if message.method != "tools/list" or not isinstance(page.get("tools"), list):
            return page
        valid = []
        for tool in page["tools"]:
            if problem := _protocol_problem(page | {"tools": [tool]}, message.context):
                self.skipped[str(tool.get("name") if isinstance(tool, dict) else tool)] = problem
            else:
                valid.append(tool)
        return page | {"tools": valid}

    def _describe_connection_error(self, error: BaseException, log: IO[bytes]) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        cause = f"HTTP status {self.status}" if self.status >= 400 else str(error) or repr(error)
        if isinstance(error, FileNotFoundError) and not isinstance(self.server, str):
            cause = f"there is no program {self.server[0]!r}"
        if self.status == 404:
            cause += "; most addresses end in /mcp"
        stderr = _stderr_tail(log)
        message = f"Could not connect to the MCP server ({cause})."
        return f"{message} It printed:\n{stderr}" if stderr else message


def _protocol_problem(page: dict[str, Any], session: Any) -> str:
    from mcp.types.methods import validate_server_result

    try:
        validate_server_result("tools/list", session.protocol_version, page)
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"][0] != "tools":  # the whole page is at fault
            raise
        return f"It is not valid MCP: {'.'.join(map(str, first['loc'][2:]))}: {first['msg']}."
    return ""


def _stderr_tail(log: IO[bytes]) -> str:
    log.seek(max(0, log.seek(0, os.SEEK_END) - 1_000))
    return log.read().decode(errors="replace").strip()


async def _list_tools(client: Any) -> dict[str, Any]:
    listed: dict[str, Any] = {}
    cursor = None
    if client.server_capabilities.tools is None:
        return listed
    for _ in range(MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        listed |= {tool.name: tool for tool in page.tools}
        if not (cursor := page.next_cursor):
            return listed
    raise ValueError(f"its list of tools has over {MAX_PAGES} pages")
