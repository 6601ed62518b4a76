"""The `agentkit` command. Each command imports what it needs, so that `--help` is instant."""

import argparse
import io
import sys

from .errors import CommandError

LESSON_HELP = "such as 0, 00 or 00_loop (default: all)"


def main(argv: list[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A legacy code page cannot show every name and message, which is no reason to stop.
            stream.reconfigure(errors="backslashreplace", line_buffering=True)
    parser = make_parser()
    options = parser.parse_args(argv)
    if options.command is None:
        parser.print_help()
        return 0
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

    doctor = command("doctor", "Check the installation, and show which model is selected.")
    doctor.add_argument("--live", action="store_true", help="also try one small live request")

    build = command("build", "For authors: make exercises/ from solutions/.")
    build.add_argument("lessons", nargs="*", metavar="LESSON", help=LESSON_HELP)
    build.add_argument(
        "--outputs", action="store_true", help="also run lessons and solutions, and save outputs"
    )

    record = command("record", "For authors: record the model replies that lessons are missing.")
    record.add_argument("lessons", nargs="*", metavar="LESSON", help=LESSON_HELP)
    record.add_argument("--model", metavar="NAME", help="such as ollama:smollm3-tools")
    return parser


def run_command(options: argparse.Namespace) -> int:
    if options.command == "doctor":
        from .doctor import doctor

        return doctor(options.live)
    if options.command == "build":
        from .build import build

        return build(options.lessons, outputs=options.outputs)
    from .recorder import record

    return record(options.lessons, options.model)
