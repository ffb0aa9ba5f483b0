"""A class's precision against its threshold, estimated from a sample of reviewed detections."""

import math
from typing import NamedTuple

import numpy as np

from tfsed.review.catalog import STRATUM_COUNT, get_strata

THRESHOLDS = np.arange(100) / 100
_Z_95 = 1.96


class PrecisionPoint(NamedTuple):
    """The detections whose score exceeds `threshold`. The estimates are None if none was reviewed."""

    threshold: float
    detection_count: int
    reviewed_count: int
    correct_count: int
    covered_count: int  # The detections in score ranges that have a decision, which the estimate describes.
    precision: float | None
    interval: tuple[float, float] | None  # 95% confidence


def estimate_precision(
    scores: np.ndarray, is_reviewed: np.ndarray, is_correct: np.ndarray
) -> list[PrecisionPoint]:
    """Estimate one class's precision at each of `THRESHOLDS`.

    Users review some scores more than others, so each range of scores is weighted by its number of
    detections. The interval is Wilson's, for the effective sample size of those weights.

    Args:
        scores: Shape `(detection_count,)`, of all the class's detections.
        is_reviewed: The same shape: whether a detection was accepted, relabeled or rejected.
        is_correct: The same shape: whether it was accepted.

    Returns:
        A point for each threshold.
    """
    strata = get_strata(scores)
    exceeded_counts = np.searchsorted(THRESHOLDS, scores)

    def count_above_thresholds(mask: np.ndarray) -> np.ndarray:
        histogram = np.zeros((len(THRESHOLDS) + 1, STRATUM_COUNT), int)
        np.add.at(histogram, (exceeded_counts[mask], strata[mask]), 1)
        return np.cumsum(histogram[::-1], axis=0)[::-1][1:]

    counts = map(count_above_thresholds, (np.ones(len(scores), bool), is_reviewed, is_correct))
    return [_estimate_point(*row) for row in zip(THRESHOLDS.tolist(), *counts, strict=True)]


def _estimate_point(
    threshold: float, detected: np.ndarray, reviewed: np.ndarray, correct: np.ndarray
) -> PrecisionPoint:
    """The arrays hold a count for each stratum."""
    weights = np.where(reviewed, detected / np.maximum(reviewed, 1), 0)
    covered_count = int(detected[reviewed > 0].sum())
    counts = int(detected.sum()), int(reviewed.sum()), int(correct.sum()), covered_count
    if not covered_count:
        return PrecisionPoint(threshold, *counts, None, None)
    precision = min(float(weights @ correct) / covered_count, 1.0)
    sample_size = covered_count**2 / float(weights**2 @ reviewed)
    prior = _Z_95**2 / sample_size
    center = (precision + prior / 2) / (1 + prior)
    margin = math.sqrt(prior * precision * (1 - precision) + prior**2 / 4) / (1 + prior)
    return PrecisionPoint(threshold, *counts, precision, (max(center - margin, 0), min(center + margin, 1)))
