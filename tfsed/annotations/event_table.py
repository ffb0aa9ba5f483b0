"""Parsing a table of events: strong labels."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from tfsed.annotations import raven
from tfsed.annotations.cells import Row, Sheet
from tfsed.annotations.columns import ColumnResolver, ColumnSelection, pad_rows
from tfsed.annotations.errors import LineError
from tfsed.annotations.headings import (
    find_onset_column,
    find_role_columns,
    has_headings,
    is_kaleidoscope_header,
    parse_heading,
)
from tfsed.annotations.names import is_audio_name, parse_file_name, parse_label
from tfsed.annotations.numbers import (
    find_ambiguous_time,
    is_missing,
    is_time,
    parse_column,
    parse_score,
    parse_seconds,
)
from tfsed.annotations.tables import EventRow, EventTable
from tfsed.errors import TfsedError
from tfsed.events import Event

logger = logging.getLogger(__name__)

DEFAULT_LABEL = "event"
MAX_TIME_S = 1e9
_BIRDNET_NO_DETECTION = "nocall"
_AUDACITY_FREQUENCY_MARKER = "\\"
_TIME_ROLES = ("onset", "offset", "duration", "file_offset")
_SECONDS_PER_UNIT = {"ms": 0.001, "msec": 0.001, "milliseconds": 0.001, "min": 60.0, "minutes": 60.0}
_SECONDS_UNIT = re.compile(r"(in )?(s|secs?\.?|seconds?)|[hms:.]*")


@dataclass
class _Layout:
    """`columns` maps a role to its index, and `scales` maps a time's role to its unit in seconds."""

    columns: dict[str, int]
    width: int
    scales: dict[str, float] = field(default_factory=dict)
    is_birdnet: bool = False


def parse_with_header(sheet: Sheet, header_index: int, selection: ColumnSelection) -> EventTable:
    """Parse the rows below `sheet.rows[header_index]`."""
    header = sheet.rows[header_index][1]
    # Concatenated tables repeat the header.
    rows = pad_rows([row for row in sheet.rows[header_index + 1 :] if row[1] != header], len(header))
    layout = _resolve_layout(sheet, sheet.rows[header_index], rows, selection)
    table = EventTable(sheet.path, _parse_rows(sheet, rows, layout), has_padded_windows=layout.is_birdnet)
    table.extra_columns = {
        heading: index
        for index, heading in enumerate(header)
        if heading and index not in layout.columns.values()
    }
    _apply_raven_conventions(table, header, layout)
    return _apply_default_label(table)


def parse_without_header(sheet: Sheet, rows: list[Row], first_event: Row) -> EventTable:
    """Parse DCASE's and Audacity's layouts: `[filename [scene]] onset offset [label [score]]`."""
    line, cells = first_event
    onset = find_onset_column(cells) or 0
    label = onset + 2
    layout = _Layout({"onset": onset, "offset": onset + 1, "label": label}, max(len(cells), label + 1))
    layout.is_birdnet = ".birdnet." in sheet.path.name.lower()
    if onset:
        layout.columns["filename"] = 0
    has_no_labels = not any(any(cells[label:]) for _, cells in rows)
    if onset and has_no_labels and not is_audio_name(cells[onset - 1]):
        message = (
            f"cannot tell whether {cells[onset - 1][:60]!r} is a label; add a header with onset and offset"
        )
        raise LineError(sheet.path, line, message)
    trailing_cells = list(filter(None, cells[label + 1 :]))
    if (
        trailing_cells
        and is_time(cells[label])
        and (sheet.separator != "\t" or not is_time(trailing_cells[-1]))
    ):
        message = "cannot tell which numbers are the times; add the header onset, offset, event_label"
        raise LineError(sheet.path, line, message)
    if len(trailing_cells) == 1 and parse_score(cells[label + 1]) is not None:
        layout.columns["score"] = label + 1
    elif sheet.separator == " ":  # The label is the rest of the line.
        rows = [(line, [*cells[:label], " ".join(cells[label:]).strip()]) for line, cells in rows]
    elif trailing_cells:
        logger.warning("%s has no header; ignoring the columns after the label %r", sheet.path, cells[label])
    rows = pad_rows([row for row in rows if row[1][0] != _AUDACITY_FREQUENCY_MARKER], layout.width)
    table = EventTable(sheet.path, _parse_rows(sheet, rows, layout), has_padded_windows=layout.is_birdnet)
    return _apply_default_label(table)


