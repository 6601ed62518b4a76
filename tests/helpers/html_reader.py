"""Read HTML as a browser would: its elements, and the text that a person sees."""

from html.parser import HTMLParser


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.pieces, self.open = set(), set(), [], []
        self.feed(html)
        self.close()
        assert not self.open

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}
        if tag == "br":
            self.pieces.append("\n")
        elif tag != "img":
            self.open.append(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        if "style" not in self.open:
            self.pieces.append(data)


def text_of(html):
    return " ".join("".join(Parsed(html).pieces).split())


def widgets_in(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from widgets_in(child)


def widget_text(widget):
    pieces = (each.value for each in widgets_in(widget) if type(each).__name__ == "HTML")
    return text_of(" ".join(pieces))


def control(widget, kind, description=""):
    found = (each for each in widgets_in(widget) if type(each).__name__ == kind)
    return next(each for each in found if each.description == description)


def buttons(widget):
    return [each.description for each in widgets_in(widget) if type(each).__name__ == "Button"]
