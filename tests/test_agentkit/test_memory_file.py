"""The memory file: erasing, sharing, crashes, versions and what is refused."""

import random
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import psutil
import pytest
from helpers.paths import FIXTURES

from agentkit import Agent, AgentDefinition, Memory, Reply, ToolCall, scripted
from agentkit.files import FormatError
from agentkit.memory import Note

WRITER = """
import itertools, sys
from agentkit import Memory
path, name = sys.argv[1:]
memory = Memory(path, user="ada")
for number in itertools.count():
    memory.remember(f"{name}x{number}")
    print(f"{name}x{number}", flush=True)
    if number % 5 == 0:
        memory.forget(memory.remember("passing").id)
"""
CRASH = """
import os, sys
from agentkit import Memory
with Memory(sys.argv[1])._open(write=True) as (database, _):
    database.execute("PRAGMA cache_size = 1")  # so the unfinished write reaches the file
    database.execute("UPDATE notes SET text = zeroblob(1000000)")
    os._exit(0)
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "notes.db"


def on_disk(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement).fetchall()


def test_erased_text_and_its_terms_are_gone_from_the_bytes(path):
    # No other text in the file has Greek letters, so any two of them would be a trace.
    chance, memory = random.Random(0), Memory(path, user="ada")
    letters, secrets = iter("βγδζθλμξπφψω"), {}
    for number in range(120):
        memory.remember(" ".join(f"w{chance.random()}" for _ in range(chance.randint(1, 20))))
        if number % 10 == 0:
            letter = next(letters)
            secrets[letter] = memory.remember(
                f"{letter * 9} " * chance.choice([1, 900]), source=letter * 3
            )
    for number, (letter, note) in enumerate(secrets.items()):
        trace = (letter * 2).encode()
        assert trace in path.read_bytes()
        memory.forget(note.id) if number % 2 else memory.correct(note.id, "public", source="")
        assert trace not in b"".join(on_disk(path.parent).values())
    assert len(memory.list()) == 126
    sql(path, "INSERT INTO postings (postings) VALUES ('integrity-check')")


def test_the_only_note_leaves_no_trace(path):
    memory = Memory(path)
    memory.forget(memory.remember("Quokka").id)
    assert b"quo" not in path.read_bytes().lower()


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
@pytest.mark.parametrize("count", [1, 70])
def test_forget_all_leaves_no_trace_of_one_user_and_all_of_the_others(path, journal, count):
    before, gone, after = (Memory(path, user=user) for user in ("ada", "ψψ@example.com", "bob"))
    with closing(sqlite3.connect(path)) as other_program:
        other_program.execute(f"PRAGMA journal_mode = {journal}")
        other_program.execute("SELECT * FROM notes").fetchall()
        for number in range(count):
            before.remember(f"refund {number}")
            gone.remember(f"refund ψψψ{number} " * (1 + number % 3 * 400), "fact", "ψψ", ["ψψ"])
            after.remember(f"refund {number}")
        kept = [(each.list(), each.search("refund 0")) for each in (before, after)]
        assert "ψψ".encode() in b"".join(on_disk(path.parent).values())
        assert gone.forget_all() == count
        assert "ψψ".encode() not in b"".join(on_disk(path.parent).values())
    assert (gone.list(), gone.search("refund"), gone.forget_all()) == ([], [], 0)
    assert [(each.list(), each.search("refund 0")) for each in (before, after)] == kept
    sql(path, "INSERT INTO postings (postings) VALUES ('integrity-check')")


def test_the_next_user_inherits_nothing_from_one_who_was_erased(path):
    shutil.copyfile(FIXTURES / "memory_v1.db", path)
    assert [Memory(path, user).forget_all() for user in ("nobody", "ada", "bob")] == [0, 4, 1]
    assert not any(word in path.read_bytes().lower() for word in (b"<ref", b"refund", b"bob"))
    note = Memory(path, "cy").remember("A refund.")
    assert (note.id, Memory(path, "cy").search("refund cheque order")) == (1, [note])


def test_forget_all_says_so_if_a_reader_keeps_the_old_text_alive(path, monkeypatch):
    monkeypatch.setattr("agentkit._support.memory_file.WAIT_SECONDS", 0.01)
    memory = Memory(path)
    memory.remember("Quokka")
    with closing(sqlite3.connect(path, isolation_level=None)) as reader:
        reader.executescript("PRAGMA journal_mode = WAL; BEGIN; SELECT * FROM notes")
        with pytest.raises(OSError, match="may still hold the old text"):
            memory.forget_all()
        reader.execute("COMMIT")
        memory.forget_all()
        assert b"quo" not in b"".join(on_disk(path.parent).values()).lower()


def test_threads_share_a_memory_and_no_handle_stays_open(path):
    def work(number):
        memory = Memory(path)  # the first few race to make the file
        note = memory.remember(f"number{number}")
        assert memory.search(note.text) == [note]
        return note.id

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(work, range(30))) == list(range(1, 31))
    with pytest.raises(ValueError, match="no note") as _kept_traceback:
        Memory(path).forget(99)
    assert str(path.resolve()) not in [file.path for file in psutil.Process().open_files()]
    assert list(on_disk(path.parent)) == ["notes.db"]


def test_processes_write_at_once_and_a_kill_loses_no_acknowledged_note(path):
    writers = [
        subprocess.Popen(
            [sys.executable, "-c", WRITER, path, name], stdout=subprocess.PIPE, text=True
        )
        for name in "abc"
    ]

    def kill_after(writer, notes):
        with writer:
            acknowledged = [writer.stdout.readline().strip() for _ in range(notes)]
            writer.kill()
            return acknowledged + writer.stdout.read().split("\n")[:-1]

    with ThreadPoolExecutor(3) as pool:
        saved = [text for done in pool.map(kill_after, writers, [16, 21, 28]) for text in done]
    memory = Memory(path, user="ada")
    assert [note.text for text in saved for note in memory.search(text)] == saved
    assert sql(path, "PRAGMA integrity_check") == [("ok",)]


def test_a_write_that_was_cut_short_is_undone(path):
    note = Memory(path).remember("kept")
    subprocess.run([sys.executable, "-c", CRASH, path], check=True)
    assert "notes.db-journal" in on_disk(path.parent)
    assert Memory(path).search("kept") == [note]


def test_a_locked_file_gives_a_plain_error(path, monkeypatch):
    monkeypatch.setattr("agentkit._support.memory_file.WAIT_SECONDS", 0.01)
    memory = Memory(path)
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(OSError, match=r"notes\.db: database is locked"):
            memory.remember("late")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permission bits")
def test_an_empty_file_becomes_a_memory_that_only_its_owner_can_read(path):
    path.touch()
    assert Memory(path).remember("first").id == 1
    assert path.stat().st_mode & 0o777 == 0o600


def newer(path):
    Memory(path).remember("from the future")
    sql(path, "PRAGMA user_version = 2")


def cut_short(path):
    Memory(path).remember("half")
    path.write_bytes(path.read_bytes()[:6_000])


def foreign_with_a_log(path):
    with closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)")
        left_by_a_crash = {
            name: (path.parent / name).read_bytes() for name in ("notes.db", "notes.db-wal")
        }
    for name, data in left_by_a_crash.items():
        (path.parent / name).write_bytes(data)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.write_bytes(b"My diary.\n" * 50), "not a memory file"),
        (lambda path: path.write_bytes(b"\n"), "not a memory file"),
        (lambda path: sql(path, "CREATE TABLE notes (text)"), "not a memory file"),
        (foreign_with_a_log, "not a memory file"),
        (cut_short, "damaged"),
        (newer, "version 2.*Upgrade"),
    ],
)
def test_a_wrong_file_is_refused_untouched(path, make, message):
    make(path)
    before = on_disk(path.parent)
    with pytest.raises(FormatError, match=message):
        Memory(path)
    assert on_disk(path.parent) == before


def test_a_version_1_file_opens_and_works(path):
    """Never make this fixture again: it stands for the files that users already have."""
    shutil.copyfile(FIXTURES / "memory_v1.db", path)
    ada, bob = Memory(path, user="ada"), Memory(path, user="bob")
    time = datetime(2026, 3, 1, 12, tzinfo=UTC)
    assert ada.list() == [
        Note(1, "Prefers refunds to her card.", "fact", "chat", time),
        Note(2, "Look the order up first.", "strategy", "agent", time),
        Note(3, "Käytin väärää osoitetta.", "mistake", "agent", time),
        Note(4, "退货政策: returns.md", "file read", "returns.md", time, ("untrusted",)),
    ]
    found = [ada.search(query)[0].id for query in ("refunded", "orders", "osoite", "退货")]
    assert found == [1, 2, 3, 4]
    ada.forget(1)
    assert b"prefer" not in path.read_bytes().lower()
    assert ada.remember("Note 5 was forgotten.").id == 6
    assert [note.text for note in bob.search("refund")] == ["Wants a refund by cheque."]


@pytest.mark.parametrize("trouble", ["damaged", "locked"])
def test_a_tool_gives_the_cause_of_a_failure_and_no_path(tmp_path, monkeypatch, trouble):
    memory = Memory(tmp_path / "notes.db")
    memory.remember("Tea.")
    monkeypatch.setattr("agentkit._support.memory_file.WAIT_SECONDS", 0.01)
    arguments = [{"text": "a"}, {"query": "a"}, {"note_id": 1, "text": "a"}, {"note_id": 1}, {}]
    calls = [ToolCall(tool.name, each) for tool, each in zip(memory.tools, arguments, strict=True)]
    helper = AgentDefinition("helper", "", "", [call.name for call in calls])
    with closing(sqlite3.connect(memory.path, isolation_level=None)) as other:
        if trouble == "locked":
            other.execute("BEGIN EXCLUSIVE")
        else:
            memory.path.write_bytes(b"not a database" * 100)
        run = Agent(helper, scripted(Reply(calls=calls), "Sorry."), memory.tools).run("Go.")
    assert len(run.results) == 5
    for result in run.results:
        assert result.is_error and trouble in result.content
        assert tmp_path.name not in result.content


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    Memory("~/agent/notes.db").remember("Tea.")
    assert Memory(tmp_path / "agent" / "notes.db").get(1).text == "Tea."


def test_a_question_about_a_note_that_changed_says_why_it_is_asked_again(tmp_path):
    memory = Memory(tmp_path / "notes.db")
    memory.remember("Tea.")
    model = scripted(Reply(calls=[ToolCall("forget_note", {"note_id": 1})]))
    agent = Agent(AgentDefinition("helper", "", "", ["forget_note"]), model, memory.tools)
    run = agent.run("Go.")
    assert "changed" not in run.reason
    memory.correct(1, "Coffee.")
    assert agent.resume(run, approve=True).reason.startswith("The note has changed since")
