"""An audit log: a listener that writes down every call, verdict, approval and result.

log = AuditLog("audit.jsonl")
agent.run("Refund ORD-456.", on_event=log)  # or on_event=[Trace(), log]
denied = [entry for entry in read_log("audit.jsonl") if entry.get("verdict") == "deny"]
"""

import json
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

from . import files, guardrails
from ._support.secret_names import HIDDEN, QUOTED_ARGUMENT, Secrets
from .attachments import Attachment
from .events import Answered, Ended, Event, Judged, Replied, Screened, Started
from .messages import ToolCall

FORMAT = files.Format("agentkit.audit", version=1, noun="log of an agent's calls")
# These fields hold what a user, a model or a tool wrote. The others are ours, or the programmer's.
FREE_TEXT = ("tool", "args", "malformed", "reason", "preview", "content")

DEFAULT_REDACTION = guardrails.redact()

Entry = dict[str, Any]


class AuditError(OSError):
    """The log could not be written, so the run stopped before anything else could act."""


class AuditLog:
    """Append to a JSON Lines file. Threads and processes can share one file.

    `redact` is a function from text to text, by default `redact()`. None keeps everything.
    """

    is_blocking = True  # also under `arun`, a tool starts only once its line is on the disk

    def __init__(
        self, path: str | Path, *, redact: Callable[[str], str] | None = DEFAULT_REDACTION
    ) -> None:
        self.path, self.redact = Path(path).expanduser().absolute(), redact  # a tool may chdir
        if redact is not None and not (callable(redact) and isinstance(redact("text"), str)):
            raise TypeError("redact takes a function from text to text, such as redact(EMAIL).")
        self._lock = threading.Lock()
        self._secrets: dict[str, Secrets] = {}  # by run id, while that run goes on
        with self._open():  # read up to a whole line, so as never to add to a file of another kind
            any(entry["event"] != "torn" for entry in read_log(self.path))

    def __repr__(self) -> str:
        return f"AuditLog({self.path.name!r})"

    def __call__(self, event: Event) -> None:
        secrets = self._secrets.setdefault(event.run_id, Secrets())
        if isinstance(event, Started):
            secrets.learn_names(event.tools)
        if isinstance(event, Ended):
            del self._secrets[event.run_id]
        lines = [self._line(entry, event, secrets) for entry in entries_for(event)]
        if not lines:
            return
        with self._open() as file:
            if file.seek(0, os.SEEK_END):
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":
                    _mend(file)
            file.write("".join(lines).encode())
            file.flush()
            if isinstance(event, Judged | Ended):
                os.fsync(file.fileno())  # on the disk before the tool starts

    def _line(self, entry: Entry, event: Event, secrets: Secrets) -> str:
        if self.redact is not None:
            if secrets.learn_values(entry.get("args", {})) and "content" in entry:
                entry["content"] = QUOTED_ARGUMENT.sub(HIDDEN, entry["content"])
            for name in entry.keys() & FREE_TEXT:
                entry[name] = _hide(entry[name], secrets, self.redact)
            for attachment in entry.get("attachments", ()):  # a digest must stay whole
                attachment["name"] = _hide(attachment["name"], secrets, self.redact)
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        within = {"within": event.within} if event.within else {}  # a subagent's Task call
        head = FORMAT.header | {"time": time, "run": event.run_id} | within
        return json.dumps(head | entry) + "\n"

    @contextmanager
    def _open(self) -> Iterator[BinaryIO]:
        # Opened for each event, so that there is nothing to close and the file can be rotated.
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self._lock, open(self.path, "a+b", opener=_private) as file, _locked(file):
                yield file
        except OSError as error:
            cause = error.strerror or error
            raise AuditError(f"Cannot write the audit log {self.path}: {cause}.") from error


