"""Scoring one label file or directory against another: all that `tfsed evaluate` computes."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from tfsed.annotations.columns import ColumnSelection
from tfsed.annotations.errors import RecordingLookupError
from tfsed.annotations.garbage_collection import pause_garbage_collection
from tfsed.annotations.label_set import LabelSet, read_label_set
from tfsed.annotations.names import RecordingIndex, format_truncated_list, is_audio_name
from tfsed.annotations.recordings import (
    get_events_by_name,
    iterate_recordings,
    locate_events,
    match_sidecar,
)
from tfsed.annotations.tables import EventTable
from tfsed.audio.reader import read_duration
from tfsed.errors import TfsedError
from tfsed.events import Event
from tfsed.scoring.evaluation import Evaluation, evaluate
from tfsed.scoring.matching import DEFAULT_OFFSET_RATIO
from tfsed.scoring.tagging import TagEvaluation, evaluate_tags

logger = logging.getLogger(__name__)


class _DetectedRecording(NamedTuple):
    """`sidecar` is the table that is named after the recording, if no column names it."""

    name: str
    directory: tuple[str, ...]
    sidecar: EventTable | None
    labels: list


@pause_garbage_collection()
def evaluate_files(
    reference: Path | str,
    detected: Path | str,
    *,
    collar_s: float = 0.2,
    segment_s: float = 1.0,
    offset_ratio: float = DEFAULT_OFFSET_RATIO,
    label_column: str | None = None,
    file_column: str | None = None,
) -> Evaluation | TagEvaluation:
    """Read reference labels and detections, pair their recordings by name, and score them.

    Args:
        reference: A label file or a directory. Durations come from the audio in or below its directory.
        detected: A label file or a directory. A reference recording that it lacks has no detections.
        collar_s: As for `evaluate`.
        segment_s: As for `evaluate`.
        offset_ratio: As for `evaluate`.
        label_column: The heading of the column with the labels, in each table that has it.
        file_column: The heading of the column with the file names, in each table that has it.

    Returns:
        An `Evaluation` or, if either side has only clip tags, a `TagEvaluation`.
    """
    selection = ColumnSelection(label_column, file_column)
    reference_set = read_label_set(Path(reference), selection)
    detected_set = read_label_set(Path(detected), selection)
    selection.check_matched()
    detections = _list_detections(detected_set)
    if _has_only_tags(reference_set) or _has_only_tags(detected_set):
        reference_tags = _get_reference_tags(reference_set)
        detected_tags = _pair_recordings(reference_tags, detections)
        return evaluate_tags(
            reference_tags, {name: _to_tags(labels) for name, labels in detected_tags.items()}
        )
    reference_events, durations = _get_reference_events(reference_set)
    detected_events = _pair_recordings(reference_events, detections)
    evaluation = evaluate(
        reference_events,
        detected_events,
        durations,
        collar_s=collar_s,
        segment_s=segment_s,
        offset_ratio=offset_ratio,
    )
    if durations is None:
        logger.warning("frame macro F1, PSDS and false alarms an hour need all audio beside the reference")
    return evaluation


def _has_only_tags(label_set: LabelSet) -> bool:
    return bool(label_set.tag_tables) and not label_set.has_events


def _to_tags(labels: Iterable[Event | str]) -> list[str]:
    return [label if isinstance(label, str) else label.label for label in labels]


def _get_reference_tags(label_set: LabelSet) -> dict[str, list[str]]:
    if _has_only_tags(label_set):
        return label_set.use_tag_table().tags
    return {name: _to_tags(events) for name, events in _get_reference_events(label_set)[0].items()}


def _get_reference_events(label_set: LabelSet) -> tuple[dict[str, list[Event]], dict[str, float] | None]:
    """Return each recording's events and, if all the audio exists, its duration in seconds."""
    try:
        events, durations = locate_events(label_set)
    except RecordingLookupError:
        return get_events_by_name(label_set), None
    root = label_set.root
    names = {
        path: (path.relative_to(root) if path.is_relative_to(root) else path).as_posix() for path in events
    }
    return (
        {name: events[path] for path, name in names.items()},
        {name: durations[path] if path in durations else read_duration(path) for path, name in names.items()},
    )


def _list_detections(label_set: LabelSet) -> list[_DetectedRecording]:
    if _has_only_tags(label_set):
        tag_table = label_set.use_tag_table()
        directory = label_set.get_directory_parts(tag_table)
        return [_DetectedRecording(name, directory, None, tags) for name, tags in tag_table.tags.items()]
    return [
        _DetectedRecording(
            name or table.recording_stem,
            label_set.get_directory_parts(table),
            None if name else table,
            [row.event for row in rows],
        )
        for table, name, rows in iterate_recordings(label_set)
    ]


def _pair_recordings(reference: dict[str, list], detections: list[_DetectedRecording]) -> dict[str, list]:
    """Return the detections under the reference's names."""
    if len(reference) == len(detections) == 1:
        [name] = reference
        if not (is_audio_name(name) and is_audio_name(detections[0].name)):  # A track may have any name.
            return {name: detections[0].labels}
    index = RecordingIndex(reference)
    paired: dict[str, _DetectedRecording] = {}
    unknown = []
    for detection in detections:
        if detection.sidecar:
            match = match_sidecar(index, detection.sidecar, detection.directory)
        else:
            match = index.find(detection.name, detection.directory)
        if match in paired:
            first, second = ("/".join([*item.directory, item.name]) for item in (paired[match], detection))
            raise TfsedError(f"both {first} and {second} could be the reference's {match}")
        if match is not None:
            paired[match] = detection
        elif detection.labels or not detection.sidecar:  # An empty text file need not be a label file.
            unknown.append(detection.name)
    if unknown:
        raise TfsedError(
            f"{len(unknown)} detected recordings are not in the reference: {format_truncated_list(unknown)}"
        )
    if absent_count := len(reference) - len(paired):
        message = "%d of %d recordings are not in the detections, and count as having none"
        logger.warning(message, absent_count, len(reference))
    return {name: detection.labels for name, detection in paired.items()}
