"""Measuring how quantization changed a model's size, time and labels."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tfsed.errors import TfsedError
from tfsed.model_file.container import ModelFile
from tfsed.runtime.detector import Detector

MAX_CHANGED_LABELS = 0.05  # a share of the frames
MAX_MEAN_ERROR = 0.03  # of each frame's most changed score
TIE_TOLERANCE = 0.05  # A label change with no score change above this was a near tie, and is allowed.


@dataclass(frozen=True)
class Comparison:
    """Each pair is the float32 file's value, and then the quantized file's."""

    sizes: tuple[int, int]  # in bytes
    times: tuple[float, float]  # CPU microseconds for a second of audio
    frames: int  # the count of frames compared
    changed_labels: float  # the share of those


def compare_models(
    reference: ModelFile, quantized: ModelFile, recordings: Sequence[np.ndarray]
) -> Comparison:
    """Run two files of one model on the same audio.

    Args:
        reference: The float32 file.
        quantized: The quantized file.
        recordings: Mono samples at the model's rate.

    Returns:
        The differences.

    Raises:
        TfsedError: If they pass `MAX_CHANGED_LABELS` or `MAX_MEAN_ERROR`.
    """
    expected, reference_time = _score_recordings(reference, recordings)
    actual, quantized_time = _score_recordings(quantized, recordings)
    if reference.spec.overlapping:
        thresholds = np.array([rule.threshold for rule in reference.spec.decoding])
        labels = slice(len(thresholds))
        changed = ((expected[:, labels] > thresholds) != (actual[:, labels] > thresholds)).any(axis=1)
    else:
        changed = expected.argmax(axis=1) != actual.argmax(axis=1)
    errors = np.abs(expected - actual).max(axis=1)
    changed_share = np.mean(changed & (errors > TIE_TOLERANCE))
    if not (changed_share <= MAX_CHANGED_LABELS and errors.mean() <= MAX_MEAN_ERROR):  # NaN fails too.
        raise TfsedError(
            f"quantization changed the labels of {changed.mean():.1%} of frames, and scores by "
            f"{errors.mean():.2g} on average, so nothing was saved; choose a `quantize` with more bits"
        )
    sizes = len(reference.to_bytes()), len(quantized.to_bytes())
    return Comparison(sizes, (reference_time, quantized_time), len(errors), float(changed.mean()))


def _score_recordings(model: ModelFile, recordings: Sequence[np.ndarray]) -> tuple[np.ndarray, float]:
    """Return all frames' scores, and the CPU microseconds for a second of audio."""
    detector = Detector(model)
    sample_rate = model.spec.sample_rate
    start_time = time.thread_time()
    scores = [detector.scores(samples, sample_rate=sample_rate).scores for samples in recordings]
    cpu_s = time.thread_time() - start_time
    return np.concatenate(scores), 1e6 * cpu_s * sample_rate / sum(map(len, recordings))
