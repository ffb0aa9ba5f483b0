"""Confidence bounds on the rate of false alarms."""

import math
from statistics import NormalDist

CONFIDENCE = 0.95


def compute_poisson_upper_bound(count: int) -> float:
    """Return the one-sided 95% upper bound on the mean of a Poisson variable observed as `count`."""
    if count == 0:
        return -math.log(1 - CONFIDENCE)
    # The gamma quantile, by the Wilson-Hilferty approximation: within 0.4% for any count from 1.
    shape = count + 1
    return shape * (1 - 1 / (9 * shape) + NormalDist().inv_cdf(CONFIDENCE) / (3 * math.sqrt(shape))) ** 3


def compute_rate_upper_bound(count: int, seconds: float) -> float:
    """Return the 95% upper bound on events per hour, given `count` events in `seconds` of audio."""
    return compute_poisson_upper_bound(count) * 3600 / seconds
