"""What holds for every page: its links lead somewhere, and a test follows its snippets."""

import re
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from tests.manual.pages import FOLLOWED, PAGES, Page, snippets_of, tokens_of
from tests.support import ROOT


def anchors_of(page):
    """As GitHub makes them, with a number after a repeated heading."""
    anchors, tokens = [], tokens_of(page)
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            text = "".join(child.content for child in heading.children)
            anchors.append(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-"))
    return {
        f"{anchor}-{earlier}" if (earlier := anchors[:index].count(anchor)) else anchor
        for index, anchor in enumerate(anchors)
    }


def links_of(page):
    inline = (child for token in tokens_of(page) for child in token.children or ())
    return [link for token in inline if (link := token.attrGet("href") or token.attrGet("src"))]


def resolves(page, link):
    url = urlsplit(link)
    if url.scheme:
        return True
    target = page.parent / unquote(url.path) if url.path else page
    return target.exists() and (not url.fragment or unquote(url.fragment) in anchors_of(target))


def test_every_relative_link_and_anchor_resolves():
    links = [(page, link) for page in PAGES for link in links_of(page)]

    assert [(page, link) for page, link in links if not resolves(ROOT / page, link)] == []
    assert links
    assert not resolves(ROOT / "README.md", "docs/sprout.md#no-such-heading")


def test_a_test_follows_every_language_of_every_page():
    for path in Path(__file__).parent.glob("test_*.py"):
        import_module(f"tests.manual.{path.stem}")

    assert {(page, language) for page in PAGES for language, _ in snippets_of(page)} == FOLLOWED


def test_a_snippet_that_a_test_leaves_out_is_noticed():
    page = Page("README.md", ["sh"])
    page.command("make chat")

    with pytest.raises(AssertionError, match=r"No test runs .*make deploy"):
        page.finish()


def test_the_readme_repeats_the_cost_and_the_recall_of_their_pages():
    readme, cost, recall = (
        (ROOT / page).read_text()
        for page in ("README.md", "docs/cost.md", "docs/measuring-recall.md")
    )
    [usage] = re.findall(r"For (\d+ messages and \d+ photos a day)", cost)
    [usd] = re.findall(r"\| Sprout as it comes \| \$([\d.]+)", cost)
    [share] = re.findall(r"\| \*\*This project\*\* \| \*\*(\d+%)", recall)

    assert f"${float(usd):.0f} a month with AWS's free tiers, for {usage}" in readme
    assert f"[{share} of the questions]" in readme
