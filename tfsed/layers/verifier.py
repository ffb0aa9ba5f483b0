"""The second stage: one second of log-mel spectra in, one embedding out."""

from typing import Any

import keras
from keras import layers, ops

WINDOW_SPECTRA = 32
EMBEDDING_SIZE = 256
DYNAMIC_RANGE = 16.0  # in nepers of power (70 dB), so that digital silence does not dominate the means
# The filters, kernel size and strides of each convolution. One with no stride is residual.
CONVOLUTIONS = ((24, 4, (2, 2)), (48, 3, (2, 2)), (96, 3, (2, 2)), (96, 3, (1, 1)), (128, 3, (1, 2)))
STEP_UNITS = 320


@keras.saving.register_keras_serializable(package="tfsed")
class VerifierBackbone(layers.Layer):
    """A convolutional network, distilled from YAMNet, whose result does not depend on the input's level.

    Input: (batch, 32, 64) log-mel spectra from `LogMel` with its default settings.
    Output: (batch, 256) embeddings.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        # Each holds a convolution's kernel as a matrix, the only shape that Muon optimizes.
        self.convolutions = [
            layers.Dense(filters, use_bias=False, name=f"convolution_{index}")
            for index, (filters, _, _) in enumerate(CONVOLUTIONS)
        ]
        self.normalizations = [
            layers.BatchNormalization(momentum=0.95, name=f"normalization_{index}")
            for index in range(len(CONVOLUTIONS))
        ]
        self.step_dense = layers.Dense(STEP_UNITS, activation="relu", name="step_dense")
        self.projection = layers.Dense(EMBEDDING_SIZE, use_bias=False, name="projection")
        self.output_normalization = layers.BatchNormalization(
            momentum=0.95, center=False, scale=False, name="whitening"
        )

    def build(self, input_shape: tuple) -> None:
        channel_count = 2
        for convolution, (filters, size, _) in zip(self.convolutions, CONVOLUTIONS, strict=True):
            convolution.build((None, size * size * channel_count))
            channel_count = filters
        self.call(ops.zeros((1, *input_shape[1:])))

    def call(self, spectra: Any, training: bool = False) -> Any:
        spectra = ops.maximum(spectra - ops.max(spectra, axis=(1, 2), keepdims=True), -DYNAMIC_RANGE)
        bin_means = ops.mean(spectra, axis=1, keepdims=True)
        level = ops.mean(bin_means, axis=2, keepdims=True)
        maps = ops.stack([0.3 * (spectra - level), 0.5 * (spectra - bin_means)], axis=-1)
        blocks = zip(self.convolutions, self.normalizations, CONVOLUTIONS, strict=True)
        for convolution, normalization, (filters, size, strides) in blocks:
            kernel = ops.reshape(convolution.kernel, (size, size, -1, filters))
            update = normalization(ops.conv(maps, kernel, strides, "same"), training=training)
            maps = ops.relu(maps + update if strides == (1, 1) else update)
        _, step_count, bin_count, channel_count = maps.shape
        steps = self.step_dense(ops.reshape(maps, (-1, bin_count * channel_count)))
        steps = ops.reshape(steps, (-1, step_count, STEP_UNITS))
        pooled = ops.concatenate([ops.mean(steps, axis=1), ops.max(steps, axis=1)], axis=1)
        return self.output_normalization(self.projection(pooled), training=training)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return input_shape[0], EMBEDDING_SIZE


@keras.saving.register_keras_serializable(package="tfsed")
class VerifierHead(layers.Layer):
    """Classifies the mean of an event's embeddings, with one hidden layer.

    Input: (batch, 256). Output: (batch, classes) sigmoid scores if `overlapping`, and otherwise
    (batch, classes + 1) softmax scores, of which the last is for other sounds.

    Args:
        units: The size of the hidden layer.
        classes: The count of labels.
        overlapping: Whether each class is scored independently.
    """

    def __init__(self, units: int, classes: int, overlapping: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.classes = classes
        self.overlapping = overlapping
        self.hidden = layers.Dense(units, "relu", name="hidden")
        self.classifier = (
            layers.Dense(classes, "sigmoid", name="classifier")
            if overlapping
            else layers.Dense(classes + 1, "softmax", name="classifier")
        )

    def build(self, input_shape: tuple) -> None:
        self.hidden.build(input_shape)
        self.classifier.build((None, self.units))

    def call(self, embeddings: Any) -> Any:
        return self.classifier(self.hidden(standardize_embeddings(embeddings)))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            name: getattr(self, name) for name in ("units", "classes", "overlapping")
        }


def standardize_embeddings(embeddings: Any) -> Any:
    """Scale each row of (batch, size) to an RMS of 1, as a mean of several embeddings is shorter than one."""
    return embeddings * ops.rsqrt(ops.mean(embeddings * embeddings, axis=-1, keepdims=True) + 1e-6)
