"""Search of the decoding parameters for a sigmoid output, from weak or strong labels."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from tfsed.events import Event
from tfsed.model_file.spec import Decoding, Execution, ModelSpec
from tfsed.postprocessing.frame_scores import FrameScores
from tfsed.postprocessing.overlap_decoder import OverlapDecoder
from tfsed.postprocessing.scored_recordings import ScoredRecording
from tfsed.postprocessing.search import (
    MAX_GAP_FRAMES,
    compute_objective,
    create_uniform_specs,
    list_length_candidates,
    revert_classes,
)
from tfsed.postprocessing.threshold_optimizer import optimize_thresholds
from tfsed.scoring.activity import count_activity, create_frame_grid, create_segment_grid

SIGN_TEST_Z = 1.64  # one-sided, for 95% confidence


def tune_for_tags(spec: ModelSpec, clips: Sequence[tuple[FrameScores, Collection[str]]]) -> ModelSpec:
    """Tune the threshold that decides tags: `tag_threshold` if the model has tag scores, or `threshold`.

    A class's threshold changes only if a sign test finds that it fixes more clips than it breaks. Changes
    that rested on one or two clips did worse on new audio than no tuning.

    Args:
        spec: The spec to start from.
        clips: Each validation clip's scores and reference tags.

    Returns:
        The tuned spec.
    """
    has_tag_scores = spec.execution is Execution.BY_WINDOW
    name = "tag_threshold" if has_tag_scores else "threshold"
    first_column = len(spec.labels) if has_tag_scores else 0
    peaks = np.array([frames.scores[:, first_column:].max(axis=0, initial=0) for frames, _ in clips])
    reference = np.array([[label in tags for label in spec.labels] for _, tags in clips])

    def count_matches(index: int, thresholds: tuple[float, ...]) -> np.ndarray:
        detected = peaks[:, index] > thresholds[0]
        return np.sum([detected & reference[:, index], reference[:, index], detected], axis=1, keepdims=True)

    initial = np.array([[getattr(rule, name)] for rule in spec.decoding])
    optimized = optimize_thresholds(initial, count_matches)
    was_correct = (peaks > initial.T) == reference
    is_correct = (peaks > optimized.T) == reference
    fixed_counts = (is_correct & ~was_correct).sum(axis=0)
    broken_counts = (was_correct & ~is_correct).sum(axis=0)
    is_significant = fixed_counts - broken_counts > SIGN_TEST_Z * np.sqrt(fixed_counts + broken_counts)
    tuned = spec.with_decoding(name, optimized[:, 0].tolist())
    return revert_classes(tuned, spec, keep_tuned=reference.any(axis=0) & is_significant)


def tune_for_events(spec: ModelSpec, recordings: Sequence[ScoredRecording]) -> ModelSpec:
    """Tune each class's two thresholds, and one `max_gap_frames` and `min_frames` for all classes.

    The objective is the mean of the F1 of one-second segments and the F1 of frames.

    Args:
        spec: The spec to start from.
        recordings: Validation scores and reference events. A class with no events keeps its `Decoding`.

    Returns:
        The tuned spec.
    """
    scores, reference_events = _concatenate_by_class(spec, recordings)
    grids = (create_segment_grid(1.0), create_frame_grid(spec.frame_s))
    durations_s = [len(scores[0]) * spec.frame_s]

    def count_matches(index: int, rule: Decoding) -> np.ndarray:
        labels = spec.labels[index : index + 1]
        decoder = OverlapDecoder(replace(spec, labels=labels, decoding=(rule,)))
        detected_events = decoder.push(scores[index].tobytes()) + decoder.close()
        arguments = ([reference_events[index]], [detected_events], durations_s, labels)
        return np.hstack([count_activity(*arguments, grid).classes for grid in grids])

    def evaluate_spec(candidate: ModelSpec) -> float:
        counts = [count_matches(*item) for item in enumerate(candidate.decoding)]
        return compute_objective(np.sum(counts, axis=0))

    def create_rule(index: int, thresholds: Sequence[float]) -> Decoding:
        return replace(tuned.decoding[index], threshold=thresholds[0], low_threshold=thresholds[1])

    tuned = spec
    for name, lengths in list_length_candidates(spec).items():
        tuned = max(create_uniform_specs(tuned, name, lengths), key=evaluate_spec)
    optimized = optimize_thresholds(
        np.array([[rule.threshold, rule.low_threshold] for rule in spec.decoding]),
        lambda index, thresholds: count_matches(index, create_rule(index, thresholds)),
    )
    decoding = tuple(create_rule(*item) for item in enumerate(optimized.tolist()))
    return revert_classes(replace(spec, decoding=decoding), spec, keep_tuned=map(bool, reference_events))


def _concatenate_by_class(
    spec: ModelSpec, recordings: Sequence[ScoredRecording]
) -> tuple[list[np.ndarray], list[list[Event]]]:
    """Return each class's scores and events over all recordings, separated by gaps that no event spans."""
    gap = np.zeros((max(MAX_GAP_FRAMES) + 1, spec.score_count), np.float32)
    parts = []
    start_s = 0.0
    events: dict[str, list[Event]] = {label: [] for label in spec.labels}
    for frames, reference_events in recordings:
        for label, onset, offset, _ in reference_events:
            events[label].append(Event(label, start_s + onset, start_s + offset))
        parts += [frames.scores, gap]
        start_s += (len(frames.scores) + len(gap)) * spec.frame_s
    table = np.concatenate(parts)
    class_count = len(spec.labels)
    scores = [table[:, index::class_count].astype(np.float32) for index in range(class_count)]
    return scores, list(events.values())
