"""Halting margins. Each is positive once no later band can change a frame's result.

Each band mixes its own scores in with weight p, the doubt, which never grows. So after d more bands the
scores are w * a + (1 - w) * b, where a is the current scores, b is some mix of later ones, and
w >= r = (1 - p)^d. Every final score therefore lies from r * a to r * a + 1 - r, and can reach both ends.
"""

from typing import Any

import numpy as np
from keras import ops

_DIFFERENCE = np.array([[1], [-1]], "float32")  # One operator, where slices would take three.


def halting_margin(scores: Any, doubt: Any, bands_left: int) -> Any:
    """Compute the top class's minimum final score less the second class's maximum.

    Args:
        scores: Softmax scores, (batch, classes).
        doubt: The weight of the next band, (batch, 1).
        bands_left: The count of bands not yet processed.

    Returns:
        The margin, (batch, 1).
    """
    difference = ops.matmul(ops.top_k(scores, 2)[0], _DIFFERENCE)
    return (1 - doubt) ** bands_left * (difference + 1) - 1


def compute_paper_margin(scores: Any, doubt: Any, bands_left: int) -> Any:
    """Compute `halting_margin` from Algorithm 1's l and u. Its u is looser, so it never halts sooner."""
    top_scores = ops.top_k(scores, 2)[0]
    return top_scores[:, :1] * (1 - doubt) ** bands_left - top_scores[:, 1:] - doubt * bands_left


def compute_threshold_margin(scores: Any, doubt: Any, bands_left: int, thresholds: Any) -> Any:
    """Compute how far the nearest threshold lies outside its class's range of final scores.

    Args:
        scores: Sigmoid scores, (batch, classes).
        doubt: The weight of the next band, (batch, 1).
        bands_left: The count of bands not yet processed.
        thresholds: The high thresholds and then the low thresholds, (1, 2 * classes).

    Returns:
        The margin, (batch, 1).
    """
    radius = 0.5 - 0.5 * (1 - doubt) ** bands_left
    center = scores + radius * (1 - 2 * scores)
    distances = ops.abs(ops.concatenate([center, center], axis=1) - thresholds)
    return ops.min(distances, axis=1, keepdims=True) - radius
