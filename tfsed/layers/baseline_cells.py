"""The cells that the HiDACT paper compares HiDACT with. Its SB baseline is the plain `BandCell`."""

from typing import Any

import keras
from keras import ops

from tfsed.layers.band_cell import BandCell, BandState
from tfsed.layers.hidact import HiDACTCell

ACT_EPSILON = 0.01


@keras.saving.register_keras_serializable(package="tfsed")
class DACTCell(HiDACTCell):
    """Differentiable adaptive computation time (DACT): HiDACT with no mixing of states.

    The next frame starts from the last processed band's state. The arguments and shapes are `HiDACTCell`'s.
    """

    def mix(self, previous_state: BandState, candidate_state: BandState) -> BandState:
        return super().mix(previous_state, candidate_state)._replace(mixed_state=candidate_state.state)


@keras.saving.register_keras_serializable(package="tfsed")
class ACTCell(BandCell):
    """Adaptive computation time (ACT), the paper's equations 2 to 6.

    The doubt is the remainder 1 - sum(h), and a frame halts once that is below `ACT_EPSILON`. The newest
    band always takes the whole remainder, so the state is complete after any band. Later bands get no
    weight, in training too. The arguments and shapes are `BandCell`'s.
    """

    def __init__(self, units: int, classes: int, **kwargs: Any) -> None:
        super().__init__(units, classes, **kwargs)
        bias = keras.initializers.Constant(-2.0)  # An untrained cell processes every band.
        self.gate = keras.layers.Dense(1, activation="sigmoid", bias_initializer=bias, name="gate")

    def doubt(self, state: Any) -> Any:
        return 1 - self.gate(state)

    def mix(self, previous_state: BandState, candidate_state: BandState) -> BandState:
        weight = ops.where(previous_state.doubt > ACT_EPSILON, previous_state.doubt, 0)
        return BandState(
            previous_state.scores + weight * (candidate_state.scores - self.classify(previous_state.state)),
            previous_state.mixed_state + weight * (candidate_state.state - previous_state.state),
            candidate_state.state,
            previous_state.doubt + candidate_state.doubt - 1,
        )

    def margin(self, band_state: BandState, bands_left: int, thresholds: Any) -> Any:
        return ACT_EPSILON - band_state.doubt

    def ponder(self, band_states: list[BandState]) -> Any:
        """The count of processed bands plus the last remainder: N + R."""
        doubts = [band_state.doubt for band_state in band_states]
        remainders = ops.stack([ops.ones_like(doubts[0]), *doubts[:-1]])
        is_processed = remainders > ACT_EPSILON
        band_count = ops.sum(ops.cast(is_processed, "float32"), axis=0)
        return band_count + ops.min(ops.where(is_processed, remainders, 1), axis=0)


@keras.saving.register_keras_serializable(package="tfsed")
class RandomBandsCell(BandCell):
    """The SBR baseline. In training it halts at the first band that `RandomBudget` has zeroed."""

    def compute_continue_mask(self, band_state: BandState, bands_left: int, band: Any, training: bool) -> Any:
        return ops.any(band != 0, axis=1, keepdims=True) if training else None


@keras.saving.register_keras_serializable(package="tfsed")
class RandomBudget(keras.layers.Layer):
    """In training, zeroes a random count of each example's highest bands: from none to all but one.

    Input and output: (batch, frames, bands, features).
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.seed_generator = keras.random.SeedGenerator()

    def call(self, inputs: Any, training: bool = False) -> Any:
        if not training:
            return inputs
        band_count = inputs.shape[2]
        budgets = band_count * keras.random.uniform((ops.shape(inputs)[0], 1, 1, 1), seed=self.seed_generator)
        return inputs * ops.cast(ops.arange(band_count, dtype="float32")[:, None] <= budgets, inputs.dtype)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return input_shape
