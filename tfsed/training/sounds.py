"""Training data with frame targets: an endless `tf.data.Dataset` of mixed scenes."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import tensorflow as tf

from tfsed.data.corpus import AudioCorpus, compute_fingerprint
from tfsed.data.loader import load_corpus
from tfsed.data.manifest import Manifest, Paths, build_manifest
from tfsed.data.splits import split_corpus
from tfsed.data.synthesis.defaults import (
    adapt_mixing_for_paper,
    choose_frame_samples,
    choose_mixing,
    has_overlaps,
)
from tfsed.data.synthesis.mixer import DISTRACTOR_LABEL, Mixer, remove_distractors
from tfsed.data.synthesis.mixing import Mixing
from tfsed.errors import TfsedError
from tfsed.events import Event
from tfsed.model_file.spec import ModelSpec
from tfsed.models.specs import create_spec
from tfsed.presets import MOBILE, OWN, PRETRAINED, get_preset, get_recipe, list_presets
from tfsed.training.prefetch import create_prefetching_dataset


@dataclass(frozen=True)
class Sounds:
    """Training data for a model that trains on mixed scenes. Create it with `Sounds.load`.

    Attributes:
        corpus: The audio, in memory.
        mixing: How scenes vary. Change it with `dataclasses.replace`.
        spec: The labels and timing of a model for this data. Pass it to `tfsed.models.build`.
        preset: The name of the network.
        recipe: The name of the training recipe.
    """

    corpus: AudioCorpus
    mixing: Mixing
    spec: ModelSpec
    preset: str = MOBILE
    recipe: str = OWN

    @classmethod
    def load(
        cls,
        data: Paths,
        *,
        background: Paths = (),
        rooms: Paths = (),
        label_column: str | None = None,
        file_column: str | None = None,
        **options: Any,
    ) -> "Sounds":
        """Find and decode class directories or strongly labeled recordings.

        Args:
            data: One or more directories or label tables, as for `tfsed train`.
            background: Files or directories of ambience and of sounds to ignore.
            rooms: Files or directories of impulse responses.
            label_column: The heading of the tables' label column, if it is ambiguous.
            file_column: The heading of the tables' file name column, if it is ambiguous.
            **options: Passed to `from_manifest`, such as `preset`, `recipe` and `overlapping`.

        Returns:
            The training data.
        """
        manifest = build_manifest(
            data, background=background, rooms=rooms, label_column=label_column, file_column=file_column
        )
        return cls.from_manifest(manifest, **options)

    @classmethod
    def from_manifest(
        cls,
        manifest: Manifest,
        *,
        preset: str = MOBILE,
        recipe: str | None = None,
        overlapping: bool | None = None,
        like: ModelSpec | None = None,
    ) -> "Sounds":
        """Decode the files of a manifest, and choose a sample rate, a frame length and a mixing for them.

        Args:
            manifest: The files and their labels. It must have no clip tags.
            preset: The name of a network that supports scenes.
            recipe: The name of a recipe. The default is `pretrained` if the preset supports it.
            overlapping: Whether the model reports several events at a time. By default the labels decide.
            like: The spec of a model to continue. Its sample rate, frame length and output type are kept.

        Returns:
            The training data.
        """
        preset_config = get_preset(preset)
        if recipe == PRETRAINED and not preset_config.two_stage_class:
            raise TfsedError(
                f"the recipe {PRETRAINED} needs a preset from {', '.join(list_presets('two_stage_class'))}. "
                f"Received: preset={preset!r}"
            )
        recipe = recipe or (PRETRAINED if preset_config.two_stage_class else preset_config.recipe)
        recipe_config = get_recipe(recipe)
        if not preset_config.supports_scenes:
            raise TfsedError(
                f"the preset {preset} cannot train on scenes; load its data with `Clips.load`, "
                f"or choose `preset` from {', '.join(list_presets('supports_scenes'))}"
            )
        if overlapping and not preset_config.supports_overlap:
            raise TfsedError(
                f"the preset {preset} reports one event at a time; omit `overlapping` (--overlap)"
            )
        corpus = load_corpus(manifest, sample_rate=(like or preset_config).sample_rate)
        spec = create_spec(
            preset,
            corpus.labels,
            corpus.sample_rate,
            overlapping=has_overlaps(corpus) if overlapping is None else overlapping,
            frame_samples=choose_frame_samples(corpus),
            like=like,
        )
        mixing = choose_mixing(corpus, spec.frame_samples, overlapping=spec.overlapping)
        if not recipe_config.augments_scenes:
            mixing = adapt_mixing_for_paper(mixing, corpus)
        return cls(corpus, mixing, spec, preset, recipe)

    @property
    def sources(self) -> set[str]:
        """The fingerprints of all clips and backgrounds."""
        return self.corpus.sources

    @property
    def example_counts(self) -> dict[str, int]:
        """The number of clips of each label, or of its events if the labels are strong."""
        return self.corpus.source_counts

    @property
    def digest_inputs(self) -> list:
        """The values that identify this data in a checkpoint. Their order is part of that format."""
        groups = (self.corpus.clips, self.corpus.backgrounds)
        clips = [[(clip.source, clip.events) for clip in group] for group in groups]
        impulse_responses = list(map(compute_fingerprint, self.corpus.impulse_responses))
        return [clips, impulse_responses, self.spec, self.mixing, self.preset, self.recipe]

    def split(self, *, seed: int = 0, trained_sources: Collection[str] = ()) -> tuple["Sounds", "Sounds"]:
        """Hold out a fifth of each class and of the backgrounds for validation.

        Args:
            seed: Selects the split.
            trained_sources: Fingerprints that must stay in the training set: a model's `learnt_sources`.

        Returns:
            The training set and the validation set. No recording is in both.
        """
        training_set, validation_set = split_corpus(self.corpus, seed=seed, trained_sources=trained_sources)
        return replace(self, corpus=training_set), replace(self, corpus=validation_set)

    def dataset(self, *, seed: int = 0, batch_size: int | None = None) -> tf.data.Dataset:
        """Create an endless data set of newly mixed scenes.

        Args:
            seed: The same seed gives the same batches.
            batch_size: The number of scenes. The default is the recipe's.

        Returns:
            A data set of `(samples, targets)`. `samples` is float32 audio at `spec.sample_rate`, shape
            (batch, samples). With C labels, `targets` is one of:

            - int32 of shape (batch, frames): the index in `spec.labels`, C for a sound that belongs to
              no class, or C + 1 for background.
            - If `spec.overlapping`, float32 of shape (batch, frames, C): 1 where a class is active, else 0.
        """
        size = batch_size or get_recipe(self.recipe).batch_size
        sample_count = self.mixing.get_scene_samples(self.spec.sample_rate)
        frame_count = sample_count // self.spec.frame_samples
        has_other_class = get_preset(self.preset).has_other_class

        def generate_example(mixer: Mixer) -> tuple[np.ndarray, np.ndarray]:
            samples, events = mixer.generate_scene()
            if not has_other_class:
                events = remove_distractors(events)
            return samples, compute_frame_targets(events, self.spec, frame_count)

        def generate_batches() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            mixer = Mixer(self.corpus, self.mixing, seed=seed)
            while True:
                samples, targets = zip(*(generate_example(mixer) for _ in range(size)), strict=True)
                yield np.stack(samples), np.stack(targets)

        empty_targets = compute_frame_targets([], self.spec, frame_count)
        signature = (
            tf.TensorSpec((size, sample_count)),
            tf.TensorSpec((size, *empty_targets.shape), empty_targets.dtype),
        )
        return create_prefetching_dataset(generate_batches, signature)


def compute_frame_targets(events: Sequence[Event], spec: ModelSpec, frame_count: int) -> np.ndarray:
    """Convert events to the target of each frame, by the frame's center.

    Every event gets at least one frame. The frame before its onset is cleared, to separate adjacent events.

    Args:
        events: Times are in seconds. Labels are from `spec.labels`, or `DISTRACTOR_LABEL`.
        spec: Gives the labels, the frame length and the output type.
        frame_count: The number of frames to return.

    Returns:
        One scene's targets, in the shapes and codes that `Sounds.dataset` lists.
    """
    class_count = len(spec.labels)
    distractor_index = class_count
    background_index = class_count + 1
    class_indices = np.full(frame_count, background_index, np.int32)
    activity = np.zeros((frame_count, class_count + 1), np.float32)
    for event in sorted(events, key=lambda event: event.onset):
        start = round(event.onset / spec.frame_s)
        end = max(round(event.offset / spec.frame_s), start + 1)
        previous_frame = slice(max(start - 1, 0), start)
        index = distractor_index if event.label == DISTRACTOR_LABEL else spec.labels.index(event.label)
        class_indices[previous_frame] = background_index
        class_indices[start:end] = index
        activity[previous_frame, index] = 0
        activity[start:end, index] = 1
    return activity[:, :class_count] if spec.overlapping else class_indices
