"""The conventions of Raven selection tables.

Over a sequence of files, Raven counts `Begin Time (s)` from the start of the first one. `File Offset (s)` is
the same instant counted from the start of `Begin File`.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from tfsed.annotations.errors import LineError
from tfsed.annotations.tables import EventRow

_PRECISION_S = 0.01  # `File Offset (s)` is rounded more coarsely than `Begin Time (s)`.


def merge_views(rows: list[EventRow], selection_column: int) -> list[EventRow]:
    """Keep one row of each selection, which Raven repeats for every view and channel."""
    merged: list[EventRow] = []
    first_indices: dict[tuple, int] = {}
    for row in rows:
        if row.event is None or not row.cells[selection_column]:
            merged.append(row)
            continue
        key = (row.filename, row.cells[selection_column], row.event.onset, row.event.offset)
        index = first_indices.setdefault(key, len(merged))
        first_event = merged[index].event if index < len(merged) else None
        if first_event and not first_event.label:
            merged[index] = row
        elif first_event is None or row.event.label not in ("", first_event.label):
            merged.append(row)
    return merged


def check_times_are_per_file(path: Path, rows: list[EventRow]) -> None:
    """Without `File Offset (s)`, reject a table of several files unless their times overlap."""
    spans: dict[str, tuple[float, float, int]] = {}
    for line, name, event, _ in rows:
        if event:
            first, last, first_line = spans.get(name, (event.onset, event.onset, line))
            spans[name] = (min(first, event.onset), max(last, event.onset), first_line)
    ordered = sorted(spans.values())
    if len(ordered) > 1 and all(earlier[1] < later[0] for earlier, later in pairwise(ordered)):
        raise LineError(
            path,
            ordered[1][2],
            "Raven counts `Begin Time (s)` from the first of several files; add the measurement "
            "`File Offset (s)`, or, if the times are per file, rename the column to `onset`",
        )


def convert_to_file_times(
    path: Path, rows: list[EventRow], file_offsets: Sequence[float], *, split: bool
) -> list[EventRow]:
    """Convert times in the sequence to times in each file.

    Args:
        path: The table, for messages.
        rows: Rows with times in the sequence.
        file_offsets: Each row's `File Offset (s)`.
        split: Whether an event that passes the start of a later file continues in that file.

    Returns:
        The converted rows, with one more for each continuation.
    """
    file_starts: dict[str, float] = {}
    for row, file_offset in zip(rows, file_offsets, strict=True):
        if row.event:
            start = row.event.onset - file_offset
            if abs(file_starts.setdefault(row.filename, start) - start) > _PRECISION_S and not row.filename:
                raise LineError(
                    path, row.line, "the table covers several files; add the measurement `Begin File`"
                )
    names = sorted(file_starts, key=file_starts.__getitem__) if split else []
    starts = [file_starts[name] for name in names]
    converted = []
    for row, file_offset in zip(rows, file_offsets, strict=True):
        if row.event is None:
            converted.append(row)
            continue
        name = row.filename
        onset = file_offset
        start = row.event.onset - file_offset
        index = bisect_right(starts, start + _PRECISION_S)
        while index < len(starts) and row.event.onset < starts[index] < row.event.offset - _PRECISION_S:
            converted.append(_replace_span(row, name, onset, starts[index] - start))
            name = names[index]
            onset = 0.0
            start = starts[index]
            index += 1
        converted.append(_replace_span(row, name, onset, row.event.offset - start))
    return converted


def _replace_span(row: EventRow, name: str, onset: float, offset: float) -> EventRow:
    event = row.event and row.event._replace(onset=onset, offset=max(round(offset, 9), onset))
    return EventRow(row.line, name, event, row.cells)
