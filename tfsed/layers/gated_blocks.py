"""The HiDACT paper's features: equal bands of log-mel, and gated convolutions within each."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

CHANNELS = (16, 32, 64, 128)
# Gains of the initial weights. Each gate halves its signal, and a small signal leaves the blocks linear.
CONVOLUTION_GAIN = 2.2
GATE_GAIN = 2.0


@keras.saving.register_keras_serializable(package="tfsed")
class BandSplit(keras.layers.Layer):
    """Splits spectra into equal bands, scaled so that noise at -34 dBFS is near zero.

    Input: (batch, frames, mel_bins). Output: (batch, frames, bands, mel_bins // bands, 1).

    Args:
        bands: The count of bands, which must divide `mel_bins`.
    """

    def __init__(self, bands: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.bands = bands

    def build(self, input_shape: tuple) -> None:
        if self.bands < 1 or input_shape[2] % self.bands:
            raise ValueError(
                f"`bands` must divide the {input_shape[2]} mel bins. Received: bands={self.bands}"
            )

    def call(self, spectra: Any) -> Any:
        shape = (*ops.shape(spectra)[:2], self.bands, spectra.shape[2] // self.bands, 1)
        return ops.reshape(0.5 * spectra + 3.3, shape)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"bands": self.bands}


@keras.saving.register_keras_serializable(package="tfsed")
class GatedBlocks(keras.layers.Layer):
    """Four blocks, each a convolution, a sigmoid context gate, and average pooling by two in frequency.

    All bands share the weights. `state_shapes` has the shape of each convolution's streaming state.

    Input: (batch, frames, bands, bins, 1). Output: (batch, frames, bands, bins // 16 * 128).

    Args:
        kernel: The kernel size in time and frequency. Above 1 it is causal, and needs a single band.
    """

    def __init__(self, kernel: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.kernel = kernel

    def build(self, input_shape: tuple) -> None:
        self.convolutions: list[keras.Layer] = []  # .keras files store weights under this name.
        self.state_shapes: list[tuple[int, int, int]] = []
        bin_count = input_shape[3]
        input_channels = 1
        for channels in CHANNELS:
            self._add_convolution(bin_count, input_channels, channels, CONVOLUTION_GAIN)
            self._add_convolution(bin_count, channels, channels, GATE_GAIN)
            bin_count //= 2
            input_channels = channels
        self.units = bin_count * input_channels

    def _add_convolution(self, bin_count: int, input_channels: int, channels: int, gain: float) -> None:
        is_first = not self.convolutions
        options = {
            "kernel_initializer": keras.initializers.VarianceScaling(1.0 if is_first else gain**2),
            "bias_initializer": keras.initializers.RandomNormal(stddev=1.0) if is_first else "zeros",
            "name": f"convolution_{len(self.convolutions)}",
        }
        if self.kernel == 1:
            layer = keras.layers.Dense(channels, **options)
            layer.build((None, input_channels))
        else:
            layer = keras.layers.Conv2D(channels, self.kernel, **options)
            layer.build((None, None, None, input_channels))
            self.state_shapes.append((self.kernel - 1, bin_count, input_channels))
        self.convolutions.append(layer)

    def call_streaming(self, maps: Any, states: Sequence[Any] | None) -> tuple[Any, list]:
        """Encode one band.

        Args:
            maps: (batch, frames, bins, 1).
            states: A tensor (batch, *shape) for each of `state_shapes`, or None at the start of a stream.

        Returns:
            The features (batch, frames, units), and the next states.
        """
        batch_size, frame_count, bin_count, _ = ops.shape(maps)
        context = self.kernel - 1
        next_states: list[Any] = []

        def convolve(layer: Any, values: Any) -> Any:
            if not context:
                return layer(ops.reshape(values, (-1, values.shape[-1])))
            if states is None:
                values = ops.pad(values, [[0, 0], [context, 0], [0, 0], [0, 0]])
            else:
                values = ops.concatenate([states[len(next_states)], values], axis=1)
            next_states.append(values[:, -context:])
            return layer(ops.pad(values, [[0, 0], [0, 0], [context // 2] * 2, [0, 0]]))

        for convolution, gate in zip(self.convolutions[::2], self.convolutions[1::2], strict=True):
            maps = convolve(convolution, maps)
            channels = maps.shape[-1]
            pairs = ops.reshape(maps * ops.sigmoid(convolve(gate, maps)), (-1, 2 * channels))
            bin_count //= 2
            pooled = 0.5 * (pairs[:, :channels] + pairs[:, channels:])
            maps = ops.reshape(pooled, (batch_size, frame_count, bin_count, channels))
        return ops.reshape(maps, (batch_size, frame_count, self.units)), next_states

    def encode_band(self, band_index: int, maps: Any) -> Any:
        """Encode one band, from (batch, frames, bins, 1) to (batch, frames, units)."""
        return self.call_streaming(maps, None)[0]

    def call(self, inputs: Any) -> Any:
        batch_size, frame_count, band_count, bin_count, _ = ops.shape(inputs)
        maps = ops.reshape(inputs, (batch_size, frame_count * band_count, bin_count, 1))
        return ops.reshape(self.encode_band(0, maps), (batch_size, frame_count, band_count, self.units))

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return *input_shape[:3], self.units

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"kernel": self.kernel}
