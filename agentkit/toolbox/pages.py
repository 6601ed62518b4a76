"""The main text of a web page, without its menus, scripts and styles."""

import re

from bs4 import BeautifulSoup, Tag
from bs4.element import NavigableString, PageElement

CLUTTER = {
    *("title", "script", "style", "template", "noscript", "svg", "iframe"),
    *("nav", "aside", "footer", "dialog", "select"),
}
BLOCKS = {
    *("p", "div", "br", "hr", "section", "article", "header", "blockquote", "pre", "summary"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li", "dt", "dd", "table", "tr"),
}


def main_text(html: str) -> tuple[str, str]:
    """Return a page's title, and its text with a line for each paragraph."""
    # With the doctype, Beautiful Soup does not warn that a page looks like a file name or XML.
    page = BeautifulSoup(f"<!doctype html>{html}", "html.parser")
    title = " ".join(page.title.get_text().split()) if page.title else ""
    main = page.select_one("main:not([hidden]), [role=main]:not([hidden])") or page

    pieces: list[str] = []
    # A list, since a page can nest deeper than Python can recurse. True means "inside <pre>".
    waiting: list[tuple[PageElement, bool]] = [(main, False)]
    while waiting:
        node, is_code = waiting.pop()
        if isinstance(node, Tag) and node.name not in CLUTTER and not node.has_attr("hidden"):
            if node.name in BLOCKS:
                pieces.append("\n")
                waiting.append((NavigableString("\n"), True))
            elif node.name in ("td", "th"):
                pieces.append(" | ")
            waiting += [(child, is_code or node.name == "pre") for child in node.contents[::-1]]
        elif type(node) is NavigableString:  # its subclasses are comments and the like
            text = str(node) if is_code else re.sub(r"\s+", " ", node)
            follows_space = not pieces or pieces[-1][-1].isspace()
            if text := text.lstrip() if follows_space and not is_code else text:
                pieces.append(text)
    lines = [line.rstrip().removeprefix(" | ") for line in "".join(pieces).splitlines()]
    return title, "\n".join(filter(None, lines))
