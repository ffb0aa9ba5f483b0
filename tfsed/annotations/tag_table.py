"""Parsing a table of clip tags: weak labels."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from tfsed.annotations.cells import Row, Sheet
from tfsed.annotations.columns import ColumnResolver, ColumnSelection, pad_rows
from tfsed.annotations.errors import LineError, NoLabelsError, TagColumnError
from tfsed.annotations.names import is_audio_name, parse_file_name, parse_label
from tfsed.annotations.numbers import is_time, is_time_range, parse_seconds
from tfsed.annotations.tables import TagTable
from tfsed.annotations.tag_lists import format_tag_list, parse_tag_list
from tfsed.errors import TfsedError

_TagRow = tuple[int, str, Sequence[str]]  # The line, the file name's cell, and cells with lists of labels.


def has_video_position(cells: Sequence[str]) -> bool:
    """Whether a row is from DCASE 2017's weak tables, whose times only locate the clip in its video."""
    times = [parse_seconds(cell) for cell in cells[1:3]]
    return len(cells) > 3 and None not in times and f"_{times[0]:.3f}_{times[1]:.3f}." in cells[0]


def parse_with_header(sheet: Sheet, header_index: int, selection: ColumnSelection) -> TagTable:
    """Parse the rows below `sheet.rows[header_index]`."""
    header_row = sheet.rows[header_index]
    header = header_row[1]
    rows = pad_rows([row for row in sheet.rows[header_index + 1 :] if row[1] != header], len(header))
    resolver = ColumnResolver(sheet.path, header_row, rows, selection, set())
    try:
        file_column = resolver.find_file_column()
        has_labels = file_column is not None and not resolver.has_only_metadata()
        label_column = resolver.find_label_column() if has_labels else None
    except LineError as error:
        raise TagColumnError(str(error), (cell for _, cells in rows for cell in cells)) from None
    if file_column is None or label_column is None:
        raise NoLabelsError(
            f"{sheet.path}, line {header_row[0]}: expected the columns filename and event_labels, but found "
            f"{', '.join(header)[:200]!r}; select others with --file-column and --label-column"
        )
    width = 1 + max(index for index, heading in enumerate(header) if heading or index == label_column)
    tag_rows = []
    for line, cells in rows:
        overflow = cells[width:]  # An unquoted list continues in further cells.
        if any(overflow) and label_column < width - 1:
            raise LineError(sheet.path, line, "there are more cells than columns; quote each list of labels")
        tag_rows.append((line, cells[file_column], [cells[label_column], *overflow]))
    return _collect_tags(sheet.path, tag_rows)


def parse_without_header(sheet: Sheet, rows: list[Row]) -> TagTable:
    """Parse rows of a file name and its labels."""
    tag_rows: list[_TagRow] = []
    for line, cells in rows:
        if has_video_position(cells):  # These have one label a row, which may contain a comma.
            tag_rows.append((line, cells[0], [format_tag_list([", ".join(filter(None, cells[3:]))])]))
        elif any(is_time(cell) or is_time_range(cell) for cell in cells[1:]):
            message = (
                "cannot tell times from labels; add the header filename, onset, offset, event_label, "
                "or filename, event_labels"
            )
            raise LineError(sheet.path, line, message)
        elif is_audio_name(cells[0]) or any(cells[1:]):
            tag_rows.append((line, cells[0], cells[1:]))
        else:
            raise LineError(sheet.path, line, f"expected a file name and labels, but found {cells[0][:60]!r}")
    return _collect_tags(sheet.path, tag_rows)


def _collect_tags(path: Path, rows: Iterable[_TagRow]) -> TagTable:
    tags: dict[str, set[str]] = {}
    for line, name_cell, list_cells in rows:
        try:
            labels = [label for cell in list_cells for label in parse_tag_list(parse_label(cell))]
            tags.setdefault(parse_file_name(name_cell), set()).update(labels)
        except TfsedError as error:
            raise LineError(path, line, str(error)) from None
    return TagTable(path, {name: sorted(labels) for name, labels in tags.items()})
