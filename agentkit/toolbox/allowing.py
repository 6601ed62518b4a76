"""Which commands run unasked: those that an owner's rule names, and of which every word is known."""

import re
from collections.abc import Sequence

from ..tools import ToolError
from . import git
from .paths import Gate, is_hidden, is_link, scan
from .shell_words import plain_words, program_of

# Options that name no file, start no program and enter no folder. Any other option asks.
READERS = {
    "ls": r"-[1aAdFhlprRStis]+|--(all|almost-all|human-readable|recursive)",
    "pwd": r"-[LP]",
    "cat": r"-[AbEnsTv]+|--number",
    "head": r"-[nc]?\d*|--(lines|bytes)=\d+",
    "tail": r"-[nc]?\d*|--(lines|bytes)=\d+",
    "wc": r"-[clLmw]+|--(lines|words|bytes|chars)",
    "grep": r"-[cEFHhiLlnoqsvwx]+|-[ABCm]\d*",
    "echo": r"-n",
    "git status": r"-[sb]+|-u(no|all)?|--(short|branch|long|porcelain)",
    "git log": r"-n?\d*|--(oneline|graph|stat|decorate|all)",
    "git diff": r"--(stat|cached|staged|name-only|name-status)",
}


def parse_rules(allow: Sequence[str]) -> list[list[str]]:
    if isinstance(allow, str):
        raise TypeError(f"allow takes a list of commands, such as allow=[{allow!r}].")
    for rule in allow:
        if not plain_words(rule):
            raise ValueError(
                f"The allow rule {rule!r} is not the start of one plain command, such as "
                '"git status". Leave out wildcards, variables, redirects and chains.'
            )
    return [plain_words(rule) for rule in allow]


def unasked_words(gate: Gate, rules: list[list[str]], command: str) -> list[str]:
    """The command as an argument list if it may run unasked, and otherwise an empty list."""
    words = plain_words(command)
    lengths = [len(rule) for rule in rules if words[: len(rule)] == rule]
    if not lengths:
        return []
    is_git = program_of(words[0]) == "git"
    known = 2 if is_git else 1
    options = READERS.get(" ".join(words[:known]))
    added = words[max(*lengths, known if options else 0) :]  # what the owner has not seen
    if not all(_is_harmless(gate, word, options) for word in added):
        return []
    return words if not is_git or git.is_plain(gate.root) else []


def _is_harmless(gate: Gate, word: str, options: str | None) -> bool:
    if word.startswith("-"):
        return options is not None and re.fullmatch(options, word) is not None
    # On Windows a program expands wildcards and @lists by itself, whatever the quotes were.
    if re.search(r"[*?\[\]{}\\]|^@", word):
        return False
    try:
        place = gate.resolve(word)
        if options is not None:
            return True
        # To a program that we do not know, any text could be code, and any folder a tree to read.
        if place.is_dir():
            return not any(is_hidden(entry.name) or is_link(entry) for entry in scan(place))
        return place.is_file()
    except (ToolError, OSError):
        return False
