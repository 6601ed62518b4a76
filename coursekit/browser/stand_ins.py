"""Plain Python for three things that the course takes from lxml, OpenSSL and Pillow."""

import hmac
import html.parser
from typing import Any

VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr"}
SHOWN_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
MAX_SHOWN_BYTES = 200_000


class HTMLParser(html.parser.HTMLParser):
    """As much of `lxml.etree.HTMLParser` as `web_fetch` uses."""

    def __init__(self, target: Any) -> None:
        super().__init__()
        self.target = target
        self.open: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.open.append(tag)
        self.target.start(tag, {name: value or "" for name, value in attrs})
        if tag in VOID:
            self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        while tag in self.open:
            self.target.end(ended := self.open.pop())
            if ended == tag:
                break

    def handle_data(self, data: str) -> None:
        self.target.data(data)


def pbkdf2_hmac(hash_name: str, password: bytes, salt: bytes, iterations: int) -> bytes:
    """As in `hashlib`, with a key as long as its hash. The sample project uses it."""
    keyed, block, key = hmac.new(password, digestmod=hash_name), salt + b"\0\0\0\1", 0
    for _ in range(iterations):
        each = keyed.copy()
        each.update(block)
        block = each.digest()
        key ^= int.from_bytes(block)
    return key.to_bytes(keyed.digest_size)


def thumbnail_url(attachment: Any) -> str:
    """A small image goes into the trace whole, and the page scales it. A large one is left out."""
    is_shown = attachment.media_type in SHOWN_TYPES and len(attachment.data) <= MAX_SHOWN_BYTES
    return f"data:{attachment.media_type};base64,{attachment.base64}" if is_shown else ""
