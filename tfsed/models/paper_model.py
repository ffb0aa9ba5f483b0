"""The systems that the HiDACT paper compares."""

import math
from typing import Any

import keras
from keras import layers, ops

from tfsed.layers import BandCell, BandSplit, HiDACT, HiDACTCell, PonderCost
from tfsed.layers.baseline_cells import ACTCell, DACTCell, RandomBandsCell, RandomBudget
from tfsed.layers.gated_blocks import GatedBlocks
from tfsed.layers.recurrence import HalfGRUCell, QuickRNN
from tfsed.model_file.spec import ModelSpec
from tfsed.models.band_pipeline import create_band_pipeline
from tfsed.models.front_ends import create_front_end
from tfsed.models.signatures import (
    Signature,
    define_band_signatures,
    define_feature_signatures,
    insert_other_score,
    split_row,
)
from tfsed.models.sound_model import SoundModel

BAND_COUNT = 8
SUB_BAND_CELLS = {
    "hidact": HiDACTCell,
    "dact": DACTCell,
    "act": ACTCell,
    "sb": BandCell,
    "sbr": RandomBandsCell,
}
FULL_BAND_KERNELS = {"fb1": 1, "fb3": 3}
PONDER_WEIGHTS = {"hidact": 0.01, "dact": 0.01, "act": 0.001}
UNITS = 128
MEMORY_FRAMES = 25  # With eight steps a frame, a GRU whose time constants start at 1 trains slowly.
FULL_BAND_UNITS = 512
FULL_BAND_LAYERS = 2
FULL_BAND_CHANNELS = 18  # Not in the paper. With it, FB1 and FB3 are within 0.2% of the paper's sizes.


@keras.saving.register_keras_serializable(package="tfsed")
class PaperModel(SoundModel):
    """Gated convolutions and a GRU that steps through eight bands. `fb1` and `fb3` take all bands at once.

    Input: (batch, samples). Output: (batch, frames, len(labels) + 2). Other sounds always score 0.

    Args:
        spec: A spec with 8 bands and a softmax output.
        system: `hidact`, `dact`, `act`, `sb`, `sbr`, `fb1` or `fb3`.
        halting: Whether inference in Keras halts early.
        bound: The halting bound of `hidact` and `dact`.
        preset: The preset whose front end it has, or None for the one named `system`.
    """

    def __init__(
        self,
        spec: ModelSpec,
        *,
        system: str = "hidact",
        halting: bool = True,
        bound: str = "exact",
        preset: str | None = None,
        **kwargs: Any,
    ) -> None:
        if spec.overlapping or spec.bands != BAND_COUNT:
            raise ValueError(
                f"`spec` must have {BAND_COUNT} bands and a softmax output. "
                f"Received: bands={spec.bands}, output_type={spec.output_type.value}"
            )
        class_count = len(spec.labels) + 1
        if system in FULL_BAND_KERNELS:
            stack = _create_full_band_layers(system, class_count)
        elif system in SUB_BAND_CELLS:
            stack = _create_sub_band_layers(system, class_count, halting, bound)
        else:
            systems = ", ".join(SUB_BAND_CELLS | FULL_BAND_KERNELS)
            raise ValueError(f"`system` must be one of {systems}. Received: system={system!r}")
        preset = preset or system
        samples = outputs = keras.Input((None,), name="samples")
        for layer in [create_front_end(preset, spec), *stack, NoOtherSounds(name="scores")]:
            outputs = layer(outputs)
        settings = {"system": system, "halting": halting, "bound": bound}
        super().__init__(spec, samples, outputs, settings, preset=preset, **kwargs)

    @property
    def head_weights(self) -> list[keras.Variable]:
        return (self.get_layer("classifier") if self.cell is None else self.cell.classifier).weights

    def define_signatures(self) -> dict[str, Signature]:
        if self.cell is None:
            return self._define_full_band_signatures()
        pipeline = create_band_pipeline(self.get_layer("features"), self.get_layer("encoder"))
        return define_band_signatures(
            self.spec, self.log_mel, pipeline, self.cell, self.compute_extra_outputs
        )

    def _define_full_band_signatures(self) -> dict[str, Signature]:
        """`band_K` only copies its band into the carry. The last band, or `finish`, runs the network.

        The carry is the scores, the margin, the spectrum and the layers' states. Skipped bands are zeros.
        """
        log_mel = self.log_mel
        bin_count = log_mel.mel_bins
        band_size = bin_count // BAND_COUNT
        state_shapes = [(FULL_BAND_UNITS,)] * FULL_BAND_LAYERS + list(self.get_layer("encoder").state_shapes)
        state_sizes = [math.prod(shape) for shape in state_shapes]
        carry_sizes = [self.spec.score_count, 1, bin_count, sum(state_sizes)]

        def compute_features(spectra: Any, state: Any) -> tuple[dict[str, Any], Any]:
            features = ops.reshape(self.get_layer("features")(spectra), (-1, bin_count))
            return {"features": features} | self.compute_extra_outputs(spectra), state

        def finish(carry: Any) -> dict[str, Any]:
            *_, spectrum, state_row = split_row(carry, carry_sizes)
            pairs = zip(split_row(state_row, state_sizes), state_shapes, strict=True)
            states = [ops.reshape(state, (1, *shape)) for state, shape in pairs]
            scores, states = self._score_full_band_frame(spectrum, states)
            state_rows = [ops.reshape(state, (1, -1)) for state in states]
            return {"carry": ops.concatenate([scores, ops.ones((1, 1)), spectrum, *state_rows], axis=1)}

        def define_band(band_index: int) -> Signature:
            start = band_index * band_size
            remaining_bins = bin_count - start - band_size

            def copy_band(features: Any, carry: Any) -> dict[str, Any]:
                scores, _, spectrum, state_row = split_row(carry, carry_sizes)
                parts = [spectrum[:, :start], features] if start else [features]
                if remaining_bins:
                    parts.append(ops.zeros((1, remaining_bins)))
                carry = ops.concatenate([scores, -ops.ones((1, 1)), *parts, state_row], axis=1)
                return {"carry": carry} if remaining_bins else finish(carry)

            return Signature(copy_band, {"features": band_size, "carry": sum(carry_sizes)})

        signatures = define_feature_signatures(self.spec, log_mel, compute_features, 0)
        signatures |= {f"band_{index}": define_band(index) for index in range(BAND_COUNT)}
        return signatures | {"finish": Signature(finish, {"carry": sum(carry_sizes)})}

    def _score_full_band_frame(self, spectrum: Any, states: list[Any]) -> tuple[Any, list[Any]]:
        """`spectrum` is (1, mel_bins). `states` are the GRUs' and then the convolutions'."""
        encoded, convolution_states = self.get_layer("encoder").call_streaming(
            ops.reshape(spectrum, (1, 1, -1, 1)), states[FULL_BAND_LAYERS:]
        )
        hidden = ops.reshape(self.get_layer("projection")(ops.reshape(encoded, (BAND_COUNT, -1))), (1, -1))
        gru_states = []
        for index, state in enumerate(states[:FULL_BAND_LAYERS]):
            input_projection = self.get_layer(f"gru_input_{index}")(hidden)
            hidden, _ = self.get_layer(f"gru_{index}").cell(input_projection, [state])
            gru_states.append(hidden)
        return insert_other_score(self.get_layer("classifier")(hidden)), gru_states + convolution_states


