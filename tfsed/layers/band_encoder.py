"""Encoding each band's groups of mel bins as the recurrent cell's input."""

from typing import Any

import keras
from keras import ops

from tfsed.layers.pooling import FrequencyPool


@keras.saving.register_keras_serializable(package="tfsed")
class BandEncoder(keras.layers.Layer):
    """For each band, its own convolution along frequency, a `FrequencyPool`, and its own dense layer.

    Input: (batch, frames, bands, groups, features). Output: (batch, frames, bands, units).

    Args:
        units: The size of a band's output.
        filters: The count of convolution filters. Each spans two adjacent groups.
        dropout: The dropout rate before the dense layer.
        frequency_pooling: A method of `FrequencyPool`. `none` keeps each filter's position in frequency.
    """

    def __init__(
        self,
        units: int,
        *,
        filters: int = 32,
        dropout: float = 0.05,
        frequency_pooling: str = "none",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.filters = filters
        self.dropout = dropout
        self.frequency_pooling = frequency_pooling

    def build(self, input_shape: tuple) -> None:
        *_, band_count, group_count, feature_count = input_shape
        # .keras files store weights under these attributes' names.
        # One dropout mask serves all of an example's frames: one for each costs a third of a training step.
        self.drop = keras.layers.Dropout(self.dropout, noise_shape=(None, 1, None))
        bands = range(band_count)
        self.sliding = [keras.layers.Dense(self.filters, "relu", name=f"convolution_{b}") for b in bands]
        self.summing = [keras.layers.Dense(self.units, "relu", name=f"projection_{b}") for b in bands]
        self.pool = FrequencyPool(self.frequency_pooling, name="pool")
        self.pool.build((None, None, group_count - 1, self.filters))
        pooled_size = self.filters * (group_count - 1 if self.frequency_pooling == "none" else 1)
        for convolution, projection in zip(self.sliding, self.summing, strict=True):
            convolution.build((None, 2 * feature_count))
            projection.build((None, pooled_size))

    def encode_band(self, band_index: int, groups: Any, training: bool = False) -> Any:
        """Encode one band, from (batch, frames, groups, features) to (batch, frames, units)."""
        batch_size, frame_count, group_count, feature_count = ops.shape(groups)
        dense = self.sliding[band_index]
        if training:  # XLA is slow at a convolution's gradient, and LiteRT at copying the pairs.
            pairs = ops.concatenate([groups[:, :, :-1], groups[:, :, 1:]], axis=-1)
            filtered = dense(ops.reshape(pairs, (-1, 2 * feature_count)))
        else:
            kernel = ops.reshape(dense.kernel, (1, 2, feature_count, self.filters))
            filtered = dense.activation(ops.conv(groups, kernel, data_format="channels_last") + dense.bias)
        pooled = self.pool(ops.reshape(filtered, (batch_size, frame_count, group_count - 1, self.filters)))
        rows = ops.reshape(self.drop(pooled, training=training), (-1, pooled.shape[-1]))
        return ops.reshape(self.summing[band_index](rows), (batch_size, frame_count, self.units))

    def call(self, inputs: Any, training: bool = False) -> Any:
        bands = enumerate(ops.unstack(inputs, axis=2))
        return ops.stack([self.encode_band(index, groups, training) for index, groups in bands], axis=2)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return *input_shape[:3], self.units

    def get_config(self) -> dict[str, Any]:
        names = ("units", "filters", "dropout", "frequency_pooling")
        return super().get_config() | {name: getattr(self, name) for name in names}
