"""The API reference is current, and each relative link in the docs has a target."""

import re
import runpy
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = sorted(path for pattern in ("*.md", "docs/*.md", "export/**/*.md") for path in ROOT.glob(pattern))


@cache
def parse_page(path):
    return MarkdownIt().enable("table").parse(path.read_text(encoding="utf-8"))


def list_anchors(path):
    """Return the anchors that GitHub gives a page's headings."""
    tokens = parse_page(path)
    titles = [
        tokens[index + 1].children for index, token in enumerate(tokens) if token.type == "heading_open"
    ]
    texts = ["".join(token.content for token in title) for title in titles]
    counts = Counter(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in texts)
    return {f"{slug}-{index}" if index else slug for slug, count in counts.items() for index in range(count)}


def list_broken_links(path):
    tokens = [child for token in parse_page(path) for child in token.children or []]
    links = filter(None, (token.attrGet("href") or token.attrGet("src") for token in tokens))
    broken_links = []
    for link in links:
        url = urlsplit(link)
        if url.scheme:
            continue
        target = path.parent / unquote(url.path) if url.path else path
        if not target.exists() or (url.fragment and unquote(url.fragment) not in list_anchors(target)):
            broken_links.append(link)
    return broken_links


def test_list_broken_links_finds_missing_files_and_anchors(tmp_path):
    (tmp_path / "a.md").write_text("# The `x.y` key\n[1](#the-xy-key) [2](#key) [3](a.md) ![4](b.png)")
    assert list_broken_links(tmp_path / "a.md") == ["#key", "b.png"]


@pytest.mark.parametrize("page", PAGES, ids=lambda path: str(path.relative_to(ROOT)))
def test_relative_links_resolve(page):
    assert list_broken_links(page) == []


def test_api_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "write_api.py"))
    expected = script["generate_reference"]()
    assert "C + 1 for background" in expected
    assert script["API_PATH"].read_text(encoding="utf-8") == expected, "run: python docs/write_api.py"
