"""Writing events in formats that other programs, and tfsed itself, read."""

import csv
import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from tfsed.annotations.escaping import (
    escape_cell,
    escape_characters,
    quote_cell,
    remove_spreadsheet_quotes,
    starts_with_formula,
    unescape_cell,
)
from tfsed.annotations.tag_lists import format_tag_list
from tfsed.errors import TfsedError
from tfsed.events import Event
from tfsed.files import write_atomically

FORMATS = {"tsv": ".tsv", "csv": ".csv", "jsonl": ".jsonl", "raven": ".selections.txt", "audacity": ".txt"}
SINGLE_RECORDING_FORMATS = ("audacity", "raven")
COLUMNS = ("filename", "onset", "offset", "event_label", "score")
TAG_COLUMNS = ("filename", "event_labels")
RAVEN_COLUMNS = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)"),
    *("Begin File", "Annotation", "Score"),
)

Extras = Mapping[str, str | float | None]


def get_format(path: Path) -> str:
    """Return the key of `FORMATS` whose suffix `path` has."""
    for name, suffix in FORMATS.items():
        if path.name.lower().endswith(suffix):
            return name
    suffixes = ", ".join(FORMATS.values())
    raise TfsedError(f"cannot tell the format of {path}: end it in {suffixes}, or give --format")


def event_to_dict(event: Event) -> dict[str, str | float | None]:
    """Return an event's JSON fields, with numbers rounded to four decimals."""
    onset, offset, score = (round(float(value), 4) for value in event[1:])
    return {"onset": onset, "offset": offset, "event_label": event.label, "score": score}


class EventWriter:
    """Writes a table to an open text file, one recording at a time.

    Args:
        file: The destination. The header is written at once.
        format: A key of `FORMATS`.
        top_hz: The upper edge of Raven's selection boxes, in Hz.
        as_tags: Whether to write one row a recording, with only its labels, as DESED's weak tables have.
        extra_columns: The headings of further columns, for tsv, csv and jsonl.
    """

    def __init__(
        self,
        file: TextIO,
        format: str,
        *,
        top_hz: float = 8000,
        as_tags: bool = False,
        extra_columns: Sequence[str] = (),
    ) -> None:
        if format not in FORMATS:
            raise TfsedError(f"`format` must be one of {', '.join(FORMATS)}. Received: format={format!r}")
        if format in SINGLE_RECORDING_FORMATS and (as_tags or extra_columns):
            content = "tags" if as_tags else "extra columns"
            raise TfsedError(f"the {format} format cannot hold {content}; use tsv, csv or jsonl")
        self._file = file
        self._format = format
        self._top_hz = top_hz
        self._as_tags = as_tags
        self._extra_columns = tuple(extra_columns)
        self._csv_writer = csv.writer(file, delimiter="," if format == "csv" else "\t", lineterminator="\n")
        if format == "raven":
            self._write_unquoted(RAVEN_COLUMNS)
        elif format in ("tsv", "csv"):
            self._csv_writer.writerow(
                [*(TAG_COLUMNS if as_tags else COLUMNS), *map(escape_cell, extra_columns)]
            )

    def write(
        self, name: str, events: Sequence[Event], get_extras: Callable[[Event | None], Extras] | None = None
    ) -> None:
        """Write one recording's rows.

        Args:
            name: The recording's path, with forward slashes.
            events: Its events. If there are none, tsv, csv and jsonl get a row with only the name.
            get_extras: Returns the values of `extra_columns` for an event, or for None in a row without one.
        """
        if self._format == "audacity":
            self._write_audacity(events)
        elif self._format == "raven":
            self._write_raven(name, events)
        else:
            write_row = self._write_json_row if self._format == "jsonl" else self._write_csv_row
            name = _protect_whitespace(name) if self._format == "jsonl" else _escape_name(name)
            row_events: Sequence[Event | None] = [None] if self._as_tags or not events else events
            for event in row_events:
                extras = get_extras(event) if get_extras else {}
                write_row(name, event, events, {column: extras.get(column) for column in self._extra_columns})

    def _write_json_row(
        self, name: str, event: Event | None, events: Sequence[Event], extras: Extras
    ) -> None:
        fields: dict[str, Any]
        if self._as_tags:
            scores = [round(float(tag.score), 4) for tag in events]
            fields = {"event_labels": [tag.label for tag in events], "scores": scores}
        else:
            fields = event_to_dict(event) if event else dict.fromkeys(COLUMNS[1:])
        line = json.dumps({"filename": name, **fields, **extras}, ensure_ascii=False)
        if not line.isascii():  # Strict parsers reject surrogates, so their escapes are written as text.
            line = "".join(f"\\{escape_characters(c)}" if "\udc80" <= c <= "\udcff" else c for c in line)
        self._file.write(line + "\n")

    def _write_csv_row(self, name: str, event: Event | None, events: Sequence[Event], extras: Extras) -> None:
        if self._as_tags:
            cells = [escape_cell(format_tag_list(tag.label for tag in events))]
        elif event:
            cells = [
                f"{event.onset:.4f}",
                f"{event.offset:.4f}",
                escape_cell(event.label),
                f"{event.score:.4f}",
            ]
        else:
            cells = [""] * len(COLUMNS[1:])
        extra_cells = (escape_cell(value) if isinstance(value, str) else value for value in extras.values())
        self._csv_writer.writerow([name, *cells, *extra_cells])

    def _write_audacity(self, events: Sequence[Event]) -> None:
        for label, onset, offset, _ in events:
            # Audacity shows an apostrophe, so it is added only where reading would otherwise remove one.
            cell = escape_characters(label) if unescape_cell(label) == label else escape_cell(label)
            self._write_unquoted([f"{onset:.4f}", f"{offset:.4f}", cell])

    def _write_raven(self, name: str, events: Sequence[Event]) -> None:
        name = _escape_name(Path(name).name)
        for number, (label, onset, offset, score) in enumerate(events, 1):
            box = [f"{onset:.4f}", f"{offset:.4f}", "0", f"{self._top_hz:g}"]
            self._write_unquoted(
                [str(number), "Spectrogram 1", "1", *box, name, escape_cell(label), f"{score:.4f}"]
            )

    def _write_unquoted(self, cells: Sequence[str]) -> None:
        """Audacity and Raven do not unquote. Only a cell that tfsed would unquote gets quotes."""
        cells = [cell if remove_spreadsheet_quotes(cell) == cell else quote_cell(cell) for cell in cells]
        self._file.write("\t".join(cells) + "\n")


