"""Read a class list, and tell which platform exported it."""

import csv
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..common.errors import CommandError
from .csv_tables import Rows, Table, heading_key, read_table

# Headings, in lower case and with only their letters.
HEADINGS = {
    "name": re.compile(r"(student|full|sortable|display)?(name|student)s?"),
    "first": re.compile(r"(first|given|fore)names?|first"),
    "last": re.compile(r"(last|family|sur)name|last"),
    "id": re.compile(
        r"(student|user|sisuser|sislogin|login|canvas|canvasuser|net|orgdefined|s)?id(number)?"
        r"|(roster)?identifier|student(number|no|repositoryname)|(github)?username|login"
        r"|(student)?email(address)?"
    ),
    "group": re.compile(r"(group|team)(name)?"),
}
# The first column of Moodle's worksheet: "Participant 52", with the word in any language.
PARTICIPANT = re.compile(r"(?P<word>\D{3,})(?P<number>\d+)")
BLACKBOARD_ITEM = re.compile(r"\[.*\] *\|\d+$")
# Rows that Canvas and Google Classroom put above the students, or that a person adds below them.
NOT_STUDENTS = re.compile(r"(?i)(points possible|date|points|(class |grand )?(average|totals?))?:?")
# The columns that an export starts with, in its own order.
EXPORT_ORDER = {
    "Canvas": "student lastname firstname id sisuserid sisloginid integrationid "
    "rootaccount section",
    "Moodle": "identifier fullname status grade maximumgrade scale",
    "Brightspace": "orgdefinedid username",
    "Blackboard": "lastname firstname username studentid",
}
ENGLISH_MOODLE = {"identifier", "grade", "lastmodifiedgrade"}
NO_GROUP = re.compile(r"(?i)0|none|n/?a|no (group|team)|.*(not a member|more than one group).*")


@dataclass(frozen=True)
class Entry:
    name: str
    ids: dict[str, str] = field(default_factory=dict)  # by the key of the column's heading
    group: str = ""
    row: list[str] = field(default_factory=list, compare=False)  # as it is in the file
    is_late: bool = False

    @property
    def id(self) -> str:
        return next(iter(self.ids.values()), "")


@dataclass(frozen=True)
class Roster:
    path: Path
    table: Table
    platform: str  # whose own export this is: "Canvas", "Moodle" and so on, or ""
    entries: list[Entry]


def read_roster(path: Path) -> Roster:
    try:
        table = read_table(path, _score_header)
        platform = _platform(table)
        table = _in_export_order(table, platform)
        entries = _entries(table, platform) if table.header else _bare_names(table.rows)
    except (csv.Error, ValueError) as error:
        raise CommandError(f"{path} cannot be read as a roster: {error}.") from None
    if not entries:
        raise CommandError(f"{path} lists no students.")
    return Roster(path, table, platform, entries)


def _in_export_order(table: Table, platform: str) -> Table:
    """Move back the columns that are known by their place, here or by the platform's import."""
    keys = list(map(heading_key, table.header))
    if platform == "Moodle" and not ENGLISH_MOODLE.issubset(keys):
        return table  # only their places tell what its columns are
    first = [keys.index(key) for key in EXPORT_ORDER.get(platform, "").split() if key in keys]
    places = [*first, *(n for n in range(len(keys)) if n not in first)]
    rows = [[row[n] for n in places] + row[len(keys) :] for row in [table.header, *table.rows]]
    return replace(table, header=rows[0], rows=rows[1:])


def _score_header(rows: Rows) -> int:
    return sum(map(bool, _kinds(rows[0]))) + _has_participants(rows[0], rows[1:])


def _kinds(header: list[str]) -> list[str]:
    return [
        next((kind for kind, rule in HEADINGS.items() if rule.fullmatch(key)), "")
        for key in map(heading_key, header)
    ]


def _has_participants(header: list[str], rows: Rows) -> bool:
    """Moodle translates every heading, so its worksheet is known by its first column."""
    if sum(map(bool, header)) < 3 or PARTICIPANT.fullmatch(header[0].strip()):
        return False
    found = [PARTICIPANT.fullmatch(row[0].strip()) for row in rows if row != header]
    words = [each["word"] for each in found if each]
    return 2 * len(words) > len(found) and len(set(words)) == 1  # a row of sums may have been added


