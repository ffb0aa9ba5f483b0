"""Writes events to a stream, to one table, or to one label file for each recording."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from tfsed.annotations.writer import (
    FORMATS,
    SINGLE_RECORDING_FORMATS,
    EventWriter,
    Extras,
    get_format,
    write_events,
)
from tfsed.batch.overwrite import check_replaceable, has_content, protect_output
from tfsed.errors import TfsedError
from tfsed.events import Event
from tfsed.files import is_stream

if TYPE_CHECKING:
    from tfsed.survey import MetadataReader, RecordingMetadata


class ResultWriter:
    """The destination of a run's events. It is validated on construction, before any detection.

    Args:
        output: A file, a directory for label files, or an open text stream.
        format: A key of `FORMATS`. The default follows the suffix of `output`, and is tsv for a stream.
        recordings: All recordings of the run.
        top_hz: The upper edge of Raven's selection boxes, in Hz.
        as_tags: Whether the events are tags.
        clock_reader: The source of the site and clock time columns, or None to leave them out.
        force: Whether to replace files that are not unedited results.

    Attributes:
        table_path: The one output file, or None for a stream or a directory.
    """

    def __init__(
        self,
        output: Path | TextIO,
        format: str | None,
        recordings: Sequence[Path],
        *,
        top_hz: float,
        as_tags: bool = False,
        clock_reader: "MetadataReader | None" = None,
        force: bool = False,
    ) -> None:
        path = output if isinstance(output, Path) else None
        self._stream = None if isinstance(output, Path) else output
        self._stream_writer: EventWriter | None = None
        self._format = format or _choose_format(path)
        self._force = force
        self._clock_reader = clock_reader
        self._metadata: dict[str, RecordingMetadata] = {}
        self._events: dict[Path, list[Event]] = {}
        self._options: dict[str, Any] = {"top_hz": top_hz, "as_tags": as_tags}
        if clock_reader:
            from tfsed.survey import CLOCK_COLUMNS

            self._options["extra_columns"] = CLOCK_COLUMNS
        directory = path if path and _is_directory(path, self._format) else None
        self._check_format(directory, len(recordings), is_plain=not (as_tags or clock_reader))
        self.table_path = None if directory else path
        self._label_paths = (
            _get_label_paths(directory, recordings, FORMATS[self._format]) if directory else {}
        )
        for label_path in [] if force else [*self._label_paths.values(), *filter(None, [self.table_path])]:
            self._check_audacity_track(label_path)
            if directory:
                check_replaceable(label_path)

    def add_events(self, recording: Path, events: list[Event]) -> None:
        """Add one recording's events. A stream receives them at once."""
        name = recording.as_posix()
        if self._clock_reader:
            self._metadata[name] = self._clock_reader.read(recording)
        if self._stream is None:
            self._events[recording] = events
            return
        self._stream_writer = self._stream_writer or EventWriter(self._stream, self._format, **self._options)
        self._stream_writer.write(name, events, partial(self._get_extras, name))
        self._stream.flush()

    def save(self) -> None:
        """Write the files. If no recording was added, earlier results stay."""
        if self.table_path and self._events:
            self._write_file(self.table_path, self._events)
        elif self._label_paths:
            for recording, events in self._events.items():
                self._label_paths[recording].parent.mkdir(parents=True, exist_ok=True)
                self._write_file(self._label_paths[recording], {recording: events})

    def _write_file(self, path: Path, events: dict[Path, list[Event]]) -> None:
        table = {recording.as_posix(): recording_events for recording, recording_events in events.items()}
        self._check_audacity_track(path)
        with nullcontext() if self._format == "audacity" else protect_output(path, force=self._force):
            write_events(path, table, format=self._format, get_extras=self._get_extras, **self._options)

    def _get_extras(self, name: str, event: Event | None) -> Extras:
        return self._metadata[name].format_columns(event) if self._clock_reader else {}

    def _check_format(self, directory: Path | None, recording_count: int, *, is_plain: bool) -> None:
        if self._format not in FORMATS:
            raise TfsedError(
                f"`format` must be one of {', '.join(FORMATS)}. Received: format={self._format!r}"
            )
        if self._format not in SINGLE_RECORDING_FORMATS:
            if directory:
                raise TfsedError(
                    f"{directory} is a directory; name a file, or give --format audacity or raven"
                )
        elif not is_plain:
            raise TfsedError(
                f"the {self._format} format holds neither tags nor clock times; use tsv, csv or jsonl"
            )
        elif recording_count > 1 and not directory:
            raise TfsedError(
                f"the {self._format} format holds one recording; for {recording_count}, "
                f"give --format {self._format} -o DIRECTORY"
            )

    def _check_audacity_track(self, path: Path) -> None:
        if self._format == "audacity" and not self._force and has_content(path):
            raise TfsedError(
                f"{path} exists and may hold your own labels; choose another name, or replace it with --force"
            )


def _choose_format(path: Path | None) -> str:
    if path is None or path.is_dir() or (is_stream(path) and not path.suffix):
        return "tsv"
    return get_format(path)


def _is_directory(path: Path, format: str) -> bool:
    return path.is_dir() or (format in SINGLE_RECORDING_FORMATS and not path.suffix and not path.exists())


def _get_label_paths(directory: Path, recordings: Sequence[Path], suffix: str) -> dict[Path, Path]:
    """Return each recording's label file, in subdirectories that mirror the recordings' own."""
    absolute_paths = [Path(os.path.normpath(recording.absolute())) for recording in recordings]
    root = os.path.commonpath([path.parent for path in absolute_paths])
    stem_counts = Counter(path.with_suffix("") for path in absolute_paths)
    label_paths = {}
    for recording, path in zip(recordings, absolute_paths, strict=True):
        name = path.stem if stem_counts[path.with_suffix("")] == 1 else path.name
        label_paths[recording] = directory / path.parent.relative_to(root) / f"{name}{suffix}"
    return label_paths
