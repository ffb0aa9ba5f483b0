"""Normalizing log-mel spectra and splitting them into three bands."""

from itertools import accumulate
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from tfsed.layers.masking import compute_span_mask

SPECTRA_PER_FRAME = 2
BAND_COUNT = 3
BINS_PER_GROUP = 4
CHANNELS = 2 * SPECTRA_PER_FRAME + 1
_MEAN_OF_TWO_BINS = np.tile(np.eye(CHANNELS, dtype="float32") / 2, (2, 1))


@keras.saving.register_keras_serializable(package="tfsed")
class BandFeatures(keras.layers.Layer):
    """Three bands for each frame: the whole spectrum downsampled by two, its low half, and its high half.

    Each mel bin has five channels: the frame's two spectra less their mean level, the same less an
    exponential moving average (EMA) of the spectrum, and the level. Bands are cut into groups of 4 bins.

    Input: (batch, spectra, mel_bins). Output: (batch, spectra // 2, 3, mel_bins // 8, 20).

    Args:
        ema_rate: The weight of each new frame in the EMA.
        masked_bins: The maximum width of the frequency mask that training applies to each example.
    """

    def __init__(self, *, ema_rate: float = 0.1, masked_bins: int = 16, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.ema_rate = ema_rate
        self.masked_bins = masked_bins
        self.seed_generator = keras.random.SeedGenerator()

    def call(self, spectra: Any, training: bool = False) -> Any:
        frames = self._split_frames(spectra)
        increments = ops.transpose(self._compute_increments(frames), (1, 0, 2))
        _, states = ops.scan(
            lambda state, increment: 2 * (self._update_ema(state, increment),),
            ops.zeros_like(increments[0]),
            increments,
        )
        return self._compute_bands(frames, ops.transpose(states, (1, 0, 2)), training)

    def get_state_size(self, mel_bins: int) -> int:
        """Return the size of `call_streaming`'s state."""
        return mel_bins + 1

    def call_streaming(self, spectra: Any, state: Any) -> tuple[Any, Any]:
        """Process a block of frames with no loop operator.

        Args:
            spectra: (batch, spectra, mel_bins), with a static shape.
            state: (batch, `get_state_size(mel_bins)`), zeros at the start of a stream.

        Returns:
            The layer's output, and the next state.
        """
        frames = self._split_frames(spectra)
        batch_size, size = state.shape
        frame_count = frames.shape[1]
        # Frame by frame, so that every block size rounds the same way. int8 would magnify a difference.
        row = ops.reshape(self._compute_increments(frames), (batch_size, -1))
        increments = [row[:, index * size : (index + 1) * size] for index in range(frame_count)]
        _, *states = accumulate(increments, self._update_ema, initial=state)
        stacked = ops.reshape(ops.concatenate(states, axis=1), (batch_size, frame_count, size))
        return self._compute_bands(frames, stacked, False), states[-1]

    def _split_frames(self, spectra: Any) -> Any:
        batch_size, spectrum_count, bin_count = ops.shape(spectra)
        frame_count = spectrum_count // SPECTRA_PER_FRAME
        shape = (batch_size, frame_count, SPECTRA_PER_FRAME, bin_count)
        return ops.reshape(spectra[:, : frame_count * SPECTRA_PER_FRAME], shape)

    def _compute_increments(self, frames: Any) -> Any:
        """What each frame adds to the EMA. The last column sums the weights, for bias correction."""
        spectrum = ops.mean(frames, axis=2)
        return self.ema_rate * ops.pad(spectrum, [[0, 0], [0, 0], [0, 1]], constant_values=1.0)

    def _update_ema(self, state: Any, increment: Any) -> Any:
        return (1 - self.ema_rate) * state + increment

    def _compute_bands(self, frames: Any, states: Any, training: bool) -> Any:
        batch_size, frame_count, _, bin_count = ops.shape(frames)
        level = ops.mean(frames, axis=(2, 3), keepdims=True)
        contrast = frames - ops.expand_dims(states[..., :-1] / states[..., -1:], 2)
        channels = ops.clip(ops.concatenate([0.4 * (frames - level), 0.5 * contrast], axis=2), -4, 4)
        if training and self.masked_bins:
            channels = self._mask_frequencies(channels)
        level_channel = level * np.full(bin_count, 0.15, "float32") + 1.6  # LiteRT is slow at `broadcast_to`.
        by_bin = ops.transpose(ops.concatenate([channels, level_channel], axis=2), (0, 1, 3, 2))

        pairs = ops.reshape(by_bin, (-1, 2 * CHANNELS))
        downsampled = ops.reshape(ops.matmul(pairs, _MEAN_OF_TWO_BINS), (-1, bin_count // 2, CHANNELS))
        bands = ops.concatenate([downsampled, ops.reshape(by_bin, (-1, bin_count, CHANNELS))], axis=1)
        return ops.reshape(bands, (batch_size, frame_count, *_get_frame_shape(bin_count)))

    def _mask_frequencies(self, channels: Any) -> Any:
        batch_size, *_, bin_count = ops.shape(channels)
        center, width = ops.unstack(keras.random.uniform((2, batch_size, 1, 1, 1), seed=self.seed_generator))
        width = width * self.masked_bins
        mask = compute_span_mask(bin_count, center * bin_count - width / 2, width)
        return channels * (1 - ops.cast(mask, "float32"))

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        batch_size, spectrum_count, bin_count = input_shape
        frame_count = spectrum_count and spectrum_count // SPECTRA_PER_FRAME
        return batch_size, frame_count, *_get_frame_shape(bin_count)

    def get_config(self) -> dict[str, Any]:
        # .keras files store `ema_rate` as "adaptation".
        return super().get_config() | {"adaptation": self.ema_rate, "masked_bins": self.masked_bins}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        config = dict(config)
        return cls(ema_rate=config.pop("adaptation"), **config)


def _get_frame_shape(bin_count: int) -> tuple[int, int, int]:
    return BAND_COUNT, bin_count // 2 // BINS_PER_GROUP, BINS_PER_GROUP * CHANNELS
