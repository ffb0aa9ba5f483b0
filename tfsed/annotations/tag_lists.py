"""The syntax of a list of labels within one cell."""

import re
from collections.abc import Iterable

from tfsed.annotations.escaping import quote_cell, unquote_cell
from tfsed.annotations.numbers import is_missing

_STRING_LITERAL = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_LIST_LITERAL = re.compile(rf"\[\s*(?:(?:{_STRING_LITERAL})[,\s]*)*\]")
_ITEM = re.compile(r'\s*+"(?:[^"]|"")*+"\s*(?=[,;|]|$)|[^,;|]+')


def format_tag_list(labels: Iterable[str]) -> str:
    """Join labels with commas, and quote those that `parse_tag_list` would otherwise split or drop."""
    return ",".join(
        quote_cell(label) if set(label) & set(',;|"[') or is_missing(label) else label for label in labels
    )


def parse_tag_list(text: str) -> list[str]:
    """Split at commas, semicolons and bars outside double quotes, or parse a Python or JSON list."""
    if _LIST_LITERAL.fullmatch(text):
        labels = [re.sub(r"\\(.)", r"\1", item[1:-1]) for item in re.findall(_STRING_LITERAL, text)]
    else:
        items = [item.strip() for item in _ITEM.findall(text)]
        labels = [unquote_cell(item) or item for item in items if not is_missing(item) and item != '""']
    return [label.strip() for label in labels if label.strip()]
