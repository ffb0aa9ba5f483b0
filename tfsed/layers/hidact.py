"""HiDACT: a recurrent cell that processes frequency bands in order, and halts once the result is fixed."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from tfsed.layers.band_cell import BandCell, BandState
from tfsed.layers.halting import compute_paper_margin, compute_threshold_margin, halting_margin
from tfsed.layers.recurrence import QuickRNN

_MARGINS = {"exact": halting_margin, "paper": compute_paper_margin}


@keras.saving.register_keras_serializable(package="tfsed")
class HiDACTCell(BandCell):
    """One time step of the paper's Algorithm 1. Training processes every band. The shapes are `BandCell`'s.

    Args:
        units: The size of the GRU's state.
        classes: The count of softmax scores.
        bound: `exact` halts as soon as the top class cannot change. `paper` is the paper's looser bound.
        **kwargs: `halting` and `memory_steps`, as for `BandCell`.
    """

    def __init__(self, units: int, classes: int, *, bound: str = "exact", **kwargs: Any) -> None:
        super().__init__(units, classes, **kwargs)
        if bound not in _MARGINS:
            raise ValueError(f"`bound` must be one of {', '.join(_MARGINS)}. Received: bound={bound!r}")
        self.bound = bound
        self.gate = keras.layers.Dense(1, activation="sigmoid", name="gate")

    def doubt(self, state: Any) -> Any:
        return self.gate(state)

    def mix(self, previous_state: BandState, candidate_state: BandState) -> BandState:
        weight = previous_state.doubt
        return BandState(
            previous_state.scores + weight * (candidate_state.scores - previous_state.scores),
            previous_state.mixed_state + weight * (candidate_state.state - previous_state.mixed_state),
            candidate_state.state,
            weight * candidate_state.doubt,
        )

    def margin(self, band_state: BandState, bands_left: int, thresholds: Any) -> Any:
        return _MARGINS[self.bound](band_state.scores, band_state.doubt, bands_left)

    def ponder(self, band_states: list[BandState]) -> Any:
        return sum(band_state.doubt for band_state in band_states)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"bound": self.bound}


@keras.saving.register_keras_serializable(package="tfsed")
class SigmoidHiDACTCell(HiDACTCell):
    """HiDACT for overlapping events. It halts once no class can cross either of its two thresholds.

    Args:
        units: The size of the GRU's state.
        classes: The count of sigmoid scores.
        thresholds: Each class's high threshold, and then each class's low threshold.
        **kwargs: `halting` and `memory_steps`, as for `BandCell`.
    """

    activation = "sigmoid"

    def __init__(self, units: int, classes: int, *, thresholds: Sequence[float], **kwargs: Any) -> None:
        super().__init__(units, classes, **kwargs)
        if len(thresholds) != 2 * classes:
            raise ValueError(
                f"`thresholds` must have 2 * classes = {2 * classes} values. Received: {len(thresholds)}"
            )
        self.thresholds = np.array([thresholds], "float32")
        # Most classes are absent from most frames.
        self.classifier.bias_initializer = keras.initializers.Constant(-2.5)

    def margin(self, band_state: BandState, bands_left: int, thresholds: Any) -> Any:
        return compute_threshold_margin(band_state.scores, band_state.doubt, bands_left, thresholds)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"thresholds": self.thresholds[0].tolist()}


@keras.saving.register_keras_serializable(package="tfsed")
class HiDACT(QuickRNN):
    """The time loop around any `BandCell`. It takes the arguments of `keras.layers.RNN`, and trains faster.

    Input: (batch, frames, bands, features). Output: (batch, frames, classes + 2) with `return_sequences`.
    """


@keras.saving.register_keras_serializable(package="tfsed")
class PonderCost(keras.layers.Layer):
    """Adds the mean ponder cost to the loss, which a cell cannot do itself, and keeps only the scores.

    Input: (batch, frames, classes + 2), from a `BandCell`. Output: (batch, frames, classes).

    Args:
        weight: The cost's weight in the loss. A higher weight halts sooner, at some cost in accuracy.
    """

    def __init__(self, weight: float = 0.01, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.weight = weight

    def call(self, packed: Any) -> Any:
        self.add_loss(self.weight * ops.mean(packed[..., -2]))
        return packed[..., :-2]

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return *input_shape[:-1], input_shape[-1] - 2

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"weight": self.weight}
