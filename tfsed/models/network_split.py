"""Splitting a user's functional model into a front end, a shared stage, a per-band stage and a cell.

Each split is tested on random input, so it holds for any layer, whatever its class.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from tfsed.errors import TfsedError
from tfsed.layers import BandCell, BandEncoder, BandFeatures, LogMel
from tfsed.layers.band_features import SPECTRA_PER_FRAME
from tfsed.models.signatures import BandPipeline

TEST_STEPS = 240  # the length of the test input, which the usual pooling sizes divide
TEST_FRAMES = 4
BAND_AXIS = 2


class NetworkSplit(NamedTuple):
    log_mel: LogMel
    pipeline: BandPipeline
    cell: BandCell
    frame_samples: int
    band_count: int


class _BandStage(NamedTuple):
    """The layers that run separately for each band."""

    source: Any  # the symbolic tensor that they start from
    has_band_axis: bool  # if so, a band takes its slice of `source`, and if not, all of it
    encode: Callable[[int, Any], Any]  # from a band's index and input to its features


def split_network(network: keras.Model) -> NetworkSplit:
    """Split a functional model, with as many layers as possible in the per-band stage.

    Args:
        network: As for `from_keras`.

    Returns:
        Parts that share their weights with `network`.

    Raises:
        TfsedError: If it cannot run frame by frame with the same result.
    """
    log_mel, rnn = _find_layers(network)
    _check_input_and_output(network, log_mel, rnn)
    # `BandFeatures` is the one layer whose state a stream carries, so the stateless layers start after it.
    features = next(
        (
            layer
            for layer in network.layers
            if isinstance(layer, BandFeatures) and layer.input is log_mel.output
        ),
        None,
    )
    start = (log_mel if features is None else features).output
    encoder = _extract_model(start, rnn.input)
    if encoder is None:
        raise TfsedError(
            f"the cell's input must be computed from the output of {(features or log_mel).name!r} alone"
        )
    inputs = np.random.default_rng(0).normal(-4, 3, (1, TEST_STEPS, *start.shape[2:])).astype("float32")
    frame_count = encoder(inputs).shape[1]
    steps_per_frame = max(round(TEST_STEPS / frame_count), 1)
    inputs = inputs[:, : TEST_FRAMES * steps_per_frame]
    _check_frames_independent(network, start, rnn.input, inputs, steps_per_frame)

    band_count, feature_count = rnn.input.shape[BAND_AXIS:]
    stage = _find_band_stage(network, start, rnn.input, inputs)
    shared_stage = _extract_model(start, stage.source)
    frame_values = shared_stage(inputs[:, :steps_per_frame])
    row_size = math.prod(frame_values.shape)
    band_shape = stage.source.shape[BAND_AXIS + stage.has_band_axis :]

    def compute_rows(spectra: Any, state: Any) -> tuple[Any, Any]:
        if features is not None:
            spectra, state = features.call_streaming(spectra, state)
        rows = ops.reshape(shared_stage(spectra), (-1, row_size))
        return (rows if stage.has_band_axis else ops.concatenate([rows] * band_count, axis=1)), state

    def encode_band(band_index: int, rows: Any) -> Any:
        return ops.reshape(
            stage.encode(band_index, ops.reshape(rows, (1, -1, *band_shape))), (-1, feature_count)
        )

    state_size = 0 if features is None else features.get_state_size(log_mel.mel_bins)
    band_size = row_size // band_count if stage.has_band_axis else row_size
    spectra_per_frame = steps_per_frame * (1 if features is None else SPECTRA_PER_FRAME)
    pipeline = BandPipeline(compute_rows, state_size, band_size, encode_band)
    return NetworkSplit(log_mel, pipeline, rnn.cell, spectra_per_frame * log_mel.hop_samples, band_count)


def _find_layers(network: keras.Model) -> tuple[LogMel, keras.layers.RNN]:
    if not isinstance(network, keras.Function):
        raise TfsedError(
            "`model` must be a functional model, as from keras.Model(inputs, outputs). "
            f"Received: a {type(network).__name__}"
        )
    log_mels = [layer for layer in network.layers if isinstance(layer, LogMel)]
    rnns = [layer for layer in network.layers if isinstance(getattr(layer, "cell", None), BandCell)]
    if len(log_mels) != 1 or len(rnns) != 1:
        raise TfsedError(
            "the model itself must have one LogMel layer and one RNN or HiDACT around a BandCell. "
            f"Received: {len(log_mels)} and {len(rnns)}"
        )
    [rnn] = rnns
    if rnn.go_backwards or rnn.stateful or not rnn.return_sequences or keras.tree.is_nested(rnn.input):
        raise TfsedError(
            f"the layer {rnn.name!r} must have return_sequences=True, and none of go_backwards, stateful, "
            "a mask and an initial_state"
        )
    return log_mels[0], rnn


def _check_input_and_output(network: keras.Model, log_mel: LogMel, rnn: keras.layers.RNN) -> None:
    """A model file gives samples straight to the front end, and scores straight from the cell."""
    shapes = [tensor.shape for tensor in network.inputs]
    if shapes != [(None, None)]:
        raise TfsedError(
            f"the model's one input must be keras.Input((None,)): any count of samples. Received: {shapes}"
        )
    before = _extract_model(network.inputs[0], log_mel.input)
    if before is None:
        raise TfsedError(f"the layer {log_mel.name!r} must not be called in another model; create a new one")
    random = np.random.default_rng(0)
    samples = random.normal(0, 0.1, (1, TEST_STEPS)).astype("float32")
    if not _is_close(before(samples), samples):
        raise TfsedError("no layer before LogMel may change the samples at inference; move it after LogMel")
    packed = random.uniform(size=(1, TEST_FRAMES, rnn.cell.output_size)).astype("float32")
    heads = [_extract_model(keras.tree.flatten(rnn.output)[0], output) for output in network.outputs]
    outputs = [head(packed) for head in heads if head is not None]
    if not any(_is_close(output, packed) or _is_close(output, packed[..., :-2]) for output in outputs):
        raise TfsedError(
            "one of the model's outputs must be the cell's scores, since halting depends on them; "
            f"put only PonderCost after the layer {rnn.name!r}"
        )


def _check_frames_independent(
    network: keras.Model, start: Any, end: Any, inputs: np.ndarray, steps_per_frame: int
) -> None:
    """Refuse layers between `start` and `end` that give a frame other values when it comes alone."""
    frames = np.split(inputs, inputs.shape[1] // steps_per_frame, axis=1)

    def is_independent(model: keras.Model) -> bool:
        try:
            return _is_close(np.concatenate([model(frame) for frame in frames], axis=1), model(inputs))
        except Exception:  # A layer that needs a longer input raises its backend's own error.
            return False

    if is_independent(_extract_model(start, end)):
        return
    models = ((layer, _extract_model(start, layer.output)) for layer in network.operations)
    names = (layer.name for layer, model in models if model is not None and not is_independent(model))
    name = next(names, end.name)
    raise TfsedError(
        f"the layer {name!r} mixes different frames, so the model cannot run frame by frame. Between LogMel "
        "and the cell, give kernels a size of 1 in time, or a stride in time that equals their size"
    )


def _find_band_stage(network: keras.Model, start: Any, end: Any, inputs: np.ndarray) -> _BandStage:
    """Find the trailing layers that all bands share, and then any that differ from band to band."""
    band_count = end.shape[BAND_AXIS]
    # (batch, time, ...) tensors that the cell's input can be computed from alone, from first to last
    candidates = [
        operation
        for operation in network.operations
        if _is_time_series(operation.output)
        and _extract_model(start, operation.output) is not None
        and _extract_model(operation.output, end) is not None
    ]
    for operation in candidates:
        shape = operation.output.shape
        if len(shape) > BAND_AXIS + 1 and shape[BAND_AXIS] == band_count:
            tail: Any = _restrict_to_one_band(
                operation.output, end, _extract_model(start, operation.output)(inputs)
            )
            if tail is not None:
                break
    else:  # The last layer was first called in another model, so its `output` is that model's.
        return _BandStage(end, True, lambda _, band: band)
    band_shape = (1, -1, 1, *shape[BAND_AXIS + 1 :])

    def apply_tail(band: Any) -> Any:
        return tail(ops.reshape(band, band_shape))

    if isinstance(operation, BandEncoder):
        return _BandStage(
            operation.input, True, lambda index, band: apply_tail(operation.encode_band(index, band))
        )
    branches = keras.tree.flatten(operation.input)
    is_stack = type(operation).__name__ in ("Stack", "Concatenate") and len(branches) == band_count
    if is_stack and operation.axis % len(shape) == BAND_AXIS:
        sources = [candidate.output for candidate in candidates]
        source = next(
            tensor
            for tensor in reversed(sources)
            if all(_extract_model(tensor, branch) for branch in branches)
        )
        encoders = [_extract_model(source, branch) for branch in branches]
        return _BandStage(source, False, lambda index, values: apply_tail(encoders[index](values)))
    return _BandStage(operation.output, True, lambda _, band: apply_tail(band))


def _restrict_to_one_band(start: Any, end: Any, values: Any) -> Callable[[Any], Any] | None:
    """Return the layers from `start` to `end` for a band axis of size 1, or None if they mix bands."""
    model = _extract_model(start, end)
    if start is end:
        return model
    try:
        band_input = keras.Input((None, 1, *start.shape[BAND_AXIS + 1 :]))
        band_model = keras.models.clone_model(model, band_input, clone_function=lambda layer: layer)
        bands = [band_model(band) for band in np.split(np.asarray(values), start.shape[BAND_AXIS], BAND_AXIS)]
        return band_model if _is_close(np.concatenate(bands, BAND_AXIS), model(values)) else None
    except Exception:  # A layer that is built for all bands raises its backend's own error.
        return None


def _extract_model(start: Any, end: Any) -> Any:
    """Return the function between symbolic tensors, or None if `end` needs more than `start`."""
    if start is end:
        return lambda values: values
    try:
        return keras.Model(start, end)
    except ValueError:
        return None


def _is_time_series(tensor: Any) -> bool:
    shape = getattr(tensor, "shape", ())
    return shape[:2] == (None, None) and None not in shape[2:]


def _is_close(actual: Any, expected: Any) -> bool:
    if tuple(actual.shape) != tuple(expected.shape):
        return False
    return np.allclose(actual, expected, rtol=0, atol=1e-4 * np.nanmax(np.abs(expected)), equal_nan=True)
