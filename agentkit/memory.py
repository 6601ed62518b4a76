"""Notes that outlast a run. One SQLite file holds them, and each belongs to one user."""

import builtins
import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, get_args

from ._support.keyword_index import IDS_PER_OWNER, Index
from ._support.memory_file import open_database
from ._support.normalize import set_field, valid_text
from .files import FormatError
from .hooks import Ask, Deny
from .messages import NOTE_LABEL, UNTRUSTED, ToolCall
from .run import Run, current_run
from .tools import Tool, ToolError, tool
from .untrusted import has_read_untrusted

MAX_CHARS = 20_000
MAX_LISTED = 20  # by the tool

Kind = Literal["fact", "strategy", "mistake", "file read"]


class NoteError(ToolError, ValueError):
    """A note cannot be saved as given, or does not exist. A model can read the message."""


@dataclass(frozen=True)
class Note:
    id: int  # counts from 1 for each user, and is not used again until `forget_all`
    text: str
    kind: Kind
    source: str
    time: datetime  # of the last change
    marks: tuple[str, ...] = ()  # labels for your own code. The library reads only "untrusted"

    def __post_init__(self) -> None:
        if UNTRUSTED in self.marks and not self.text.startswith(NOTE_LABEL):
            set_field(self, "text", NOTE_LABEL + self.text)

    def __str__(self) -> str:
        return f"Note {self.id} ({self.kind}): {' '.join(self.text.split())}"


