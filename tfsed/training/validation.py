"""Tuning a model's event decoding on a validation set, and the resulting metrics."""

import msgspec
import numpy as np

from tfsed.data.corpus import AudioCorpus
from tfsed.data.synthesis.defaults import compute_median_durations
from tfsed.data.synthesis.mixing import Mixing
from tfsed.model_file.spec import ModelSpec
from tfsed.postprocessing.exclusive_search import search_decoding
from tfsed.postprocessing.overlap_search import tune_for_events
from tfsed.postprocessing.rates import compute_rate_upper_bound
from tfsed.postprocessing.scored_recordings import ScoredRecording
from tfsed.scoring import Evaluation, evaluate
from tfsed.training.validation_scores import Scorer, score_validation_set

MAX_COLLAR_S = 0.2


# Checkpoints store these classes as JSON. `name=` keeps the stored key, and a new field needs a default.
class ClassResult(msgspec.Struct, frozen=True):
    """The validation metrics of one class.

    Attributes:
        label: The class.
        example_count: Its clips in the validation set, or its events if the labels are strong.
        event_count: Its reference events. One example appears in several scenes.
        missed_count: Reference events with no detection.
        confused_count: Reference events that were detected with another label.
        confused_with: The most frequent such label, or an empty string.
        false_alarms: Detections of this class with no reference event.
        onset_f1: From 0 to 1.
        negative_rate: With a verifier, its false alarms per hour on the shipped negatives.
        similar_sounds: The kinds of sound that raise most of those.
    """

    label: str
    example_count: int = msgspec.field(name="held_out")
    event_count: int = msgspec.field(name="events")
    missed_count: int = msgspec.field(name="missed")
    confused_count: int = msgspec.field(name="confused")
    confused_with: str
    false_alarms: int
    onset_f1: float
    negative_rate: float | None = None
    similar_sounds: tuple[str, ...] = ()


class ReviewErrors(msgspec.Struct, frozen=True):
    """The number of held-out decisions, and how many of them the reviewed model and the new one get wrong."""

    decision_count: int
    errors_before: int
    errors_after: int


class Validation(msgspec.Struct, frozen=True):
    """The validation metrics of a model that trained on scenes.

    Attributes:
        classes: In the order of the model's labels.
        onset_f1: Over all classes, from 0 to 1.
        segment_f1: Over all classes, in segments of 1 s.
        collar_s: The tolerance on onsets, in seconds.
        false_alarms: Their number in `false_alarm_audio_s`.
        false_alarm_audio_s: The duration of the audio on which false alarms were counted.
        audio_is_recorded: True if that audio is unmodified recordings. False if the validation set had
            none, so that it is generated noise.
        review_errors: If the run had reviewed decisions, the errors on those that it held out.
    """

    classes: tuple[ClassResult, ...]
    onset_f1: float
    segment_f1: float
    collar_s: float
    false_alarms: int
    false_alarm_audio_s: float
    audio_is_recorded: bool
    review_errors: ReviewErrors | None = None

    @property
    def max_false_alarms_per_hour(self) -> float:
        """The 95% upper confidence bound on the false alarm rate."""
        return compute_rate_upper_bound(self.false_alarms, self.false_alarm_audio_s)


def tune_spec(
    spec: ModelSpec, score_audio: Scorer, validation_set: AudioCorpus, mixing: Mixing, *, seed: int
) -> tuple[ModelSpec, Validation]:
    """Tune each class's decoding for F1, and measure the result on the same audio.

    Args:
        spec: The model's spec, whose decoding is the starting point.
        score_audio: Runs the model on mono audio of shape (samples,), at `spec.sample_rate`.
        validation_set: Audio that the model has not trained on.
        mixing: The training settings.
        seed: Selects the validation scenes.

    Returns:
        The tuned spec, and its metrics.
    """
    scored = score_validation_set(score_audio, validation_set, mixing, seed=seed)
    example_counts = validation_set.example_counts
    collar_s = MAX_COLLAR_S
    if validation_set.has_strong_labels and example_counts:
        median_s = float(np.median(compute_median_durations(validation_set)))
        collar_s = min(collar_s, max(median_s / 3, spec.frame_s))
    if spec.overlapping:
        spec = tune_for_events(spec, scored.with_events + scored.without_events)
    else:
        spec = search_decoding(spec, scored, example_counts, collar_s)

    evaluation = evaluate_recordings(spec, scored.with_events, collar_s)
    ambience = scored.recorded or scored.without_events
    alarm_count = int(evaluate_recordings(spec, ambience, collar_s).confusions[-1].sum())
    audio_s = float(sum(recording.frames.duration_s for recording in ambience))
    return spec, summarize_validation(
        spec, validation_set, evaluation, collar_s, alarm_count, audio_s, bool(scored.recorded)
    )


def summarize_validation(
    spec: ModelSpec,
    validation_set: AudioCorpus,
    evaluation: Evaluation,
    collar_s: float,
    false_alarms: int,
    false_alarm_audio_s: float,
    audio_is_recorded: bool,
) -> Validation:
    """Gather an evaluation on the events of `validation_set`, and the other fields of `Validation`."""
    counts = validation_set.source_counts
    classes = tuple(_summarize_class(label, counts.get(label, 0), evaluation) for label in spec.labels)
    onset_f1, segment_f1 = (float(evaluation.overall[name] or 0) for name in ("onset_f1", "segment_f1"))
    return Validation(
        classes, onset_f1, segment_f1, collar_s, false_alarms, false_alarm_audio_s, audio_is_recorded
    )


def evaluate_recordings(
    spec: ModelSpec, recordings: list[ScoredRecording], collar_s: float = MAX_COLLAR_S
) -> Evaluation:
    """Decode each recording's scores with `spec`, and compare the events with its reference events."""
    reference = {str(index): recording.events for index, recording in enumerate(recordings)}
    detected = {str(index): recording.frames.decode(spec) for index, recording in enumerate(recordings)}
    return evaluate(reference, detected, collar_s=collar_s)


def _summarize_class(label: str, example_count: int, evaluation: Evaluation) -> ClassResult:
    if label not in evaluation.labels:
        return ClassResult(label, example_count, 0, 0, 0, "", 0, 0.0)
    index = evaluation.labels.index(label)
    row = evaluation.confusions[index]  # The last column counts misses, and the last row false alarms.
    confusions = np.where(np.arange(len(evaluation.labels)) == index, 0, row[:-1])
    return ClassResult(
        label,
        example_count,
        event_count=int(row.sum()),
        missed_count=int(row[-1]),
        confused_count=int(confusions.sum()),
        confused_with=evaluation.labels[confusions.argmax()] if confusions.any() else "",
        false_alarms=int(evaluation.confusions[-1, index]),
        onset_f1=float(evaluation.classes[label]["onset_f1"] or 0),
    )