def _resolve_layout(sheet: Sheet, header_row: Row, rows: list[Row], selection: ColumnSelection) -> _Layout:
    line, header = header_row
    layout = _Layout({}, len(header))
    layout.is_birdnet = has_headings(header, "commonname", "confidence")
    columns = layout.columns
    for role in (*_TIME_ROLES, "score", "selection", "end_file"):
        if indices := find_role_columns(header, role):
            if sum(parse_heading(header[i]) == parse_heading(header[indices[0]]) for i in indices) > 1:
                raise LineError(sheet.path, line, f"two columns have the heading {header[indices[0]]!r}")
            columns[role] = indices[0]
    if is_kaleidoscope_header(header):
        columns["onset"] = columns.pop("offset")
        if indices := find_role_columns(header, "directory"):
            columns["directory"] = indices[0]
    event_rows = [row for row in rows if row[1][columns["onset"]]]
    resolver = ColumnResolver(sheet.path, header_row, event_rows or rows, selection, set(columns.values()))
    if (index := resolver.find_file_column()) is not None:
        columns["filename"] = index
    if (index := resolver.find_label_column()) is not None:
        columns["label"] = index
    if "offset" in columns:
        columns.pop("duration", None)
    # A confidence such as "high" is not a score.
    if "score" in columns and all(parse_score(cells[columns["score"]]) is None for _, cells in event_rows):
        del columns["score"]
    for role in columns.keys() & _TIME_ROLES:
        heading = header[columns[role]]
        unit = parse_heading(heading).unit
        if unit not in _SECONDS_PER_UNIT and not _SECONDS_UNIT.fullmatch(unit):
            raise LineError(sheet.path, line, f"the column {heading!r} must be in seconds, ms or min")
        layout.scales[role] = _SECONDS_PER_UNIT.get(unit, 1.0)
    return layout


def _parse_rows(sheet: Sheet, rows: list[Row], layout: _Layout) -> list[EventRow]:
    """Convert column by column, which is faster than cell by cell, and then check each row."""
    if not rows:
        return []
    columns = {role: [cells[index] for _, cells in rows] for role, index in layout.columns.items()}
    _check_row_widths(sheet, rows, layout)
    _check_decimal_marks(sheet, rows, layout)
    blanks = [""] * len(rows)
    names = (
        _map_column(sheet, rows, parse_file_name, columns["filename"]) if "filename" in columns else blanks
    )
    if "directory" in columns:
        paths = zip(columns["directory"], names, strict=True)
        names = [parse_file_name(f"{directory or '.'}/{name}") for directory, name in paths]
    labels = _map_column(sheet, rows, parse_label, columns.get("label", blanks))
    onsets = parse_column(columns["onset"], parse_seconds, layout.scales.get("onset", 1.0))
    end_role = "offset" if "offset" in columns else "duration"
    offsets = parse_column(columns[end_role], parse_seconds, layout.scales.get(end_role, 1.0))
    if end_role == "duration":
        offsets = [None if a is None or b is None else a + b for a, b in zip(onsets, offsets, strict=True)]
    scores = parse_column(columns["score"], parse_score) if "score" in columns else [1.0] * len(rows)
    no_event_label = _BIRDNET_NO_DETECTION if layout.is_birdnet else None
    parsed = []
    values = zip(rows, names, labels, onsets, offsets, scores, strict=True)
    for (line, cells), name, label, onset, offset, score in values:
        if label == no_event_label:
            event = None
        elif onset is None or offset is None or not 0 <= onset <= offset <= MAX_TIME_S:
            if not all(
                map(is_missing, [label, cells[layout.columns["onset"]], cells[layout.columns[end_role]]])
            ):
                raise LineError(sheet.path, line, _describe_time_error(cells, layout, end_role))
            event = None
        elif score is None and not is_missing(cell := cells[layout.columns["score"]]):
            raise LineError(sheet.path, line, f"the score must be a number. Received: {cell[:40]!r}")
        else:
            event = Event(label, onset, offset, 1.0 if score is None else score)
        parsed.append(EventRow(line, name, event, cells))
    return parsed


