"""The sample project: a tiny login app in a git repository, for a coding agent to work on."""

import atexit
import sqlite3
import tempfile
import tomllib
from contextlib import closing
from pathlib import Path

# One file holds them all, so that no tool takes the project's code, tests or .env for our own.
CONTENTS = Path(__file__).with_name("contents.toml")
AUTHOR = b"Sample Project <sample@example.com>"


class SampleProject:
    """A fresh copy in a temporary folder, `root`. Its SQLite file is `database`.

    Recorded requests quote the files: a change needs a new recording.
    """

    def __init__(self) -> None:
        folder = tempfile.TemporaryDirectory(prefix="agentkit-project-", ignore_cleanup_errors=True)
        # Kept until Python exits: `Workspace(SampleProject().root)` drops this object at once.
        atexit.register(folder.cleanup)
        self.root = Path(folder.name).resolve()
        self.database = self.root / "app.db"
        contents = tomllib.loads(CONTENTS.read_text(encoding="utf-8"))
        for name, text in contents["files"].items():
            (self.root / name).write_bytes(text.encode())
        with closing(sqlite3.connect(self.database)) as connection:
            connection.executescript(f"BEGIN;\n{contents['database']}\nCOMMIT;")
        self._commit([name for name in contents["files"] if name != ".env"])

    def __repr__(self) -> str:
        return "SampleProject()"

    def _commit(self, names: list[str]) -> None:
        """Build the commit from its parts, which needs no git and runs none of the user's hooks."""
        from dulwich.index import index_entry_from_stat
        from dulwich.objects import Blob, Commit
        from dulwich.refs import Ref
        from dulwich.repo import Repo

        with Repo.init(str(self.root), default_branch=b"main") as repo:
            index = repo.open_index()
            for name in names:
                blob = Blob.from_string((self.root / name).read_bytes())
                repo.object_store.add_object(blob)
                index[name.encode()] = index_entry_from_stat((self.root / name).stat(), blob.id)
            index.write()
            commit = Commit()
            commit.tree = index.commit(repo.object_store)
            commit.author = commit.committer = AUTHOR
            commit.author_time = commit.commit_time = 1_773_100_800
            commit.author_timezone = commit.commit_timezone = 0
            commit.message = b"Add the login app\n"
            repo.object_store.add_object(commit)
            repo.refs[Ref(b"refs/heads/main")] = commit.id
