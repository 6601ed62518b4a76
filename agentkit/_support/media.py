"""What an attachment's bytes say of it, read with no library for images or PDFs."""

import re
import zlib
from contextlib import suppress
from itertools import islice

PDF = "application/pdf"
SIGNATURES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/heic": rb"....ftyphei[cx]",  # an iPhone's photo
    PDF: rb".{0,1024}?%PDF-",
}
PAGE = re.compile(rb"/Type\s*/Page\b")
COUNT = re.compile(rb"/Count\s+(\d{1,9})")  # of the pages in a tree, or of bookmarks
OBJECT_STREAM = re.compile(rb"/ObjStm\b.{0,500}?stream\r?\n", re.S)  # compressed, often with pages


def media_type_of(data: bytes, declared: str, what: str) -> str:
    """`declared` counts only for a kind of image that we cannot tell by its first bytes."""
    for media_type, signature in SIGNATURES.items():
        if re.match(signature, data, re.S):
            return media_type
    if declared not in SIGNATURES and re.fullmatch(r"image/[a-z0-9.+-]+", declared):
        return declared
    raise ValueError(
        f"{what} is damaged, or is not a PDF or a PNG, JPEG, GIF, WebP or HEIC image. "
        "Convert it to one of those, or put its text in the prompt."
    )


def count_pages(pdf: bytes) -> int:
    """An edited file keeps its old pages too, so no more count than its page tree says."""
    pages, counts = len(PAGE.findall(pdf)), COUNT.findall(pdf)
    for found in islice(OBJECT_STREAM.finditer(pdf), 1000):
        with suppress(zlib.error):
            packed = pdf[found.end() : found.end() + 200_000]
            objects = zlib.decompressobj().decompress(packed, 1_000_000)
            pages += len(PAGE.findall(objects))
            counts += COUNT.findall(objects)
    return min(pages, max(map(int, counts), default=pages)) or 1
