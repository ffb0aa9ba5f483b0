"""Attaching label tables to their recordings, by name alone or to audio files."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from tfsed.annotations.errors import LineError, RecordingLookupError
from tfsed.annotations.label_set import LabelSet
from tfsed.annotations.names import RecordingIndex, format_truncated_list
from tfsed.annotations.tables import EventRow, EventTable, TagTable
from tfsed.audio.discovery import is_audio, walk_files
from tfsed.audio.reader import read_duration
from tfsed.errors import TfsedError
from tfsed.events import Event

_ROUNDING_S = 0.1
_WHOLE_SECOND_ROUNDING_S = 0.5

_LocatedRows = dict[Path, tuple[EventTable, list[EventRow]]]


class AudioLocator:
    """Finds audio files below `root`, which it lists only if a name is not a path to a file."""

    def __init__(self, root: Path) -> None:
        self._root = root

    @cached_property
    def recordings(self) -> list[Path]:
        return sorted(filter(is_audio, walk_files(self._root, skip_unreadable=True)))

    @cached_property
    def index(self) -> RecordingIndex:
        return RecordingIndex(path.relative_to(self._root).as_posix() for path in self.recordings)

    def find(self, name: str, directory: Sequence[str] = ()) -> Path | None:
        """Find the recording with a name from a table in `directory`, which is relative to `root`."""
        path = self._root.joinpath(*directory, name)
        if os.path.isfile(path):  # noqa: PTH113 (before Python 3.14, `Path.is_file` raises for a long name)
            return path
        # DCASE 2017 stores each clip with a Y before the name in its tables.
        match = self.index.find(name, directory) or self.index.find(f"Y{name}", directory)
        return self._root / match if match else None

    def find_for_sidecar(self, table: EventTable, directory: Sequence[str]) -> Path | None:
        match = match_sidecar(self.index, table, directory)
        return self._root / match if match else None


def match_sidecar(index: RecordingIndex, table: EventTable, directory: Sequence[str]) -> str | None:
    """Find the recording that a table without file names is named after."""
    matches = (index.find(stem, directory, is_stem=True) for stem in (table.path.stem, table.recording_stem))
    return next(filter(None, matches), None)


def locate_recordings(names: Iterable[str], directory: Path | str) -> dict[str, Path]:
    """Find the audio files that a table refers to.

    Args:
        names: File names from the table.
        directory: The table's directory. The recordings are in or below it, or `names` are paths from it.

    Returns:
        The path of each name that was found. A name that matches several files raises a `TfsedError`.
    """
    locator = AudioLocator(Path(directory))
    return {name: path for name in dict.fromkeys(names) if (path := locator.find(name))}


def iterate_recordings(label_set: LabelSet) -> Iterator[tuple[EventTable, str, list[EventRow]]]:
    """Yield each table, each file name in it ('' if it has none), and that recording's events."""
    for table in label_set.use_event_tables():
        for name, rows in table.group_by_recording().items():
            yield table, name, rows


def get_events_by_name(label_set: LabelSet) -> dict[str, list[Event]]:
    """Return each recording's events, without looking for its audio."""
    events = {}
    sources: dict[str, Path] = {}
    for table, name, rows in iterate_recordings(label_set):
        name = name or table.recording_stem
        if "/" not in name:
            name = "/".join([*label_set.get_directory_parts(table), name])
        if name in sources:
            raise _create_duplicate_error(name, sources[name], table.path)
        sources[name] = table.path
        events[name] = [row.event for row in rows if row.event]
    return events


def locate_events(label_set: LabelSet) -> tuple[dict[Path, list[Event]], dict[Path, float]]:
    """Return each audio file's events, checked against it, and the durations in seconds that this read."""
    locator = AudioLocator(label_set.root)
    located = _locate_rows(label_set, locator)
    events: dict[Path, list[Event]] = {path: [] for path in located}
    durations = {path: read_duration(path) for path, (_, rows) in located.items() if rows}
    for path, (table, rows) in located.items():
        for line, _, event, _ in rows:
            assert event is not None
            end_path = None
            if line in table.end_files:
                end_path = locator.find(table.end_files[line], label_set.get_directory_parts(table))
            if end_path and end_path != path and event.onset < durations[path] < event.offset:
                if end_path not in durations:
                    durations[end_path] = read_duration(end_path)
                remainder = event._replace(onset=0.0, offset=round(event.offset - durations[path], 9))
                remainder = _clip_event(remainder, table, line, end_path, durations[end_path])
                events.setdefault(end_path, []).append(remainder)
                event = event._replace(offset=durations[path])
            events[path].append(_clip_event(event, table, line, path, durations[path]))
    return events, durations