def _platform(table: Table) -> str:
    keys = list(map(heading_key, table.header))
    if any(BLACKBOARD_ITEM.search(heading.strip()) for heading in table.header):
        return "Blackboard"
    if {"orgdefinedid", "endoflineindicator"} & set(keys):
        return "Brightspace"
    if {"id", "section"} <= set(keys) and ("sisloginid" in keys or points_possible(table)):
        return "Canvas"
    if ENGLISH_MOODLE.issubset(keys):
        identifiers = (row[keys.index("identifier")].strip() for row in table.rows)
        return "Moodle" if any(map(PARTICIPANT.fullmatch, identifiers)) else ""
    if _has_participants(table.header, table.rows) and (
        {"grade", "lastmodifiedgrade"} <= set(keys)
        or not {"name", "first"} & set(_kinds(table.header))
        or table.rows[0][0].startswith("Participant")
    ):
        return "Moodle"
    return "Gradescope" if "sid" in keys else ""


def points_possible(table: Table) -> list[str]:
    """Canvas's row of each assignment's maximum."""
    return next((row for row in table.rows if "Points Possible" in map(_tidy, row)), [])


def _bare_names(rows: Rows) -> list[Entry]:
    names = [list(filter(None, map(_tidy, row))) for row in rows]
    if wide := [row for row in names if len(row) > 1]:
        raise ValueError(
            f"the row {', '.join(wide[0])!r} has several columns. Add a first row that "
            "names them, such as name,id or first name,last name,email"
        )
    return [Entry(name) for (name,) in names]


def _entries(table: Table, platform: str) -> list[Entry]:
    kinds = _kinds(table.header)
    if platform == "Moodle":
        table = replace(
            table, rows=[row for row in table.rows if PARTICIPANT.fullmatch(row[0].strip())]
        )
        kinds = _moodle_kinds(table)
    entries: dict[object, Entry] = {}
    for number, row in enumerate(table.rows):
        entry = _entry(table.header, kinds, row)
        if all(map(NOT_STUDENTS.fullmatch, [entry.name, *entry.ids.values()])):
            continue
        if entry.ids:  # such a student is listed only once
            entries.setdefault((entry.name, *entry.ids.values()), entry)
        elif platform != "Canvas":
            entries[number] = entry
    return list(entries.values())


def _moodle_kinds(table: Table) -> list[str]:
    """The name follows the identifier, unless marking is anonymous. Then the status does."""
    columns = list(zip(*table.rows, strict=False))
    emails = [all(re.fullmatch(r"\S+@\S+", cell.strip()) for cell in each) for each in columns]
    kinds = [kind or "id" * is_email for kind, is_email in zip(_kinds(table.header), emails)]  # noqa: B905
    has_names = any(emails) or 2 * len(set(columns[1])) > len(table.rows)
    kinds[0] = "id"
    if has_names and not kinds[1] and heading_key(table.header[1]) != "status":
        kinds[1] = "name"
    return kinds


def _entry(header: list[str], kinds: list[str], row: list[str]) -> Entry:
    tidied = list(map(_tidy, row))
    if len(kinds) == 1:
        tidied = [", ".join(filter(None, tidied))]  # Lovelace, Ada, typed with no quotes
    elif any(tidied[len(kinds) :]):
        raise ValueError(
            f"the row {', '.join(tidied)!r} has more columns than the header. "
            "Put a name that holds a comma in double quotes"
        )
    cells, ids, is_late = defaultdict(list), {}, False
    for key, kind, cell in zip(map(heading_key, header), kinds, tidied, strict=False):
        if kind == "id" and (id := cell.removeprefix("#")):
            ids[key] = id
        elif cell.strip("-"):
            cells[kind].append(cell)
        is_late |= key == "status" and bool(re.search(r" - .*\blate\b", cell))
    in_parts = cells["first"] + cells["last"]
    names = in_parts if len(in_parts) > 1 else cells["name"][:1] + in_parts
    fallback = [ids["rosteridentifier"]] if "rosteridentifier" in ids else list(ids.values())[:1]
    group = next((cell for cell in cells["group"] if not NO_GROUP.fullmatch(cell)), "")
    return Entry(" ".join(names or fallback), ids, group, row, is_late)


def _tidy(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", cell).split())
