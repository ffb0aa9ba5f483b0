"""Recognizes tfsed's own outputs by their content."""

import csv
import json
import re
from collections.abc import Iterator
from pathlib import Path

from tfsed.annotations.writer import COLUMNS, RAVEN_COLUMNS

_HEAD_BYTES = 1 << 12
_REPORT_OR_PLOT = re.compile(
    rb"\A<!doctype html>.*<title>tfsed report</title>"
    rb"|\A\x89PNG.*tEXtSoftware\0tfsed"
    rb"|\A<\?xml.*<dc:title>tfsed</dc:title>"
    rb"|\A%PDF.*/Creator \(tfsed\)",
    re.DOTALL,
)
_TIMES_AND_SCORE = re.compile(r"\d+\.\d{4} \d+\.\d{4} ([01]\.\d{4})|  ")
_MAX_PDF_BYTES = 1 << 26


def is_report_or_plot(path: Path) -> bool:
    """Return whether the file carries the marker that tfsed puts in its reports and plots."""
    with path.open("rb") as file:
        content = file.read(_HEAD_BYTES)
        if content.startswith(b"%PDF"):  # Its metadata is near the end.
            content += file.read(_MAX_PDF_BYTES)
    return bool(_REPORT_OR_PLOT.match(content))


def is_result_table(path: Path) -> bool:
    """Return whether every row has exactly the form that tfsed writes, with scores from a model.

    A reference table has no scores, or scores that are all 1. Audacity tracks and tag tables in
    TSV or CSV have no scores either, so they are never recognized.
    """
    try:
        scores = {score for score in _read_scores(path) if score is not None}
    except (csv.Error, LookupError, TypeError, ValueError):
        return False
    return scores != {1}


def _read_scores(path: Path) -> Iterator[float | None]:
    """Yield each row's score, and raise an error at anything that tfsed would not have written."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        header = file.readline(_HEAD_BYTES)
        file.seek(0)
        if header.startswith('{"filename": '):
            for row in map(json.loads, file):
                yield from row["scores"] if "event_labels" in row else [row["score"]]
            return
        delimiter = "\t" if "\t" in header else ","
        headings = tuple(header.removesuffix("\n").split(delimiter))
        if headings == RAVEN_COLUMNS:
            indices = [headings.index(name) for name in ("Begin Time (s)", "End Time (s)", "Score")]
        elif _are_result_headings(headings):
            indices = [headings.index(name) for name in ("onset", "offset", "score")]
        else:
            raise ValueError(header)
        rows = csv.reader(file, delimiter=delimiter)
        next(rows)
        for row in rows:
            match = _TIMES_AND_SCORE.fullmatch(" ".join(row[index] for index in indices))
            if match is None or len(row) != len(headings):
                raise ValueError(row)
            yield float(match[1]) if match[1] else None


def _are_result_headings(headings: tuple[str, ...]) -> bool:
    from tfsed.survey import CLOCK_COLUMNS

    return headings in (COLUMNS, (*COLUMNS, *CLOCK_COLUMNS))
