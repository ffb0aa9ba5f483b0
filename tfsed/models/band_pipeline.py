"""The `BandPipeline` of tfsed's own networks."""

import math
from typing import Any

import keras
from keras import ops

from tfsed.layers import BandFeatures
from tfsed.models.signatures import BandPipeline


def create_band_pipeline(features: keras.Layer, encoder: keras.Layer) -> BandPipeline:
    """Describe two consecutive layers of a functional model.

    Args:
        features: Maps spectra to (batch, frames, bands, ...). Only `BandFeatures` may have state.
        encoder: Has `encode_band` and `units`, as `BandEncoder` does.

    Returns:
        The pipeline, with `features` as its shared stage.
    """
    band_count, *band_shape = encoder.input.shape[2:]
    band_size = math.prod(band_shape)
    state_size = (
        features.get_state_size(features.input.shape[-1]) if isinstance(features, BandFeatures) else 0
    )

    def compute_rows(spectra: Any, state: Any) -> tuple[Any, Any]:
        bands, state = features.call_streaming(spectra, state) if state_size else (features(spectra), state)
        return ops.reshape(bands, (-1, band_count * band_size)), state

    def encode_band(band_index: int, rows: Any) -> Any:
        encoded = encoder.encode_band(band_index, ops.reshape(rows, (1, rows.shape[0], *band_shape)))
        return ops.reshape(encoded, (-1, encoder.units))

    return BandPipeline(compute_rows, state_size, band_size, encode_band)
