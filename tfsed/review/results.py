"""Uses of a decisions table: examples for training, corrected detections, and Raven tables."""

import io
import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from tfsed.annotations.names import format_truncated_list
from tfsed.annotations.writer import FORMATS, EventWriter
from tfsed.audio import AudioFile
from tfsed.errors import TfsedError
from tfsed.events import Event, LabelNormalizer, sort_events
from tfsed.files import create_directory_atomically
from tfsed.review.decisions import Decision, Verdict, get_detection_key, read_decisions
from tfsed.survey.archive import Archive

logger = logging.getLogger(__name__)


class ReviewedEvent(NamedTuple):
    """An event in the recording at the absolute `path`. Times are in seconds."""

    path: Path
    label: str
    onset: float
    offset: float
    detected_label: str
    score: float  # The detector's score, or the similarity of a search result.


class ReviewedEvents(NamedTuple):
    """`accepted` includes relabeled events, whose `label` differs from their `detected_label`."""

    accepted: list[ReviewedEvent]
    rejected: list[ReviewedEvent]

    @property
    def hard_negatives(self) -> list[ReviewedEvent]:
        """Events that are known not to be of their `label`: the rejected ones, and the relabeled ones."""
        relabeled = [event for event in self.accepted if event.label != event.detected_label]
        return self.rejected + [event._replace(label=event.detected_label) for event in relabeled]


def read_reviewed_events(
    path: str | os.PathLike, *, audio_directory: str | os.PathLike | None = None
) -> ReviewedEvents:
    """Read the accepted and rejected events of a decisions table. It says nothing about any other audio.

    Args:
        path: A table that `tfsed review` wrote.
        audio_directory: Where to look first for the recordings, if they have moved.

    Returns:
        The events, without those that were skipped. Every recording exists.
    """
    reviewed = ReviewedEvents([], [])
    normalizer = LabelNormalizer()
    decisions = [
        item for item in read_decisions(Path(path), audio_directory) if item.verdict != Verdict.SKIPPED
    ]
    if missing_paths := sorted(file for file in {item.path for item in decisions} if not file.is_file()):
        raise TfsedError(f"{path}: recordings are missing: {format_truncated_list(missing_paths)}")
    for audio_path, detected, _, corrected, _ in decisions:
        label, onset, offset, score = corrected or detected
        detected_label = normalizer[detected.label]
        event = ReviewedEvent(audio_path, normalizer[label], onset, offset, detected_label, score)
        (reviewed.accepted if corrected else reviewed.rejected).append(event)
    return reviewed


def apply_decisions(
    archive: Archive, path: str | os.PathLike, *, audio_directory: str | os.PathLike | None = None
) -> Archive:
    """Correct an archive's detections.

    Args:
        archive: From `read_archive`.
        path: A table that `tfsed review` wrote.
        audio_directory: Where to look first for the recordings, if they have moved.

    Returns:
        A copy without the rejected events. Accepted events have their corrected label and times and a score
        of 1, and include accepted search results. Unreviewed and skipped events are unchanged.
    """
    decisions_by_path: dict[Path, list[Decision]] = defaultdict(list)
    for decision in read_decisions(Path(path), audio_directory):
        if decision.verdict != Verdict.SKIPPED:
            decisions_by_path[decision.path].append(decision)
    unmatched_count = sum(map(len, decisions_by_path.values()))
    recordings = []
    for recording in archive.recordings:
        decisions = decisions_by_path[recording.path]
        events_by_key = {get_detection_key(recording.path, event): event for event in recording.events}
        # Another run's detection of the same sound has other times, and would be counted twice.
        decisions = [item for item in decisions if item.key in events_by_key or _is_search_result(item)]
        unmatched_count -= len(decisions)
        decided_keys = {decision.key for decision in decisions}
        events = [event for key, event in events_by_key.items() if key not in decided_keys]
        events += [decision.corrected._replace(score=1.0) for decision in decisions if decision.corrected]
        recordings.append(recording._replace(events=sort_events(events)))
    if unmatched_count:
        logger.warning("%d decisions in %s match no detection in %s", unmatched_count, path, archive.source)
    return archive._replace(recordings=recordings)


def format_raven_tables(events: Iterable[ReviewedEvent]) -> dict[str, str]:
    """Format events as Raven selection tables.

    Args:
        events: Usually `read_reviewed_events(path).accepted`.

    Returns:
        One table for each recording, by a relative path that mirrors the recordings' directories.
    """
    events_by_path: dict[Path, list[Event]] = defaultdict(list)
    for event in events:
        events_by_path[event.path].append(Event(event.label, event.onset, event.offset, event.score))
    if not events_by_path:
        raise TfsedError("there are no accepted events to export")
    root = os.path.commonpath([path.parent for path in events_by_path])
    stem_counts = Counter(path.with_suffix("") for path in events_by_path)
    tables = {}
    for path, recording_events in events_by_path.items():
        text = io.StringIO()
        with AudioFile(path) as audio:
            writer = EventWriter(text, "raven", top_hz=audio.sample_rate / 2)
        writer.write(path.name, sort_events(recording_events))
        stem = path.with_suffix("") if stem_counts[path.with_suffix("")] == 1 else path
        tables[stem.relative_to(root).as_posix() + FORMATS["raven"]] = text.getvalue()
    return tables


def write_raven_tables(directory: str | os.PathLike, events: Iterable[ReviewedEvent]) -> None:
    """Write the tables of `format_raven_tables` in `directory`, which must be new or empty."""
    with create_directory_atomically(Path(directory)) as temporary_directory:
        for name, table in format_raven_tables(events).items():
            (temporary_directory / name).parent.mkdir(parents=True, exist_ok=True)
            (temporary_directory / name).write_text(table, "utf-8")


def _is_search_result(decision: Decision) -> bool:
    return decision.extras.get("origin") == "search"
