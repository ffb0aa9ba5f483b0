"""The `pretrained` recipe: fit two heads on the frozen stages, and set thresholds to a false alarm budget."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import keras
import msgspec
import numpy as np

from tfsed.data.corpus import AudioCorpus, Clip
from tfsed.data.splits import MIN_AMBIENCE_S, choose_validation_sources, partition_by_source
from tfsed.data.synthesis.defaults import adapt_mixing_for_heads
from tfsed.events import get_label_key
from tfsed.model_file.spec import Decoding, ModelSpec, VerifierSpec
from tfsed.models.factory import check_supports_bound
from tfsed.models.two_stage import PRETRAINED_CREDITS, TwoStageModel
from tfsed.postprocessing.budget import AlarmSample, choose_thresholds
from tfsed.presets import PRETRAINED
from tfsed.training.heads.examples import HeadExamples, collect_examples, concatenate_examples
from tfsed.training.heads.extension import merge_models, replay_classes
from tfsed.training.heads.features import DEFAULT_GAP_FRAMES, FeatureExtractor
from tfsed.training.heads.fitting import HeadTrainer
from tfsed.training.heads.negatives import Negatives, list_confusable_kinds
from tfsed.training.heads.resemblance import ResemblanceFilter
from tfsed.training.heads.scenes import Decision, augment_decisions, mix_scenes
from tfsed.training.heads.validation import BACKGROUND_THRESHOLDS, LOW_THRESHOLDS, Validator
from tfsed.training.progress import ProgressLogger
from tfsed.training.run import TrainingRun
from tfsed.training.sounds import Sounds
from tfsed.training.validation import Validation

HIDDEN_UNITS = 96
SCENES_PER_STEP = 1.0
VALIDATION_SCENES_PER_STEP = 0.08
SCENES_PER_SHORT_BACKGROUND = 6
HELD_OUT_DECISIONS = 0.25
DECODING = Decoding(threshold=0.5, low_threshold=LOW_THRESHOLDS[0], max_gap_frames=DEFAULT_GAP_FRAMES)

logger = logging.getLogger(__name__)


def fit_pretrained(run: TrainingRun) -> tuple[TwoStageModel, Validation]:
    """Train the heads without the validation set, measure them, and train them again on all of the data.

    Args:
        run: Its data must be `Sounds` that the pretrained stages suit.

    Returns:
        The model, and its validation metrics from before the second training.
    """
    training = HeadTraining(run, run.steps)
    progress = ProgressLogger(0, run.steps)
    run.on_progress(0, run.steps)

    def create_callbacks(first_step: int) -> list[keras.callbacks.Callback]:
        def report_progress(_: int, logs: Any) -> None:
            step = first_step + int(training.trainer.step)
            progress.log_step(step, logs["loss"])
            run.on_progress(step, run.steps)

        return [keras.callbacks.LambdaCallback(on_epoch_end=report_progress), *run.callbacks]

    training.fit_training_set(create_callbacks(0))
    validation, recorded_alarms = training.validate(training.model)
    training.fit_all_data(create_callbacks(run.steps - run.steps // 2))
    model = training.model
    shipped_alarms, _ = training.negatives.sample_alarms(model, model.spec)
    model.spec = training.apply_budget(model.spec, [shipped_alarms, recorded_alarms])
    model.learnt_sources = tuple(sorted(training.data.sources))
    return merge_models(run.base, model) if run.base else model, validation


def add_verifier(spec: ModelSpec) -> ModelSpec:
    """Return `spec` with a verifier, and the decoding that suits one."""
    decoding = (DECODING,) * len(spec.labels)
    spec = replace(spec, credits="\n".join(dict.fromkeys([*spec.credits.splitlines(), PRETRAINED_CREDITS])))
    return replace(
        spec, verifier=VerifierSpec(), decoding=decoding, background_threshold=BACKGROUND_THRESHOLDS[0]
    )


class HeadTraining:
    """The stages of training two heads. Creating it mixes the scenes, and filters the negatives.

    Args:
        run: The data and settings.
        steps: The number of batches in both trainings together. It also scales the number of scenes.

    Attributes:
        model: The pretrained stages with the heads.
        data: The run's data, less the backgrounds that resemble a class.
        training_set: The part of `data` that `fit_training_set` uses.
        negatives: The shipped negatives, less those that resemble a class.
    """

    def __init__(self, run: TrainingRun, steps: int) -> None:
        assert isinstance(run.data, Sounds)
        if "bound" in run.settings:
            check_supports_bound(run.data.preset, run.data.spec)
        self._run = run
        self._steps = steps
        self._clip_count = len(run.data.corpus.clips)
        self._mixing = adapt_mixing_for_heads(
            run.data.mixing, run.data.corpus, overlapping=run.data.spec.overlapping
        )
        labels = list_labels(
            run.data.spec.labels, ((d.event.label, d.is_accepted) for d in run.decisions), run.base
        )
        spec = add_verifier(replace(run.data.spec, labels=labels, decoding=(DECODING,) * len(labels)))
        self.model = TwoStageModel(spec, hidden_units=HIDDEN_UNITS, bound=run.settings.get("bound", "exact"))
        self.model.load_pretrained()
        self._extractor = FeatureExtractor(self.model, run.seed)
        self._decisions = _split_decisions(_normalize_labels(run.decisions, spec), run.seed)

        # Heads start afresh, but a streaming stage that is continued has trained on some of the data.
        trained_sources = run.start.learnt_sources if run.start and run.data.recipe != PRETRAINED else ()
        parts = [part.corpus for part in run.data.split(seed=run.seed, trained_sources=trained_sources)]
        scene_count = round(SCENES_PER_STEP * steps * min(0.5 + len(spec.labels) / 20, 2))
        logger.info("mixing about %d scenes, and running the pretrained stages on them", scene_count)
        self._examples = [
            self._collect_class_examples(corpus, decisions, scene_count)
            for corpus, decisions in zip(parts, self._decisions, strict=True)
        ]

        shipped = run.negatives or Negatives.load()
        self.negatives = shipped
        if run.base:
            replayed, self.negatives = replay_classes(run.base, spec.labels, shipped)
            self._examples[0].append(replayed)
        resemblance = ResemblanceFilter(
            concatenate_examples(self._examples[0] + self._examples[1]).embeddings, shipped
        )
        if run.negatives is None:
            self.negatives = resemblance.filter_negatives(self.negatives, spec.labels)
        corpus = self._filter_backgrounds(run.data.corpus, resemblance)
        logger.info(
            "left out %d of %d shipped negatives and %d of %d background clips that resemble your classes",
            shipped.clip_count - self.negatives.clip_count,
            shipped.clip_count,
            len(run.data.corpus.backgrounds) - len(corpus.backgrounds),
            len(run.data.corpus.backgrounds),
        )
        parts = list(partition_by_source(corpus, parts[1].sources))
        for examples, part in zip(self._examples, parts, strict=True):
            examples += self._collect_distractor_examples(part, scene_count // 3)
        self.data = replace(run.data, corpus=corpus, spec=spec)
        self.training_set = replace(self.data, corpus=parts[0])
        self._validation_corpus = parts[1]
        self.trainer = HeadTrainer(self.model, steps // 2)

    def fit_training_set(self, callbacks: Any = ()) -> None:
        """Train the heads without the validation set."""
        self._fit_heads(self._examples[0], callbacks)

    def fit_all_data(self, callbacks: Any = ()) -> None:
        """Train the heads again, from the start, with the validation set too."""
        self._fit_heads(self._examples[0] + self._examples[1], callbacks)

    def validate(self, model: TwoStageModel) -> tuple[Validation, AlarmSample]:
        """Set the decoding and thresholds in `model.spec`, and measure them on the validation set.

        Args:
            model: `self.model`, or one with its verifier and another streaming stage. The shipped negatives
                hold the pretrained stage's states, so `self.model` stands in for it on those.

        Returns:
            The metrics, and the alarms in the held-out backgrounds.
        """
        scene_count = max(round(VALIDATION_SCENES_PER_STEP * self._steps), 4)
        validator = Validator(
            model, self._extractor, self._validation_corpus, self._mixing, scene_count, self._run.seed
        )
        shipped_alarms, _ = self.negatives.sample_alarms(self.model, model.spec)
        spec = validator.choose_decoding(self.apply_budget(model.spec, [shipped_alarms]))
        shipped_alarms, kinds = self.negatives.sample_alarms(self.model, spec)
        recorded_alarms = validator.sample_alarms(spec)
        model.spec = spec = self.apply_budget(spec, [shipped_alarms, recorded_alarms])
        validation = validator.measure(spec)
        thresholds = np.array([rule.threshold for rule in spec.decoding])
        negative_results = zip(
            validation.classes,
            shipped_alarms.compute_rates(thresholds).tolist(),
            list_confusable_kinds(shipped_alarms, kinds, thresholds),
            strict=True,
        )
        classes = tuple(
            msgspec.structs.replace(result, negative_rate=rate, similar_sounds=names)
            for result, rate, names in negative_results
        )
        review_errors = (
            validator.count_review_errors(spec, self._decisions[1]) if self._run.decisions else None
        )
        return msgspec.structs.replace(
            validation, classes=classes, review_errors=review_errors
        ), recorded_alarms

    def apply_budget(self, spec: ModelSpec, samples: list[AlarmSample]) -> ModelSpec:
        """Return `spec` with the lowest thresholds at which each sample meets the run's budget."""
        return spec.with_thresholds(
            choose_thresholds(samples, len(spec.labels), self._run.false_alarms_per_hour)
        )

    def _fit_heads(self, examples: list[HeadExamples], callbacks: Any) -> None:
        negatives = self.negatives.to_examples(len(self.model.spec.labels))
        self.trainer.fit_heads(concatenate_examples(examples), negatives, self._run.seed, callbacks)

    def _collect_class_examples(
        self, corpus: AudioCorpus, decisions: list[Decision], scene_count: int
    ) -> list[HeadExamples]:
        """Mix a part's share of `scene_count` over its ambience only, as no background is filtered yet."""
        collect = partial(collect_examples, self._extractor, spec=self.model.spec, seed=self._run.seed)
        examples = []
        if corpus.clips:
            share = len(corpus.clips) / self._clip_count
            ambience = replace(
                corpus, backgrounds=[clip for clip in corpus.backgrounds if _is_ambience(clip, corpus)]
            )
            examples.append(
                collect(
                    mix_scenes(ambience, self._mixing, max(round(share * scene_count), 16), self._run.seed)
                )
            )
        if decisions:
            scene_samples = self._mixing.get_scene_samples(corpus.sample_rate)
            examples.append(collect(augment_decisions(decisions, scene_samples, self._run.seed)))
        return examples

    def _collect_distractor_examples(self, corpus: AudioCorpus, max_count: int) -> list[HeadExamples]:
        backgrounds = [
            clip for clip in corpus.backgrounds if not (corpus.clips and _is_ambience(clip, corpus))
        ]
        if not backgrounds:
            return []
        count = max(min(SCENES_PER_SHORT_BACKGROUND * len(backgrounds), max_count), 16)
        scenes = mix_scenes(
            replace(corpus, clips=[], backgrounds=backgrounds), self._mixing, count, self._run.seed
        )
        return [collect_examples(self._extractor, scenes, self.model.spec, self._run.seed)]

    def _filter_backgrounds(self, corpus: AudioCorpus, resemblance: ResemblanceFilter) -> AudioCorpus:
        """Ambience stays, and so do clips that tfsed saved, which the user has sorted as false alarms."""
        candidates = [
            clip
            for clip in corpus.backgrounds
            if not _is_ambience(clip, corpus) and not clip.is_saved_detection
        ]
        if not candidates:
            return corpus
        is_similar = resemblance.find_similar(
            self._extractor.embed_clips(candidates), np.arange(len(candidates))
        )
        similar = {clip.source for clip, flag in zip(candidates, is_similar, strict=True) if flag}
        return replace(
            corpus, backgrounds=[clip for clip in corpus.backgrounds if clip.source not in similar]
        )


