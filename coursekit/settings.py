"""The student's settings: the `.env` file in the course folder, and which model it selects."""

import io
import os
from pathlib import Path

from dotenv import load_dotenv

MARKER = ".agentkit-course.json"


class SettingsError(ValueError):
    """A `.env` file cannot be used. The message says why, and what to do."""


def is_offline() -> bool:
    """Tests, checks and nbval never go live. A kernel inherits both variables."""
    return "PYTEST_VERSION" in os.environ or os.environ.get("AGENTKIT_OFFLINE") == "1"


def course_folder() -> Path | None:
    """The student's copy or the checkout, when we run in it or in a folder directly inside it."""
    here = Path.cwd()
    for folder in (here, here.parent):
        if (folder / MARKER).is_file() or (folder / "coursekit" / "settings.py").is_file():
            return folder
    return None


def live_model_name() -> str | None:
    """Load the course folder's `.env`, and return AGENTKIT_MODEL. None means: replay."""
    if is_offline():
        return None
    folder = course_folder()
    if folder and (path := folder / ".env").is_file():
        try:
            load_dotenv(stream=io.StringIO(path.read_text(encoding="utf-8-sig")))
        except UnicodeError:
            raise SettingsError(f"{path} is not saved as UTF-8. Save it again as UTF-8.") from None
    return os.environ.get("AGENTKIT_MODEL", "").strip() or None
