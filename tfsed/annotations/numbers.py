"""Parsing times and scores in the notations that people and spreadsheets use."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress

MISSING_VALUES = frozenset({"", "na", "nan", "n/a", "#n/a", "null", "none", "-"})

_TIME = re.compile(
    r"(?P<sign>[+-]?)(?:(?:(?P<hours>\d{1,6}):)?(?P<minutes>\d{1,6}):)?"
    r"(?P<seconds>(?:\d{1,12}(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d{1,2})?)\s?(?:s|secs?|seconds?)?",
    re.IGNORECASE,
)
# A mark is known to group thousands if it is a blank, if it repeats, or if another one marks the decimals.
_GROUPED = re.compile(
    r"\d{1,3}(?:([\s'\u2019])\d{3}(?:\1\d{3})*(?:[.,]\d+)?"
    r"|([.,])\d{3}(?:(?:\2\d{3})+|(?:\2\d{3})*(?!\2)[.,]\d+))"
)
_POSSIBLY_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING_VALUES


def parse_seconds(text: str) -> float | None:
    """Parse `83.5`, `83,5`, `1:23.5`, `0:01:23,5` or `83.5 s`. Return None if `text` is not a time."""
    if text.replace(".", "", 1).isdecimal():  # The fast path, for nearly every cell.
        return float(text)
    text = unicodedata.normalize("NFKC", text)  # Full-width digits and marks.
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1] or grouped[2], "")
    if not (time := _TIME.fullmatch(text)):
        return None
    seconds = float(time["seconds"].replace(",", "."))
    if time["minutes"]:
        seconds += 60 * int(time["minutes"]) + 3600 * int(time["hours"] or 0)
    return -seconds if time["sign"] == "-" else seconds


def is_time(text: str) -> bool:
    return parse_seconds(text) is not None


def is_time_range(text: str) -> bool:
    """Whether `text` is like `1.5-2`."""
    parts = re.split(r"[-\u2013]| to ", text)
    return len(parts) == 2 and all(is_time(part.strip()) for part in parts)


def parse_score(text: str) -> float | None:
    """Parse `0.8`, `0,8` or `80%`. Return None if `text` is not a number."""
    if not text.endswith("%"):
        return parse_seconds(text)
    percentage = parse_seconds(text[:-1].rstrip())
    return None if percentage is None else percentage / 100


def parse_column(
    cells: list[str], parse: Callable[[str], float | None], scale: float = 1.0
) -> list[float | None]:
    """Apply `parse_seconds` or `parse_score` to each cell, and multiply the numbers by `scale`."""
    if re.fullmatch(r"[0-9.]*", "".join(cells)):
        with suppress(ValueError):
            return [float(cell) * scale if cell else None for cell in cells]
    return [None if value is None else value * scale for value in map(parse, cells)]


def find_ambiguous_time(times: Sequence[str], *, separator: str, in_milliseconds: bool) -> int | None:
    """Find a time like `1,234`, whose mark may group thousands or start the decimals.

    Args:
        times: All time cells of one table.
        separator: The table's cell separator.
        in_milliseconds: Whether a time column is in milliseconds, where values above 1,000 are usual.

    Returns:
        The index of the first time that the other cells do not disambiguate, or None.
    """
    if not in_milliseconds and "," not in "".join(times):
        return None
    for mark, other_mark in (",.", ".,"):
        candidates = [i for i, text in enumerate(times) if mark in text and _POSSIBLY_GROUPED.fullmatch(text)]
        if not candidates:
            continue
        decimal_marks = [_get_decimal_mark(text) for text in times]
        if other_mark in decimal_marks:
            return candidates[0]
        if decimal_marks.count(mark) > len(candidates):  # A time like `0,5` shows that it is a decimal mark.
            continue
        has_large_integers = any(text.isdecimal() and len(text) > 2 for text in times)
        if in_milliseconds or (mark == "," and (separator == "," or has_large_integers)):
            return candidates[0]
    return None


def _get_decimal_mark(text: str) -> str:
    """Return the last point or comma, unless it repeats."""
    mark = max(".,", key=text.rfind)
    return mark if text.count(mark) == 1 else ""
