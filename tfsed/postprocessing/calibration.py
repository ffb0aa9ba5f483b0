"""Raising thresholds until the false alarms in recorded ambience are within a given rate."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from tfsed.errors import TfsedError
from tfsed.events import Event
from tfsed.model_file.spec import Execution, ModelSpec, OutputType
from tfsed.postprocessing.rates import compute_poisson_upper_bound, compute_rate_upper_bound

THRESHOLD_MARGIN = 0.1  # a threshold exceeds an alarm's score by this fraction of the distance to 1


@dataclass(frozen=True)
class Calibration:
    """The result of calibration.

    Attributes:
        original_spec: The spec before calibration.
        spec: The spec with the new thresholds.
        alarms_before: The number of false alarms by label, with the original thresholds.
        alarms_after: The same with the new thresholds.
        audio_s: The seconds of ambience that count as evidence.
        required_s: The seconds that the requested rate requires, even with no false alarm.
    """

    original_spec: ModelSpec
    spec: ModelSpec
    alarms_before: Counter[str]
    alarms_after: Counter[str]
    audio_s: float
    required_s: float

    @property
    def max_per_hour(self) -> float:
        """The 95% upper bound on false alarms per hour, with the new thresholds."""
        return compute_rate_upper_bound(self.alarms_after.total(), self.audio_s)


def check_rate(per_hour: float) -> None:
    """Raise `TfsedError` unless `per_hour` is a valid rate of false alarms."""
    if not 0 < per_hour < math.inf:
        raise TfsedError(f"`false_alarms_per_hour` must be a number above 0. Received: {per_hour:g}")


def calibrate_until_stable(
    spec: ModelSpec, detect_alarms: Callable[[ModelSpec], list[Event]], audio_s: float, per_hour: float
) -> Calibration:
    """Apply `raise_thresholds`, repeatedly if the thresholds affect the scores.

    Args:
        spec: The spec to start from.
        detect_alarms: Runs the model with a spec on the ambience, and returns its events.
        audio_s: The ambience's duration in seconds.
        per_hour: The maximum rate of false alarms.

    Returns:
        The final thresholds, and the alarm counts before the first pass and after the last.
    """
    first = latest = raise_thresholds(spec, detect_alarms(spec), audio_s, per_hour)
    halting_uses_thresholds = spec.output_type is OutputType.SIGMOID and spec.execution is Execution.BY_BAND
    while (halting_uses_thresholds or spec.verifier) and latest.spec != latest.original_spec:
        latest = raise_thresholds(latest.spec, detect_alarms(latest.spec), audio_s, per_hour)
    return replace(first, spec=latest.spec, alarms_after=latest.alarms_after)


def raise_thresholds(
    spec: ModelSpec, alarms: Iterable[Event], audio_s: float, per_hour: float
) -> Calibration:
    """Raise thresholds until the 95% upper bound on the rate of the remaining alarms is within `per_hour`.

    The highest-scoring alarms are the ones that may remain. No threshold is lowered.

    Args:
        spec: The spec with which `alarms` were detected.
        alarms: The events detected in the ambience.
        audio_s: The ambience's duration in seconds.
        per_hour: The maximum rate of false alarms. If `audio_s` is too short for it, no alarm remains.

    Returns:
        The new thresholds and the alarm counts.
    """
    check_rate(per_hour)
    ranked = sorted(alarms, key=lambda alarm: -alarm.score)
    allowed_count = 0
    while allowed_count < len(ranked) and compute_rate_upper_bound(allowed_count + 1, audio_s) <= per_hour:
        allowed_count += 1
    thresholds = {label: rule.threshold for label, rule in zip(spec.labels, spec.decoding, strict=True)}
    for label, _, _, score in ranked[allowed_count:]:
        thresholds[label] = max(thresholds[label], min(score + THRESHOLD_MARGIN * (1 - score), 1.0))
    return Calibration(
        original_spec=spec,
        spec=spec.with_thresholds(thresholds.values()),
        alarms_before=Counter(alarm.label for alarm in ranked),
        alarms_after=Counter(alarm.label for alarm in ranked if alarm.score > thresholds[alarm.label]),
        audio_s=audio_s,
        required_s=compute_poisson_upper_bound(0) * 3600 / per_hour,
    )
