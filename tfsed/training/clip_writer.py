"""Decoding each recording once, into clips of spectra on disk."""

from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tfsed.audio import AudioFile, read_mono_blocks
from tfsed.data.corpus import Clip, compute_fingerprint
from tfsed.data.loader import SEGMENT_S
from tfsed.data.manifest import Labels, get_label_names
from tfsed.data.synthesis.noise import NOISE_GENERATORS
from tfsed.data.synthesis.signals import db_to_amplitude
from tfsed.errors import TfsedError
from tfsed.events import Event
from tfsed.layers import LogMel
from tfsed.model_file.spec import ModelSpec
from tfsed.training.spectra_file import SpectraFile

MAX_TAGGED_CLIP_S = 160
GENERATED_BACKGROUND_COUNT = 96


class StoredClip(NamedTuple):
    """A clip whose spectra are in a `SpectraFile`."""

    rows: range
    tags: frozenset[str]
    events: list[Event] | None  # in seconds from the clip's start; None without strong labels
    source: str  # a fingerprint; a split keeps clips of one source together


class ClipWriter:
    """Computes log-mel spectra and appends them to a file.

    Args:
        spectra_file: The destination.
        log_mel: The model's front end.
        spec: Gives the sample rate and the frame length.
        clip_frames: The length, in frames, to which strongly labeled recordings and backgrounds are cut.
    """

    def __init__(self, spectra_file: SpectraFile, log_mel: LogMel, spec: ModelSpec, clip_frames: int) -> None:
        self._spectra_file = spectra_file
        self._sample_rate = spec.sample_rate
        self._frame_samples = spec.frame_samples
        self._clip_samples = clip_frames * spec.frame_samples
        signature = [tf.TensorSpec((1, None))]
        self._compute_spectra: Callable = tf.function(log_mel.call, input_signature=signature)

    def write_recording(self, path: Path, labels: Labels) -> list[StoredClip]:
        """Store one recording.

        Args:
            path: An audio file.
            labels: A class name, a set of tags, or a list of events.

        Returns:
            Its clips. A recording with a list of events is cut up. Any other is one clip, because
            tags apply only to the whole recording.
        """
        clip_s = self._clip_samples / self._sample_rate
        clips = []
        for index, samples in enumerate(self._read_clips(path, split=isinstance(labels, list))):
            start_s = index * self._clip_samples / self._sample_rate
            if start_s // SEGMENT_S != (start_s - clip_s) // SEGMENT_S:
                source = compute_fingerprint(samples)  # Adjacent clips share a source for `SEGMENT_S`.
            events = None
            if isinstance(labels, list):
                end_s = start_s + len(samples) / self._sample_rate
                events = Clip(samples, tuple(labels)).get_events_between(start_s, end_s)
            tags = get_label_names(labels if events is None else events)
            clips.append(StoredClip(self._write_samples(samples), tags, events, source))
        return clips

    def write_generated_backgrounds(self) -> list[range]:
        """Store clips of generated noise, and return the rows of each."""
        rng = np.random.default_rng(0)
        rows = []
        for generate_noise in islice(cycle(NOISE_GENERATORS), GENERATED_BACKGROUND_COUNT):
            samples = generate_noise(rng, self._clip_samples, self._sample_rate)
            rows.append(self._write_samples(samples * db_to_amplitude(rng.uniform(-70, -30))))
        return rows

    def _write_samples(self, samples: np.ndarray) -> range:
        frame_count = max(len(samples) // self._frame_samples, 1)
        batch = np.resize(samples, (1, frame_count * self._frame_samples)).astype("float32")
        return self._spectra_file.append_rows(self._compute_spectra(batch)[0].numpy())

    def _read_clips(self, path: Path, *, split: bool) -> Iterator[np.ndarray]:
        buffer = np.empty(0, np.float32)
        sample_count = 0
        with AudioFile(path) as audio:
            for block in read_mono_blocks(audio, self._sample_rate):
                buffer = np.concatenate([buffer, block])
                sample_count += len(block)
                while split and len(buffer) >= self._clip_samples:
                    yield buffer[: self._clip_samples]
                    buffer = buffer[self._clip_samples :]
                if len(buffer) > MAX_TAGGED_CLIP_S * self._sample_rate:
                    raise TfsedError(
                        f"{path} lasts over {MAX_TAGGED_CLIP_S} s, the limit for a tagged clip; "
                        "cut it into clips, or give onsets and offsets"
                    )
        if not sample_count:
            raise TfsedError(f"{path} contains no samples; remove it")
        if len(buffer) >= self._frame_samples or len(buffer) == sample_count:
            yield buffer
