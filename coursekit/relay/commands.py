"""Read the requests of a conversation, and reply to them.

This file is copied into the folder that holds the conversations, and runs there by itself. Whoever
answers can read it, so it says nothing of where the requests come from.
"""

import argparse
import json
import sys
import time
from pathlib import Path
from typing import Any

HEADER = {"format": "relay", "version": 1}
POLL_SECONDS = 0.1
FORM = '{"text": "what you say", "calls": [{"name": "a_tool", "args": {"a_parameter": "a value"}}]}'
HOW = f"A reply is one JSON object with text, calls or both:\n{FORM}"


class Conversation:
    """A folder with N.request, N.seen and N.reply for each turn, and `over` once it has ended.

    Each attachment is a file there too, named by its digest.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.over = folder, folder / "over"

    @property
    def turns(self) -> int:
        return len(list(self.folder.glob("*.request")))

    @property
    def is_waiting(self) -> bool:
        turn = self.turns
        return bool(turn) and not self.path(turn, "reply").exists() and not self.over.exists()

    @property
    def has_answerer(self) -> bool:
        return any(self.folder.glob("*.seen"))

    def path(self, turn: int, kind: str) -> Path:
        return self.folder / f"{turn}.{kind}"

    def read(self, turn: int, kind: str) -> Any:
        stored = json.loads(self.path(turn, kind).read_bytes())
        if not HEADER.items() <= stored.items():
            raise ValueError(f"{self.path(turn, kind)} has another format. Use a new folder.")
        return stored[kind]

    def write(self, turn: int, kind: str, value: object) -> None:
        """The file appears whole, since the other side may be looking for it."""
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = self.path(turn, f"{kind}.draft")
        draft.write_text(json.dumps(HEADER | {kind: value}), encoding="utf-8")
        draft.replace(self.path(turn, kind))


def show_next(conversation: Conversation, seconds: float) -> str:
    deadline = time.monotonic() + seconds
    while not conversation.is_waiting:
        if conversation.over.exists():
            return "The conversation is over."
        if time.monotonic() >= deadline:
            return "There is no request yet. Run this command again."
        time.sleep(POLL_SECONDS)
    turn = conversation.turns
    text = request_text(conversation.read(turn, "request"), conversation.folder)
    conversation.path(turn, "seen").touch()
    return text


def request_text(request: dict[str, Any], folder: Path) -> str:
    def attached(digests: list[str]) -> list[tuple[str, str]]:
        paths = (next(folder.resolve().glob(f"{digest}.*")) for digest in digests)
        return [("ATTACHED TO THE ABOVE (open this file)", str(path)) for path in paths]

    parts = [("SYSTEM PROMPT", request["system"] or "(none)")]
    parts.append(("TOOLS", "\n".join(map(_json, request["tools"])) or "(none)"))
    for message in request["messages"]:
        if "user" in message:
            parts += [("USER", message["user"]), *attached(message.get("attachments", []))]
        elif "model" in message:
            calls = [{"name": name, "args": args} for name, args in message["calls"]]
            parts.append(("ASSISTANT", _json({"text": message["model"], "calls": calls})))
        else:
            for name, content, is_error, *digests in message["results"]:
                parts.append((f"{'ERROR' if is_error else 'RESULT'} FROM {name}", content))
                parts += attached(digests)
    # Indented, no line of a message can pose as a heading.
    blocks = [f"{title}\n    " + "\n    ".join(text.splitlines()) for title, text in parts]
    return "\n\n".join([*blocks, "END OF REQUEST. Write the assistant's next reply."])


def take_reply(conversation: Conversation, data: bytes) -> str:
    turn = conversation.turns
    if not (conversation.is_waiting and conversation.path(turn, "seen").exists()):
        raise ValueError("No request that you have read waits for a reply. Run `next` first.")
    try:
        reply = parse_reply(data.decode("utf-8-sig").replace("\r\n", "\n"))
    except ValueError as error:
        raise ValueError(f"The reply was not taken: {error}.\n{HOW}") from None
    conversation.write(turn, "reply", reply)
    return "The reply was taken. Run `next` again."


def parse_reply(source: str) -> dict[str, Any]:
    reply = json.loads(source, strict=False)  # a string may run over several lines
    json.dumps(reply, allow_nan=False, ensure_ascii=False).encode()  # no NaN or half a character
    if not isinstance(reply, dict) or reply.keys() - {"text", "calls"}:
        raise ValueError('it must be an object with no keys but "text" and "calls"')
    text, calls = reply.get("text", ""), reply.get("calls", [])
    if not isinstance(text, str) or not isinstance(calls, list):
        raise ValueError('"text" must be a string, and "calls" a list')
    for call in calls:
        kinds = {key: type(value) for key, value in call.items()} if isinstance(call, dict) else {}
        if kinds != {"name": str, "args": dict}:
            raise ValueError('each call must have just a "name" (a string) and "args" (an object)')
    if not (text.strip() or calls):
        raise ValueError("it is empty")
    return {"text": text, "calls": calls}


def list_waiting(folder: Path) -> str:
    lines = []
    for conversation in map(Conversation, sorted(folder.glob("*/"))):
        if conversation.is_waiting:
            state = "has" if conversation.has_answerer else "needs"
            lines.append(f"{conversation.folder.name} {state} an answerer")
    return "\n".join(lines) or "No conversation is waiting."


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def main() -> None:
    parser = argparse.ArgumentParser(description="Read a conversation's requests, and reply.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("list", help="list the conversations that wait for a reply")
    show = commands.add_parser("next", help="wait for the next request, and show it")
    show.add_argument("id")
    show.add_argument("--wait", type=float, default=100, metavar="SECONDS")
    commands.add_parser("reply", help="take a reply from standard input").add_argument("id")
    options, folder = parser.parse_args(), Path(__file__).parent
    try:
        if options.command == "list":
            text = list_waiting(folder)
        elif not (options.id.isalnum() and (folder / options.id).is_dir()):
            raise ValueError(f"There is no conversation {options.id!r}.")
        elif options.command == "next":
            text = show_next(Conversation(folder / options.id), options.wait)
        else:
            text = take_reply(Conversation(folder / options.id), sys.stdin.buffer.read())
    except ValueError as error:
        sys.exit(str(error))
    sys.stdout.buffer.write(f"{text}\n".encode(errors="replace"))  # UTF-8 on Windows too


if __name__ == "__main__":
    main()
