"""The recorder's side of the relay: a model that leaves each request in a folder, and waits."""

import re
import threading
import time
from hashlib import sha256
from pathlib import Path

from agentkit import Reply, Request, ToolCall
from agentkit._support.history import attachments_in
from agentkit.files import write_whole
from agentkit.replay import Canonical, canonical, key, refuse_in_trial

from . import commands
from .clock import CLOCK
from .commands import POLL_SECONDS, Conversation

LABEL = "a large language model, by relay"
SETTINGS = {"relay": commands.HEADER["version"]}
PLACEHOLDER = "(a placeholder for a reply that is not recorded yet)"


class Relay:
    """The conversations of one recording. All that it knows is in the folder, so it can restart."""

    def __init__(self, folder: Path, recording: Path) -> None:
        self.folder = folder
        self.prefix = _digest(str(recording.resolve()))  # it starts each conversation's id
        self._finished: list[Conversation] = []  # their last reply made no call
        self._lock = threading.Lock()

    def __call__(self, request: Request) -> Reply:
        refuse_in_trial()
        with self._lock:
            conversation, turn = self._post(request)
            # A user's next message would have come first, so these answerers can go.
            while self._finished:
                if (finished := self._finished.pop()).folder != conversation.folder:
                    finished.over.touch()
        with CLOCK.paused():
            while not conversation.path(turn, "reply").exists():
                time.sleep(POLL_SECONDS)
        reply = conversation.read(turn, "reply")
        calls = [ToolCall(call["name"], call["args"]) for call in reply["calls"]]
        with self._lock:
            if not calls and turn == conversation.turns:
                self._finished.append(conversation)
        return Reply(reply["text"], calls, model=LABEL, origin="relayed")

    def look_ahead(self, request: Request) -> Reply:
        """Post a request that opens a conversation, and let the lesson go on without its reply."""
        refuse_in_trial()
        has_begun = any(isinstance(m, Reply) and m.origin == "relayed" for m in request.messages)
        if not has_begun and PLACEHOLDER not in key(canonical(request)):
            with self._lock:
                self._post(request)
        return Reply(PLACEHOLDER, origin="scripted")

    def install_commands(self) -> Path:
        script = self.folder / "relay.py"
        write_whole(script, Path(commands.__file__).read_bytes())
        return script

    def conversations(self) -> list[Conversation]:
        return [Conversation(path) for path in sorted(self.folder.glob(f"{self.prefix}*"))]

    def withdraw_unread(self) -> None:
        """A stopped recorder may have left requests that the lesson no longer makes."""
        for conversation in self.conversations():
            if not conversation.has_answerer:
                conversation.over.touch()

    def end_conversations(self) -> None:
        for conversation in self.conversations():
            conversation.over.touch()

    def _post(self, request: Request) -> tuple[Conversation, int]:
        """Find where this request stands, or else add it to its conversation or to a new one."""
        asked, conversations = canonical(request), self.conversations()
        for conversation in conversations:
            for turn in range(1, conversation.turns + 1):
                if key(conversation.read(turn, "request")) == key(asked):
                    if not conversation.path(turn, "reply").exists():
                        _reopen(conversation)
                    return conversation, turn
        new = Conversation(self.folder / (self.prefix + _digest(key(asked))))
        conversation = next((each for each in conversations if _continues(each, asked)), new)
        turn = conversation.turns + 1
        for attachment in attachments_in(request.messages):  # whose name could be a hint
            suffix = re.sub(r"\W", "_", attachment.media_type.partition("/")[2])
            write_whole(conversation.folder / f"{attachment.digest}.{suffix}", attachment.data)
        conversation.write(turn, "request", asked)
        return conversation, turn


def _continues(conversation: Conversation, asked: Canonical) -> bool:
    """Whether the request holds all that this answerer has seen and said.

    If it does not, as after a summary or a fork, they would know more than a model could.
    """
    turn = conversation.turns
    if conversation.over.exists() or not conversation.path(turn, "reply").exists():
        return False
    before, reply = conversation.read(turn, "request"), conversation.read(turn, "reply")
    calls = [[call["name"], call["args"]] for call in reply["calls"]]
    known = [*before["messages"], {"model": reply["text"], "calls": calls}]
    start = asked | {"messages": asked["messages"][: len(known)]}
    return key(start) == key(before | {"messages": known})


def _reopen(conversation: Conversation) -> None:
    """Its answerer was told that it was over, so it needs a new one."""
    if conversation.over.exists():
        for path in [*conversation.folder.glob("*.seen"), conversation.over]:
            path.unlink()


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:8]