def entries_for(event: Event) -> Iterator[Entry]:
    """What the log says about an event. It leaves out what the user and the model say."""
    match event:
        case Started():
            tools = [tool["name"] for tool in event.tools]
            setup = {"agent": event.agent, "tools": tools, "guards": event.guards}
            yield {"event": "start"} | setup | _attached(event.attachments)
        case Replied(reply=reply):
            for call in reply.calls:  # also those that never get as far as a verdict
                yield _about(call, "call") | {"malformed": call.malformed}
        case Judged(verdict="approved" | "declined"):
            answer = {"verdict": event.verdict, "reason": event.reason}
            yield _about(event.call, "approval") | answer
        case Judged():
            why = {"guard": event.hook, "reason": event.reason, "preview": event.preview}
            yield _about(event.call, "verdict") | {"verdict": event.verdict} | why
        case Answered(result=result):
            outcome = {"ran": result.ran, "is_error": result.is_error, "content": result.content}
            seconds = {"seconds": round(event.seconds, 3)}
            yield _about(result.call, "result") | outcome | seconds | _attached(result.attachments)
        case Screened():
            what = {"event": "screen", "call": event.call_id, "subject": event.subject}
            yield what | {"verdict": event.verdict, "guard": event.hook, "reason": event.reason}
        case Ended():
            yield {"event": "end", "status": event.status, "reason": event.reason}


def read_log(path: str | Path) -> Iterator[Entry]:
    """Each line of a log, which may still be in use. What a crash cut short is a "torn" event."""
    with FORMAT.reading(path), Path(path).expanduser().open("rb") as file:
        for number, data in enumerate(file, 1):
            if not (text := data.decode("utf-8-sig").strip()):
                continue
            line = text.strip("\0")  # a power cut can leave zeros
            try:
                entry = json.loads(line)
            except json.JSONDecodeError:
                opening = json.dumps(FORMAT.header).partition(",")[0]
                if not (line.startswith(opening) or opening.startswith(line)):
                    raise ValueError(f"line {number} is not JSON") from None
                entry = FORMAT.header | {"event": "torn", "text": text}
            FORMAT.check(entry)
            yield entry | {"line": number} if entry["event"] == "torn" else entry


def _hide(value: Any, secrets: Secrets, redact: Callable[[str], str]) -> Any:
    """Redact each piece by itself, so that the line is still JSON."""
    if isinstance(value, dict):
        return {
            redact(key): HIDDEN if secrets.is_secret(key, value) else _hide(item, secrets, redact)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_hide(item, secrets, redact) for item in value]
    text = str(value)  # a card number can come as a number
    hidden = redact(secrets.hide(text))
    return value if value is None or hidden == text else hidden


def _mend(file: BinaryIO) -> None:
    """A kill can tear a long line. Quote what there is of it, so that every line is JSON again."""
    file.seek(0)
    (last,) = deque(file, maxlen=1)
    try:
        json.loads(last)  # an editor may only have dropped the line end
    except ValueError:
        file.truncate(file.tell() - len(last))
        torn = {"event": "torn", "text": last.decode(errors="replace")}
        file.write(json.dumps(FORMAT.header | torn).encode())
    file.write(b"\n")


def _about(call: ToolCall, event: str) -> Entry:
    return {"event": event, "call": call.id, "tool": call.name, "args": call.args}


def _attached(attachments: Sequence[Attachment]) -> Entry:
    named = [{"name": each.name, "digest": each.digest} for each in attachments]
    return {"attachments": named} if named else {}


def _private(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)


@contextmanager
def _locked(file: BinaryIO) -> Iterator[None]:
    """Keep other processes out. The system lets go of the lock if this one is killed."""
    if sys.platform == "win32":
        import msvcrt

        # Windows also keeps readers out of what is locked, so lock a byte far beyond any text.
        file.seek(2**31 - 2)
        msvcrt.locking(file.fileno(), msvcrt.LK_LOCK, 1)
        try:
            yield
        finally:
            file.seek(2**31 - 2)
            msvcrt.locking(file.fileno(), msvcrt.LK_UNLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # closing is not enough, if a fork has a copy
