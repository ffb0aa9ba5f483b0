"""All metrics for a pair of event tables."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tfsed.errors import TfsedError
from tfsed.events import Event, LabelNormalizer
from tfsed.scoring.activity import Activity, count_activity, create_frame_grid, create_segment_grid
from tfsed.scoring.detection_errors import (
    DetectionError,
    create_detection_errors,
    find_misses_and_false_alarms,
)
from tfsed.scoring.matching import DEFAULT_OFFSET_RATIO, match_events, match_onsets
from tfsed.scoring.metrics import Metrics, compute_f1, compute_optional_f1, compute_ratio
from tfsed.scoring.psds import SCENARIOS, compute_psds
from tfsed.scoring.tagging import check_recording_names, evaluate_tags

FRAME_S = 0.016
MIN_SEGMENT_S = 0.001
_COUNT_KINDS = ("reference", "detected", "onset_matches", "event_matches", "false_alarms")

_Table = dict[str, list[Event]]


@dataclass(frozen=True)
class Evaluation:
    """Event metrics. A metric is None if it is undefined, or if it needs durations that were not given.

    Attributes:
        labels: The sorted labels of both tables.
        overall: The metrics by name, micro-averaged except for `frame_macro_f1` and PSDS.
        classes: The metrics of each label.
        confusions: Shape (class count + 1, class count + 1). `[i, j]` counts the reference events of
            `labels[i]` detected as `labels[j]`. The last column has misses, and the last row false alarms.
        mistakes: The errors, most severe first.
    """

    labels: list[str]
    overall: Metrics
    classes: dict[str, Metrics]
    confusions: np.ndarray
    mistakes: list[DetectionError]


def evaluate(
    reference: Mapping[str, Sequence[Event]],
    detected: Mapping[str, Sequence[Event]],
    durations: Mapping[str, float] | None = None,
    *,
    collar_s: float = 0.2,
    segment_s: float = 1.0,
    offset_ratio: float = DEFAULT_OFFSET_RATIO,
) -> Evaluation:
    """Score detected events against reference events.

    Args:
        reference: Each recording's events by its name.
        detected: The same for the detections. A recording that is absent has none.
        durations: Each recording's duration in seconds, for `frame_macro_f1`, PSDS and false alarms an hour.
        collar_s: The largest difference between matching onsets, in seconds.
        segment_s: The duration of a segment, in seconds.
        offset_ratio: For `event_f1`, offsets may differ by `collar_s` or this fraction of the reference
            event's duration, whichever is larger. The default is sed_eval's, and DCASE Task 4 uses 0.2.

    Returns:
        The metrics, the confusion matrix and the errors.
    """
    check_recording_names(reference, detected)
    _check_minimum("collar_s", collar_s, 0)
    _check_minimum("segment_s", segment_s, MIN_SEGMENT_S)
    _check_minimum("offset_ratio", offset_ratio, 0)
    normalizer = LabelNormalizer()
    reference_table, detected_table = (
        {name: normalizer.normalize_events(table.get(name, [])) for name in reference}
        for table in (reference, detected)
    )
    reference_events = list(reference_table.values())
    detected_events = list(detected_table.values())
    labels = sorted({event.label for events in reference_events + detected_events for event in events})
    durations_s = _get_durations(reference_table, detected_table, durations)
    hours = None if durations is None else sum(durations_s) / 3600

    counts, errors = _count_events(reference_table, detected_table, labels, collar_s, offset_ratio)
    segments, frames = (
        count_activity(reference_events, detected_events, durations_s, labels, grid)
        for grid in (create_segment_grid(segment_s), create_frame_grid(FRAME_S))
    )
    tagging = evaluate_tags(_to_tags(reference_table), _to_tags(detected_table))
    psds = compute_psds(reference_events, detected_events, durations_s) if hours else {}

    classes = {}
    for index, label in enumerate(labels):
        true_positives, reference_count, detected_count = segments.classes[:, index]
        segment_errors = reference_count + detected_count - 2 * true_positives
        metrics = _compute_metrics(counts[:, index], segments.classes[:, index], segment_errors, hours)
        metrics["frame_f1"] = compute_optional_f1(*frames.classes[:, index])
        metrics |= tagging.classes[label]
        metrics |= {name: psds[name].classes.get(label) if psds else None for name in SCENARIOS}
        classes[label] = metrics
    overall = _compute_metrics(counts.sum(axis=1), segments.classes.sum(axis=1), segments.errors, hours)
    overall["frame_macro_f1"] = _compute_macro_f1(frames) if hours else None
    overall["hours"] = hours
    overall |= tagging.overall
    overall |= {name: psds[name].overall if psds else None for name in SCENARIOS}
    return Evaluation(labels, overall, classes, _count_confusions(labels, counts[0], errors), errors)


def _check_minimum(name: str, value: float, minimum: float) -> None:
    if not minimum <= value < math.inf:
        raise TfsedError(f"`{name}` must be finite and at least {minimum:g}. Received: {name}={value:g}")


def _get_durations(reference: _Table, detected: _Table, durations: Mapping[str, float] | None) -> list[float]:
    """Without `durations`, a recording ends with its last event."""
    if durations is None:
        return [
            max((event.offset for event in reference[name] + detected[name]), default=0.0)
            for name in reference
        ]
    if missing := reference.keys() - durations.keys():
        raise TfsedError(f"the recording {min(missing)} is in `reference`, but not in `durations`")
    return [durations[name] for name in reference]


def _to_tags(table: _Table) -> dict[str, list[str]]:
    return {name: [event.label for event in events] for name, events in table.items()}


def _count_events(
    reference: _Table, detected: _Table, labels: list[str], collar_s: float, offset_ratio: float
) -> tuple[np.ndarray, list[DetectionError]]:
    """Return counts with a row for each of `_COUNT_KINDS` and a column for each label, and the errors."""
    counters: dict[str, Counter[str]] = {kind: Counter() for kind in _COUNT_KINDS}
    errors = []
    for name, reference_events in reference.items():
        detected_events = detected[name]
        onset_pairs = match_onsets(reference_events, detected_events, collar_s)
        event_pairs = match_events(reference_events, detected_events, collar_s, offset_ratio)
        misses, false_alarms = find_misses_and_false_alarms(reference_events, detected_events, onset_pairs)
        errors += create_detection_errors(name, misses, false_alarms)
        counters["reference"].update(event.label for event in reference_events)
        counters["detected"].update(event.label for event in detected_events)
        counters["onset_matches"].update(reference_events[index].label for index, _ in onset_pairs)
        counters["event_matches"].update(reference_events[index].label for index, _ in event_pairs)
        counters["false_alarms"].update(event.label for event in false_alarms)
    errors.sort(key=lambda error: -error.severity)
    return np.array([[counters[kind][label] for label in labels] for kind in _COUNT_KINDS], int), errors


def _compute_metrics(
    event_counts: np.ndarray, segment_counts: np.ndarray, segment_errors: float, hours: float | None
) -> Metrics:
    reference_count, detected_count, onset_matches, event_matches, false_alarms = event_counts.tolist()
    return {
        "reference_events": reference_count,
        "detected_events": detected_count,
        "onset_precision": compute_ratio(onset_matches, detected_count),
        "onset_recall": compute_ratio(onset_matches, reference_count),
        "onset_f1": compute_optional_f1(onset_matches, reference_count, detected_count),
        "event_f1": compute_optional_f1(event_matches, reference_count, detected_count),
        "segment_f1": compute_optional_f1(*segment_counts),
        "segment_error_rate": compute_ratio(segment_errors, segment_counts[1]),
        "false_alarms_per_hour": compute_ratio(false_alarms, hours),
    }


def _compute_macro_f1(activity: Activity) -> float | None:
    """Average over the background and the classes that are active in the reference."""
    counts = np.column_stack([activity.classes, activity.background])
    scores = compute_f1(*counts[:, counts[1] > 0])
    return compute_ratio(scores.sum(), len(scores))


def _count_confusions(
    labels: list[str], reference_counts: np.ndarray, errors: list[DetectionError]
) -> np.ndarray:
    class_indices = {label: index for index, label in enumerate(labels)}
    confusions = np.diag([*reference_counts, 0])
    for _, reference, detected in errors:
        row, column = (class_indices[event.label] if event else -1 for event in (reference, detected))
        confusions[row, column] += 1
        if reference:
            confusions[row, row] -= 1
    return confusions
