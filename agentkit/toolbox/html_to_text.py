"""The main text of a web page, without its menus, scripts and styles."""

import math
import re
import time

from lxml.etree import HTMLParser  # type: ignore[import-untyped, unused-ignore]

SKIPPED = {
    *("script", "style", "template", "noscript", "svg", "iframe"),
    *("nav", "footer", "dialog", "select"),
    *("del", "s", "strike"),  # struck out, like an old price
}
SKIPPED_ROLES = {"navigation", "contentinfo", "complementary", "dialog"}
BLOCKS = {
    *("p", "div", "br", "hr", "section", "article", "header", "blockquote", "pre", "summary"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li", "dt", "dd", "table", "main"),
    *("aside", "address", "figure", "figcaption", "details", "center", "fieldset", "legend"),
}
ROW, CELL = "\x1e", "\x1f"  # ASCII's separators, which stand in a table until its text is whole
BEFORE = dict.fromkeys(BLOCKS, "\n") | {"tr": ROW, "sup": "^"}
AFTER = dict.fromkeys(BLOCKS, "\n") | {"tr": ROW, "td": CELL, "th": CELL, "button": " "}
CHUNK_CHARS = 8_000  # characters to parse between two looks at the clock


def main_text(html: str, deadline: float = math.inf) -> tuple[str, str]:
    """Return a page's title, and its text with a line for each paragraph."""
    # A browser reads on after these tags. The libxml2 in lxml for Windows stops there.
    html = re.sub(r"</(body|html)\s*>", "", html, flags=re.IGNORECASE)
    reader = _TextCollector()
    parser = HTMLParser(target=reader)
    for start in range(0, len(html) + 1, CHUNK_CHARS):
        if time.monotonic() > deadline:  # a page can be built to parse slowly
            raise TimeoutError
        parser.feed(html[start : start + CHUNK_CHARS])
    parser.close()
    text = "".join(reader.main if any(map(str.strip, reader.main)) else reader.body)
    rows = [row.removesuffix(CELL).split(CELL) for row in text.split(ROW)]
    text = "\n".join(" | ".join(cell.strip() for cell in cells) for cells in rows)
    lines = [line.rstrip() for line in text.splitlines()]
    return " ".join("".join(reader.title).split()), "\n".join(filter(None, lines))


class _TextCollector:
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
        is_hidden = attributes.get("hidden") not in (None, "until-found")  # that is, only folded
        is_sidebar = tag == "aside" and into is not self.main  # in the main text, it is a callout
        if tag in SKIPPED or attributes.get("role") in SKIPPED_ROLES or is_hidden or is_sidebar:
            into = None
        elif tag == "title" and into is not None:
            into = self.title
        self.open.append((into, is_code or tag == "pre"))
        if into is not None and tag in BEFORE:
            into.append(BEFORE[tag])

    def end(self, tag: str) -> None:
        into, _ = self.open.pop()
        if into is not None and tag in AFTER:
            into.append(AFTER[tag])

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
