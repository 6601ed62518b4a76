"""Read a git repository without starting git, whose configuration can make it run any program.

Only dulwich's readers are used. Its own `status` would run the repository's filters, as git does.
"""

import os
import re
import stat
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..tools import ToolError
from .matcher import MAX_BYTES
from .paths import Gate, is_hidden, is_secret

if TYPE_CHECKING:
    from dulwich.index import IndexEntry
    from dulwich.repo import Repo

MAX_LISTED = 200
SECONDS = 20.0
# What `git init`, `git clone` and everyday use put in .git/config. None of it names a program.
PLAIN_SETTING = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks|autocrlf"
    r"|precomposeunicode|eol)|user\.(name|email)|remote\.(url|fetch)|branch\.[\w-]+|pull\.rebase"
)


def status(gate: Gate) -> str:
    from dulwich.errors import NotGitRepository
    from dulwich.refs import HEADREF
    from dulwich.repo import Repo

    try:
        with Repo.discover(gate.root) as repo:
            if repo.bare or not gate.root.is_relative_to(repo.path):
                raise NotGitRepository
            references, _ = repo.refs.follow(HEADREF)
            branch = references[-1].decode(errors="replace").removeprefix("refs/heads/")
            changes = sorted(dict(_changes(gate, repo)).items())
    except NotGitRepository:
        raise ToolError("The project is not a git repository.") from None
    except ToolError:
        raise
    except Exception as error:  # damage takes many forms, and their messages name full paths
        raise ToolError(f"The git repository cannot be read ({type(error).__name__}).") from error
    lines = [f"{kind}: {name}" for name, kind in changes[:MAX_LISTED]] or ["No changes."]
    if len(changes) > MAX_LISTED:
        lines.append(f"[And {len(changes) - MAX_LISTED} more.]")
    return "\n".join(["On no branch." if branch == "HEAD" else f"On branch {branch}.", *lines])


def _changes(gate: Gate, repo: "Repo") -> Iterator[tuple[str, str]]:
    """Yield each file's name and state. Of two states for one name, the later one holds."""
    from dulwich.ignore import IgnoreFilterManager
    from dulwich.index import IndexEntry
    from dulwich.object_store import iter_tree_contents
    from dulwich.refs import HEADREF

    deadline = time.monotonic() + SECONDS
    prefix = "".join(f"{part}/" for part in gate.root.relative_to(repo.path).parts)

    def check_time() -> None:
        if time.monotonic() > deadline:
            raise ToolError("The repository is too large to check in time.")

    def own(path: bytes) -> str:
        """The name within the workspace, or "" for a file that is not the model's to know of."""
        check_time()
        name = path.decode(errors="replace")
        is_shown = not any(part in ("", "..") or is_hidden(part) for part in name.split("/"))
        return name.removeprefix(prefix) if is_shown and name.startswith(prefix) else ""

    _, head = repo.refs.follow(HEADREF)  # None before the first commit
    tree = repo[head].tree if head else None  # type: ignore[attr-defined]
    committed = {own(item.path): item.sha for item in iter_tree_contents(repo.object_store, tree)}
    index = {own(path): entry for path, entry in repo.open_index().items()}
    yield from ((name, "deleted") for name in committed.keys() - index.keys() - {""})
    indexed = Path(repo.index_path()).stat().st_mtime_ns if index else 0
    for name, entry in index.items():
        check_time()
        if not name:
            continue
        if not isinstance(entry, IndexEntry):
            yield name, "conflict"
        elif not os.path.lexists(gate.root / name):
            if not entry.skip_worktree:
                yield name, "deleted"
        elif name not in committed:
            yield name, "added"
        elif entry.sha != committed[name] or _differs(gate, name, entry, indexed):
            yield name, "modified"
    ignored = IgnoreFilterManager.from_repo(repo)
    submodules = {f"{name}/" for name, entry in index.items() if _is_submodule(entry)}

    def enters(folder: str) -> bool:
        name = gate.name(Path(folder)) + "/"
        return name not in submodules and not ignored.is_ignored(prefix + name)

    for name, found in gate.walk(gate.root, enters):
        check_time()
        is_new = name not in index
        is_file = not found.is_dir(follow_symlinks=False)
        if is_new and is_file and not ignored.is_ignored(prefix + name):
            yield name, "untracked"


def _is_submodule(entry: object) -> bool:
    return stat.S_IFMT(getattr(entry, "mode", 0)) == 0o160000


def _differs(gate: Gate, name: str, entry: "IndexEntry", indexed: int) -> bool:
    from dulwich.objects import Blob

    if _is_submodule(entry):
        return False
    file = gate.root / name
    info = file.lstat()
    looks_same = (info.st_size, divmod(info.st_mtime_ns, 10**9)) == (entry.size, entry.mtime)
    if stat.S_ISLNK(info.st_mode):
        data = os.fsencode(file.readlink())
    elif not stat.S_ISREG(info.st_mode):
        return True
    elif looks_same and info.st_mtime_ns < indexed:  # in the same tick, an edit would not show
        return False
    elif info.st_size > MAX_BYTES:
        return True
    else:
        try:
            data = gate.resolve(name).read_bytes()
        except ToolError:  # a folder above it has become a link
            return True
    # On Windows, git checks out CRLF and stores LF.
    return all(
        Blob.from_string(form).id != entry.sha for form in {data, data.replace(b"\r\n", b"\n")}
    )


def is_plain(root: Path) -> bool:
    """Whether the real git, started here, would run nothing of the repository's choosing.

    It must also track no secret, which `git diff` or `git show` would print.
    """
    from dulwich.config import ConfigFile
    from dulwich.index import Index

    for folder in (root, *root.parents):
        if (folder / "HEAD").is_file():  # git may take this folder itself for a repository
            return False
        git = folder / ".git"
        if not os.path.lexists(git):
            continue
        try:
            config = ConfigFile.from_path(git / "config", expand_includes=False)
            settings = [
                (section[0] + b"." + key).decode().lower()
                for section in config.sections()
                for key, _ in config.items(section)
            ]
            entries = dict(Index(git / "index").items())
        except Exception:  # whatever cannot be read cannot be vouched for
            return False
        return (
            folder == root  # or git would report on files outside the workspace
            and all(map(PLAIN_SETTING.fullmatch, settings))
            and not (git / "commondir").exists()
            and all(hook.suffix == ".sample" for hook in git.glob("hooks/*"))
            and not any(map(_is_submodule, entries.values()))  # each has its own configuration
            and not any(
                is_secret(part) for path in entries for part in os.fsdecode(path).split("/")
            )
        )
    return True
