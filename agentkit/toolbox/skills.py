"""Skills in the Agent Skills format: descriptions up front, and instructions on demand."""

import os
import re
import warnings
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from ..tools import Tool, ToolError
from .file_reading import MAX_CHARS, read_file, without_position
from .paths import Gate, os_errors_as_tool_errors

MAX_BYTES = 1_000_000  # of a SKILL.md
MAX_LISTED = 50
MAX_LENGTHS = {"name": 64, "description": 1024}
FRONT_MATTER = re.compile(r"\s*---[ \t]*(|\n.{0,20000}?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
# People write "Use when: ...", "item #12" or "[a] [b]" with no quotes, which YAML refuses or cuts.
# So such a value is rewritten as a block of plain text.
BARE_VALUE = re.compile(r"""^(?!name:)([\w-]+):(?:[ \t]*\n)?[ \t]+(?=[^\s|>"'])""", re.MULTILINE)


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str = field(repr=False)
    file: Path = field(repr=False)  # its SKILL.md


class Skills:
    """The skills in some folders. Each folder is one skill, or has a skill in each subfolder."""

    def __init__(self, *folders: str | os.PathLike[str]) -> None:
        if not folders:
            raise TypeError('Say where the skills are: Skills("my-skills").')
        self.by_name: dict[str, Skill] = {}
        self.skipped: dict[str, str] = {}  # the folders of those that we cannot use, with the cause
        for file in [file for folder in folders for file in _find_skill_files(folder)]:
            try:
                skill = read_skill(file)
                if (first := self.by_name.setdefault(skill.name, skill)) != skill:
                    both = f"{first.file} and {skill.file}"
                    raise ValueError(f"{both} are both named {skill.name!r}. Rename the second.")
            except (ValueError, OSError) as error:
                is_taken = file.parent.name in self.skipped
                self.skipped[str(file.parent) if is_taken else file.parent.name] = str(error)
        causes = " ".join(self.skipped.values())
        if not self.by_name:
            raise ValueError(causes)
        if self.skipped:
            warnings.warn(f"Skipped {len(self.skipped)} skill(s). {causes}", stacklevel=2)

        # Each is spelled as a call. In a plain list, a small model takes the names for tools.
        lines = [f"load_skill(skill={s.name!r}): {s.description}" for s in self.by_name.values()]
        load = "\n".join(["Get the instructions for a task.", *lines])
        read = "Read a file that a skill's instructions name, from the line `start` on."
        text = {"type": "string"}
        where = {"skill": text, "path": text, "start": {"type": "integer"}}
        load_tool = _tool(self.load_skill, load, ["skill"], skill=text)
        read_tool = _tool(self.read_skill_file, read, ["skill", "path"], **where)
        self.tools = [load_tool, read_tool]

    def __repr__(self) -> str:
        skipped = f", skipped={list(self.skipped)}" if self.skipped else ""
        return f"Skills({list(self.by_name)}{skipped})"

    def load_skill(self, skill: str) -> str:
        found = self._get(skill)
        text = found.body or found.description
        if len(text) > MAX_CHARS:
            text = self.read_skill_file(skill, found.file.name)
            text += f"\n[Read the rest of {found.file.name} with read_skill_file.]"
        entries = Gate(found.file.parent).walk(found.file.parent)
        others = (path for path, entry in entries if entry.is_file() and path != found.file.name)
        if files := list(islice(others, MAX_LISTED + 1)):
            files[MAX_LISTED:] = ["and more"] * (len(files) > MAX_LISTED)
            text += f"\n\n[Files for read_skill_file: {', '.join(files)}]"
        return text

    def read_skill_file(self, skill: str, path: str, start: int = 1) -> str:
        gate = Gate(self._get(skill).file.parent)
        if not _has_file(gate, without_position(path)):
            raise ToolError(f"The skill {skill} has no file {path!r}. load_skill lists its files.")
        with os_errors_as_tool_errors():
            return read_file(gate, path, int(start), None)

    def _get(self, name: str) -> Skill:
        if name not in self.by_name:
            raise ToolError(f"No skill is named {name!r}. The skills: {', '.join(self.by_name)}.")
        return self.by_name[name]


def read_skill(file: Path) -> Skill:
    """Read one SKILL.md. Fields other than `name` and `description` are ignored."""
    import yaml  # type: ignore[import-untyped, unused-ignore]

    file = file.parent.resolve() / file.name
    if file.suffix == ".txt":
        raise ValueError(f"Rename {file} to SKILL.md. Your editor added the .txt.")
    if not _has_file(Gate(file.parent), file.name) or file.stat().st_size > MAX_BYTES:
        raise ValueError(f"{file} must be a file of up to 1 MB, and no link out of its folder.")
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise ValueError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    if not (header := FRONT_MATTER.match(text)):
        raise ValueError(f"{file} must start with its name and description between two --- lines.")
    try:
        # BaseLoader builds only text, lists and dicts: a skill can be called "no" or "2048".
        fields = yaml.load(BARE_VALUE.sub(r"\1: >\n ", header[1]), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"The header of {file} is not valid YAML: {error}") from None
    fields = {"name": file.parent.name} | (fields if isinstance(fields, dict) else {})
    for key, longest in MAX_LENGTHS.items():
        fields[key] = " ".join(value.split()) if isinstance(value := fields.get(key), str) else ""
        if not 0 < len(fields[key]) <= longest:
            raise ValueError(f"{file} needs a `{key}:` of 1 to {longest} characters.")
    return Skill(fields["name"], fields["description"], text[header.end() :].strip(), file)


def _find_skill_files(path: str | os.PathLike[str]) -> list[Path]:
    folder = Path(path).expanduser().absolute()
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder. Name the folder with the skills.")
    name = "[Ss][Kk][Ii][Ll][Ll].[Mm][Dd]"  # the same on a disk that ignores case, and on others
    for pattern in (name, f"[!.]*/{name}"):
        # One file for each folder. A SKILL.md.txt counts only where there is no SKILL.md.
        found = [*folder.glob(f"{pattern}.txt"), *folder.glob(pattern)]
        if files := {file.parent: file for file in found}.values():
            return sorted(files, key=lambda file: file.parts)  # Windows sorts paths in its own way
    raise ValueError(f"There is no SKILL.md in {folder}, or in a folder just below.")


def _has_file(gate: Gate, path: str) -> bool:
    try:
        return gate.locate(path).is_file()
    except (ToolError, OSError):
        return False


def _tool(function: Any, description: str, required: list[str], **properties: Any) -> Tool:
    schema = {"type": "object", "properties": properties, "required": required}
    declaration = {"name": function.__name__, "description": description, "input_schema": schema}
    return Tool.from_schema(declaration, function, read_only=True)
