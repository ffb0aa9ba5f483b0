"""Normalizing a window of spectra for gain, frequency response and stationary noise."""

from typing import Any

import keras
from keras import ops


@keras.saving.register_keras_serializable(package="tfsed")
class WindowContrast(keras.layers.Layer):
    """Two channels: the spectra less the window's mean, which keeps steady sounds, and less each bin's mean.

    Input: (batch, spectra, mel_bins). Output: (batch, spectra, mel_bins, 2).
    """

    def call(self, spectra: Any) -> Any:
        bin_means = ops.mean(spectra, axis=1, keepdims=True)
        level = ops.mean(bin_means, axis=2, keepdims=True)
        return ops.clip(ops.stack([0.3 * (spectra - level), 0.5 * (spectra - bin_means)], axis=-1), -4, 4)
