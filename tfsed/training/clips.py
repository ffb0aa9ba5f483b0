"""Training data with clip tags: an endless `tf.data.Dataset` of spectra that streams from disk."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from tfsed.audio.discovery import select_evenly
from tfsed.data.duplicates import check_one_class_per_clip
from tfsed.data.loader import read_stated_duration
from tfsed.data.manifest import Manifest, Paths, build_manifest
from tfsed.data.sample_rate import choose_sample_rate
from tfsed.data.splits import VALIDATION_FRACTION, choose_validation_sources, partition_by_source
from tfsed.data.synthesis.signals import choose_random
from tfsed.errors import TfsedError
from tfsed.model_file.spec import ModelSpec
from tfsed.models.front_ends import create_front_end
from tfsed.models.specs import create_spec
from tfsed.presets import MOBILE, OWN, Augmentation, get_preset, list_presets
from tfsed.training.augmentation import LOG_SILENCE, Augmenter
from tfsed.training.clip_writer import ClipWriter, StoredClip
from tfsed.training.prefetch import create_prefetching_dataset
from tfsed.training.spectra_file import SpectraFile

CLIP_S_RANGE = (2.5, 10.0)  # bounds the duration of a batch's clips
MAX_CROP_RATIO = 1.03  # A clip up to this much longer than its batch is cropped to fit.
MAX_PROBED_FILES = 200
RECORDED_BACKGROUND_PROBABILITY = 0.6  # Other backgrounds are generated.


@dataclass(frozen=True)
class Clips:
    """Training data for a model that trains on clip tags. Create it with `Clips.load`.

    Attributes:
        spectra_file: Holds the log-mel spectra of all the clips.
        clips: The labeled clips.
        backgrounds: Clips of the background recordings.
        generated_backgrounds: The rows of clips of generated noise.
        clip_frames: The length of a batch's clips, in frames.
        augmentation: How clips vary. Change it with `dataclasses.replace`.
        preset: The name of the network whose front end computed the spectra.
        spec: The labels and timing of a model for this data. Pass it to `tfsed.models.build`.
    """

    spectra_file: SpectraFile
    clips: list[StoredClip]
    backgrounds: list[StoredClip]
    generated_backgrounds: list[range]
    clip_frames: int
    augmentation: Augmentation
    preset: str
    spec: ModelSpec
    recipe = OWN

    @classmethod
    def load(
        cls,
        data: Paths,
        *,
        background: Paths = (),
        label_column: str | None = None,
        file_column: str | None = None,
        **options: Any,
    ) -> "Clips":
        """Find and decode tagged clips.

        Args:
            data: One or more tables of tags, tables of events or directories, as for `tfsed train`.
            background: Files or directories of audio that contains none of the classes.
            label_column: The heading of the tables' label column, if it is ambiguous.
            file_column: The heading of the tables' file name column, if it is ambiguous.
            **options: Passed to `from_manifest`, such as `preset`.

        Returns:
            The training data.
        """
        manifest = build_manifest(
            data, background=background, label_column=label_column, file_column=file_column
        )
        return cls.from_manifest(manifest, **options)

    @classmethod
    def from_manifest(
        cls,
        manifest: Manifest,
        *,
        preset: str = MOBILE,
        like: ModelSpec | None = None,
        cache_directory: str | os.PathLike | None = None,
        on_progress: Callable[[int, int], object] = lambda file_count, total: None,
    ) -> "Clips":
        """Decode the files of a manifest into spectra on disk.

        Args:
            manifest: The files and their labels. Class names and events count as tags.
            preset: The name of a network that supports tags.
            like: The spec of a model to continue. Its sample rate, frame length and window are kept.
            cache_directory: Where to store the spectra. The default is the system's temporary directory.
            on_progress: Called after each file, with the number decoded and the total.

        Returns:
            The training data.
        """
        preset_config = get_preset(preset)
        if preset_config.augmentation is None:
            raise TfsedError(
                f"the preset {preset} cannot train on clip tags; "
                f"`preset` must be one of {', '.join(list_presets('supports_tags'))}"
            )
        if manifest.rooms:
            raise TfsedError("`rooms` applies only to mixed scenes; omit it for clip tags and for a CRNN")
        probed_paths = select_evenly([path for path, _ in manifest.files], MAX_PROBED_FILES)
        durations = list(map(read_stated_duration, probed_paths))
        clip_s = float(np.clip(np.percentile(durations, 90), *CLIP_S_RANGE))
        sample_rate = (like or preset_config).sample_rate or choose_sample_rate(manifest.files)
        spec = create_spec(preset, manifest.labels, sample_rate, overlapping=True, clip_s=clip_s, like=like)
        log_mel = create_front_end(preset, spec)
        clip_frames = spec.window_frames or int(clip_s / spec.frame_s)
        spectra_file = SpectraFile(log_mel.mel_bins, cache_directory)
        writer = ClipWriter(spectra_file, log_mel, spec, clip_frames)

        clips: list[StoredClip] = []
        backgrounds: list[StoredClip] = []
        fingerprints = {}
        jobs = [(clips, path, labels) for path, labels in manifest.files]
        jobs += [(backgrounds, path, []) for path in manifest.backgrounds]
        for file_count, (destination, path, labels) in enumerate(jobs, 1):
            stored_clips = writer.write_recording(path, labels)
            destination.extend(stored_clips)
            fingerprints[path] = stored_clips[0].source
            on_progress(file_count, len(jobs))
        check_one_class_per_clip(manifest, fingerprints)
        generated = writer.write_generated_backgrounds()
        augmentation = preset_config.augmentation
        return cls(spectra_file, clips, backgrounds, generated, clip_frames, augmentation, preset, spec)

    @property
    def sources(self) -> set[str]:
        """The fingerprints of all clips and backgrounds."""
        return {clip.source for clip in self.clips + self.backgrounds}

    @property
    def example_counts(self) -> dict[str, int]:
        """The number of clips that have each label."""
        counts = Counter(tag for clip in self.clips for tag in clip.tags)
        return {label: counts[label] for label in self.spec.labels}

    @property
    def digest_inputs(self) -> list:
        """The values that identify this data in a checkpoint. Their order is part of that format."""
        clips = [(clip.source, sorted(clip.tags), clip.events) for clip in self.clips + self.backgrounds]
        return [clips, self.spec, self.augmentation, self.preset]

    def split(self, *, seed: int = 0, trained_sources: Collection[str] = ()) -> tuple["Clips", "Clips"]:
        """Hold out a fifth of the clips for validation, or 4√N of N clips if that is fewer.

        Args:
            seed: Selects the split.
            trained_sources: Fingerprints that must stay in the training set: a model's `learnt_sources`.

        Returns:
            The training set and the validation set. No recording is in both.
        """
        strata: dict[str, Counter[str]] = defaultdict(Counter)
        for clip in self.clips + self.backgrounds:
            strata[clip.source].update([f"class {tag}" for tag in sorted(clip.tags)] or ["no tags"])
        fraction = min(VALIDATION_FRACTION, 4 / math.sqrt(len(self.clips)))
        sources = choose_validation_sources(
            strata, fraction=fraction, seed=seed, trained_sources=trained_sources
        )
        return partition_by_source(self, sources)

    def dataset(self, *, seed: int = 0, batch_size: int | None = None) -> tf.data.Dataset:
        """Create an endless data set of augmented clips. Clips with rare tags are drawn more often.

        Args:
            seed: The same seed gives the same batches.
            batch_size: The number of clips. The default is the preset's. Clips that are longer than
                `clip_frames` get their own batches, which halve in size each time their length doubles.

        Returns:
            A data set of `(spectra, {"tags": tags, "scores": is_pause})`, all float32:

            - `spectra` has shape (batch, time, mel_bins), in natural logarithms of power.
            - `tags` has shape (batch, classes), in the order of `spec.labels`. 1 is present, 0 is absent,
              and Mixup gives fractions.
            - `is_pause` has shape (batch, frames, 1). It is 1 where no event occurs, and 0 where unknown.
        """
        log_mel = create_front_end(self.preset, self.spec)
        size = batch_size or get_preset(self.preset).clip_batch_size
        spectra_per_frame = self.spec.frame_samples // log_mel.hop_samples
        hop_s = log_mel.hop_samples / log_mel.sample_rate
        spectra_spec = tf.TensorSpec((None, None, log_mel.mel_bins), "float16")
        return create_prefetching_dataset(
            lambda: self._generate_batches(seed, size, self.clip_frames * spectra_per_frame),
            (spectra_spec, tf.TensorSpec((None, len(self.spec.labels))), spectra_spec),
            Augmenter(self.augmentation, hop_s=hop_s, spectra_per_frame=spectra_per_frame, seed=seed),
        )

    def _generate_batches(self, seed: int, batch_size: int, length: int) -> Iterator[tuple[np.ndarray, ...]]:
        """Bucket the clips by `scale`, the power of two by which their batches exceed `length` spectra."""
        rng = np.random.default_rng(seed)
        counts = self.example_counts

        def compute_weight(clip: StoredClip) -> float:
            return min((counts[tag] for tag in clip.tags), default=len(self.clips)) ** -0.5

        buckets = defaultdict(list)
        for clip in self.clips + self.backgrounds:
            buckets[1 << max(math.ceil(math.log2(len(clip.rows) / length / MAX_CROP_RATIO)), 0)].append(clip)
        cumulative = {scale: np.cumsum(list(map(compute_weight, clips))) for scale, clips in buckets.items()}
        sizes = {scale: max(batch_size // scale, 2) for scale in buckets}
        bucket_weights = np.array([cumulative[scale][-1] / sizes[scale] for scale in buckets])
        background_rows = [clip.rows for clip in self.backgrounds] or self.generated_backgrounds
        while True:
            scale = int(rng.choice(list(buckets), p=bucket_weights / bucket_weights.sum()))
            indices = np.searchsorted(cumulative[scale], rng.uniform(0, cumulative[scale][-1], sizes[scale]))
            clips = [buckets[scale][index] for index in indices]
            yield self._read_batch(rng, clips, background_rows, scale * length)

    def _read_batch(
        self, rng: np.random.Generator, clips: list[StoredClip], background_rows: list[range], length: int
    ) -> tuple[np.ndarray, ...]:
        """Return the arguments of `Augmenter`. Clips are padded with silence, and backgrounds repeat."""
        spectra = np.full((len(clips), length, self.spectra_file.mel_bins), LOG_SILENCE, "float16")
        backgrounds = np.empty_like(spectra)
        for index, clip in enumerate(clips):
            spectra[index, : len(clip.rows)] = self.spectra_file.read_rows(clip.rows[:length])
            is_recorded = rng.random() < RECORDED_BACKGROUND_PROBABILITY
            rows = choose_random(rng, background_rows if is_recorded else self.generated_backgrounds)
            backgrounds[index] = np.resize(self.spectra_file.read_rows(rows), spectra.shape[1:])
        tags = [[label in clip.tags for label in self.spec.labels] for clip in clips]
        return spectra, np.array(tags, "float32"), backgrounds
