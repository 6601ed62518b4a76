"""Attachments in a trace, a request and a comparison."""

import gc
import random
import re
import weakref
from base64 import b64decode
from io import BytesIO

import pytest
from helpers.html_reader import Parsed, text_of, widgets_in
from PIL import ExifTags, Image

from agentkit import Agent, AgentDefinition, Attachment, Reply, Run, ToolCall, scripted, tool
from agentkit.widgets import Trace, attachment_html, compare, timeline, trace_html

LOOK = Reply(calls=[ToolCall("look")])


def picture(colour="red", size=(60, 40), mode="RGB", kind="PNG", name="a.png"):
    Image.new(mode, size, colour).save(file := BytesIO(), kind)
    return Attachment(file.getvalue(), f"image/{kind.lower()}", name=name)


def run_with(*sent, seen="Nothing.", looks=1, **options):
    look = tool(lambda: seen, name="look", polls=True)
    definition = AgentDefinition("reader", "Reads.", "Read.", ["look"])
    agent = Agent(definition, scripted(*[LOOK] * looks, "Done."), [look])
    return agent.run("What is this?", attachments=sent, **options)


def thumbnails(html):
    found = re.findall(r'<img src="data:image/webp;base64,([^"]*)"', html)
    return [Image.open(BytesIO(b64decode(each))) for each in found]


def sizes(html):
    return [each.size for each in thumbnails(html)]


def test_a_trace_and_its_requests_show_the_pictures_of_the_user_and_of_a_tool():
    run = Run.from_json(run_with(picture(), seen=picture(size=(30, 20), name="b.png")).to_json())
    assert sizes(trace_html(run)) == [(60, 40), (30, 20)]
    assert "b.png image/png · 1 kB" in text_of(trace_html(run))

    trace = Trace(run)
    live = "".join(str(getattr(each, "value", "")) for each in widgets_in(trace.widget()))
    assert sizes(live) == [(60, 40), (30, 20)]
    for step, expected in [(1, [(60, 40)]), (2, [(60, 40), (30, 20)])]:
        trace.view.slider.value = step
        assert sizes(trace.view.focus.value.partition("ak-request")[2]) == expected


def test_a_large_photo_is_shown_small_and_upright_without_its_camera_data():
    photo = Image.frombytes("RGB", (4000, 3000), random.Random(0).randbytes(36_000_000))
    photo.paste("blue", (0, 0, 1000, 3000))
    exif = Image.Exif()
    exif.update({ExifTags.Base.Orientation: 6, ExifTags.Base.Make: "Camera"})  # left side on top
    photo.save(file := BytesIO(), "JPEG", exif=exif)
    html = trace_html(run_with(Attachment(file.getvalue())))
    (small,) = thumbnails(html)
    assert file.tell() > 5_000_000 and len(html) < 60_000
    assert f"image/jpeg · {file.tell() / 1e6:.1f} MB" in text_of(html)
    assert small.size == (300, 400) and small.getpixel((150, 20))[2] > 240
    assert not small.getexif()


@pytest.mark.parametrize(
    ("mode", "kind"), [("P", "GIF"), ("1", "PNG"), ("CMYK", "JPEG"), ("RGBA", "WEBP")]
)
def test_each_kind_of_image_gets_a_thumbnail(mode, kind):
    assert sizes(trace_html(run_with(picture(0, (800, 1), mode, kind)))) == [(400, 1)]


@pytest.mark.parametrize(
    "attachment",
    [
        Attachment(b"%PDF-1.4\n" + b" " * 2500, name="bill.pdf"),
        Attachment(picture().data[:60], name="cut.png"),
        Attachment(b"\0\0\0\x18ftypheic", name="phone.heic"),
        Attachment(b"<svg><script>1</script></svg>", "image/svg+xml", name="drawing.svg"),
        picture(0, (8000, 7000), "1", name="enormous.png"),
    ],
    ids=lambda each: each.name,
)
def test_what_has_no_thumbnail_is_named(attachment):
    html = trace_html(run_with(attachment))
    assert re.search(
        rf"{attachment.name} {re.escape(attachment.media_type)} · \d kB", text_of(html)
    )
    assert "img" not in Parsed(html).tags


def test_a_name_stays_text():
    name = '"><script>alert(1)</script><b onclick="x">\u202egnp.exe'
    run = run_with(picture(name=name), seen=picture(name=name))
    for html in (trace_html(run), compare(run, run_with()).html):
        parsed = Parsed(html)
        assert "script" not in parsed.tags and "onclick" not in parsed.attributes
        assert name.replace("\u202e", "\\u202e") in text_of(html)


def test_a_picture_is_decoded_once_and_not_kept_alive(monkeypatch):
    decoded = []
    monkeypatch.setattr(attachment_html, "thumbnail_url", lambda a: decoded.append(a.name) or "")
    photo, trace = picture("teal"), Trace()
    trace.widget()
    run = run_with(photo, seen=photo, looks=3, on_event=trace)
    trace_html(run)
    assert decoded == ["a.png"]

    other = picture("olive")
    attachment_html.attachments_html([other])
    reference = weakref.ref(other)
    del other
    gc.collect()
    assert reference() is None


def test_the_late_steps_of_a_long_run_only_name_their_pictures(monkeypatch):
    monkeypatch.setattr(timeline, "FOLDS", 2)
    html = trace_html(run_with(seen=picture(), looks=3))
    assert (len(thumbnails(html)), text_of(html).count("a.png")) == (2, 3)


def test_a_comparison_names_a_changed_picture():
    red, blue = picture("red"), picture("blue")
    assert repr(compare(run_with(red), run_with(picture("red")))).startswith("Same set-up")
    page = compare(run_with(red), run_with(blue))
    assert repr(page).startswith("Set-up differs in the attachments.")
    assert len(thumbnails(page.html)) == 2

    earlier = [run_with(history=run_with(seen=each).messages) for each in (red, blue)]
    assert repr(compare(*earlier)).startswith("Set-up differs in the attachments.")
    page = compare(run_with(seen=red), run_with(seen=blue))
    assert repr(page) == "Same set-up. First difference, at step 1: the results' attachments."


def test_a_photo_of_many_pixels_gets_a_thumbnail_and_no_warning(monkeypatch, recwarn):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 2_000)  # Pillow warns from there to twice that
    assert attachment_html.thumbnail_url(picture(kind="JPEG", size=(60, 40)))
    assert not recwarn