def locate_tags(label_set: LabelSet, table: TagTable) -> dict[Path, list[str]]:
    """Return the tags of each audio file."""
    locator = AudioLocator(label_set.root)
    tags = {}
    missing = []
    for name, labels in table.tags.items():
        path = locator.find(name, label_set.get_directory_parts(table))
        if path is None:
            missing.append(name)
        elif path in tags:
            raise _create_duplicate_error(path, table.path, table.path)
        else:
            tags[path] = labels
    _check_none_missing(label_set, missing, len(tags))
    return tags


def _locate_rows(label_set: LabelSet, locator: AudioLocator) -> _LocatedRows:
    located: _LocatedRows = {}
    missing = []
    has_file_names = False
    for table, name, rows in iterate_recordings(label_set):
        directory = label_set.get_directory_parts(table)
        has_file_names |= bool(name)
        path = locator.find(name, directory) if name else locator.find_for_sidecar(table, directory)
        if path in located:
            raise _create_duplicate_error(path, located[path][0].path, table.path)
        if path:
            located[path] = (table, rows)
        elif name or rows or not label_set.is_directory:  # An empty text file need not be a label file.
            missing.append(name or table.recording_stem)
    _check_none_missing(label_set, missing, len(located))
    if label_set.is_directory and (label_set.skipped or not has_file_names):
        unlabeled = [path for path in locator.recordings if path not in located]
        _check_skipped_sidecars(label_set, unlabeled)
        if unlabeled and not has_file_names:
            raise TfsedError(
                f"found no label file for {len(unlabeled)} of the recordings: "
                f"{format_truncated_list(unlabeled)}; a recording without events needs an empty .txt file"
                f"{label_set.format_reason()}"
            )
    return located


def _check_skipped_sidecars(label_set: LabelSet, unlabeled: list[Path]) -> None:
    """A file that is named after a recording without other labels is its label file, even if unreadable."""
    stems = {path.stem.casefold() for path in unlabeled}
    for path, error in label_set.skipped.items():
        if EventTable(path, []).recording_stem.casefold() in stems:
            raise TfsedError(str(error))


def _check_none_missing(label_set: LabelSet, missing: list[str], found_count: int) -> None:
    if missing:
        raise RecordingLookupError(
            f"{label_set.path}: {len(missing)} of {len(missing) + found_count} recordings are missing: "
            f"{format_truncated_list(missing)}"
        )


def _create_duplicate_error(recording: Path | str, first_table: Path, second_table: Path) -> TfsedError:
    if first_table == second_table:
        return TfsedError(f"{recording} is labeled twice, under different names in {first_table}")
    return TfsedError(
        f"{recording} is labeled twice, in {first_table} and {second_table}; name the one to use"
    )


def _clip_event(event: Event, table: EventTable, line: int, audio_path: Path, duration_s: float) -> Event:
    """Clip an event that ends after the audio by a rounding error, and reject one that ends later."""
    if event.offset <= duration_s:
        return event
    tolerance_s = _ROUNDING_S if event.offset % 1 else _WHOLE_SECOND_ROUNDING_S
    is_padded_window = table.has_padded_windows and event.onset < duration_s
    if event.offset > duration_s + tolerance_s and not is_padded_window:
        message = f"the offset {event.offset:g} is past the end of {audio_path.name} ({duration_s:.2f} s)"
        if "View" in table.extra_columns:
            message += (
                "; for a sequence of files, add `Begin File`, `End File` and `File Offset (s)` in Raven"
            )
        raise LineError(table.path, line, message)
    return event._replace(onset=min(event.onset, duration_s), offset=duration_s)
