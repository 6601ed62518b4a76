"""The `agentkit` command. Each command imports what it needs, so that `--help` is instant."""

import argparse
import io
import sys
import warnings
from difflib import get_close_matches
from pathlib import Path

from ..common.errors import CommandError

LESSON_HELP = "such as 0, 00 or 00_loop (default: all)"
# JupyterLab's common options that take no value. Any other is taken to have one.
LAB_FLAGS = ("--no-browser", "--allow-root", "--debug", "--expose-app-in-browser")


def main(argv: list[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A legacy code page cannot show every name and message, which is no reason to stop.
            stream.reconfigure(errors="backslashreplace", line_buffering=True)
    parser = make_parser()
    ours, lab_options = split_lab_options(sys.argv[1:] if argv is None else argv)
    options = parser.parse_args(ours, argparse.Namespace(lab_options=lab_options))
    if options.command is None:
        parser.print_help()
        return 0
    # Jupyter imports this optional checker of web addresses, never uses it, and loses over a
    # second. None marks a module as not installed.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    # On Windows, zmq warns that it starts a thread to talk to a kernel, which does no harm.
    warnings.filterwarnings("ignore", "Proactor event loop does not implement", RuntimeWarning)
    try:
        return run_command(options)
    except CommandError as error:
        print(f"agentkit: {error}", file=sys.stderr)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}." if error.filename else error
        print(f"agentkit: {cause}", file=sys.stderr)
    except KeyboardInterrupt:
        print("\nagentkit: Stopped.", file=sys.stderr)
        return 130
    return 2


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="agentkit",
        description="A course on building LLM agents. New here? Run: agentkit start",
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    start = command("start", "Open your own copy of the course in JupyterLab.")
    start.epilog = "Other options, such as --no-browser and --port 9000, go to JupyterLab."
    start.add_argument(
        "folder",
        nargs="?",
        metavar="FOLDER",
        help="where your copy is kept (default: my-course), or a lesson to open, such as 01",
    )
    start.add_argument("--solutions", action="store_true", help="also copy the solutions")
    start.add_argument("--copy-only", action="store_true", help="do not open JupyterLab")

    check = command("check", "Run your exercise notebooks, and show your progress.")
    check.add_argument(
        "targets",
        nargs="*",
        metavar="WHAT",
        help="a lesson, a stage such as S3, a notebook or a folder (default: all)",
    )
    check.add_argument(
        "--timeout", type=seconds, default=30, metavar="SECONDS", help="for a cell (default: 30)"
    )

    check.add_argument(
        "--private", type=Path, metavar="FOLDER", help="for instructors: exercises of your own"
    )

    grade = command("grade", "For instructors: mark a class's notebooks, and write feedback.")
    grade.add_argument("submissions", metavar="SUBMISSIONS", help="a folder, or a zip of them")
    grade.add_argument("--out", required=True, metavar="FOLDER", help="where the results go")
    grade.add_argument(
        "--lessons",
        nargs="+",
        action="extend",
        default=[],
        metavar="LESSON",
        help="those that count, such as 0 1 2 (default: all that were handed in)",
    )
    for option, metavar, text in [
        ("--exercises", "ID", "count only these of their lessons, such as 00.1 00.3"),
        ("--points", "ID=N", "what an exercise is worth, such as 00.3=2 (default: 1)"),
    ]:
        grade.add_argument(
            option, nargs="+", action="extend", default=[], metavar=metavar, help=text
        )
    grade.add_argument(
        "--roster", metavar="FILE", help="a class list. A platform's own export is also filled in"
    )
    grade.add_argument(
        "--column", metavar="NAME", help="the assignment to fill in, by the start of its heading"
    )
    grade.add_argument("--private", type=Path, metavar="FOLDER", help="exercises of your own")
    grade.add_argument(
        "--unconfined", action="store_true", help="where no sandbox works, run without asking"
    )
    grade.add_argument(
        "--timeout", type=seconds, default=30, metavar="SECONDS", help="for a cell (default: 30)"
    )

    chat = command("chat", "Talk to the coding agent about a folder. It needs a live model.")
    where = chat.add_mutually_exclusive_group()
    where.add_argument(
        "folder", nargs="?", metavar="FOLDER", help="where the agent works (default: here)"
    )
    where.add_argument("--sample", action="store_true", help="use a copy of the sample project")
    chat.add_argument(
        "--allow",
        action="append",
        default=[],
        metavar="RULE",
        help='run commands that start like this without asking, such as "git log"; repeatable',
    )
    chat.add_argument("--model", metavar="NAME", help="such as ollama (default: AGENTKIT_MODEL)")

    copy = command("copy", "Write the library into your own project, with an example and a test.")
    copy.add_argument("folder", metavar="FOLDER", help="your project; it is made if it is missing")
    copy.add_argument("--tiny", action="store_true", help="only the one-file my_agentkit.py")
    copy.add_argument("--name", default="agentkit", help="the package's name (default: agentkit)")
    copy.add_argument(
        "--with",
        dest="parts",
        action="extend",
        nargs="+",
        default=[],
        metavar="PART",
        help="optional parts, such as anthropic ollama workspace mcp widgets, or all; and tests",
    )

    site = command("site", "Write the course as a static web site, to read and run in a browser.")
    site.add_argument("folder", type=Path, metavar="FOLDER", help="new, or an earlier site")
    site.add_argument("--serve", action="store_true", help="also open it on this computer")
    site.add_argument("--solutions", action="store_true", help="also publish the solutions")
    site.add_argument("--private", type=Path, metavar="FOLDER", help="add exercises of your own")

    doctor = command("doctor", "Check the installation, and show which model is selected.")
    doctor.add_argument("--live", action="store_true", help="also try one small live request")

    build = command("build", "For authors: make exercises/ from solutions/.")
    build.add_argument("lessons", nargs="*", metavar="LESSON", help=LESSON_HELP)
    build.add_argument(
        "--outputs", action="store_true", help="also run lessons and solutions, and save outputs"
    )
    build.add_argument("--private", type=Path, metavar="FOLDER", help="build your own exercises")

    record = command("record", "For authors: record the model replies that lessons are missing.")
    record.add_argument("lessons", nargs="*", metavar="LESSON", help=LESSON_HELP)
    record.add_argument(
        "--model", metavar="NAME", help="the small model, such as ollama:smollm3-tools"
    )
    large = record.add_mutually_exclusive_group()
    large.add_argument("--large", metavar="NAME", help="the large model, such as anthropic")
    large.add_argument("--relay", action="store_true", help="record the large model by relay")
    record.add_argument(
        "--relay-folder",
        type=Path,
        default=Path("~/.relay"),
        metavar="FOLDER",
        help="where the relay keeps its conversations (default: ~/.relay)",
    )
    return parser


def seconds(text: str) -> float:
    if not float(text) > 0:
        raise argparse.ArgumentTypeError("give a number above 0")
    return float(text)


def split_lab_options(argv: list[str]) -> tuple[list[str], list[str]]:
    """Set JupyterLab's options aside. argparse would take the 9000 of --port 9000 for FOLDER."""
    if argv[:1] != ["start"]:
        return argv, []
    ours, theirs = [], []
    value_due = False
    for word in argv:
        is_option = word.startswith("-")
        # A slip such as --solution stays with us too, where it gets the clearer error.
        is_ours = get_close_matches(word, ["-h", "--help", "--solutions", "--copy-only"], 1, 0.85)
        if (is_option and is_ours) or not (is_option or value_due):
            ours.append(word)
            value_due = False
        else:
            theirs.append(word)
            value_due = is_option and "=" not in word and word not in LAB_FLAGS
    return ours, theirs


def run_command(options: argparse.Namespace) -> int:
    if options.command == "start":
        from .start import start

        return start(options.folder, options.solutions, options.copy_only, options.lab_options)
    if options.command == "check":
        from .check import check_progress

        return check_progress(options.targets, options.timeout, options.private)
    if options.command == "grade":
        from ..grading.command import grade

        return grade(options)
    if options.command == "chat":
        from .chat import run_chat

        return run_chat(options.folder, options.sample, options.allow, options.model)
    if options.command == "copy":
        from ..copying import copy, copy_tiny

        if options.tiny:
            return copy_tiny(options.folder, options.name, options.parts)
        return copy(options.folder, options.name, options.parts)
    if options.command == "site":
        from ..site.command import site

        return site(
            options.folder,
            then_serve=options.serve,
            solutions=options.solutions,
            private=options.private,
        )
    if options.command == "doctor":
        from .doctor import doctor

        return doctor(options.live)
    if options.command == "build":
        from ..authoring.build import build

        return build(options.lessons, outputs=options.outputs, private=options.private)
    from ..authoring.record import record

    relay = options.relay_folder.expanduser().resolve() if options.relay else None
    return record(options.lessons, options.model, options.large, relay)
