"""Writing a model file, which replaces an existing file only once it is verified."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np

from tfsed.audio import AudioFile, read_mono_blocks
from tfsed.audio.excerpts import cut_clips
from tfsed.conversion.comparison import Comparison, compare_models
from tfsed.conversion.converter import convert_signatures
from tfsed.conversion.quantization import quantize_float16, quantize_int8
from tfsed.conversion.ranges import measure_ranges
from tfsed.conversion.verification import generate_test_signals, verify_model
from tfsed.errors import TfsedError
from tfsed.files import check_writable, write_atomically
from tfsed.model_file.container import ModelFile
from tfsed.models import SoundModel, from_keras
from tfsed.presets import FLOAT16, INT8, QUANTIZATIONS, UNQUANTIZED

EXAMPLE_S = 20  # the length that is read from the start of each example file


def export(
    model: keras.Model,
    path: str | os.PathLike,
    *,
    labels: Sequence[str] | None = None,
    quantize: str = FLOAT16,
    examples: Iterable[np.ndarray | str | os.PathLike] = (),
) -> Comparison:
    """Convert a model, verify it, and write it as a `.tflite`.

    The float32 graph is compared with Keras through the real runtime, and the quantized graph with the
    float32 one. Both comparisons use tones, silence, noise and `examples`.

    Args:
        model: A model from `tfsed.models`, or your own functional model, as for `tfsed.models.from_keras`.
        path: The file to write.
        labels: The class names of your own model.
        quantize: `none`, `float16`, `int8-weights` or `int8`.
        examples: Audio files, or mono arrays at the model's sample rate. `int8` needs some to calibrate on.

    Returns:
        How the written file differs from the float32 one.

    Raises:
        TfsedError: If the model cannot be converted, or fails a comparison. Nothing is written then.
    """
    check_writable(Path(path))
    if quantize not in QUANTIZATIONS:
        raise TfsedError(
            f"`quantize` must be one of {', '.join(QUANTIZATIONS)}. Received: quantize={quantize!r}"
        )
    model = _get_sound_model(model, labels)
    recordings = [_read_example(example, model.spec.sample_rate) for example in examples]
    if quantize == INT8 and not recordings:
        raise TfsedError(
            "int8 calibrates its ranges on real audio; give recordings of your sounds as `examples` (--audio)"
        )
    reference = convert_model(model)
    verify_model(model, reference, recordings)
    quantized = quantize_model(reference, quantize, recordings)
    comparison = compare_models(reference, quantized, [*generate_test_signals(model.spec), *recordings])
    with write_atomically(Path(path)) as temporary_path:
        temporary_path.write_bytes(quantized.to_bytes())
    return comparison


def convert_model(model: SoundModel) -> ModelFile:
    """Convert a model to a float32 model file in memory, without verifying it."""
    if not all(np.isfinite(weights).all() for weights in model.get_weights()):
        raise TfsedError("some of the model's weights are NaN or infinite, so its training has diverged")
    return ModelFile(convert_signatures(model), model.spec)


def quantize_model(model: ModelFile, quantize: str, recordings: Sequence[np.ndarray]) -> ModelFile:
    """Quantize a float32 model file.

    Args:
        model: The result of `convert_model`.
        quantize: One of `QUANTIZATIONS`.
        recordings: Real audio to calibrate `int8` on. Test signals would make its ranges too wide.

    Returns:
        A file with the same signatures.
    """
    if quantize == UNQUANTIZED:
        return model
    if quantize == FLOAT16:
        return replace(model, graph=quantize_float16(model.graph))
    ranges = measure_ranges(model, recordings) if quantize == INT8 else {}
    return replace(model, graph=quantize_int8(model.graph, ranges))


def _get_sound_model(model: keras.Model, labels: Sequence[str] | None) -> SoundModel:
    if isinstance(model, SoundModel):
        if labels is not None and tuple(labels) != model.spec.labels:
            raise TfsedError(
                f"the model has its own labels, so leave `labels` out. Received: labels={labels!r:.80}"
            )
        return model
    if labels is None:
        raise TfsedError(
            "`model` must come from tfsed.models, or be your own model with its class names in `labels`. "
            f"Received: a {type(model).__name__}, and labels=None"
        )
    return from_keras(model, labels)


def _read_example(example: np.ndarray | str | os.PathLike, sample_rate: int) -> np.ndarray:
    if isinstance(example, np.ndarray):
        return example.astype("float32")
    with AudioFile(Path(example)) as audio:
        clips = cut_clips(read_mono_blocks(audio, sample_rate), sample_rate, [(0, EXAMPLE_S)])
        return next((samples for _, samples in clips), np.empty(0, "float32"))
