"""Choosing each class's threshold so that the expected false alarms stay within a budget."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

MIN_THRESHOLD = 0.25  # Lower ones add fragments and wrong labels of real events, which no negative shows.
MAX_THRESHOLD = 0.97
_THRESHOLDS = np.linspace(MIN_THRESHOLD, MAX_THRESHOLD, 145)


class AlarmSample(NamedTuple):
    """The events that a model gives, with no thresholds, on audio that has none of its classes.

    Attributes:
        label_indices: Shape `(alarms,)`.
        scores: Shape `(alarms,)`, from 0 to 1.
        rates: Shape `(alarms,)`: the false alarms per hour that each one stands for.
    """

    label_indices: np.ndarray
    scores: np.ndarray
    rates: np.ndarray

    def compute_rates(self, thresholds: np.ndarray) -> np.ndarray:
        """Return the false alarms per hour of each class, for thresholds of shape `(classes,)`."""
        is_alarm = self.scores > thresholds[self.label_indices]
        return np.bincount(self.label_indices, self.rates * is_alarm, len(thresholds))


def choose_thresholds(samples: Sequence[AlarmSample], class_count: int, per_hour: float) -> np.ndarray:
    """Find the lowest thresholds at which no sample's rate, over all classes, exceeds the budget.

    A class's threshold lies halfway between the one that gives it an equal share of the budget and the one
    that all classes would share. The first alone is noisy, as few alarms decide it, and the second alone
    lets one class use the whole budget.

    Args:
        samples: Independent estimates of the same rate.
        class_count: The number of classes.
        per_hour: The budget.

    Returns:
        Shape `(class_count,)`, from `MIN_THRESHOLD` to `MAX_THRESHOLD`. The latter may exceed the budget.
    """
    # (samples, thresholds, classes)
    rates = np.array(
        [[one.compute_rates(np.full(class_count, value)) for value in _THRESHOLDS] for one in samples]
    )
    for budget in per_hour * np.geomspace(4, 1e-3, 200):
        own = (rates.max(axis=0) > budget / class_count).sum(axis=0)
        shared = (rates.sum(axis=2).max(axis=0) > budget).sum()
        indices = np.minimum((own + shared + 1) // 2, len(_THRESHOLDS) - 1)
        if rates[:, indices, np.arange(class_count)].sum(axis=1).max() <= per_hour:
            return _THRESHOLDS[indices].round(3)
    return _THRESHOLDS[np.minimum(own, len(_THRESHOLDS) - 1)].round(3)
