"""One GET, bounded in size and in time, from a public address."""

import time
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass

import httpx2
from bs4.dammit import EncodingDetector

from ..tools import ToolError
from .ssrf_protection import Resolver, addresses_of, is_public

MAX_REDIRECTS = 5
CONNECT_SECONDS = 5  # for each address of a host, so that a dead one leaves time for the next
HEADERS = {"User-Agent": "agentkit", "Accept-Encoding": "gzip"}
# What browsers take these labels to mean, and so what the pages that carry them really hold.
ENCODINGS = {
    **dict.fromkeys(("iso-8859-1", "latin1", "us-ascii"), "cp1252"),
    **dict.fromkeys(("gb2312", "gbk"), "gb18030"),
    **dict.fromkeys(("shift_jis", "shift-jis", "x-sjis", "windows-31j"), "cp932"),
    **{"euc-kr": "cp949", "windows-874": "cp874"},
}


@dataclass(frozen=True)
class Download:
    url: str  # after redirects
    kind: str  # such as "text/html"
    text: str
    is_cut: bool


def new_transport() -> httpx2.BaseTransport:
    """A bare transport, since a client would add cookies, proxies and redirects of its own."""
    # Two names can share an address, and a reused connection would skip the second's
    # certificate check.
    return httpx2.HTTPTransport(limits=httpx2.Limits(max_keepalive_connections=0))


def download(
    address: str,
    transport: httpx2.BaseTransport,
    resolver: Resolver,
    allow_hosts: Collection[str],
    max_bytes: int,
    deadline: float,
) -> Download:
    url = httpx2.URL()
    try:
        url = httpx2.URL(address.strip())
        for _ in range(MAX_REDIRECTS + 1):
            checked = _checked_addresses(url, resolver, allow_hosts)
            with closing(_send(url, checked, transport, deadline)) as response:
                if not response.has_redirect_location:
                    return _read(url, response, max_bytes, deadline)
                url = url.join(response.headers["Location"])
    except (httpx2.InvalidURL, ValueError):
        raise ToolError("The URL, or one that it redirects to, is not valid.") from None
    except httpx2.TimeoutException:
        raise TimeoutError from None
    except httpx2.HTTPError as error:
        raise ToolError(f"Could not get {url}: {error}") from None
    raise ToolError(f"Stopped after {MAX_REDIRECTS} redirects. Try another page.")


def _checked_addresses(
    url: httpx2.URL, resolver: Resolver, allow_hosts: Collection[str]
) -> list[str]:
    """Return the IP addresses at which we may fetch this URL, or refuse it."""
    if url.scheme not in ("http", "https") or not url.host or url.userinfo:
        raise ToolError("Refused: a URL must start with http:// or https://, and hold no login.")
    if not 0 <= (url.port or 0) < 2**16:
        raise ToolError("The URL's port is out of range.")
    try:
        addresses = addresses_of(url.raw_host.decode(), resolver)
    except OSError:
        addresses = []
    if not addresses:
        raise ToolError(f"There is no host {url.host}. Check the URL.")
    if url.host not in allow_hosts and not all(map(is_public, addresses)):
        raise ToolError(f"Refused: {url.host} is not on the public internet.")
    return addresses


def _send(
    url: httpx2.URL, addresses: list[str], transport: httpx2.BaseTransport, deadline: float
) -> httpx2.Response:
    """Connect to an address that was checked. A second lookup of the name could give another."""
    left = _seconds_left(deadline)
    timeout = httpx2.Timeout(left, connect=min(left, CONNECT_SECONDS))
    request = httpx2.Request(
        "GET",
        url.copy_with(host=addresses[0]),
        headers=HEADERS | {"Host": url.netloc.decode()},
        # The certificate must still be one for the name.
        extensions={"sni_hostname": url.raw_host.decode(), "timeout": timeout.as_dict()},
    )
    try:
        return transport.handle_request(request)
    except (httpx2.ConnectError, httpx2.ConnectTimeout):
        if len(addresses) == 1:
            raise
        return _send(url, addresses[1:], transport, deadline)


def _read(url: httpx2.URL, response: httpx2.Response, max_bytes: int, deadline: float) -> Download:
    if not response.is_success:
        raise ToolError(f"{url} answered with HTTP {response.status_code}. Try another page.")
    kind = response.headers.get("Content-Type", "text/html").split(";")[0].strip().lower()
    if not kind.startswith("text/") and not kind.endswith(("json", "xml")):
        raise ToolError(f"{url} is {kind[:60]}. Only web pages and text can be read.")
    body = bytearray()
    for piece in response.iter_bytes():  # unpacked a piece at a time, so we count the real size
        _seconds_left(deadline)
        body += piece
        if len(body) > max_bytes:
            break
    # The first that there is of: a byte order mark, the header, a <meta> tag. We never guess.
    data, marked = EncodingDetector.strip_byte_order_mark(bytes(body[:max_bytes]))
    declared = EncodingDetector.find_declared_encoding(data, is_html="html" in kind)
    if declared == "utf-16":  # it cannot be, since the tag was readable as ASCII
        declared = None
    label = marked or response.charset_encoding or declared or "utf-8"
    try:
        text = data.decode(ENCODINGS.get(label, label), "replace")
    except (LookupError, UnicodeError):
        raise ToolError(f"{url} is in an unknown encoding. Try another page.") from None
    return Download(str(url), kind, text, len(body) > max_bytes)


def _seconds_left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return left