def _is_ambience(clip: Clip, corpus: AudioCorpus) -> bool:
    return len(clip.samples) >= MIN_AMBIENCE_S * corpus.sample_rate


def list_labels(
    labels: Iterable[str], reviewed: Iterable[tuple[str, bool]], base: TwoStageModel | None
) -> tuple[str, ...]:
    """Return the classes to train: `labels`, and each reviewed one that was accepted or that `base` has.

    Args:
        labels: The classes that have clips.
        reviewed: Each decision's label, and whether it was accepted.
        base: The model that is being extended, if any.
    """
    by_key = {get_label_key(label): label for label in labels}
    base_labels = {get_label_key(label): label for label in base.spec.labels} if base else {}
    for label, is_accepted in reviewed:
        key = get_label_key(label)
        if is_accepted or key in base_labels:
            by_key.setdefault(key, base_labels.get(key, label))
    return tuple(sorted(by_key.values()))


def _normalize_labels(decisions: Sequence[Decision], spec: ModelSpec) -> list[Decision]:
    """Use the model's spelling, and drop rejections of classes that it does not have."""
    labels = {get_label_key(label): label for label in spec.labels}
    return [
        decision._replace(event=decision.event._replace(label=labels[key]))
        for decision in decisions
        if (key := get_label_key(decision.event.label)) in labels
    ]


def _split_decisions(decisions: list[Decision], seed: int) -> tuple[list[Decision], list[Decision]]:
    """Hold out whole recordings, unless there are too few for that."""
    by_recording = len({decision.source for decision in decisions}) >= 8
    keys = [d.source if by_recording else f"{d.source} {d.samples[:64].tobytes().hex()}" for d in decisions]
    strata: dict[str, Counter[str]] = {key: Counter() for key in keys}
    for key, decision in zip(keys, decisions, strict=True):
        strata[key][f"accepted {decision.event.label}" if decision.is_accepted else "rejected"] += 1
    held_out = choose_validation_sources(strata, fraction=HELD_OUT_DECISIONS, seed=seed, trained_sources=())
    pairs = list(zip(keys, decisions, strict=True))
    return [d for key, d in pairs if key not in held_out], [d for key, d in pairs if key in held_out]
