"""A user's own functional model, as one that tfsed can export."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import keras

from tfsed.errors import TfsedError
from tfsed.layers import BandCell, LogMel
from tfsed.model_file.spec import EXTRA_SCORE_COUNT, Decoding, Execution, ModelSpec, OutputType, get_kind
from tfsed.models.network_split import split_network
from tfsed.models.signatures import Signature, define_band_signatures, insert_other_score
from tfsed.models.sound_model import SoundModel
from tfsed.presets import MOBILE, PRESETS


def from_keras(network: keras.Model, labels: Sequence[str]) -> "CustomModel":
    """Attach labels and default decoding to your own model, so that it can be tuned, saved and exported.

    Args:
        network: A functional model that maps samples (batch, None) through one `LogMel`, then layers that
            process each frame alone, then one `keras.layers.RNN` or `HiDACT` around a `BandCell`.
        labels: The class names. A softmax cell has one more class, background, or two more: other sounds
            and then background. A sigmoid cell has one class for each label.

    Returns:
        A model that shares its weights with `network`.

    Raises:
        TfsedError: If `network` cannot run frame by frame with the same result.
    """
    if isinstance(labels, str) or not all(isinstance(label, str) and label for label in labels):
        raise TfsedError(f"`labels` must be a list of class names. Received: labels={labels!r:.80}")
    split = split_network(network)
    output_type = _get_output_type(split.cell, len(labels))
    try:
        decoding = PRESETS[MOBILE].overlap_decoding if output_type is OutputType.SIGMOID else Decoding()
        spec = ModelSpec(
            tuple(labels),
            split.log_mel.sample_rate,
            split.frame_samples,
            split.band_count,
            (decoding,) * len(labels),
            kind=get_kind(output_type, Execution.BY_BAND),
        )
        if spec.overlapping and split.cell.thresholds is not None:
            pairs = zip(*split.cell.thresholds.reshape(2, -1).tolist(), strict=True)
            rules = (replace(decoding, threshold=high, low_threshold=low) for high, low in pairs)
            spec = replace(spec, decoding=tuple(rules))
    except ValueError as error:
        raise TfsedError(f"the model and its `labels` do not fit a model file: {error}") from error
    return CustomModel(spec, network=network)


def _get_output_type(cell: BandCell, label_count: int) -> OutputType:
    extra_count = cell.classes - label_count
    if cell.activation == "softmax" and extra_count in (1, EXTRA_SCORE_COUNT):
        return OutputType.SOFTMAX
    if cell.activation == "sigmoid" and extra_count == 0:
        return OutputType.SIGMOID
    raise TfsedError(
        "the cell must be softmax, with a class for each label and a last one for background, or sigmoid, "
        f"with a class for each label. Received: activation={cell.activation!r}, classes={cell.classes}, "
        f"and {label_count} labels"
    )


@keras.saving.register_keras_serializable(package="tfsed")
class CustomModel(SoundModel):
    """The result of `from_keras`. It has the layers, inputs and outputs of `network`."""

    cell: BandCell

    def __init__(
        self, spec: ModelSpec, *, network: keras.Model, preset: str = "custom", **kwargs: Any
    ) -> None:
        super().__init__(spec, network.input, network.output, {}, preset=preset, **kwargs)

    @property
    def log_mel(self) -> LogMel:
        return next(layer for layer in self.layers if isinstance(layer, LogMel))

    @property
    def head_weights(self) -> list[keras.Variable]:
        return self.cell.classifier.weights

    def create_frame_scorer(self) -> keras.Model:
        [rnn] = [layer for layer in self.layers if getattr(layer, "cell", None) is self.cell]
        scores = keras.tree.flatten(rnn.output)[0][..., : self.cell.classes]
        if self.cell.classes < self.spec.score_count:
            scores = insert_other_score(scores)
        return keras.Model(self.input, scores)

    def define_signatures(self) -> dict[str, Signature]:
        pipeline = split_network(self).pipeline
        return define_band_signatures(
            self.spec, self.log_mel, pipeline, self.cell, self.compute_extra_outputs
        )

    def get_config(self) -> dict[str, Any]:
        network = keras.Model(self.input, self.output, name="network")
        return super().get_config() | {"network": keras.saving.serialize_keras_object(network)}
