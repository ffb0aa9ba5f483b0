"""Pooling along frequency and along time, as in Table I of the frequency-axis pooling paper."""

from typing import Any

import keras
from keras import ops

from tfsed.presets import DEFAULT_POOLING, FREQUENCY_POOLINGS, TIME_POOLINGS

EPSILON = 1e-7  # ReLU gives all zeros in silence, and their weights then sum to zero.


class _Pool(keras.layers.Layer):
    """Pools the second-to-last axis."""

    methods: tuple[str, ...]
    ranks: tuple[int, ...]

    def __init__(self, method: str = DEFAULT_POOLING, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if method not in self.methods:
            raise ValueError(
                f"`method` must be one of {', '.join(self.methods)}. Received: method={method!r}"
            )
        self.method = method

    def build(self, values_shape: tuple, features_shape: tuple | None = None) -> None:
        if len(values_shape) not in self.ranks:
            ranks = " or ".join(map(str, self.ranks))
            raise ValueError(f"The input must have {ranks} axes. Received: shape={values_shape}")
        if self.method == "attention":
            self.attention = keras.layers.Dense(values_shape[-1], name="attention")
            self.attention.build(features_shape or values_shape)

    def call(self, values: Any, features: Any = None) -> Any:
        axis = len(values.shape) - 2
        if self.method == "none":
            return ops.reshape(values, (*ops.shape(values)[:axis], values.shape[-2] * values.shape[-1]))
        if self.method == "average":
            return ops.mean(values, axis=axis)
        if self.method == "max":
            return ops.max(values, axis=axis)
        weights = values
        if self.method == "attention":
            weights = ops.exp(ops.clip(self.attention(values if features is None else features), -10, 10))
        return ops.sum(values * weights, axis=axis) / (ops.sum(weights, axis=axis) + EPSILON)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"method": self.method}


@keras.saving.register_keras_serializable(package="tfsed")
class FrequencyPool(_Pool):
    """Removes the frequency axis of a feature map.

    Input: (batch, frames, bins, channels), or (batch, frames, bands, bins, channels) to pool each band.
    Output: the same without `bins`. With `none`, the last axis is bins * channels.

    Args:
        method: `average`; `linear_softmax`, which weights each value by itself, so values must not be
            negative; `attention`, which learns the weights; or `none`, which flattens bins into channels.
    """

    methods = FREQUENCY_POOLINGS
    ranks = (4, 5)


@keras.saving.register_keras_serializable(package="tfsed")
class TimePool(_Pool):
    """Pools frame scores into clip scores.

    Inputs: scores (batch, frames, classes), and optional `features` (batch, frames, any).
    Output: (batch, classes).

    Args:
        method: `average`, `max`, `linear_softmax` or `attention`. Attention computes its weights from
            `features`, or from the scores if there are none.
    """

    methods = TIME_POOLINGS
    ranks = (3,)
