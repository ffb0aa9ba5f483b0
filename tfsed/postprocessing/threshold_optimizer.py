"""Automatic threshold optimization (Kong et al., 2020): Adam on finite differences of F1."""

from collections.abc import Callable
from functools import cache

import numpy as np

from tfsed.postprocessing.search import compute_objective

ITERATIONS = 50
LEARNING_RATE = 0.01
DIFFERENCE_STEP = 0.02
MAX_DIFFERENCE_STEPS = 5  # F1 is piecewise constant, so the step grows until F1 changes
THRESHOLD_RANGE = (0.01, 0.99)
_BETA_1 = 0.9
_BETA_2 = 0.999


def optimize_thresholds(
    initial: np.ndarray, count_matches: Callable[[int, tuple[float, ...]], np.ndarray]
) -> np.ndarray:
    """Maximize the micro-averaged F1 over each class's thresholds.

    Args:
        initial: Shape `(classes, thresholds)`. Each row is kept in descending order.
        count_matches: From a class's index and thresholds to its counts, of shape `(3, measures)`: true
            positives, references and detections.

    Returns:
        The thresholds of the best iteration, in the shape of `initial`.
    """
    count_cached = cache(count_matches)

    def count_class(index: int, row: np.ndarray) -> np.ndarray:
        return count_cached(index, tuple(_constrain_thresholds(row).tolist()))

    def count_all(thresholds: np.ndarray) -> np.ndarray:
        return np.sum([count_class(*item) for item in enumerate(thresholds)], axis=0)

    def estimate_gradient(thresholds: np.ndarray) -> np.ndarray:
        total = count_all(thresholds)
        objective = compute_objective(total)
        gradient = np.zeros_like(thresholds)
        for index, column in np.ndindex(thresholds.shape):
            row = thresholds[index].copy()
            other_classes = total - count_class(index, row)
            for _ in range(MAX_DIFFERENCE_STEPS):
                row[column] += DIFFERENCE_STEP
                if change := compute_objective(other_classes + count_class(index, row)) - objective:
                    gradient[index, column] = change / DIFFERENCE_STEP
                    break
        return gradient

    history = [_constrain_thresholds(initial)]
    momentum = np.zeros_like(initial)
    velocity = np.zeros_like(initial)
    for iteration in range(1, ITERATIONS + 1):
        gradient = estimate_gradient(history[-1])
        momentum = _BETA_1 * momentum + (1 - _BETA_1) * gradient
        velocity = _BETA_2 * velocity + (1 - _BETA_2) * gradient**2
        step = momentum / (1 - _BETA_1**iteration) / (np.sqrt(velocity / (1 - _BETA_2**iteration)) + 1e-8)
        history.append(_constrain_thresholds(history[-1] + LEARNING_RATE * step))
    return max(history, key=lambda thresholds: compute_objective(count_all(thresholds)))


def _constrain_thresholds(thresholds: np.ndarray) -> np.ndarray:
    return np.minimum.accumulate(thresholds.clip(*THRESHOLD_RANGE), axis=-1).round(3)
