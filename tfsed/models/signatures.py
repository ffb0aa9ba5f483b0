"""The building blocks of a model's LiteRT signatures. `export/README.md` is their contract."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from keras import ops

from tfsed.layers import BandCell, BandState, LogMel
from tfsed.model_file.spec import ModelSpec


class Signature(NamedTuple):
    """One entry point of a model file."""

    function: Callable[..., dict[str, Any]]  # from the inputs to named outputs, in `keras.ops`
    input_sizes: dict[str, int]  # in argument order. Each input is float32, shaped (1, size).


class BandPipeline(NamedTuple):
    """The layers between the front end and a `BandCell`, split into a shared stage and a per-band stage."""

    # From spectra (1, spectra, mel_bins) and a state (1, `state_size`) to rows and the next state.
    # There is one row for each frame, which holds the bands' inputs in order.
    compute_rows: Callable[[Any, Any], tuple[Any, Any]]
    state_size: int
    band_size: int  # the length of one band's input
    # From a band's index and its input (frames, `band_size`) to the cell's input (frames, features).
    encode_band: Callable[[int, Any], Any]


def split_row(row: Any, sizes: Sequence[int]) -> list[Any]:
    """Slice (1, sum(sizes)) into parts of these sizes."""
    return [row[:, start:end] for start, end in pairwise(accumulate(sizes, initial=0))]


def insert_other_score(scores: Any) -> Any:
    """Insert a zero for "other sound" before the background score: (..., n) to (..., n + 1)."""
    return ops.concatenate([scores[..., :-1], ops.zeros_like(scores[..., :1]), scores[..., -1:]], axis=-1)


def define_feature_signatures(
    spec: ModelSpec,
    log_mel: LogMel,
    compute_outputs: Callable[[Any, Any], tuple[dict[str, Any], Any]],
    state_size: int,
) -> dict[str, Signature]:
    """Define `features_N` for each N in `spec.block_frames`.

    Their `state` is the state of `compute_outputs`, and then the samples that the next window overlaps.

    Args:
        spec: The model's spec.
        log_mel: The model's front end.
        compute_outputs: From spectra (1, spectra, mel_bins) and a state (1, `state_size`) to the named
            outputs, `features` among them, and the next state.
        state_size: May be 0.

    Returns:
        The signatures by name.
    """
    history = log_mel.history_samples
    total_size = state_size + history

    def compute_block(samples: Any, state: Any) -> dict[str, Any]:
        if history:
            samples = ops.concatenate([state[:, state_size:], samples], axis=1)
        outputs, next_state = compute_outputs(log_mel.call_streaming(samples), state[:, :state_size])
        parts = [next_state] if state_size else []
        if history:
            parts.append(samples[:, -history:])
        # Runtimes need a state that is not empty, and whose output is not the input tensor itself.
        return outputs | {"state": ops.concatenate(parts, axis=1) if parts else ops.abs(state)}

    return {
        f"features_{frame_count}": Signature(
            compute_block, {"samples": frame_count * spec.frame_samples, "state": max(total_size, 1)}
        )
        for frame_count in spec.block_frames
    }


def define_band_signatures(
    spec: ModelSpec,
    log_mel: LogMel,
    pipeline: BandPipeline,
    cell: BandCell,
    compute_extra_outputs: Callable[[Any], dict[str, Any]],
) -> dict[str, Signature]:
    """Define `features_N` and `band_K` for a network around a `BandCell`.

    Every frame processes band 0, so `features_N` encodes it, for a whole block at once. The `carry` is the
    scores, the halting margin, the rest of the `BandState`, and a sigmoid model's thresholds.

    Args:
        spec: The model's spec.
        log_mel: The model's front end.
        pipeline: The layers between `log_mel` and `cell`.
        cell: Has `spec.score_count` classes, or one less if it has no class for other sounds.
        compute_extra_outputs: From spectra (1, spectra, mel_bins) to further outputs of `features_N`.

    Returns:
        The signatures by name.
    """
    carry_sizes = [spec.score_count, 1, cell.units, cell.units, 1]
    if spec.overlapping:
        carry_sizes.append(len(spec.halting_thresholds))
    has_other_class = cell.classes == spec.score_count

    def project_band(band_index: int, features: Any) -> Any:
        return cell.from_band(pipeline.encode_band(band_index, features))

    def compute_outputs(spectra: Any, state: Any) -> tuple[dict[str, Any], Any]:
        rows, state = pipeline.compute_rows(spectra, state)
        features = project_band(0, rows[:, : pipeline.band_size])
        if spec.bands > 1:
            features = ops.concatenate([features, rows[:, pipeline.band_size :]], axis=1)
        return {"features": features} | compute_extra_outputs(spectra), state

    def define_band(band_index: int) -> Signature:
        bands_left = spec.bands - 1 - band_index

        def process_band(features: Any, carry: Any) -> dict[str, Any]:
            scores, _, mixed_state, state, doubt, *thresholds = split_row(carry, carry_sizes)
            if not has_other_class:
                scores = ops.concatenate([scores[:, :-2], scores[:, -1:]], axis=1)
            if band_index:
                previous = BandState(scores, mixed_state, state, doubt)
                current = cell.process_next_band(project_band(band_index, features), previous)
            else:
                current = cell.process_first_band(features, mixed_state)
            if bands_left:
                margin = cell.margin(current, bands_left, thresholds[0] if thresholds else cell.thresholds)
            else:
                margin = ops.ones((1, 1))
                current = current._replace(doubt=margin)  # No later band needs it, so it is not computed.
            scores = current.scores if has_other_class else insert_other_score(current.scores)
            return {"carry": ops.concatenate([scores, margin, *current[1:], *thresholds], axis=1)}

        feature_size = pipeline.band_size if band_index else cell.from_band.units
        return Signature(process_band, {"features": feature_size, "carry": sum(carry_sizes)})

    signatures = define_feature_signatures(spec, log_mel, compute_outputs, pipeline.state_size)
    return signatures | {f"band_{index}": define_band(index) for index in range(spec.bands)}
