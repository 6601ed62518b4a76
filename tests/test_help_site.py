"""The help site that lesson 09 searches and fetches."""

import socket

import pytest

from agentkit import ToolError
from coursekit import HelpSite, Shop
from coursekit.helpsite.questions import QUESTIONS


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **kwargs: pytest.fail("a lookup"))
    return HelpSite()


def test_it_holds_the_shops_own_pages_unchanged(site):
    for name, text in Shop().help_pages.items():
        assert (site.folder / f"{name}.md").read_text(encoding="utf-8") == text


def test_each_questions_answer_is_on_its_page_and_can_be_fetched(site):
    assert len({question.text for question in QUESTIONS}) == 40
    for question in QUESTIONS:
        page = site.web_fetch(f"https://help.shop.example/{question.source.removesuffix('.md')}")
        assert question.answer in page["text"]
        assert "newsletter" not in page["text"]


def test_search_gives_each_page_once_at_a_url_that_can_be_fetched(site):
    results = site.web_search("monitor")
    assert len({result.url for result in results}) == len(results) > 1
    assert [site.web_fetch(result.url)["title"] for result in results] == [r.title for r in results]
    assert site.web_search("zzz") == []


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("https://elsewhere.example/contact", "no host"),
        ("https://11.0.0.2/contact", "HTTP 404"),
        ("https://help.shop.example/../shop/data.sql", "HTTP 404"),
        ("https://help.shop.example/staff", "not on the public internet"),
    ],
)
def test_nothing_else_can_be_reached(site, url, words):
    with pytest.raises(ToolError, match=words):
        site.web_fetch(url)
