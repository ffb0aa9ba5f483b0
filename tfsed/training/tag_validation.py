"""Tuning a model that trained on clip tags, and the resulting metrics."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tfsed.events import Event
from tfsed.model_file.spec import ModelSpec
from tfsed.postprocessing.frame_scores import FrameScores
from tfsed.postprocessing.overlap_search import tune_for_events, tune_for_tags
from tfsed.postprocessing.scored_recordings import ScoredRecording
from tfsed.scoring import evaluate_tags
from tfsed.scoring.metrics import Metrics
from tfsed.training.validation import evaluate_recordings


class ScoredClip(NamedTuple):
    """A validation clip's frame scores with its reference labels."""

    frames: FrameScores
    tags: Collection[str]
    events: list[Event] | None  # None without strong labels


@dataclass(frozen=True)
class TagValidation:
    """The validation metrics of a model that trained on clip tags.

    Attributes:
        clip_count: The size of the validation set.
        overall: The metrics of `evaluate_tags` over all classes, such as `tagging_f1`.
        classes: The same metrics by label.
        segment_f1: From 0 to 1, or None if no validation clip has onsets and offsets.
    """

    clip_count: int
    overall: Metrics
    classes: dict[str, Metrics]
    segment_f1: float | None


def tune_on_clips(spec: ModelSpec, clips: Sequence[ScoredClip]) -> tuple[ModelSpec, TagValidation]:
    """Tune thresholds for tagging F1 and then, on any clips with strong labels, for event timing.

    Args:
        spec: The model's spec, whose decoding is the starting point.
        clips: The validation set. If it is empty, `spec` is returned unchanged.

    Returns:
        The tuned spec, and its metrics on the same clips.
    """
    if clips:
        spec = tune_for_tags(spec, [(clip.frames, clip.tags) for clip in clips])
    recordings = [ScoredRecording(clip.frames, clip.events) for clip in clips if clip.events is not None]
    segment_f1 = None
    if any(recording.events for recording in recordings):
        spec = tune_for_events(spec, recordings)
        segment_f1 = evaluate_recordings(spec, recordings).overall["segment_f1"]
    reference = {str(index): clip.tags for index, clip in enumerate(clips)}
    detected = {str(index): clip.frames.tags(spec) for index, clip in enumerate(clips)}
    return spec, TagValidation(len(clips), *evaluate_tags(reference, detected), segment_f1)