class Memory:
    """One user's notes. Each tool is an attribute, and `tools` lists them all.

    A model's call to correct or forget a note asks a person first, unless `ask` is false.
    No connection stays open, so any thread or process can use the file at any time.
    """

    def __init__(
        self,
        path: str | Path,
        user: str = "default",
        *,
        ask: bool = True,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        if not isinstance(user, str) or not user.strip():
            raise ValueError(f'user must be a name or an id as text, such as "ada", not {user!r}.')
        if str(path) == ":memory:" or Path(path).expanduser().is_dir():
            raise ValueError(f'Memory needs the path of a file, such as "notes.db", not "{path}".')
        self.path, self.user, self._clock = Path(path).expanduser().resolve(), user, clock
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._open():
            pass  # makes the file, or refuses a wrong one now
        guard = self.erase_guard if ask else None

        # Recorded requests quote these docstrings and results: a change needs a new recording.
        @tool
        @self._file_errors_as_tool_errors()
        def save_note(text: str, kind: Kind = "fact") -> str:
            """Save a note to remember in later conversations."""
            return f"Saved as note {self.remember(text, kind=kind, source='agent').id}."

        @tool(read_only=True)
        @self._file_errors_as_tool_errors()
        def search_notes(query: str) -> str:
            """Search the notes saved in earlier conversations."""
            return "\n".join(map(str, self.search(query))) or "No notes match."

        @tool(guard=guard)
        @self._file_errors_as_tool_errors()
        def correct_note(note_id: int, text: str) -> str:
            """Replace the text of a note that is wrong or out of date."""
            return f"Corrected note {self.correct(note_id, text, source='agent').id}."

        @tool(guard=guard)
        @self._file_errors_as_tool_errors()
        def forget_note(note_id: int) -> str:
            """Delete a note for good."""
            self.forget(note_id)
            return f"Forgot note {note_id}."

        @tool(read_only=True)
        @self._file_errors_as_tool_errors()
        def list_notes() -> str:
            """List the latest notes."""
            notes = self.list(last=MAX_LISTED + 1)[::-1]  # a long result is cut at its end
            more = ["[There are older notes. Search for them.]"] * (len(notes) > MAX_LISTED)
            return "\n".join([*map(str, notes[:MAX_LISTED]), *more]) or "There are no notes."

        self.save_note, self.search_notes, self.list_notes = save_note, search_notes, list_notes
        self.correct_note, self.forget_note = correct_note, forget_note
        self.tools: list[Tool] = [save_note, search_notes, correct_note, forget_note, list_notes]

    def __repr__(self) -> str:
        return f"Memory({self.path.name!r}, user={self.user!r})"

    def remember(
        self, text: str, kind: Kind = "fact", source: str = "", marks: Iterable[str] = ()
    ) -> Note:
        """Save a note. Once this returns, the note is on the disk."""
        return self.remember_all([text], kind, source, marks)[0]

    def remember_all(
        self, texts: Iterable[str], kind: Kind = "fact", source: str = "", marks: Iterable[str] = ()
    ) -> builtins.list[Note]:
        """Save many notes in one write: all of them, or none."""
        _check_kind(kind)
        checked = [_validate_text(text) for text in _as_tuple("texts", texts)]
        labels, now = _as_tuple("marks", marks), self._now()
        if not all(isinstance(label, str) for label in labels):
            raise TypeError(f'Each mark is text, such as "untrusted". Got {labels!r}.')
        with self._open(write=True) as (database, index):
            notes = [
                Note(index.add(_raw(text)), text, kind, _source(source), now, _marks(text, labels))
                for text in checked
            ]
            for note in notes:
                _write(database, index, note)
        return notes

    def search(self, query: str, k: int = 5) -> builtins.list[Note]:
        """Up to `k` notes that share words with the query, best first. Any text is a query."""
        _check_count("k", k)
        with self._open() as (database, index):
            return [_read(database, index, note_id) for note_id in index.search(query, k)]

    def get(self, note_id: int) -> Note:
        with self._open() as (database, index):
            return _read(database, index, note_id)

    def list(self, kind: Kind | None = None, last: int | None = None) -> builtins.list[Note]:
        """The notes, oldest first: all of them, or those of one kind, or only the `last` few."""
        if kind is not None:
            _check_kind(kind)
        if last is not None:
            _check_count("last", last)
        with self._open() as (database, index):
            rows = database.execute(
                "SELECT * FROM notes WHERE key BETWEEN ? AND ? AND kind = coalesce(?, kind) "
                "ORDER BY key DESC LIMIT ?",
                [*index.key_range, kind, -1 if last is None else last],
            )
            return [_note(*row) for row in rows][::-1]

    def correct(self, note_id: int, text: str, source: str | None = None) -> Note:
        """Replace a note's text, and erase the old text from the file. The id stays."""
        with self._open(write=True, erase=True) as (database, index):
            old = _read(database, index, note_id)
            source = old.source if source is None else _source(source)
            text = _validate_text(text)
            marks = _marks(text, old.marks)  # the new text may be made from the old
            note = replace(old, text=text, source=source, time=self._now(), marks=marks)
            index.remove(note.id)
            index.add(_raw(text), note.id)
            _write(database, index, note)
        return note

    def forget(self, note_id: int) -> None:
        """Erase a note from the file."""
        with self._open(write=True, erase=True) as (database, index):
            index.remove(_read(database, index, note_id).id)
            database.execute("DELETE FROM notes WHERE key = ?", [index.key(note_id)])

    def forget_all(self) -> int:
        """Erase this user's notes and name from the file. Return how many notes there were."""
        with self._open(write=True, erase=True) as (database, index):
            index.remove_owner()
            gone = database.execute("DELETE FROM notes WHERE key BETWEEN ? AND ?", index.key_range)
            return gone.rowcount

    def erase_guard(self, call: ToolCall, run: Run) -> Ask | Deny | None:
        """Erased text cannot be brought back, so a person sees it first."""
        try:
            with self._file_errors_as_tool_errors():
                note = self.get(call.args["note_id"])
        except NoteError:
            return None  # the tool tells the model so
        except ToolError as error:
            return Deny(str(error))
        reason = f"This erases the text of note {note.id} for good."
        if (decision := run.decision_on(call)) and str(note) not in decision.pause.preview:
            reason = f"The note has changed since you were asked. {reason}"
        return Ask(reason, preview=str(note))

    def _now(self) -> datetime:
        if not callable(self._clock) or not isinstance(now := self._clock(), datetime):
            raise TypeError("clock is a function that returns a datetime, such as datetime.now.")
        return now

    @contextmanager
    def _open(
        self, write: bool = False, erase: bool = False
    ) -> Iterator[tuple[sqlite3.Connection, Index]]:
        """One transaction. If the block raises, closing the connection undoes it."""
        with open_database(self.path) as database:
            database.execute("PRAGMA secure_delete = ON")
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield database, Index(database, self.user)
            database.execute("COMMIT")
            if erase:  # secure_delete misses the copies left where SQLite once moved a row
                try:
                    database.execute("VACUUM")
                    # A program such as a backup tool may have turned write-ahead logging on.
                    if database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                        raise sqlite3.OperationalError("another program is reading it")
                except sqlite3.OperationalError as error:
                    saved = f"The change was saved, but {self.path} may still hold the old text"
                    raise OSError(f"{saved}: {error}.") from None

    @contextmanager
    def _file_errors_as_tool_errors(self) -> Iterator[None]:
        """The model may read that the file is locked, full or damaged, but not where it is."""
        try:
            yield
        except (OSError, FormatError) as error:
            cause = getattr(error, "strerror", None) or str(error)
            raise ToolError(cause.replace(str(self.path), self.path.name)) from None


def _as_tuple(name: str, items: Iterable[str]) -> tuple[str, ...]:
    if isinstance(items, str | dict) or not isinstance(items, Iterable):
        raise TypeError(f'Put the {name} in a list, such as ["one"].')
    return tuple(items)


def _check_kind(kind: str) -> None:
    if kind not in get_args(Kind):
        raise NoteError(f"There is no kind {kind!r}. Use one of: {', '.join(get_args(Kind))}.")


def _check_count(name: str, count: int) -> None:
    if not isinstance(count, int) or count < 0:
        raise ValueError(f"{name} counts notes, so it is whole and not negative. Got {count!r}.")


def _source(source: object) -> str:
    """A path will do, also one whose name is not valid UTF-8."""
    return "" if source is None else valid_text(str(source))


def _validate_text(text: str) -> str:
    if not isinstance(text, str):
        raise NoteError(f"A note is text (a str), not {type(text).__name__}.")
    if not _raw(text).strip():
        raise NoteError("A note needs some text.")
    if len(_raw(text)) > MAX_CHARS:
        raise NoteError(f"A note holds up to {MAX_CHARS:,} characters. Shorten it, or split it.")
    return valid_text(text)  # SQLite refuses half of a surrogate pair


def _raw(text: str) -> str:
    """The file and its index hold a note's own words, without the label."""
    return text.removeprefix(NOTE_LABEL)


def _marks(text: str, marks: tuple[str, ...]) -> tuple[str, ...]:
    """A note is untrusted if the run that writes it has read such text, or if it quotes one."""
    run = current_run.get()
    is_untrusted = NOTE_LABEL in text or (run is not None and has_read_untrusted(run))
    return (*marks, UNTRUSTED) if is_untrusted and UNTRUSTED not in marks else marks


def _write(database: sqlite3.Connection, index: Index, note: Note) -> None:
    text, marks = _raw(note.text), json.dumps(note.marks)
    fields = [text, note.kind, note.source, note.time.isoformat(), marks]
    database.execute("REPLACE INTO notes VALUES (?, ?, ?, ?, ?, ?)", [index.key(note.id), *fields])


def _read(database: sqlite3.Connection, index: Index, note_id: int) -> Note:
    if type(note_id) is not int:
        raise TypeError(f"A note's id is a whole number, such as note.id, not {note_id!r}.")
    if 0 < note_id < IDS_PER_OWNER:  # any other number would reach into another user's keys
        for row in database.execute("SELECT * FROM notes WHERE key = ?", [index.key(note_id)]):
            return _note(*row)
    raise NoteError(f"There is no note {note_id}. Search the notes to find its number.")


def _note(key: int, text: str, kind: Kind, source: str, time: str, marks: str) -> Note:
    when = datetime.fromisoformat(time)
    return Note(key % IDS_PER_OWNER, text, kind, source, when, tuple(json.loads(marks)))
