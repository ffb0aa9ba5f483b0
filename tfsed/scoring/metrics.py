"""Ratios of counts, which may be undefined."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Metrics = dict[str, float | None]


def compute_ratio(numerator: float, denominator: float | None) -> float | None:
    """Divide, or return None if `denominator` is 0 or None."""
    return float(numerator / denominator) if denominator else None


def compute_f1(true_positives: ArrayLike, reference_count: ArrayLike, detected_count: ArrayLike) -> Any:
    """Compute F1, the harmonic mean of precision and recall, from counts.

    Args:
        true_positives: The count of matches. All three are scalars, or arrays that broadcast together.
        reference_count: True positives plus false negatives.
        detected_count: True positives plus false positives.

    Returns:
        A float for scalars, or an array of the broadcast shape. F1 is 0 where both counts are 0.
    """
    total = np.add(reference_count, detected_count)
    return np.multiply(true_positives, 2) / np.where(total > 0, total, 1)


def compute_optional_f1(true_positives: float, reference_count: float, detected_count: float) -> float | None:
    """Compute F1 for a report, in which it is None if both counts are 0."""
    if reference_count + detected_count == 0:
        return None
    return float(compute_f1(true_positives, reference_count, detected_count))
