"""Attachments as HTML: each one's name, type and size, and a thumbnail if it is an image."""

import warnings
from base64 import b64encode
from collections.abc import Sequence
from io import BytesIO
from weakref import WeakKeyDictionary

from ..attachments import Attachment
from .markup import escape, tag

SIDE = 400  # a thumbnail's longer side, in pixels
MAX_PIXELS = 50_000_000  # a small file can unpack into gigabytes
FORMATS = ("PNG", "JPEG", "GIF", "WEBP")  # for some others, Pillow would start another program

# A trace is drawn again after each event. An entry lasts as long as its attachment does.
_thumbnails: WeakKeyDictionary[Attachment, str] = WeakKeyDictionary()


def attachments_html(attachments: Sequence[Attachment], with_thumbnails: bool = True) -> str:
    return tag("div", "attachments", *(_attachment(each, with_thumbnails) for each in attachments))


def _attachment(attachment: Attachment, with_thumbnail: bool) -> str:
    if (url := _thumbnails.get(attachment) if with_thumbnail else "") is None:
        url = _thumbnails[attachment] = thumbnail_url(attachment)
    size = len(attachment.data)
    amount = f"{size / 10**6:.1f} MB" if size >= 10**6 else f"{max(size // 1000, 1)} kB"
    facts = tag("small", "", escape(attachment.media_type), "·", amount)
    caption = tag("div", "", tag("b", "", escape(attachment.name, 100)), facts)
    return tag("div", "attachment", url and f'<img src="{url}" alt="The attached image">', caption)


def thumbnail_url(attachment: Attachment) -> str:
    """A small, upright copy as a data URL, or "" if this is no image that can be decoded."""
    from PIL import Image, ImageOps  # loaded only by a trace that has an attachment

    try:
        with warnings.catch_warnings(action="ignore"):  # of a large photo, which is checked below
            image = Image.open(BytesIO(attachment.data), formats=FORMATS)
        image.draft(None, (SIDE, SIDE))  # a JPEG is then decoded at a fraction of its size
        if image.width * image.height > MAX_PIXELS:
            return ""
        small = ImageOps.exif_transpose(image).convert("RGBA")
        scale = min(SIDE / max(small.size), 1)  # `thumbnail` can round a thin side to 0
        small = small.resize([max(round(side * scale), 1) for side in small.size], reducing_gap=2)
        small.save(file := BytesIO(), "WEBP", quality=70)
    except Exception:  # a damaged file raises errors of many kinds
        return ""
    return f"data:image/webp;base64,{b64encode(file.getvalue()).decode()}"
