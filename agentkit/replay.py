"""Record a real model's replies once, then replay them with no key, network or cost.

A recording is a JSON Lines file: a header, then one line for each request and its reply.
"""

import json
import threading
import time
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from . import files
from .attachments import digests
from .context import common_start
from .messages import Message, Reply, ToolResults
from .models import Model, ModelError, Request
from .trials import trial_number

FORMAT = files.Format("agentkit.recording", version=1, noun="recording")

Canonical = dict[str, Any]


class ReplayMiss(ModelError):
    """The recording has no reply to this request."""

    def __init__(self, difference: str, request: Request | None = None) -> None:
        super().__init__(difference)
        self.request = request


class Recording:
    """A model that answers from a file. It never invents a reply.

    Given `live`, it asks that model whatever the file lacks, and stores each reply at once, with
    `settings` as a note of how the model was set up. Without it, a miss raises `ReplayMiss`.
    """

    def __init__(
        self, path: str | Path, live: Model | None = None, settings: dict[str, Any] | None = None
    ) -> None:
        self.path, self.live, self.settings = Path(path).expanduser(), live, settings or {}
        self.entries: dict[str, dict[str, Any]] = {}
        self._lock = threading.Lock()
        self._is_torn = False
        if self.path.exists():
            self._read()
        elif live is None:
            raise FileNotFoundError(f"There is no recording at {path}. Pass live= to make one.")

    def __call__(self, request: Request) -> Reply:
        asked = canonical(request)
        entry = self.entries.get(key(asked))
        if entry is not None:
            if entry["reply"].get("origin") == "relayed":
                refuse_in_trial()
                return files.parse(Reply, entry["reply"])
            return replace(files.parse(Reply, entry["reply"]), origin="recorded")
        if self.live is None:
            raise ReplayMiss(self._explain_miss(asked), request)
        started = time.monotonic()
        reply = self.live(request)
        if reply.origin not in ("live", "relayed"):
            raise ModelError(f"A recording holds only live replies; this one is {reply.origin}.")
        seconds = round(time.monotonic() - started, 2) if reply.origin == "live" else 0.0
        stored = asdict(replace(reply, seconds=seconds))
        for call in stored["calls"]:
            del call["id"]  # each replay gets new ones
        self._add({"request": asked, "reply": stored, "settings": self.settings})
        return reply

    def keep_only(self, keys: Iterable[str]) -> None:
        """Drop every other entry. Those that stay are not changed."""
        wanted = set(keys)
        self.entries = {name: entry for name, entry in self.entries.items() if name in wanted}
        self._write()

    def _read(self) -> None:
        with FORMAT.reading(self.path):
            text = self.path.read_text(encoding="utf-8-sig")
            if not text and self.live:
                return
            lines = text.split("\n")
            FORMAT.check(json.loads(lines[0]))
            self._is_torn = not text.endswith("\n")
            for number, line in enumerate(lines, 1):
                try:
                    entry = json.loads(line)
                except json.JSONDecodeError:
                    # An unfinished last line is a recorder that was killed while it wrote.
                    if not line.strip() or number == len(lines):
                        continue
                    raise ValueError(f"line {number} is not JSON") from None
                if "format" in entry:  # two recorders that start at once both write a header
                    FORMAT.check(entry)
                    continue
                for name in {"text", "calls", "stop"} - entry["reply"].keys():
                    raise KeyError(name)  # a default in its place would be an invented reply
                files.parse(Reply, entry["reply"])
                _parts(entry["request"])  # damage shows now, and not halfway through a run
                self.entries[key(entry["request"])] = entry

    def _add(self, entry: dict[str, Any]) -> None:
        with self._lock:
            if self._is_torn:
                self._read()  # another recorder may have mended the file, and added to it
            if self._is_torn:
                self._write()
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # Appended in one write, so that the lines of two recorders do not mix.
            with self.path.open("ab") as file:
                file.write(_as_lines([entry] if file.tell() else [FORMAT.header, entry]).encode())
            self.entries[key(entry["request"])] = entry

    def _write(self) -> None:
        files.write_whole(self.path, _as_lines([FORMAT.header, *self.entries.values()]))
        self._is_torn = False

    def _explain_miss(self, asked: Canonical) -> str:
        """Name the first difference from the most similar request in the file."""
        if not self.entries:
            return f"No reply was recorded for this request: {self.path.name} holds none."
        now = _parts(asked)

        def likeness(then: dict[str, str]) -> tuple[int, int]:
            pairs = [(now.get(name, ""), then.get(name, "")) for name in now | then]
            return -sum(a != b for a, b in pairs), sum(common_start(*pair) for pair in pairs)

        recorded = (_parts(entry["request"]) for entry in self.entries.values())
        then = max(recorded, key=likeness)
        name = next((name for name in now | then if now.get(name) != then.get(name)), "")
        old, new = then.get(name, "(nothing)"), now.get(name, "(nothing)")
        start = max(0, common_start(old, new) - 40)
        return (
            f"No reply was recorded for this request. The nearest one differs in {name}:\n"
            f"  recorded: {_excerpt(old, start)}\n  now:      {_excerpt(new, start)}"
        )


def refuse_in_trial() -> None:
    """A relayed reply was passed on as text, not by a provider's API, so it enters no rate."""
    if trial_number.get(None) is not None:
        raise ModelError("A relayed reply enters no measured rate. Show its runs one by one.")


def canonical(request: Request) -> Canonical:
    """What the model is told, less all that differs between machines and runs.

    This is part of the file format: a change here makes every recording miss.
    """
    return {
        "system": _lf(request.system),
        "tools": [
            tool.declaration | {"description": _lf(tool.description)} for tool in request.tools
        ],
        "messages": [_canonical_message(message) for message in request.messages],
        "trial": trial_number.get(),
        "attempt": request.attempt,
    }


def key(asked: Canonical) -> str:
    return json.dumps(asked, sort_keys=True)


def _canonical_message(message: Message) -> dict[str, Any]:
    if isinstance(message, ToolResults):
        rows = [[r.call.name, _lf(r.content), r.is_error, *digests(r)] for r in message.results]
        return {"results": rows}
    if isinstance(message, Reply):
        return {"model": _lf(message.text), "calls": [[c.name, c.args] for c in message.calls]}
    attached = {"attachments": digests(message)} if message.attachments else {}
    return {"user": _lf(message.text)} | attached


def _as_lines(values: Iterable[object]) -> str:
    return "".join(json.dumps(value) + "\n" for value in values)


def _lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def _parts(asked: Canonical) -> dict[str, str]:
    """A request as named pieces of text, to compare and to quote."""
    tools = asked["tools"]
    parts = {"the system prompt": asked["system"]}
    parts["the list of tools"] = ", ".join(tool["name"] for tool in tools)
    parts["the tools' descriptions"] = " ".join(tool["description"] for tool in tools)
    parts["the tools' parameters"] = key({tool["name"]: tool["input_schema"] for tool in tools})
    for number, message in enumerate(asked["messages"], 1):
        rows = message.get("results", [])
        said = {"results": [row[:3] for row in rows]} if rows else message
        attached = message.get("attachments") or [digest for row in rows for digest in row[3:]]
        parts[f"message {number}"] = message.get("user") or key(said)
        parts[f"the attachments of message {number}"] = ", ".join(attached)
    parts["the trial's number"] = str(asked["trial"])
    return parts | {"the number of retries": str(asked["attempt"])}


def _excerpt(text: str, start: int, length: int = 120) -> str:
    piece = text[start : start + length].replace("\n", "\\n")
    return "..." * (start > 0) + piece + "..." * (len(text) > start + length)
