"""Choosing a two-stage model's decoding and thresholds on held-out audio, and measuring the result."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tfsed.data.corpus import AudioCorpus, Clip
from tfsed.data.splits import MIN_AMBIENCE_S
from tfsed.data.synthesis.mixer import Mixer, remove_distractors
from tfsed.data.synthesis.mixing import Mixing
from tfsed.events import Event
from tfsed.model_file.spec import ModelSpec
from tfsed.models.two_stage import TwoStageModel
from tfsed.postprocessing.budget import MIN_THRESHOLD, AlarmSample
from tfsed.postprocessing.search import create_uniform_specs
from tfsed.scoring import Evaluation, evaluate
from tfsed.training.heads.features import DEFAULT_GAP_FRAMES, FeatureExtractor
from tfsed.training.heads.negatives import SOUNDS_PER_HOUR
from tfsed.training.heads.scenes import Decision
from tfsed.training.heads.scoring import TwoStageScorer
from tfsed.training.validation import MAX_COLLAR_S, ReviewErrors, Validation, summarize_validation

MAX_RECORDED_S = 3600  # of labeled recordings, and of backgrounds
# The values to try. The first is the default. A gap of 7 frames reports an event's end within 0.6 s, and one
# under 3 would let a short event end before the verifier's window reaches it.
GAP_FRAMES = (DEFAULT_GAP_FRAMES, 7, 3)
BACKGROUND_THRESHOLDS = (0.2, 0.35, 0.5)
LOW_THRESHOLDS = (0.35, 0.2, 0.5)
MIN_GAIN = 0.01  # in F1, to leave the default
# A little of the user's audio cannot show a rate, so each alarm in it counts as if there were this much more.
PRIOR_HOURS = 0.25
PRIOR_SOUNDS = 100


class Validator:
    """Holds a model's streaming output on a validation set.

    Args:
        model: It has not trained on the validation set.
        extractor: Runs the verifier's backbone.
        corpus: The validation set.
        mixing: The training settings.
        scene_count: The number of scenes to mix from clips that have no strong labels.
        seed: Selects the scenes.
    """

    def __init__(
        self,
        model: TwoStageModel,
        extractor: FeatureExtractor,
        corpus: AudioCorpus,
        mixing: Mixing,
        scene_count: int,
        seed: int,
    ) -> None:
        self._corpus = corpus
        self._scorer = TwoStageScorer(model, extractor)
        self._backgrounds = _limit_duration(corpus.backgrounds, corpus.sample_rate)
        if corpus.has_strong_labels or not corpus.clips:
            scenes = [
                (clip.samples, list(clip.events))
                for clip in _limit_duration(corpus.clips, corpus.sample_rate)
            ]
        else:
            mixer = Mixer(corpus, mixing.adapt_for_validation(), seed=seed)
            scenes = [mixer.generate_scene() for _ in range(scene_count)]
        self._reference = {str(index): remove_distractors(events) for index, (_, events) in enumerate(scenes)}
        self._scenes = self._scorer.score_recordings([samples for samples, _ in scenes])
        self._background_outputs = self._scorer.score_recordings([clip.samples for clip in self._backgrounds])

    def choose_decoding(self, spec: ModelSpec) -> ModelSpec:
        """Change the activity threshold and the longest gap, where that is clearly better."""

        def select_best(candidates: list[ModelSpec]) -> ModelSpec:
            metrics = [self._evaluate(candidate).overall for candidate in candidates]
            objectives = [((one["onset_f1"] or 0) + (one["segment_f1"] or 0)) / 2 for one in metrics]
            objectives[0] += MIN_GAIN
            return candidates[int(np.argmax(objectives))]

        if spec.overlapping:
            spec = select_best(create_uniform_specs(spec, "low_threshold", LOW_THRESHOLDS))
        else:
            spec = select_best([replace(spec, background_threshold=value) for value in BACKGROUND_THRESHOLDS])
        return select_best(create_uniform_specs(spec, "max_gap_frames", GAP_FRAMES))

    def sample_alarms(self, spec: ModelSpec) -> AlarmSample:
        """Return the events in the held-out backgrounds, as they were recorded, at the lowest thresholds."""
        durations_s = np.array([len(clip.samples) / spec.sample_rate for clip in self._backgrounds])
        is_ambience = durations_s >= MIN_AMBIENCE_S
        hours = durations_s[is_ambience].sum() / 3600 + PRIOR_HOURS
        rates = np.where(is_ambience, 1 / hours, SOUNDS_PER_HOUR / ((~is_ambience).sum() + PRIOR_SOUNDS))
        detections = self._scorer.decode_events(
            self._background_outputs, spec.with_thresholds([MIN_THRESHOLD] * len(spec.labels))
        )
        rows = [
            (spec.labels.index(e.label), e.score, rate)
            for events, rate in zip(detections, rates, strict=True)
            for e in events
        ]
        label_indices, scores, alarm_rates = np.reshape(rows, (-1, 3)).T
        return AlarmSample(label_indices.astype(int), scores, alarm_rates)

    def measure(self, spec: ModelSpec) -> Validation:
        """Return the metrics with the decoding and thresholds of `spec`."""
        alarm_count = sum(map(len, self._scorer.decode_events(self._background_outputs, spec)))
        audio_s = sum(len(clip.samples) for clip in self._backgrounds) / spec.sample_rate
        return summarize_validation(
            spec, self._corpus, self._evaluate(spec), MAX_COLLAR_S, alarm_count, audio_s, audio_s > 0
        )

    def count_review_errors(self, spec: ModelSpec, decisions: Sequence[Decision]) -> ReviewErrors:
        """Count the errors of the reviewed model, and of this one, on held-out decisions."""
        outputs = self._scorer.score_recordings([decision.samples for decision in decisions])
        errors = [
            _has_match(decision.event, events) != decision.is_accepted
            for decision, events in zip(decisions, self._scorer.decode_events(outputs, spec), strict=True)
        ]
        return ReviewErrors(len(decisions), sum(decision.was_error for decision in decisions), sum(errors))

    def _evaluate(self, spec: ModelSpec) -> Evaluation:
        detected = dict(zip(self._reference, self._scorer.decode_events(self._scenes, spec), strict=True))
        return evaluate(self._reference, detected, collar_s=MAX_COLLAR_S)


def _has_match(target: Event, events: Sequence[Event]) -> bool:
    return any(
        e.label == target.label and e.onset < target.offset and e.offset > target.onset for e in events
    )


def _limit_duration(clips: list[Clip], sample_rate: int) -> list[Clip]:
    total_s = sum(len(clip.samples) for clip in clips) / sample_rate
    return clips[:: int(total_s // MAX_RECORDED_S) + 1]
