"""The polyphonic sound detection score (Bilen et al., 2020), over every threshold on the events' scores.

Names follow the paper and sed_scores_eval. An array of intervals has the rows onset, offset and, for
detections, score.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tfsed.events import Event

_EPSILON_S = 5e-7  # Times that agree to a microsecond are equal.


class Scenario(NamedTuple):
    """The parameters of a PSDS.

    Attributes:
        dtc_threshold: Detection tolerance criterion: the fraction of a detection that must be correct.
        gtc_threshold: Ground truth intersection criterion: the fraction of an event that must be detected.
        cttc_threshold: Cross-trigger tolerance criterion: the fraction of a false positive in another class.
        alpha_ct: The weight of cross-triggers in the effective false positive rate (eFPR).
        alpha_st: The weight of the standard deviation between the classes' true positive rates (TPR).
        max_efpr: The upper limit of the integral, per hour.
    """

    dtc_threshold: float
    gtc_threshold: float
    cttc_threshold: float = 1.0
    alpha_ct: float = 0.0
    alpha_st: float = 1.0
    max_efpr: float = 100.0


class Psds(NamedTuple):
    """The score, and the normalized area under each reference class's own ROC curve."""

    overall: float
    classes: dict[str, float]


SCENARIOS = {  # As in DCASE Task 4.
    "psds1": Scenario(dtc_threshold=0.7, gtc_threshold=0.7),
    "psds2": Scenario(dtc_threshold=0.1, gtc_threshold=0.1, cttc_threshold=0.3, alpha_ct=0.5),
}


def compute_psds(
    reference: Sequence[Sequence[Event]], detected: Sequence[Sequence[Event]], durations_s: Sequence[float]
) -> dict[str, Psds]:
    """Compute the PSDS of each of `SCENARIOS`.

    Args:
        reference: The reference events of each recording.
        detected: The detected events of each recording, in the same order.
        durations_s: The duration of each recording in seconds, in the same order.

    Returns:
        The scores by scenario name. It is empty if no reference event has a duration.
    """
    ends = (
        max([duration_s, *(event.offset for event in [*reference_events, *detected_events])])
        for duration_s, reference_events, detected_events in zip(
            durations_s, reference, detected, strict=True
        )
    )
    starts = np.cumsum([0, *(end + 1 for end in ends)])
    ground_truth = {
        label: _merge_intervals(intervals) for label, intervals in _group_by_label(reference, starts).items()
    }
    if not ground_truth:
        return {}
    detections = _group_by_label(detected, starts)
    hours = sum(durations_s) / 3600
    return {
        name: _integrate_roc(ground_truth, detections, hours, scenario)
        for name, scenario in SCENARIOS.items()
    }


def _integrate_roc(
    ground_truth: dict[str, np.ndarray], detections: dict[str, np.ndarray], hours: float, scenario: Scenario
) -> Psds:
    curves = [
        _compute_roc(label, ground_truth, detections.get(label, np.empty((3, 0))), hours, scenario)
        for label in ground_truth
    ]
    efprs = np.unique(np.concatenate([[scenario.max_efpr], *(efpr for efpr, _ in curves)]))
    efprs = efprs[efprs <= scenario.max_efpr]
    tprs = np.array([tpr[np.searchsorted(efpr, efprs[:-1], "right") - 1] for efpr, tpr in curves])
    widths = np.diff(efprs) / scenario.max_efpr
    effective_tpr = (tprs.mean(axis=0) - scenario.alpha_st * tprs.std(axis=0)).clip(0)
    return Psds(float(effective_tpr @ widths), dict(zip(ground_truth, (tprs @ widths).tolist(), strict=True)))


def _group_by_label(table: Sequence[Sequence[Event]], starts: np.ndarray) -> dict[str, np.ndarray]:
    """Return each label's intervals, with the recordings concatenated. Events of no duration are omitted."""
    rows = defaultdict(list)
    for start, events in zip(starts.tolist(), table, strict=False):
        for label, onset, offset, score in events:
            if offset > onset:
                rows[label].append((start + onset, start + offset, score))
    return {label: np.array(sorted(intervals)).T for label, intervals in rows.items()}


def _merge_intervals(intervals: np.ndarray) -> np.ndarray:
    max_offsets = np.maximum.accumulate(intervals[1])
    first_indices = np.flatnonzero(np.append(True, intervals[0, 1:] >= max_offsets[:-1]))
    return np.array([intervals[0, first_indices], np.maximum.reduceat(max_offsets, first_indices)])


def _meets_tolerance(detections: np.ndarray, ground_truth: np.ndarray, threshold: float) -> np.ndarray:
    """Return whether at least the fraction `threshold` of each detection is within `ground_truth`."""
    durations = ground_truth[1] - ground_truth[0]
    cumulative = np.cumsum(durations)
    covered = np.interp(
        detections[:2], ground_truth.T.ravel(), np.column_stack([cumulative - durations, cumulative]).ravel()
    )
    required = np.maximum(threshold * (detections[1] - detections[0]) - _EPSILON_S, _EPSILON_S)
    return covered[1] - covered[0] >= required


def _compute_roc(
    label: str, ground_truth: dict[str, np.ndarray], detections: np.ndarray, hours: float, scenario: Scenario
) -> tuple[np.ndarray, np.ndarray]:
    """Return one class's eFPR and TPR, for decreasing thresholds."""
    meets_dtc = _meets_tolerance(detections, ground_truth[label], scenario.dtc_threshold)
    false_positives = detections[:, ~meets_dtc]
    efpr_steps = np.full(false_positives.shape[1], 1 / hours)
    for other_label, intervals in ground_truth.items():
        if other_label != label and scenario.alpha_ct:
            other_hours = np.sum(intervals[1] - intervals[0]) / 3600
            weight = scenario.alpha_ct / (len(ground_truth) - 1) / other_hours
            efpr_steps += weight * _meets_tolerance(false_positives, intervals, scenario.cttc_threshold)
    thresholds = np.append(np.inf, np.unique(detections[2])[::-1])
    order = np.argsort(-false_positives[2])
    false_positive_counts = np.searchsorted(-false_positives[2, order], -thresholds, "right")
    efpr = np.append(0, np.cumsum(efpr_steps[order]))[false_positive_counts]
    scores = np.sort(_find_gtc_scores(ground_truth[label], detections[:, meets_dtc], scenario.gtc_threshold))
    return efpr, (len(scores) - np.searchsorted(scores, thresholds)) / ground_truth[label].shape[1]


def _find_gtc_scores(ground_truth: np.ndarray, detections: np.ndarray, gtc_threshold: float) -> list[float]:
    """For each reference event that can meet the GTC, return the highest threshold at which it does."""
    detections = detections[:, np.argsort(-detections[2])]
    starts = np.searchsorted(ground_truth[1], detections[0], "right").tolist()
    stops = np.searchsorted(ground_truth[0], detections[1]).tolist()
    remaining_s = (gtc_threshold * (ground_truth[1] - ground_truth[0]) - _EPSILON_S).tolist()
    onsets, offsets = ground_truth.tolist()
    scores = []
    for onset, offset, score, start, stop in zip(*detections.tolist(), starts, stops, strict=True):
        for index in range(start, stop):
            remaining_s[index] -= min(offset, offsets[index]) - max(onset, onsets[index])
            if remaining_s[index] <= 0:
                scores.append(score)
                remaining_s[index] = np.inf
    return scores
