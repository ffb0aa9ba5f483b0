"""Counts of events by class, site, day and hour, beside the hours recorded."""

import csv
import logging
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import NamedTuple, TextIO

from tfsed.annotations import escape_cell
from tfsed.annotations.names import format_truncated_list
from tfsed.audio import read_duration
from tfsed.errors import TfsedError
from tfsed.events import get_label_key
from tfsed.files import write_atomically
from tfsed.survey.archive import Archive, Recording
from tfsed.survey.metadata import RecordingMetadata

DIMENSIONS = ("class", "site", "day", "hour")
_DELIMITERS = {".tsv": "\t", ".csv": ","}
_EPSILON_S = 1e-4  # Tables round times to this.

logger = logging.getLogger(__name__)


class Period(NamedTuple):
    """A site's day and hour, in `timezone`. A field is empty if it is unknown or was summed over."""

    site: str = ""
    day: date | None = None
    hour: int | None = None
    timezone: str = ""


class SummaryRow(NamedTuple):
    """One class's count in one period. `hours_recorded` is None if a recording's duration is unknown."""

    period: Period
    label: str
    event_count: int
    hours_recorded: float | None


@dataclass(frozen=True)
class Summary:
    """The result of `summarize`. `labels` is `[""]` if `by` omits the class."""

    by: tuple[str, ...]
    labels: list[str]
    counts: Counter[tuple[Period, str]]
    recorded_s: dict[Period, float]  # NaN where a recording's duration is unknown.

    def iterate_rows(self) -> Iterator[SummaryRow]:
        """Yield a row for each class in each recorded period, including those with no events."""
        for period in sorted(self.recorded_s, key=_get_sort_key):
            seconds = self.recorded_s[period]
            hours = None if math.isnan(seconds) else seconds / 3600
            for label in self.labels:
                yield SummaryRow(period, label, self.counts[period, label], hours)

    def write(self, file: TextIO, delimiter: str = "\t") -> None:
        """Write the rows as a table, with a header, to an open text file."""
        has_time = bool({"day", "hour"} & set(self.by))
        is_shown = {name: name in self.by for name in ("site", "day", "hour")}
        is_shown |= {"timezone": has_time, "event_label": "class" in self.by}
        key_columns = [name for name in is_shown if is_shown[name]]
        writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
        writer.writerow([*key_columns, "events", "hours_recorded", "events_per_hour"])
        for period, label, count, hours in self.iterate_rows():
            keys = period._asdict() | {"site": escape_cell(period.site), "event_label": escape_cell(label)}
            hours_text = "" if hours is None else f"{hours:.4f}"
            rate_text = f"{count / hours:.2f}" if hours else ""
            writer.writerow([*(keys[name] for name in key_columns), count, hours_text, rate_text])

    def save(self, path: Path) -> None:
        """Write the rows atomically to a `.tsv` or `.csv` file."""
        delimiter = get_delimiter(path)
        encoding = "utf-8-sig" if delimiter == "," else "utf-8"  # Excel detects UTF-8 by its byte order mark.
        with (
            write_atomically(path) as temporary_path,
            temporary_path.open("w", encoding=encoding, newline="") as file,
        ):
            self.write(file, delimiter)


def get_delimiter(path: Path) -> str:
    """Return the delimiter for the suffix of `path`, which must be `.tsv` or `.csv`."""
    if path.suffix.lower() not in _DELIMITERS:
        raise TfsedError(f"a summary's file name must end in .tsv or .csv. Received: {path}")
    return _DELIMITERS[path.suffix.lower()]


def summarize(
    archive: Archive,
    *,
    by: Iterable[str] = DIMENSIONS,
    labels: Iterable[str] | None = None,
    min_score: float = 0.0,
    on_recording: Callable[[], object] = lambda: None,
) -> Summary:
    """Count an archive's events. Each is counted in the period of its onset.

    Args:
        archive: From `read_archive`. Durations are read from its audio files.
        by: Which of `DIMENSIONS` to keep apart. The others are summed over.
        labels: The classes to count, in any letter case, or None for all.
        min_score: Events with a lower score are not counted.
        on_recording: Called after each recording, to report progress.

    Returns:
        The counts and the time recorded.
    """
    by = tuple(by)
    if not set(by) <= set(DIMENSIONS):
        raise TfsedError(f"`by` must list some of {', '.join(DIMENSIONS)}. Received: by={','.join(by)!r}")
    if not 0 <= min_score <= 1:
        raise TfsedError(f"`min_score` must be from 0 to 1. Received: min_score={min_score}")
    selected_labels = _select_labels(archive, labels)
    counts: Counter[tuple[Period, str]] = Counter()
    recorded_s: dict[Period, float] = defaultdict(float)
    unreadable_names = []
    for recording in archive.recordings:
        duration = _read_duration(recording) if archive.is_continuous else None
        if duration is None and archive.is_continuous:
            unreadable_names.append(recording.name)
        # Without the audio, the recording is known to last at least until its last onset.
        end_s = duration or max((event.onset for event in recording.events), default=0) + 2 * _EPSILON_S
        for start_s, length_s in _split_at_hours(recording.metadata, end_s):
            recorded_s[_get_period(recording.metadata, start_s, by)] += length_s if duration else math.nan
        for event in recording.events:
            if event.label in selected_labels and event.score >= min_score:
                period = _get_period(recording.metadata, event.onset, by)
                recorded_s.setdefault(period, math.nan)
                counts[period, event.label if "class" in by else ""] += 1
        on_recording()
    if unreadable_names:
        logger.warning(
            "hours recorded are left empty where the audio cannot be read (give --audio): %s",
            format_truncated_list(unreadable_names),
        )
    row_labels = sorted(selected_labels) if "class" in by else []
    return Summary(by, row_labels or [""], counts, dict(recorded_s))


def _select_labels(archive: Archive, names: Iterable[str] | None) -> set[str]:
    labels = {event.label for recording in archive.recordings for event in recording.events}
    if names is None:
        return labels
    labels_by_key = {get_label_key(label): label for label in labels}
    selected_labels = {labels_by_key.get(get_label_key(name), name) for name in names}
    if absent_labels := sorted(selected_labels - labels):
        logger.warning(
            "no event has the class %s; the classes are: %s",
            format_truncated_list(absent_labels),
            format_truncated_list(sorted(labels), 30),
        )
    return selected_labels


def _read_duration(recording: Recording) -> float | None:
    try:
        return read_duration(recording.path) or None
    except (TfsedError, OSError):
        return None


def _split_at_hours(metadata: RecordingMetadata, duration_s: float) -> Iterator[tuple[float, float]]:
    """Yield the start and length, in seconds, of each part of a recording that lies in one clock hour."""
    start_s = 0.0
    while start_s < duration_s - _EPSILON_S:
        time = metadata.get_time(start_s)
        remaining_s = 3600 - _get_seconds_into_hour(time) if time else math.inf
        yield start_s, min(remaining_s, duration_s - start_s)
        start_s += remaining_s


def _get_seconds_into_hour(time: datetime) -> float:
    return 60 * time.minute + time.second + time.microsecond / 1e6


def _get_period(metadata: RecordingMetadata, seconds: float, by: tuple[str, ...]) -> Period:
    site = metadata.site if "site" in by else ""
    time = metadata.get_time(seconds) if "day" in by or "hour" in by else None
    if time is None:
        return Period(site)
    day = time.date() if "day" in by else None
    return Period(site, day, time.hour if "hour" in by else None, str(time.tzinfo))


def _get_sort_key(period: Period) -> tuple:
    return period.site, not period.timezone, period.day or date.min, period.hour or 0, period.timezone
