"""The `mobile` network."""

from typing import Any

import keras

from tfsed.layers import (
    BandCell,
    BandEncoder,
    BandFeatures,
    HiDACT,
    HiDACTCell,
    PonderCost,
    SigmoidHiDACTCell,
    TimePool,
)
from tfsed.layers.band_features import BAND_COUNT
from tfsed.model_file.spec import Execution, ModelSpec, OutputType
from tfsed.models.band_pipeline import create_band_pipeline
from tfsed.models.front_ends import create_front_end
from tfsed.models.signatures import Signature, define_band_signatures
from tfsed.models.sound_model import SoundModel
from tfsed.presets import MOBILE

PONDER_WEIGHTS = {OutputType.SOFTMAX: 0.06, OutputType.SIGMOID: 0.02}


@keras.saving.register_keras_serializable(package="tfsed")
class BandModel(SoundModel):
    """`LogMel`, `BandFeatures`, `BandEncoder` and a HiDACT cell.

    Input: (batch, samples). Output: (batch, frames, `spec.score_count`).
    With `time_pooling`: from (batch, spectra, 64) to those `scores`, and `tags` (batch, labels).

    Args:
        spec: A spec with 3 bands, which runs by band.
        units: The size of the GRU's state.
        band_units: The size of each band's encoding.
        filters: The count of each band's convolution filters.
        dropout: The encoder's dropout rate.
        masked_bins: The maximum width of training's frequency mask. Spectra inputs are not masked again.
        ponder_weight: `PonderCost`'s weight, or None for the output type's default.
        halting: Whether inference in Keras halts early.
        bound: `HiDACTCell`'s halting bound.
        hidden_units: The size of a hidden layer in the cell's head, or 0 for none.
        frequency_pooling: A method of `FrequencyPool`.
        time_pooling: A method of `TimePool`, to train on clip tags. It needs a sigmoid output.
        preset: The preset whose front end it has.
    """

    cell: BandCell

    def __init__(
        self,
        spec: ModelSpec,
        *,
        units: int = 96,
        band_units: int = 64,
        filters: int = 32,
        dropout: float = 0.05,
        masked_bins: int = 16,
        ponder_weight: float | None = None,
        halting: bool = True,
        bound: str = "exact",
        hidden_units: int = 0,
        frequency_pooling: str = "none",
        time_pooling: str | None = None,
        preset: str = MOBILE,
        **kwargs: Any,
    ) -> None:
        if spec.bands != BAND_COUNT or spec.execution is not Execution.BY_BAND:
            raise ValueError(
                f"`spec` must have {BAND_COUNT} bands and run by band. "
                f"Received: bands={spec.bands}, execution={spec.execution.value}"
            )
        if time_pooling and not spec.overlapping:
            raise ValueError("`time_pooling` needs a spec with a sigmoid output. Received: a softmax output")
        if ponder_weight is None:
            ponder_weight = PONDER_WEIGHTS[spec.output_type]
        encoder_settings: dict[str, Any] = {
            "filters": filters,
            "dropout": dropout,
            "frequency_pooling": frequency_pooling,
        }
        cell_settings: dict[str, Any] = {"halting": halting, "bound": bound, "hidden_units": hidden_units}

        cell = _create_cell(spec, units, cell_settings)
        log_mel = create_front_end(preset, spec)
        if time_pooling:
            inputs = spectra = keras.Input((None, log_mel.mel_bins), name="spectra")
        else:
            inputs = keras.Input((None,), name="samples")
            spectra = log_mel(inputs)
        bands = BandFeatures(masked_bins=0 if time_pooling else masked_bins, name="features")(spectra)
        bands = BandEncoder(band_units, name="encoder", **encoder_settings)(bands)
        outputs = PonderCost(ponder_weight, name="scores")(HiDACT(cell, True, name="hidact")(bands))
        if time_pooling:
            outputs = {"tags": TimePool(time_pooling, name="tags")(outputs), "scores": outputs}

        settings: dict[str, Any] = {"units": units, "band_units": band_units, "masked_bins": masked_bins}
        settings |= {"ponder_weight": ponder_weight, "time_pooling": time_pooling}
        settings |= encoder_settings | cell_settings
        super().__init__(spec, inputs, outputs, settings, preset=preset, **kwargs)

    @property
    def head_weights(self) -> list[keras.Variable]:
        tag_weights = self.get_layer("tags").weights if self.is_weakly_supervised else []
        return self.cell.classifier.weights + tag_weights

    def define_signatures(self) -> dict[str, Signature]:
        pipeline = create_band_pipeline(self.get_layer("features"), self.get_layer("encoder"))
        return define_band_signatures(
            self.spec, self.log_mel, pipeline, self.cell, self.compute_extra_outputs
        )


def _create_cell(spec: ModelSpec, units: int, settings: dict[str, Any]) -> HiDACTCell:
    if spec.overlapping:
        thresholds = spec.halting_thresholds
        return SigmoidHiDACTCell(units, spec.score_count, thresholds=thresholds, name="cell", **settings)
    return HiDACTCell(units, spec.score_count, name="cell", **settings)
