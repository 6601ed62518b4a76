"""The main text of a web page, without its menus, scripts and styles."""

import math
import re
import time

from lxml.etree import HTMLParser

CLUTTER = {
    *("script", "style", "template", "noscript", "svg", "iframe"),
    *("nav", "aside", "footer", "dialog", "select"),
}
BLOCKS = {
    *("p", "div", "br", "hr", "section", "article", "header", "blockquote", "pre", "summary"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li", "dt", "dd", "table", "tr", "main"),
}
PIECE = 8_000  # characters to parse between two looks at the clock


def main_text(html: str, deadline: float = math.inf) -> tuple[str, str]:
    """Return a page's title, and its text with a line for each paragraph."""
    reader = _Reader()
    parser = HTMLParser(target=reader)
    for start in range(0, len(html) + 1, PIECE):
        if time.monotonic() > deadline:  # a page can be built to parse slowly
            raise TimeoutError
        parser.feed(html[start : start + PIECE])
    parser.close()
    text = "".join(reader.main).strip() or "".join(reader.body)
    lines = [line.rstrip().removeprefix("| ") for line in text.splitlines()]
    return " ".join("".join(reader.title).split()), "\n".join(filter(None, lines))


class _Reader:
    """The parser calls these methods as it meets each tag and each piece of text."""

    def __init__(self) -> None:
        self.title: list[str] = []
        self.main: list[str] = []
        self.body: list[str] = []
        # For each open tag: the list that its text goes to, if any, and whether it is in <pre>.
        self.open: list[tuple[list[str] | None, bool]] = [(self.body, False)]

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        into, is_code = self.open[-1]
        if tag == "main" or attributes.get("role") == "main":
            into = self.main
        if tag in CLUTTER or "hidden" in attributes:
            into = None
        elif tag == "title" and into is not None:
            into = self.title
        self.open.append((into, is_code or tag == "pre"))
        if into is not None and tag in BLOCKS:
            into.append("\n")
        elif tag in ("td", "th"):
            self.data(" | ")

    def end(self, tag: str) -> None:
        into, _ = self.open.pop()
        if into is not None and tag in BLOCKS:
            into.append("\n")

    def data(self, text: str) -> None:
        into, is_code = self.open[-1]
        if into is None:
            return
        if not is_code:
            text = re.sub(r"\s+", " ", text)
            text = text.lstrip() if not into or into[-1][-1].isspace() else text
        if text:
            into.append(text)

    def close(self) -> None:
        pass
