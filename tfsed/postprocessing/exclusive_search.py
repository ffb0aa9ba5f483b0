"""Grid search of the decoding parameters for a softmax output.

The objective is the mean of onset F1 and duration F1, on scenes that also contain sounds to ignore.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from tfsed.events import Event
from tfsed.model_file.spec import ModelSpec
from tfsed.postprocessing.scored_recordings import ScoredValidationSet
from tfsed.postprocessing.search import (
    compute_objective,
    create_uniform_specs,
    list_length_candidates,
    revert_classes,
)
from tfsed.scoring import match_onsets

THRESHOLDS = np.linspace(0.05, 0.8, 31)
SWITCH_EVIDENCE = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0)
BACKGROUND_THRESHOLDS = (0.3, 0.375, 0.45)  # above these, unseen ambience merges into events
MIN_RETAINED_MATCHES = 0.6  # a class skips shrinkage that would leave it a smaller fraction of its matches
TIE_TOLERANCE = 0.003  # objectives this close are equal
PRIOR_EXAMPLE_COUNT = 12  # at this many examples, a class's own optimum weighs as much as the shared one


def search_decoding(
    spec: ModelSpec, validation_set: ScoredValidationSet, example_counts: Mapping[str, int], collar_s: float
) -> ModelSpec:
    """Tune the decoding parameters, shrinking each class's optimum toward the optimum for all classes.

    Args:
        spec: The spec to start from.
        validation_set: The model's scores on validation scenes.
        example_counts: The number of validation examples by label. A class with none keeps its `Decoding`.
        collar_s: The tolerance for an onset, in seconds.

    Returns:
        The tuned spec.
    """
    if not any(recording.events for recording in validation_set.with_events):
        return spec
    examples = np.array([example_counts.get(label, 0) for label in spec.labels])
    choose_indices = partial(_choose_indices, shrinkage_weights=examples / (examples + PRIOR_EXAMPLE_COUNT))
    count_matches = partial(_count_matches, validation_set=validation_set, collar_s=collar_s)

    def choose_spec(candidates: list[ModelSpec]) -> ModelSpec:
        return max(candidates, key=lambda spec: compute_objective(count_matches(spec).sum(axis=2)).max())

    tuned = spec
    if np.median(examples):  # These parameters apply to all classes, so most classes must have examples.
        tuned = choose_spec([replace(tuned, switch_evidence=value) for value in SWITCH_EVIDENCE])
        tuned = choose_spec([replace(tuned, background_threshold=value) for value in BACKGROUND_THRESHOLDS])
    threshold_indices = choose_indices(count_matches(tuned))
    for name, lengths in list_length_candidates(spec).items():
        counts = np.stack(list(map(count_matches, create_uniform_specs(tuned, name, lengths))), axis=-1)
        indices = choose_indices(counts[:, :, np.arange(len(examples)), threshold_indices])
        tuned = tuned.with_decoding(name, [lengths[index] for index in indices])
    tuned = tuned.with_thresholds(THRESHOLDS[choose_indices(count_matches(tuned))].round(3))
    return revert_classes(tuned, spec, keep_tuned=examples > 0)


def _choose_indices(counts: np.ndarray, shrinkage_weights: np.ndarray) -> np.ndarray:
    """Return each class's candidate index, from `counts` of shape `(3, 2, classes, candidates)`."""
    class_count = len(shrinkage_weights)
    total = counts.sum(axis=2, keepdims=True)
    shared_index = _find_central_maximum(compute_objective(total)[0], TIE_TOLERANCE)
    other_classes = (total - counts)[..., shared_index, None]
    objectives = compute_objective(other_classes + counts)
    own_indices = np.array([_find_central_maximum(row, TIE_TOLERANCE / class_count) for row in objectives])
    shrunk_indices = np.rint(shared_index + shrinkage_weights * (own_indices - shared_index)).astype(int)
    shrunk_matches, own_matches = counts[0, 0, np.arange(class_count), [shrunk_indices, own_indices]]
    return np.where(shrunk_matches < MIN_RETAINED_MATCHES * own_matches, own_indices, shrunk_indices)


def _find_central_maximum(objectives: np.ndarray, tolerance: float) -> int:
    """Return the middle index among tied maxima. On easy data many tie, and the middle one is safest."""
    indices = np.flatnonzero(objectives >= objectives.max() - tolerance)
    return int(indices[len(indices) // 2])


def _count_matches(spec: ModelSpec, validation_set: ScoredValidationSet, collar_s: float) -> np.ndarray:
    """Return true positives, references and detections, each as a count and in seconds.

    The shape is `(3, 2, classes, thresholds)`. One decoding at the lowest threshold serves all thresholds.
    """
    spec = spec.with_thresholds([THRESHOLDS[0]] * len(spec.labels))
    label_indices = {label: index for index, label in enumerate(spec.labels)}
    counts = np.zeros((3, 2, len(spec.labels), len(THRESHOLDS)))
    for frames, reference_events in validation_set.with_events + validation_set.without_events:
        detected_events = frames.decode(spec)
        matched_indices = {index for _, index in match_onsets(reference_events, detected_events, collar_s)}
        overlaps_s = _compute_overlaps(detected_events, reference_events)
        for index, event in enumerate(detected_events):
            cell = counts[..., label_indices[event.label], np.searchsorted(THRESHOLDS, event.score) - 1]
            cell[::2] += [[index in matched_indices, overlaps_s[index]], [1, event.offset - event.onset]]
        for event in reference_events:
            counts[1, :, label_indices[event.label], -1] += [1, event.offset - event.onset]
    return counts[..., ::-1].cumsum(axis=-1)[..., ::-1]


def _compute_overlaps(detected_events: list[Event], reference_events: list[Event]) -> np.ndarray:
    """Return the seconds for which each detected event overlaps reference events of its class."""
    if not detected_events or not reference_events:
        return np.zeros(len(detected_events))
    labels, onsets, offsets, _ = map(np.array, zip(*detected_events, strict=True))
    true_labels, true_onsets, true_offsets, _ = map(np.array, zip(*reference_events, strict=True))
    overlaps = np.minimum(offsets[:, None], true_offsets) - np.maximum(onsets[:, None], true_onsets)
    return np.minimum((overlaps.clip(0) * (labels[:, None] == true_labels)).sum(axis=1), offsets - onsets)