def _map_column(sheet: Sheet, rows: list[Row], parse: Callable[[str], str], column: list[str]) -> list[str]:
    """Parse each distinct cell once."""
    values = {}
    for cell in dict.fromkeys(column):
        try:
            values[cell] = parse(cell)
        except TfsedError as error:
            raise LineError(sheet.path, rows[column.index(cell)][0], str(error)) from None
    return [values[cell] for cell in column]


def _describe_time_error(cells: list[str], layout: _Layout, end_role: str) -> str:
    onset = cells[layout.columns["onset"]]
    end = cells[layout.columns[end_role]]
    for role, cell in (("onset", onset), (end_role, end)):
        time = parse_seconds(cell)
        if time is None or not 0 <= time * layout.scales.get(role, 1.0) <= MAX_TIME_S:
            return _describe_invalid_time(role, cell)
    if end_role == "duration":
        return _describe_invalid_time("onset plus the duration", f"{onset} + {end}")
    return f"the offset {end[:40]} is before the onset {onset[:40]}"


def _describe_invalid_time(role: str, cell: str) -> str:
    return f"the {role} must be a time from 0 to {MAX_TIME_S:g} s. Received: {cell[:40]!r}"


def _check_row_widths(sheet: Sheet, rows: list[Row], layout: _Layout) -> None:
    for line, cells in rows:
        if len(cells) > layout.width and any(cells[layout.width :]):
            message = "there are more cells than columns; quote each cell that holds the separator"
            raise LineError(sheet.path, line, message)
        # A line with another separator is one cell, which would pass for a recording without events.
        is_single_cell = not cells[1] and not any(cells[2:])
        if is_single_cell and not is_audio_name(cells[0]) and re.search(r"[\s,;|]", cells[0]):
            raise LineError(sheet.path, line, f"expected separate columns, but found only {cells[0][:60]!r}")


def _check_decimal_marks(sheet: Sheet, rows: list[Row], layout: _Layout) -> None:
    time_columns = [layout.columns[role] for role in _TIME_ROLES if role in layout.columns]
    times = [cells[column] for _, cells in rows for column in time_columns]
    in_milliseconds = _SECONDS_PER_UNIT["ms"] in layout.scales.values()
    index = find_ambiguous_time(times, separator=sheet.separator, in_milliseconds=in_milliseconds)
    if index is not None:
        raise LineError(
            sheet.path,
            rows[index // len(time_columns)][0],
            f"{times[index]!r} is ambiguous, as its mark may group thousands; "
            "write the times without grouping, and with one decimal mark",
        )


def _apply_raven_conventions(table: EventTable, header: list[str], layout: _Layout) -> None:
    columns = layout.columns
    if "selection" in columns:
        table.rows = raven.merge_views(table.rows, columns["selection"])
    if "file_offset" not in columns:
        is_raven = has_headings(header, "begintime", "beginfile") or has_headings(
            header, "begintime", "beginpath"
        )
        if is_raven:
            raven.check_times_are_per_file(table.path, table.rows)
        return
    cells = [row.cells[columns["file_offset"]] for row in table.rows]
    file_offsets = parse_column(cells, parse_seconds, layout.scales["file_offset"])
    for row, cell, file_offset in zip(table.rows, cells, file_offsets, strict=True):
        if row.event and (file_offset is None or not 0 <= file_offset <= MAX_TIME_S):
            raise LineError(table.path, row.line, _describe_invalid_time("file offset", cell))
    table.rows = raven.convert_to_file_times(
        table.path, table.rows, [offset or 0.0 for offset in file_offsets], split=not layout.is_birdnet
    )
    if "end_file" in columns:
        table.end_files = {
            row.line: parse_file_name(cell) for row in table.rows if (cell := row.cells[columns["end_file"]])
        }


def _apply_default_label(table: EventTable) -> EventTable:
    """If no event has a label, they are one class. If only some have, that is an error."""
    unlabeled = [row for row in table.rows if row.event and not row.event.label]
    if not unlabeled:
        return table
    if any(row.event and row.event.label for row in table.rows):
        raise LineError(table.path, unlabeled[0].line, "the label is missing")
    table.rows = [
        row._replace(event=row.event and row.event._replace(label=DEFAULT_LABEL)) for row in table.rows
    ]
    return table
