"""Decoding the files of a manifest into an `AudioCorpus`."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from tfsed.audio import AudioFile, read_audio
from tfsed.data.corpus import AudioCorpus, Clip, compute_fingerprint
from tfsed.data.duplicates import check_one_class_per_clip
from tfsed.data.manifest import Labels, Manifest
from tfsed.data.sample_rate import choose_sample_rate
from tfsed.data.segmentation import find_sound_spans
from tfsed.errors import TfsedError
from tfsed.events import Event

MAX_SAMPLES = 24 * 3600 * 16_000  # 5.5 GB in memory
SEGMENT_S = 60  # Longer recordings are split, so that part of one can be used for validation.
MAX_IMPULSE_RESPONSE_S = 1.0
_SAVED_CLIP_NAME = re.compile(r"_(\d+\.\d\ds|\d{8}_\d{6})_[0-9a-f]{8}\.wav$")  # from `detect` or `listen`


def load_corpus(manifest: Manifest, *, sample_rate: int | None = None) -> AudioCorpus:
    """Decode class directories or strongly labeled recordings into memory.

    Args:
        manifest: The files to read. It must have no clip tags.
        sample_rate: The rate to resample to, in Hz. By default, `choose_sample_rate` picks it.

    Returns:
        The corpus. Recordings longer than 1.5 times `SEGMENT_S` are split into several clips.

    Raises:
        TfsedError: A file is damaged, empty or in two classes, or the audio exceeds `MAX_SAMPLES`.
    """
    if manifest.has_tags:
        raise TfsedError(
            "cannot mix scenes from clip tags, which have no onsets and offsets; "
            "give class directories or recordings with timed labels"
        )
    paths = [*(path for path, _ in manifest.files), *manifest.backgrounds]
    total_s = sum(map(read_stated_duration, paths))
    sample_rate = sample_rate or choose_sample_rate(manifest.files)
    if total_s * sample_rate > MAX_SAMPLES:
        raise TfsedError(
            f"expected at most {MAX_SAMPLES / sample_rate / 3600:.0f} hours of training audio at "
            f"{sample_rate} Hz, and received {total_s / 3600:.0f}; train on a subset"
        )
    recordings = [_read_labeled_clip(path, labels, sample_rate) for path, labels in manifest.files]
    backgrounds = [_read_clip(path, sample_rate) for path in manifest.backgrounds]
    fingerprints = {path: clip.source for path, clip in zip(paths, recordings + backgrounds, strict=True)}
    check_one_class_per_clip(manifest, fingerprints)
    return AudioCorpus(
        sample_rate,
        clips=[segment for clip in recordings for segment in _split_long_clip(clip, sample_rate)],
        backgrounds=[segment for clip in backgrounds for segment in _split_long_clip(clip, sample_rate)],
        impulse_responses=[read_impulse_response(path, sample_rate) for path in manifest.rooms],
        has_strong_labels=any(isinstance(labels, list) for _, labels in manifest.files),
    )


def read_stated_duration(path: Path) -> float:
    """Return the duration in seconds from a file's header, or by decoding it if the header has none."""
    with AudioFile(path) as audio:
        return audio.duration or audio.exact_duration()


def _read_clip(path: Path, sample_rate: int) -> Clip:
    samples, _ = read_audio(path, sample_rate)
    if not len(samples):
        raise TfsedError(f"{path} contains no samples; remove it")
    return Clip(samples, (), compute_fingerprint(samples), bool(_SAVED_CLIP_NAME.search(path.name)))


def _read_labeled_clip(path: Path, labels: Labels, sample_rate: int) -> Clip:
    clip = _read_clip(path, sample_rate)
    if not isinstance(labels, list):
        labels = [Event(str(labels), *span) for span in find_sound_spans(clip.samples, sample_rate)]
        if not labels:
            raise TfsedError(f"{path} is silent; remove it from its class")
    elif empty_events := [event for event in labels if not _spans_a_sample(event, sample_rate)]:
        raise TfsedError(
            f"{path}: {len(empty_events)} of its events have no length, such as {empty_events[0].label!r} at "
            f"{empty_events[0].onset:g} s; training needs an onset and a later offset"
        )
    return Clip(clip.samples, tuple(sorted(labels, key=lambda event: event.onset)), clip.source)


def _spans_a_sample(event: Event, sample_rate: int) -> bool:
    return (event.offset - event.onset) * sample_rate >= 1


def _split_long_clip(clip: Clip, sample_rate: int) -> Iterator[Clip]:
    """Yield segments of about `SEGMENT_S`, each its own source. A cut inside an event moves to its onset."""
    segment_count = max(1, round(len(clip.samples) / sample_rate / SEGMENT_S))
    if segment_count == 1:
        yield clip
        return
    onsets = np.array([event.onset for event in clip.events]) * sample_rate
    offsets = np.array([event.offset for event in clip.events]) * sample_rate
    boundaries = [0]
    for boundary in np.linspace(0, len(clip.samples), segment_count + 1)[1:-1]:
        onset = onsets[(onsets < boundary) & (boundary < offsets)].min(initial=boundary)
        boundaries.append(int(onset if boundary - onset < SEGMENT_S * sample_rate / 4 else boundary))
    for index, (start, end) in enumerate(pairwise([*boundaries, len(clip.samples)])):
        segment = clip.crop(start, end, sample_rate)
        events = tuple(event for event in segment.events if _spans_a_sample(event, sample_rate))
        yield Clip(segment.samples, events, f"{clip.source}:{index}")


def read_impulse_response(path: Path, sample_rate: int) -> np.ndarray:
    """Read from the direct sound on, so that convolution delays no onset."""
    response = _read_clip(path, sample_rate).samples
    if not response.any():
        raise TfsedError(f"{path} is silent; `rooms` must contain impulse responses")
    return response[np.abs(response).argmax() :][: int(MAX_IMPULSE_RESPONSE_S * sample_rate)]
