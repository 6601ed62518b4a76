"""The student's settings: the `.env` file in the course folder, and which model it selects."""

import io
import os
import re
import sys
from getpass import getpass
from pathlib import Path

from dotenv import set_key
from dotenv.parser import parse_stream

from agentkit import ModelError
from agentkit.providers.settings import NO_KEY, PROVIDERS, Settings, find_endpoint, split_name

from .student_folder import is_clone, is_copy

MODEL = "AGENTKIT_MODEL"
KEYS = [name for provider in PROVIDERS.values() for name in provider.key_variables]
ADDRESSES = [provider.url_variable for provider in PROVIDERS.values()]
KNOWN = [MODEL, *KEYS, *ADDRESSES]
WRONG_NAMES = (".env.txt", "env.txt", "env", ".env.env", ".env.rtf", ".env.example.txt")

# What `load_env` put into the environment. It may replace these, so an edit needs no restart.
from_file: dict[str, str] = {}


class SettingsError(ValueError):
    """The settings cannot be used. The message says why, and what to do."""


def live_model_name() -> str | None:
    """Load the course folder's `.env`, and return AGENTKIT_MODEL. None means: replay."""
    if is_offline():
        return None
    if folder := course_folder():
        load_env(folder)
    name = selected_model()
    if folder and not name:
        for note in stray_files(folder):
            print(f"No live model is selected. {note}", file=sys.stderr)
    return name


def save_model(name: str | None, address: str | None = None) -> None:
    """Select a live model in the course folder's `.env`, and ask for its key. None means: replay.

    `address` is for a server other than the provider's own. The key is typed into a hidden box,
    so it is not saved in the notebook.
    """
    folder = course_folder()
    if folder is None:
        raise SettingsError("Run this in a notebook inside your course folder, such as lesson 00.")
    path = folder / ".env"
    load_env(folder)  # a file that cannot be read is not written to
    values = {MODEL: name or ""}
    if name:
        provider_name = _provider_of(name)
        provider = PROVIDERS[provider_name]
        try:
            if address:
                find_endpoint(Settings(*split_name(name), base_url=address, api_key=NO_KEY))
        except ModelError:
            advice = "Write it like http://localhost:8000. The key is asked for afterwards."
            raise SettingsError(f"That is not an address. {advice}") from None
        # A key must not reach a server that it was not meant for, so the two change together.
        has_moved = (address or "") != read_env(path).get(provider.url_variable, "")
        if has_moved:
            values[provider.url_variable] = address or ""
        variable = next(filter(os.getenv, provider.key_variables), None)
        if provider_name != "ollama" or (variable and has_moved):  # Ollama seldom has a key
            otherwise = "keep the one that is set" if variable else "set none"
            if variable and has_moved:
                otherwise = "use none, and remove the key of the earlier address"
                values[variable] = NO_KEY if address else ""
            if key := getpass(f"Paste your key and press Enter (only Enter to {otherwise}): "):
                values[variable or f"{provider_name.upper()}_API_KEY"] = key.strip()
    path.touch(mode=0o600)
    for variable, value in values.items():
        set_key(path, variable, value)
    print(f"Saved in {path}")
    for variable in load_env(folder):
        print(overridden(variable))
    try:
        chosen = selected_model()
        now = f"use {describe(chosen)}" if chosen else "replay"
        print(f"Lessons now {now}. Run the lesson again from its first cell.")
    except ModelError as error:
        print(error)


def is_offline() -> bool:
    """Tests, checks and nbval never go live. A kernel inherits both variables."""
    return "PYTEST_VERSION" in os.environ or os.environ.get("AGENTKIT_OFFLINE") == "1"


def course_folder() -> Path | None:
    """The nearest folder round us that is a student's copy, or a clone of the project."""
    here = Path.cwd()
    return next((f for f in (here, *here.parents) if is_copy(f) or is_clone(f)), None)


def selected_model() -> str | None:
    name = os.environ.get(MODEL, "").strip()
    if name:
        _provider_of(name)
    return name or None


def describe(name: str) -> str:
    """The model's full name, and where requests go. Raises ModelError if its key is missing."""
    chosen = Settings(*split_name(name))
    return f"{chosen.name} at {find_endpoint(chosen).host}"


def load_env(folder: Path) -> list[str]:
    """Put the folder's `.env` into the environment. Return the names that were set otherwise."""
    wanted = {name: value for name, value in read_env(folder / ".env").items() if value}
    ours = {name for name, value in from_file.items() if os.environ.get(name) == value}
    for name in ours - wanted.keys():
        del os.environ[name]
    from_file.clear()
    from_file.update({n: v for n, v in wanted.items() if n in ours or not os.environ.get(n)})
    os.environ.update(from_file)
    return [name for name, value in wanted.items() if os.environ[name] != value]


def overridden(variable: str) -> str:
    return (
        f"{variable} is also set in your computer's environment, which wins over .env. "
        "Remove it there, and start JupyterLab again from a new terminal."
    )


def read_env(path: Path) -> dict[str, str]:
    """No message quotes the file, since any line may hold a key."""
    try:
        text = path.read_text(encoding="utf-8-sig") if path.is_file() else ""
    except UnicodeError:
        text = "\0"
    except OSError as error:
        raise SettingsError(f"{path} cannot be read: {error.strerror}.") from None
    if "\0" in text:
        raise SettingsError(
            f"{path} is not saved as UTF-8 (it may be UTF-16 or ANSI). In Notepad, choose "
            "File > Save As, and set Encoding to UTF-8."
        )
    values = {}
    for line in parse_stream(io.StringIO(text)):
        if line.key is None and not line.error:
            continue  # a comment
        if line.key is None or line.value is None or not re.fullmatch(r"\w+", line.key, re.ASCII):
            blank = re.split(r"\S", line.original.string)[0].count("\n")
            raise SettingsError(
                f"Line {line.original.line + blank} of {path} is not a setting. Write NAME=value, "
                f"such as {MODEL}=gemini, or put # in front of it. Save the file as plain text."
            )
        values[line.key.upper() if line.key.upper() in KNOWN else line.key] = line.value
    return values


def stray_files(folder: Path) -> list[str]:
    """Name each file that was probably meant to be this folder's `.env`. None of them is loaded."""
    right = folder / ".env"
    places = [folder / "notebooks", folder / "exercises"]
    places += [folder.parent] if is_clone(folder.parent) else []
    notes = [
        f"{path} is not read: rename it to .env (Windows hides the ending .txt)."
        for name in WRONG_NAMES
        if (path := folder / name).is_file()
    ]
    notes += [
        f"{path} is not read by these lessons: move it to {right}"
        for place in places
        for name in (".env", ".env.txt")
        if (path := place / name).is_file()
    ]
    example = folder / ".env.example"
    if example.is_file() and re.search(rb"(?m)^[ \t]*\w+ *= *\S", example.read_bytes()):
        notes.append(f"{example} is only an example, and is not read: rename it to .env.")
    return notes


def _provider_of(name: str) -> str:
    try:
        return split_name(name)[0]
    except ValueError as error:
        raise SettingsError(str(error)) from None
