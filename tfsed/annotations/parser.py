"""Finding the table in a label file, and parsing it once as strong or weak labels."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

from tfsed.annotations import event_table, tag_table
from tfsed.annotations.cells import MAX_PREAMBLE_ROWS, Row, Sheet, read_sheet
from tfsed.annotations.columns import ColumnSelection, pad_rows
from tfsed.annotations.errors import LineError, NoLabelsError
from tfsed.annotations.headings import (
    find_onset_column,
    find_role_columns,
    has_headings,
    is_event_header,
    is_tag_header,
    parse_heading,
)
from tfsed.annotations.names import is_audio_name
from tfsed.annotations.numbers import is_time, is_time_range, parse_seconds
from tfsed.annotations.tables import EventRow, EventTable, TagTable
from tfsed.errors import TfsedError

_EXPECTED_COLUMNS = "expected the columns onset, offset and event_label"
_MAX_PLAIN_TABLE_WIDTH = 5  # A file name, two times, a label and a score.
_TIME_LIKE_HEADING = re.compile(
    r"t\d?|times?|range|span|interval|.*(onset|offset|start|begin).*|t?end\w*|\w+end"
)


def read_table(
    path: Path, selection: ColumnSelection, *, allow_decisions: bool = False
) -> EventTable | TagTable:
    """Read one label file, in any supported format.

    Args:
        path: The file.
        selection: The columns that the user selected.
        allow_decisions: Whether to accept a table of `tfsed review`, which lists only some of the events.

    Returns:
        An `EventTable` if the rows have onsets and offsets, or a `TagTable`. A file with no sign of labels
        raises `NoLabelsError`, and a table with a fault raises another `TfsedError`.
    """
    sheet = read_sheet(path)
    top = sheet.rows[:MAX_PREAMBLE_ROWS]
    if (index := _find_row(top, is_event_header)) is not None:
        if not allow_decisions and has_headings(top[index][1], "decision", "detectedlabel"):
            raise NoLabelsError(
                f"{path} holds review decisions, which do not label whole recordings; "
                f"train on it with `tfsed train --reviewed {path}`"
            )
        _check_preamble(sheet, top[:index])
        return event_table.parse_with_header(sheet, index, selection)
    if (index := _find_other_header(sheet, selection)) is not None:
        _check_preamble(sheet, top[:index])
        _check_no_time_columns(sheet, index, selection)
        return tag_table.parse_with_header(sheet, index, selection)
    if (index := _find_row(top, lambda cells: find_onset_column(cells) is not None)) is not None:
        rows = sheet.rows[_find_row(top, _is_data) :]
        if _has_only_video_positions(rows):
            return tag_table.parse_without_header(sheet, rows)
        return event_table.parse_without_header(sheet, rows, top[index])
    if all(is_audio_name(cells[0]) and not any(cells[1:]) for _, cells in top):  # Recordings with no events.
        return _list_recordings(sheet)
    if 2 * sum(is_audio_name(cells[0]) for _, cells in top) > len(top):
        return tag_table.parse_without_header(sheet, sheet.rows[_find_row(top, _is_data) :])
    line, cells = top[0]
    has_single_times = all(cells[1:] and any(map(is_time, cells[:2])) for _, cells in top)
    error_type = TfsedError if has_single_times else NoLabelsError
    raise error_type(f"{path}, line {line}: {_EXPECTED_COLUMNS}, but found {_format_cells(cells)}")


def _find_row(rows: list[Row], predicate: Callable[[list[str]], bool]) -> int | None:
    return next((index for index, (_, cells) in enumerate(rows) if predicate(cells)), None)


def _starts_like_data(cells: Sequence[str]) -> bool:
    return is_audio_name(cells[0]) or find_onset_column(cells) == 0


def _is_data(cells: list[str]) -> bool:
    """Whether a row of a table without a header is data, valid or not, as opposed to a title."""
    values = list(filter(None, cells))
    if is_audio_name(cells[0]) or is_time(cells[0]):
        return True
    if len(values) == 1 and cells[0]:
        return _starts_like_data(re.split(r"[\s;|]+|,(?!\d)", cells[0]))
    return not cells[0] or len(values) > 2


def _check_preamble(sheet: Sheet, rows: list[Row]) -> None:
    for line, cells in rows:
        if _starts_like_data(cells) and any(cells[1:]):
            raise LineError(sheet.path, line, "this row is above the header; move the header to the top")


def _find_other_header(sheet: Sheet, selection: ColumnSelection) -> int | None:
    """Find a header without onset and offset: by its headings, or as text above the first data."""
    top = sheet.rows[:MAX_PREAMBLE_ROWS]

    def has_known_headings(cells: list[str]) -> bool:
        has_selected_column = any(
            selection.find_column(cells, role) is not None for role in ("label", "filename")
        )
        return is_tag_header(cells) or has_selected_column

    def has_values(cells: list[str]) -> bool:
        return any(map(is_audio_name, cells)) or any(is_time(a) and is_time(b) for a, b in pairwise(cells))

    if (index := _find_row(top, has_known_headings)) is not None:
        return index
    if not (index := _find_row(top, has_values)):
        return None
    cells = top[index - 1][1]
    heading_count = sum(map(bool, cells))
    is_wide_enough = heading_count > 2 or 2 == heading_count >= sum(map(bool, top[index][1])) - (not cells[0])
    # Prose and titles have spaces too.
    is_delimited = sheet.separator != " " or heading_count == len(top[index][1])
    return index - 1 if is_wide_enough and is_delimited and not any(map(is_time, cells)) else None


def _check_no_time_columns(sheet: Sheet, header_index: int, selection: ColumnSelection) -> None:
    """Reading events with unknown time headings as clip tags, or skipping them, would lose their times."""
    line, header = sheet.rows[header_index]
    if has_headings(header, "eventlabels"):
        return
    rows = pad_rows(sheet.rows[header_index + 1 :][:MAX_PREAMBLE_ROWS], len(header))
    label_columns = {selection.find_column(header, "label"), *find_role_columns(header, "label")}
    numbers = {}
    has_text_column = False
    has_named_time = False
    for column, heading in enumerate(map(parse_heading, header)):
        cells = [row[column] for _, row in rows if row[column]]
        is_numeric = 2 * sum(is_time(cell) or is_time_range(cell) for cell in cells) > len(cells)
        if column in label_columns or not is_numeric:
            has_text_column |= bool(cells) and not heading.is_metadata
            continue
        if not heading.is_metadata:
            numbers[column] = [parse_seconds(cell) or 0.0 for cell in cells]
        is_time_of_day = heading.is_metadata and ":" in cells[0]
        has_named_time |= bool(_TIME_LIKE_HEADING.fullmatch(heading.name)) and not is_time_of_day
    has_span = any(_could_be_span(numbers[i], numbers[i + 1]) for i in numbers if i + 1 in numbers)
    has_audio_names = any(is_audio_name(cell) for _, row in rows[:1] for cell in row)
    is_about_audio = has_audio_names or find_role_columns(header, "filename") or label_columns != {None}
    could_hold_labels = is_about_audio or (has_text_column and len(header) <= _MAX_PLAIN_TABLE_WIDTH)
    if could_hold_labels and (has_span or has_named_time):
        message = f"{_EXPECTED_COLUMNS}, but found {_format_cells(header)}; rename the time columns"
        raise LineError(sheet.path, line, f"{message}, or remove them if they are not event times")


def _could_be_span(starts: list[float], ends: list[float]) -> bool:
    is_ordered = all(start <= end for start, end in zip(starts, ends, strict=False))
    return is_ordered or any(start % 1 for start in starts)  # The second column may be a duration.


def _has_only_video_positions(rows: list[Row]) -> bool:
    """A strong table also matches if each event spans a whole clip that starts at 0 in its video."""
    has_positions = all(tag_table.has_video_position(cells) or not any(cells[1:]) for _, cells in rows)
    return has_positions and any(parse_seconds(cells[1]) for _, cells in rows if cells[1:])


def _list_recordings(sheet: Sheet) -> EventTable:
    names = tag_table.parse_without_header(sheet, sheet.rows).tags
    return EventTable(sheet.path, [EventRow(0, name, None, []) for name in names])


def _format_cells(cells: Sequence[str]) -> str:
    return repr(", ".join(cells)[:200])
