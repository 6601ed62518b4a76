"""The way back: the filled-in sheet and feedback.zip, against each platform's import rules."""

import csv
import io
import json
import random
from functools import partial
from pathlib import Path

import pytest
from helpers import lms_imports as lms
from helpers.generated_class import zipped
from helpers.stated_marks import work

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,HW 1 (501),HW 10 (510),Current Score
,,,,,Manual Posting,,
    Points Possible,,,,,15.00,5.00,(read only)
"King, Ada",4711,007,ak,A,,4.00,80
"Roy, José",4712,008,jr,A,,1.00,20
"Ng, Cy",4713,009,cn,A,,,
"Student, Test",4799,,t,A,,,
"""
MOODLE = """\
Identifier,Full name,Email address,Status,Grade,Maximum Grade,Last modified (grade),\
Feedback comments
Participant 52,Ada King,a@x.edu,Submitted for grading - 2 days late,,15.00,-,"See:
- one  thing"
Participant 53,José Roy,j@x.edu,Submitted for grading,,15.00,-,
Participant 54,Cy Ng,c@x.edu,No submission,,15.00,-,
"""
GERMAN = """\
ID,Vollständiger Name,E-Mail-Adresse,Status,Bewertung,Bestwertung,Zuletzt geändert (Bewertung)
Teilnehmer/in52,Ada King,a@x.de,Abgegeben,,"15,00",-
Teilnehmer/in53,José Roy,j@x.de,Abgegeben,,"15,00",-
Teilnehmer/in54,Cy Ng,c@x.de,Keine Abgabe,,"15,00",-
"""
BRIGHTSPACE = """\
OrgDefinedId,Username,Last Name,First Name,HW 1 Points Grade <Numeric MaxPoints:15>,\
HW 10 Points Grade <Numeric MaxPoints:5>,End-of-Line Indicator
#007,#ak,King,Ada,,4,#
#008,#jr,Roy,José,,1,#
#009,#cn,Ng,Cy,,,#
"""
BLACKBOARD = """\
Last Name,First Name,Username,Total [Total Pts: up to 20 Score] |9,HW 1 [Total Pts: 15 Score] |501,\
HW 10 [Total Pts: 5 Score] |510
King,Ada,a_k,4,Needs Grading,4
Roy,José,jr,1,Needs Grading,1
Ng,Cy,cn,0,,
"""
MOODLE_FILES = [
    "Ada King_52_assignsubmission_file/a.ipynb",
    "José Roy_53_assignsubmission_file_a.ipynb",
]
ENGLISH_WORDS = "Participant ", "Identifier", "Grade", "Last modified (grade)"
GERMAN_WORDS = "Teilnehmer/in", "ID", "Bewertung", "Zuletzt geändert (Bewertung)"
NUMBERS = ["52", "53", "54"]
canvas_sheet = partial(
    lms.canvas_sheet, users=["4711", "4712", "4713"], assignments={"501": 15, "510": 5}
)
# The roster, Ada's file and José's, the import, and its keys for Ada, José and Cy.
CASES = {
    "canvas": (
        CANVAS,
        ["kingada_4711_9001_a.ipynb", "royjosé_LATE_4712_9002_a.ipynb"],
        canvas_sheet,
        [("4711", "501"), ("4712", "501"), ("4713", "501")],
    ),
    "moodle": (
        MOODLE,
        MOODLE_FILES,
        partial(lms.moodle_sheet, numbers=NUMBERS, maximum=15, words=ENGLISH_WORDS),
        NUMBERS,
    ),
    "german moodle": (
        GERMAN,
        MOODLE_FILES,
        partial(lms.moodle_sheet, numbers=NUMBERS, maximum=15, words=GERMAN_WORDS),
        NUMBERS,
    ),
    "brightspace": (
        BRIGHTSPACE,
        [
            "61-90 - Ada King - Mar 4, 2027 915 PM/a.ipynb",
            "62-90 - José Roy - Mar 4, 2027 105 AM - a.ipynb",
        ],
        partial(lms.brightspace_sheet, keys=["007", "008", "009"], items={"HW 1": 15, "HW 10": 5}),
        [("007", "HW 1"), ("008", "HW 1"), ("009", "HW 1")],
    ),
    "blackboard": (
        BLACKBOARD,
        [f"HW_1_{name}_attempt_2027-03-04-21-15-07_a.ipynb" for name in ("a_k", "jr")],
        partial(lms.blackboard_sheet, usernames=["a_k", "jr", "cn"], columns=["501", "510"]),
        [("a_k", "501"), ("jr", "501"), ("cn", "501")],
    ),
}


def as_excel_saves(text, delimiter, encoding):
    header, rows = lms.table(text.encode(), ",")
    quoted = (
        [f'"{c}"' if set(c) & {delimiter, "\n"} else c for c in row] for row in [header, *rows]
    )
    return "".join(f"{delimiter.join(row)}\r\n" for row in quoted).encode(encoding)


def run_case(grade, name, delimiter=",", encoding="utf-8-sig"):
    roster, names, _, _ = CASES[name]
    options = [] if "moodle" in name else ["--column", "hw 1"]
    files = dict(zip(names, [work(3), work(6)], strict=True))
    grade(files, *options, roster=as_excel_saves(roster, delimiter, encoding))
    return Path("out/upload/r.csv").read_bytes()


def feedback():
    return Path("out/upload/feedback.zip").read_bytes()


@pytest.mark.parametrize("saved", [(",", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16")], ids=str)
@pytest.mark.parametrize("name", CASES)
def test_the_platform_imports_scaled_marks_for_one_assignment(grade, name, saved):
    *_, accept, keys = CASES[name]
    assert accept(run_case(grade, name, *saved)) == dict(zip(keys, [7.5, 15, 0], strict=True))
    assert grade.status == 0


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("canvas", "Section", "Class"),
        ("canvas", " (501)", ""),
        ("canvas", "4712", "4714"),
        ("canvas", "7.5", ""),
        ("canvas", "15.00", "6"),
        ("moodle", "Last modified (grade)", "Modified"),
        ("moodle", "Participant 52", "52"),
        ("moodle", "7.5", "16"),
        ("moodle", "7.5", "?"),
        ("german moodle", ",Bewertung,", ",Grade,"),
        ("brightspace", "End-of-Line Indicator", "End"),
        ("brightspace", " Points Grade", ""),
        ("brightspace", "#007", "7"),
        ("brightspace", "7.5", '"7,5"'),
        ("blackboard", " |501", ""),
        ("blackboard", "Username", "User"),
        ("blackboard", '"a_k"', '"k"'),
    ],
)
def test_the_import_rules_refuse_a_spoilt_sheet(grade, name, old, new):
    sheet = run_case(grade, name)
    with pytest.raises(lms.Refused):
        CASES[name][2](sheet.replace(old.encode(), new.encode()))


@pytest.mark.parametrize(
    ("name", "accept", "spoil"),
    [
        (
            "canvas",
            partial(
                lms.canvas_feedback,
                attachments={"9001": ("4711", "a.ipynb"), "9002": ("4712", "a.ipynb")},
            ),
            "9002",
        ),
        ("german moodle", partial(lms.moodle_feedback, numbers=NUMBERS), "_53"),
        ("brightspace", partial(lms.brightspace_feedback, pairs=["61-90", "62-90"]), "62-90"),
    ],
)
def test_each_student_gets_their_own_feedback(grade, name, accept, spoil):
    run_case(grade, name)
    ada, jose = (content.decode() for _, content in sorted(accept(feedback()).items()))
    assert ("King" in ada, "Roy" in ada, "King" in jose, "Roy" in jose) == (
        True,
        False,
        False,
        True,
    )
    assert "again" in ada and "again" not in jose
    spoilt = {path.replace(spoil, "9001"): data for path, data in lms.entries(feedback()).items()}
    with pytest.raises(lms.Refused):
        accept(zipped(spoilt))


def test_canvas_feedback_avoids_names_that_canvas_misreads(grade):
    files = {
        "kingada_4711_9001_links.ipynb": work(1),
        "kingada_4711_9000_notes.pdf": b"",
        "team_a1_2b_4712_9002_work.zip": zipped({"a.ipynb": work(2)}),
        "LATE_anon_k3Zp9_9003_link_to.ipynb": work(3),
    }
    grade(files, "--column", "HW 1", roster=CANVAS)
    users = {"9001": ("4711", "a.ipynb"), "9002": ("4712", "a.zip"), "9003": ("k3Zp9", "a.ipynb")}
    given = lms.canvas_feedback(feedback(), users)
    assert sorted(given) == ["4711", "4712", "k3Zp9"]
    (cell,) = json.loads(given["4711"])["cells"]
    assert cell["source"][0] == "# Your feedback: 1 of 6\n"
    marked_up = [line for line in cell["source"] if "<" in line]
    assert marked_up and all(line.startswith("    ") for line in marked_up)


def test_a_mark_on_the_platform_is_never_replaced_by_doubt_or_an_absence(grade, capsys):
    roster = (
        CANVAS.replace("ak,A,", "ak,A,EX").replace("jr,A,", "jr,A,9").replace("cn,A,", "cn,A,8")
    )
    files = {"kingada_4711_1_a.ipynb": work(1), "royjosé_4712_2_a.ipynb": work(2)}
    grade(files | {"royjosé_4712_3_b.ipynb": work(3)}, "--column", "HW 1", roster=roster)
    assert canvas_sheet(Path("out/upload/r.csv").read_bytes()) == {}
    assert "notebook to mark: King, Ada; Ng, Cy." in capsys.readouterr().out
    Path("in/royjosé_4712_3_b.ipynb").unlink()
    grade({}, "--column", "HW 1", roster=roster)
    assert canvas_sheet(Path("out/upload/r.csv").read_bytes()) == {("4712", "501"): 5}
    assert "It changes 1 of the marks" in capsys.readouterr().out


def test_no_0_is_uploaded_for_a_file_that_could_not_be_marked(grade):
    files = {"kingada_4711_1_a.ipynb": b"{", "royjosé_4712_link.html": b""}
    grade(files | {"ngcy_4713_3_a.ipynb": work(2)}, "--column", "HW 1", roster=CANVAS)
    assert canvas_sheet(Path("out/upload/r.csv").read_bytes()) == {("4713", "501"): 5}


def test_the_column_is_never_guessed(grade, capsys):
    assert grade({"kingada_4711_1_a.ipynb": work(1)}, roster=CANVAS)["King, Ada"] == "1"
    assert not Path("out/upload/r.csv").exists()
    assert "--column: HW 1 (501); HW 10 (510)." in capsys.readouterr().out
    for name, words in {"HW": "fits 2", "Current": "fits no"}.items():
        assert grade({}, "--column", name, roster=CANVAS) == {}
        assert words in capsys.readouterr().err
    assert grade({}, "--column", "HW 1", roster="Ada King") == {}


def test_moodle_keeps_its_comments_shows_lateness_and_reaches_a_mailed_notebook(grade):
    grade({MOODLE_FILES[0]: work(3), "Cy Ng.ipynb": work(1)}, roster=MOODLE)
    assert b'"See:\n- one  thing"' in Path("out/upload/r.csv").read_bytes()
    assert grade.rows["Ada King"]["notes"] == "00_loop was late."
    assert sorted(lms.moodle_feedback(feedback(), NUMBERS)) == ["52", "54"]


def test_a_row_of_sums_under_a_worksheet_is_no_student(grade):
    totals = grade({MOODLE_FILES[0]: work(3)}, roster=f"{GERMAN}Summe,,,,,45,\n")
    assert list(totals) == ["Ada King", "Cy Ng", "José Roy"]
    assert CASES["german moodle"][2](Path("out/upload/r.csv").read_bytes())["52"] == 7.5


def assert_marks_arrive(grade, name, roster):
    _, names, accept, keys = CASES[name]
    files = dict(zip(names, [work(3), work(6)], strict=True))
    totals = grade(files, *["--column", "hw 1"] * (name != "moodle"), roster=roster)
    assert sorted(totals.values()) == ["0", "3", "6"]
    imported = accept(Path("out/upload/r.csv").read_bytes())
    assert imported == dict(zip(keys, [7.5, 15, 0], strict=True))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("name", ["canvas", "moodle", "brightspace", "blackboard"])
def test_an_export_whose_columns_were_moved_is_still_filled_in(grade, name, seed):
    header, rows = lms.table(CASES[name][0].encode(), ",")
    order, text = random.Random(seed).sample(range(len(header)), len(header)), io.StringIO()
    csv.writer(text).writerows([row[n] for n in order] for row in [header, *rows])
    assert_marks_arrive(grade, name, text.getvalue().encode())


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("brightspace", "Total,,,,,5,"),
        ("brightspace", ",,,TOTAL:,,5,#"),
        ("blackboard", "Average,,,2.5,,2.5"),
        ("canvas", ",Total,,,,,5,"),
    ],
)
def test_a_row_of_totals_under_an_export_is_no_student(grade, name, row):
    assert_marks_arrive(grade, name, f"{CASES[name][0]}{row}\n")


def test_a_worksheet_whose_identifiers_were_edited_is_a_plain_roster(grade):
    totals = grade({"Ada King.ipynb": work(3)}, roster=MOODLE.replace("Participant ", ""))
    assert totals == {"Ada King": "3", "Cy Ng": "0", "José Roy": "0"}
    assert not Path("out/upload").exists()


def test_another_assignments_worksheet_names_the_students_and_is_not_filled_in(grade, capsys):
    totals = grade({"Ada King_152_assignsubmission_file/a.ipynb": work(3)}, roster=MOODLE)
    assert totals == {"Ada King": "3", "Cy Ng": "0", "José Roy": "0"}
    assert "another assignment's worksheet" in capsys.readouterr().out
    assert not Path("out/upload").exists()


def test_a_teams_feedback_goes_to_its_number_and_holds_nothing_personal(grade):
    roster = GERMAN.replace("Status,", "Status,Gruppe,").replace("Abgegeben,", "Abgegeben,Farn,")
    Path("out").mkdir()
    Path("out/manual_marks.csv").write_text(
        "student,exercise,points,comment\nFarn,00.6,1,For both\nAda King,00.5,1,For Ada\n", "utf-8"
    )
    files = {"Farn_54_assignsubmission_file/a.ipynb": work(2)}
    totals = grade(files, roster=roster.replace("Keine Abgabe,", "Keine Abgabe,Moos,"))
    assert totals == {"Ada King": "4", "Cy Ng": "0", "José Roy": "3"}
    (page,) = lms.moodle_feedback(feedback(), ["54"]).values()
    assert b"For both" in page and b"For Ada" not in page
