"""Reading label files, directories of them, and result tables."""

from pathlib import Path
from typing import NamedTuple

from tfsed.annotations.columns import ColumnSelection
from tfsed.annotations.errors import NoLabelsError
from tfsed.annotations.escaping import unescape_column
from tfsed.annotations.garbage_collection import pause_garbage_collection
from tfsed.annotations.label_set import LabelSet, read_label_set
from tfsed.annotations.parser import read_table
from tfsed.annotations.recordings import get_events_by_name, locate_events, locate_tags
from tfsed.annotations.tables import EventTable, TagTable
from tfsed.errors import TfsedError
from tfsed.events import Event


class ResultRow(NamedTuple):
    """One row of a table of events.

    Attributes:
        filename: The recording's name, with forward slashes.
        event: The event, or None if the row lists a recording without events.
        extras: The text of the row's other cells, by heading.
    """

    filename: str
    event: Event | None
    extras: dict[str, str]


def read_events(
    path: Path | str, *, label_column: str | None = None, file_column: str | None = None
) -> dict[str, list[Event]]:
    """Read strong labels. The audio need not exist.

    Args:
        path: A label file, or a directory of them.
        label_column: The heading of the column with the labels, where that is ambiguous.
        file_column: The heading of the column with the file names, where that is ambiguous.

    Returns:
        Each recording's events by its name, with times in seconds. A file without a column of file names,
        such as an Audacity track, labels the recording that it is named after.
    """
    return get_events_by_name(_read_label_set(path, label_column, file_column))


def read_labelled_audio(
    path: Path | str, *, label_column: str | None = None, file_column: str | None = None
) -> dict[Path, list[Event]]:
    """Read strong labels, find their recordings, and check the times against the audio.

    Args:
        path: A label file or a directory. The recordings are in or below that directory.
        label_column: As for `read_events`.
        file_column: As for `read_events`.

    Returns:
        The events of each audio file, with times in seconds.
    """
    return locate_events(_read_label_set(path, label_column, file_column))[0]


def read_tags(
    path: Path | str, *, label_column: str | None = None, file_column: str | None = None
) -> dict[str, list[str]]:
    """Read weak labels. The audio need not exist.

    Args:
        path: A table of clip tags, or a directory with one. Of a table of events, the labels are read.
        label_column: As for `read_events`.
        file_column: As for `read_events`.

    Returns:
        Each recording's sorted labels by its name.
    """
    return _get_tag_table(_read_label_set(path, label_column, file_column)).tags


def read_tagged_audio(
    path: Path | str, *, label_column: str | None = None, file_column: str | None = None
) -> dict[Path, list[str]]:
    """Read weak labels, and find their recordings.

    Args:
        path: As for `read_tags`. The recordings are in or below its directory.
        label_column: As for `read_events`.
        file_column: As for `read_events`.

    Returns:
        The sorted labels of each audio file.
    """
    label_set = _read_label_set(path, label_column, file_column)
    return locate_tags(label_set, _get_tag_table(label_set))


@pause_garbage_collection()
def read_result_rows(
    path: Path | str, *, label_column: str | None = None, file_column: str | None = None
) -> list[ResultRow]:
    """Read a table of events row by row, with its extra columns.

    Args:
        path: One table of events, in any supported format.
        label_column: As for `read_events`.
        file_column: As for `read_events`.

    Returns:
        The rows in file order. If the table has no file column, `filename` is the stem of its recording.
    """
    selection = ColumnSelection(label_column, file_column)
    table = read_table(Path(path), selection, allow_decisions=True)
    selection.check_matched()
    if not isinstance(table, EventTable):
        raise TfsedError(f"{path}: this table labels whole clips, and has no onsets and offsets")
    stem = table.recording_stem
    rows = [ResultRow(name or stem, event, {}) for _, name, event, _ in table.rows]
    for heading, index in table.extra_columns.items():
        for (_, _, extras), text in zip(
            rows, unescape_column([row.cells[index] for row in table.rows]), strict=True
        ):
            extras[heading] = text
    return rows


def has_labels(path: Path | str, *, label_column: str | None = None, file_column: str | None = None) -> bool:
    """Tell whether a path holds strong labels.

    Args:
        path: A file or a directory.
        label_column: As for `read_events`.
        file_column: As for `read_events`.

    Returns:
        True also for labels with a fault, which reading them then reports.
    """
    try:
        return read_label_set(Path(path), ColumnSelection(label_column, file_column)).has_events
    except NoLabelsError:
        return False
    except TfsedError:
        return Path(path).exists()


def _read_label_set(path: Path | str, label_column: str | None, file_column: str | None) -> LabelSet:
    selection = ColumnSelection(label_column, file_column)
    label_set = read_label_set(Path(path), selection)
    selection.check_matched()
    return label_set


def _get_tag_table(label_set: LabelSet) -> TagTable:
    if label_set.tag_tables or not any(table.rows for table in label_set.event_tables):
        return label_set.use_tag_table()
    table = get_events_by_name(label_set)
    tags = {name: sorted({event.label for event in events}) for name, events in table.items()}
    return TagTable(label_set.root / label_set.path.name, tags)
