"""The training losses."""

from typing import Any

import keras
from keras import ops

from tfsed.model_file.spec import EXTRA_SCORE_COUNT
from tfsed.presets import OWN, RECIPES

PAUSE_WEIGHT = 4.0


@keras.saving.register_keras_serializable(package="tfsed")
class DetectionLoss(keras.losses.Loss):
    """The cross-entropy of each frame, plus a penalty on each absent class's highest score.

    One confident frame is enough for a false alarm, but has little effect on the mean over frames.

    Targets: class indices, (batch, frames). Scores: (batch, frames, labels + 2).

    Args:
        peak_weight: The weight of the penalty.
    """

    def __init__(self, peak_weight: float = RECIPES[OWN].peak_weight, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.peak_weight = peak_weight

    def call(self, targets: Any, scores: Any) -> Any:
        one_hot = ops.one_hot(ops.cast(targets, "int32"), scores.shape[-1])
        frame_loss = -ops.mean(ops.log(ops.sum(one_hot * scores, axis=-1) + 1e-6), axis=1)
        labels = slice(-EXTRA_SCORE_COUNT)
        return frame_loss + self._compute_peak_loss(one_hot[..., labels], scores[..., labels])

    def _compute_peak_loss(self, targets: Any, scores: Any) -> Any:
        absent_peaks = (1 - ops.max(targets, axis=1)) * ops.max(scores, axis=1)
        return -self.peak_weight * ops.sum(ops.log(1.001 - absent_peaks), axis=-1)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"peak_weight": self.peak_weight}


@keras.saving.register_keras_serializable(package="tfsed")
class OverlapLoss(DetectionLoss):
    """`DetectionLoss` for sigmoid scores. Targets (0 or 1) and scores: (batch, frames, labels)."""

    def call(self, targets: Any, scores: Any) -> Any:
        likelihoods = targets * scores + (1 - targets) * (1 - scores)
        frame_loss = -ops.mean(ops.sum(ops.log(likelihoods + 1e-6), axis=-1), axis=1)
        return frame_loss + self._compute_peak_loss(targets, scores)


@keras.saving.register_keras_serializable(package="tfsed")
def pause_loss(is_pause: Any, scores: Any) -> Any:
    """Compute the cross-entropy of the frames that are known to hold no event.

    Args:
        is_pause: 1 in those frames and 0 elsewhere, (batch, frames, 1).
        scores: Sigmoid scores, (batch, frames, labels).

    Returns:
        The loss of each example, (batch,).
    """
    return -PAUSE_WEIGHT * ops.mean(is_pause * ops.log(1.0001 - scores), axis=(1, 2))
