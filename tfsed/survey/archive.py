"""An archive's detections together with their recordings, from a result table or a directory of clips."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from tfsed.annotations import ResultRow, locate_recordings, read_result_rows
from tfsed.annotations.garbage_collection import pause_garbage_collection
from tfsed.audio import find_audio, read_duration
from tfsed.errors import TfsedError
from tfsed.events import Event, LabelNormalizer
from tfsed.survey.clips import read_clip_score
from tfsed.survey.metadata import MetadataReader, RecordingMetadata
from tfsed.survey.timestamps import add_seconds, parse_timestamp


class Recording(NamedTuple):
    """`name` is as the table gives it. `path` is absolute, and may not exist."""

    name: str
    path: Path
    metadata: RecordingMetadata
    events: list[Event]


class Archive(NamedTuple):
    """`is_continuous` is false for clips and live logs, which do not show how long was recorded."""

    source: Path
    recordings: list[Recording]
    is_continuous: bool = True


@pause_garbage_collection()
def read_archive(
    source: str | os.PathLike,
    *,
    metadata_reader: MetadataReader | None = None,
    audio_directory: str | os.PathLike | None = None,
) -> Archive:
    """Read detections, and find each recording's audio, start and site.

    Args:
        source: A table of events, a log from `tfsed listen`, or a directory with
            a subdirectory of clips for each class.
        metadata_reader: How to read starts and sites. A table's clock columns are used too.
        audio_directory: Where to look first for the recordings that a table names.

    Returns:
        The archive, in the order of the table.
    """
    source = Path(source)
    reader = metadata_reader or MetadataReader()
    if source.is_dir():
        return Archive(source, _read_clips(source, reader), is_continuous=False)
    rows = read_result_rows(source)
    if rows and "detected_label" in rows[0].extras:
        raise TfsedError(f"{source} holds review decisions; give the table of detections that was reviewed")
    if rows and "onset_clock" in rows[0].extras:
        return Archive(source, _read_live_log(source, rows, reader), is_continuous=False)
    paths = locate_audio(dict.fromkeys(row.filename for row in rows), source, audio_directory)
    recordings: dict[Path, Recording] = {}
    events_by_name: dict[str, list[Event]] = {}
    for name, event, extras in rows:
        if name not in events_by_name:
            path = paths[name]
            if path not in recordings:
                metadata = reader.read(path, _parse_clock_columns(event, extras))
                recordings[path] = Recording(name, path, metadata, [])
            events_by_name[name] = recordings[path].events
        if event:
            events_by_name[name].append(event)
    normalizer = LabelNormalizer()
    return Archive(
        source,
        [item._replace(events=normalizer.normalize_events(item.events)) for item in recordings.values()],
    )


def locate_audio(
    names: Iterable[str], table_path: Path, audio_directory: str | os.PathLike | None = None
) -> dict[str, Path]:
    """Find the recordings that a table names.

    Args:
        names: Paths as the table gives them.
        table_path: The table. Relative names are tried from its directory, and then from the working one.
        audio_directory: A directory to search before those.

    Returns:
        An absolute path for every name. For a recording that was not found, it does not exist.
    """
    names = list(names)
    paths: dict[str, Path] = {}
    if audio_directory is not None:
        if not Path(audio_directory).is_dir():
            raise TfsedError(f"`audio_directory` must be a directory. Received: {audio_directory}")
        paths = locate_recordings(names, Path(audio_directory))
    for directory in (table_path.parent, Path.cwd()):
        paths |= {
            name: directory / name for name in names if name not in paths and _is_file(directory / name)
        }
    if missing_names := [name for name in names if name not in paths]:
        paths |= locate_recordings(missing_names, table_path.parent)
    return {name: normalize_path(paths.get(name, table_path.parent / name)) for name in names}


def normalize_path(path: Path) -> Path:
    """Return one absolute spelling of `path`. A link keeps its own name, which may hold its time."""
    return path.parent.resolve() / path.name


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113  Unlike Path.is_file on 3.11, it accepts an overlong name.


def _parse_clock_columns(event: Event | None, extras: dict[str, str]) -> RecordingMetadata:
    start = parse_timestamp(extras.get("recording_start", ""))
    onset_time = parse_timestamp(extras.get("onset_datetime", ""))
    if not start and event and onset_time and onset_time.tzinfo:
        start = add_seconds(onset_time, -event.onset)
    return RecordingMetadata(start if start and start.tzinfo else None, extras.get("site", ""))


def _read_live_log(path: Path, rows: list[ResultRow], reader: MetadataReader) -> list[Recording]:
    """A log from `tfsed listen` has no audio, and each event has its own clock time."""
    normalizer = LabelNormalizer()
    recordings = []
    for name, event, extras in rows:
        if event:
            columns = {"onset_datetime": extras["onset_clock"], "site": extras.get("source", "")}
            event = Event(normalizer[event.label], 0.0, event.offset - event.onset, event.score)
            metadata = reader.convert(_parse_clock_columns(event, columns))
            recordings.append(Recording(name, path.parent / name, metadata, [event]))
    return recordings


def _read_clips(directory: Path, reader: MetadataReader) -> list[Recording]:
    normalizer = LabelNormalizer()
    recordings = []
    for path in find_audio([directory]):
        name = path.relative_to(directory)
        label = unquote(name.parts[0] if name.parts[1:] else directory.resolve().name)
        score = read_clip_score(path)
        event = Event(normalizer[label], 0.0, read_duration(path), 1.0 if score is None else score)
        recordings.append(Recording(name.as_posix(), normalize_path(path), reader.read(path), [event]))
    return recordings
