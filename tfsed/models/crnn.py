"""The CRNN of the frequency-axis pooling paper, and a small one."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import layers, ops

from tfsed.layers import FrequencyPool, TimePool, WindowContrast
from tfsed.model_file.spec import Execution, ModelSpec
from tfsed.models.signatures import Signature
from tfsed.models.sound_model import SoundModel
from tfsed.presets import DEFAULT_POOLING, get_preset


@keras.saving.register_keras_serializable(package="tfsed")
class CRNN(SoundModel):
    """Convolution blocks, frequency pooling, a bidirectional GRU, frame scores and time pooling.

    Input: (batch, spectra, 64), from `log_mel`.
    Outputs: `tags` (batch, labels) and `scores` (batch, frames, labels).

    Args:
        spec: A spec that runs by window.
        small: The paper's network has two convolutions in each block, and normalizes each mel bin. The
            small one has one convolution in each block, fewer spectra a second, and `WindowContrast`.
        channels: The width of each of the four blocks, or None for the default of that size.
        units: The size of each direction's GRU, or None for the default of that size.
        frequency_pooling: A method of `FrequencyPool`.
        time_pooling: A method of `TimePool`.
        preset: The preset whose front end it has, or None for that of its size.
    """

    def __init__(
        self,
        spec: ModelSpec,
        *,
        small: bool = False,
        channels: Sequence[int] | None = None,
        units: int | None = None,
        frequency_pooling: str = DEFAULT_POOLING,
        time_pooling: str = DEFAULT_POOLING,
        preset: str | None = None,
        **kwargs: Any,
    ) -> None:
        if spec.execution is not Execution.BY_WINDOW:
            raise ValueError(f"`spec` must run by window. Received: execution={spec.execution.value}")
        preset = preset or ("crnn-small" if small else "crnn")
        channels = list(channels or ((16, 32, 64, 96) if small else (64, 128, 256, 512)))
        units = units or (64 if small else 256)

        spectra = keras.Input((None, get_preset(preset).front_end.mel_bins), name="spectra")
        frames = _apply_backbone(spectra, small, channels, units, frequency_pooling)
        bias = keras.initializers.Constant(-2.0)  # Most classes are absent from most frames.
        scores = layers.Dense(len(spec.labels), "sigmoid", bias_initializer=bias, name="scores")(frames)
        tags = TimePool(time_pooling, name="tags")(scores, frames)

        settings = {"small": small, "channels": channels, "units": units}
        settings |= {"frequency_pooling": frequency_pooling, "time_pooling": time_pooling}
        super().__init__(spec, spectra, {"tags": tags, "scores": scores}, settings, preset=preset, **kwargs)

    @property
    def head_weights(self) -> list[keras.Variable]:
        return self.get_layer("scores").weights + self.get_layer("tags").weights

    def create_frame_scorer(self) -> keras.Model:
        scores = self.output["scores"]
        repeated_tags = 0 * scores + self.output["tags"][:, None]
        return keras.Model(self.input, ops.concatenate([scores, repeated_tags], axis=-1))

    def define_signatures(self) -> dict[str, Signature]:
        log_mel = self.log_mel
        window_frames = self.spec.window_frames

        def score_window(samples: Any) -> dict[str, Any]:
            outputs = self(log_mel(samples), training=False)
            return outputs | {"scores": ops.reshape(outputs["scores"], (window_frames, -1))}

        return {"window": Signature(score_window, {"samples": window_frames * self.spec.frame_samples})}


def _apply_backbone(
    spectra: Any, small: bool, channels: list[int], units: int, frequency_pooling: str
) -> Any:
    """From (batch, spectra, mel_bins) to (batch, frames, 2 * units)."""
    if small:
        maps = WindowContrast()(spectra)
        pool_sizes = [(2, 2), (2, 2), (1, 2), (1, 1)]
    else:
        maps = ops.expand_dims(layers.BatchNormalization(momentum=0.9, name="input_norm")(spectra), -1)
        pool_sizes = [(2, 2), (2, 2), (2, 2), (1, 1)]
    for block, (filters, pool_size) in enumerate(zip(channels, pool_sizes, strict=True)):
        for index in range(1 if small else 2):
            suffix = f"{block}_{index}"
            maps = layers.Conv2D(filters, 3, padding="same", use_bias=False, name=f"conv_{suffix}")(maps)
            maps = layers.ReLU()(layers.BatchNormalization(momentum=0.9, name=f"norm_{suffix}")(maps))
        if max(pool_size) > 1:
            maps = layers.AveragePooling2D(pool_size)(maps)
    frames = FrequencyPool(frequency_pooling, name="frequency_pool")(maps)
    return layers.Bidirectional(layers.GRU(units, return_sequences=True, name="gru"), name="recurrent")(
        frames
    )