@keras.saving.register_keras_serializable(package="tfsed")
class NoOtherSounds(layers.Layer):
    """`insert_other_score` as a layer."""

    def call(self, scores: Any) -> Any:
        return insert_other_score(scores)


def _create_sub_band_layers(system: str, class_count: int, halting: bool, bound: str) -> list[keras.Layer]:
    cell_class = SUB_BAND_CELLS[system]
    settings: dict[str, Any] = {"halting": halting, "memory_steps": MEMORY_FRAMES * BAND_COUNT}
    if issubclass(cell_class, HiDACTCell):
        settings["bound"] = bound
    cell = cell_class(UNITS, class_count, name="cell", **settings)
    stack = [BandSplit(BAND_COUNT, name="features"), GatedBlocks(name="encoder")]
    if cell_class is RandomBandsCell:
        stack.append(RandomBudget())
    return [*stack, HiDACT(cell, True, name="hidact"), PonderCost(PONDER_WEIGHTS.get(system, 0.0))]


def _create_full_band_layers(system: str, class_count: int) -> list[keras.Layer]:
    stack = [
        BandSplit(1, name="features"),
        GatedBlocks(FULL_BAND_KERNELS[system], name="encoder"),
        layers.Reshape((-1, BAND_COUNT, UNITS)),
        layers.Dense(FULL_BAND_CHANNELS, name="projection"),
        layers.Reshape((-1, BAND_COUNT * FULL_BAND_CHANNELS)),
    ]
    for index in range(FULL_BAND_LAYERS):
        stack.append(layers.Dense(3 * FULL_BAND_UNITS, name=f"gru_input_{index}"))
        cell = HalfGRUCell(FULL_BAND_UNITS, memory_steps=MEMORY_FRAMES, name="cell")
        stack.append(QuickRNN(cell, return_sequences=True, name=f"gru_{index}"))
    return [*stack, layers.Dense(class_count, "softmax", name="classifier")]