def _escape_name(name: str) -> str:
    """Unlike an apostrophe, a leading `./` leaves a path that other programs can open."""
    needs_prefix = starts_with_formula(name) or name.startswith("#")
    return escape_cell(f"./{name}" if needs_prefix else _protect_whitespace(name))


def _protect_whitespace(name: str) -> str:
    """Reading removes the whitespace around a cell."""
    name = f"./{name}" if name[:1].isspace() else name
    return name[:-1] + escape_characters(name[-1]) if name[-1:].isspace() else name


def write_events(
    path: Path | str,
    table: Mapping[str, Sequence[Event]],
    *,
    format: str | None = None,
    get_extras: Callable[[str, Event | None], Extras] | None = None,
    **options: Any,
) -> None:
    """Write a table of events atomically.

    Args:
        path: The destination.
        table: Each recording's events by its name. Audacity and Raven files hold one recording.
        format: A key of `FORMATS`. The default follows the suffix of `path`.
        get_extras: Returns the values of `extra_columns` for a name and an event, or None for the event.
        **options: `top_hz`, `as_tags` and `extra_columns`, as for `EventWriter`.
    """
    format = format or get_format(Path(path))
    if format in SINGLE_RECORDING_FORMATS and len(table) > 1:
        raise TfsedError(f"cannot write {path}: the {format} format holds one recording, not {len(table)}")
    encoding = "utf-8-sig" if format == "csv" else "utf-8"  # Excel needs the byte order mark.
    with (
        write_atomically(Path(path)) as temporary_path,
        temporary_path.open("w", encoding=encoding, newline="") as file,
    ):
        writer = EventWriter(file, format, **options)
        for name, events in table.items():
            writer.write(name, events, partial(get_extras, name) if get_extras else None)
