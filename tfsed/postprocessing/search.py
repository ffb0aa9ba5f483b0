"""What the parameter searches for softmax and sigmoid outputs share."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tfsed.model_file.spec import ModelSpec
from tfsed.scoring.metrics import compute_f1

MAX_GAP_FRAMES = (0, 1, 2, 3, 4, 5, 8, 12)
MIN_FRAMES = (1, 2, 3, 4, 6)
MAX_GAP_S = 0.33  # so that an event's end is reported within half a second


def compute_objective(counts: np.ndarray) -> Any:
    """Compute the mean F1 over several measures, such as onsets and duration.

    Args:
        counts: Shape `(3, measures, ...)`: true positives, references and detections.

    Returns:
        An array of shape `(...)`.
    """
    return compute_f1(*counts).mean(axis=0)


def list_length_candidates(spec: ModelSpec) -> dict[str, Sequence[int]]:
    """Return the values to try for each `Decoding` field that is a length in frames, in search order."""
    gaps = [gap for gap in MAX_GAP_FRAMES if gap * spec.frame_s <= MAX_GAP_S or gap < 2]
    return {"max_gap_frames": gaps, "min_frames": MIN_FRAMES}


def create_uniform_specs(spec: ModelSpec, name: str, values: Iterable[float]) -> list[ModelSpec]:
    """Return a copy of `spec` for each of `values`, with the `Decoding` field `name` set for all classes."""
    return [spec.with_decoding(name, [value] * len(spec.labels)) for value in values]


def revert_classes(tuned: ModelSpec, original: ModelSpec, keep_tuned: Iterable[bool]) -> ModelSpec:
    """Return `tuned`, with the `Decoding` of `original` for each class whose `keep_tuned` is false."""
    classes = zip(keep_tuned, tuned.decoding, original.decoding, strict=True)
    return replace(tuned, decoding=tuple(new if keep else old for keep, new, old in classes))
