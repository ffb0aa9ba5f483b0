"""SpecAugment's masks, for layers and for `tf.data` pipelines."""

from typing import Any

from keras import ops


def compute_span_mask(size: Any, start: Any, width: Any) -> Any:
    """Mark a span of indices on the last axis. The caller draws `start` and `width` from its own generator.

    Args:
        size: The length of the axis, in mel bins or spectra.
        start: The span's first index, as a float, shaped (..., 1). The span may pass either end of the axis.
        width: The span's length, as a float, shaped (..., 1).

    Returns:
        Booleans shaped (..., size), true inside the span.
    """
    offsets = ops.arange(size, dtype="float32") - start
    return ops.logical_and(offsets >= 0, offsets < width)
