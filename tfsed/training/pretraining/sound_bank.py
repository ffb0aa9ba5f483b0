"""A pretraining corpus as mel power spectra, with the teacher's targets."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import soxr
import tensorflow as tf

from tfsed.data.synthesis.alarms import ALARM_GENERATORS, SAMPLE_RATE
from tfsed.layers import LogMel
from tfsed.training.pretraining.clips import NOISE_LABEL, SourceClip
from tfsed.training.pretraining.teacher import HOP_SAMPLES, Teacher

SPEEDS = (1, 0.86, 1.16)  # Ambience and generated sounds have only the first.
TARGET_SIZE = 256
MAX_PCA_WINDOWS = 20_000


class SoundBank(NamedTuple):
    """Each clip at each speed is a sound. Sounds are laid end to end, each at a mean power of 1.

    Attributes:
        power: `(spectra, 64)`.
        starts: `(sounds,)`: each sound's first row of `power`.
        lengths: `(sounds,)`: its count of rows.
        is_validation: `(sounds,)`.
        foreground_weights: `(sounds,)`: sampling weights, which favor labels that have little audio.
        background_weights: `(sounds,)`: sampling weights, which are 0 for all but ambience.
        window_sounds: `(windows,)`: the sound of each window that the teacher labeled, in order.
        window_starts: `(windows,)`: its first row within that sound.
        window_targets: `(windows, 256)`: principal components of the square root of its embedding.
        window_scores: `(windows, 521)`: the teacher's class scores, from 0 to 255.
    """

    power: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray
    is_validation: np.ndarray
    foreground_weights: np.ndarray
    background_weights: np.ndarray
    window_sounds: np.ndarray
    window_starts: np.ndarray
    window_targets: np.ndarray
    window_scores: np.ndarray


def build_sound_bank(clips: Sequence[SourceClip], teacher: Teacher) -> SoundBank:
    """Compute the spectra of each clip at each speed, and label the windows of all but generated noise."""
    log_mel = tf.function(LogMel(remove_dc=True).call, [tf.TensorSpec((1, None))])
    label_counts = Counter(clip.label for clip in clips)
    powers: list[np.ndarray] = []
    sounds = []
    windows = []
    for clip in clips:
        is_ambience = clip.kind == "ambience"
        speeds = SPEEDS[:1] if is_ambience or clip.label in ALARM_GENERATORS else SPEEDS
        seconds = len(clip.samples) / SAMPLE_RATE
        foreground = np.clip(seconds, 0.2, 8) ** 0.5 * label_counts[clip.label] ** -0.6 / len(speeds)
        foreground *= 0 if clip.label == NOISE_LABEL else 0.45 if is_ambience else 1
        background = is_ambience * min(seconds, 20) * (0.7 if clip.label == NOISE_LABEL else 1)
        for speed in speeds:
            samples = clip.samples.astype(np.float32)
            if speed != 1:
                samples = soxr.resample(samples, SAMPLE_RATE * speed, SAMPLE_RATE, "LQ")
            if foreground:
                windows += [(len(powers), *window) for window in teacher.label_windows(samples)]
            padded = np.pad(samples, (0, -len(samples) % HOP_SAMPLES))
            power = np.exp(log_mel(padded[None])[0].numpy())
            # Ambience is looped, so it must not end in padding.
            powers.append((power[:-1] if is_ambience and len(power) > 1 else power) / power.mean())
            sounds.append((clip.is_validation, foreground, background))
    lengths = np.array(list(map(len, powers)))
    window_sounds, window_starts, embeddings, scores = map(np.array, zip(*windows, strict=True))
    is_validation, foreground_weights, background_weights = map(np.array, zip(*sounds, strict=True))
    return SoundBank(
        np.concatenate(powers),
        np.cumsum(lengths) - lengths,
        lengths,
        is_validation,
        foreground_weights,
        background_weights,
        window_sounds,
        window_starts,
        _project_embeddings(embeddings),
        scores,
    )


def _project_embeddings(embeddings: np.ndarray) -> np.ndarray:
    roots = np.sqrt(embeddings.astype(np.float32) + 128)
    roots -= roots.mean(axis=0)
    sample = roots[:: len(roots) // MAX_PCA_WINDOWS + 1]
    _, vectors = np.linalg.eigh(sample.T @ sample)
    projected = roots @ vectors[:, ::-1][:, :TARGET_SIZE]
    return (projected / np.linalg.norm(projected, axis=1, keepdims=True)).astype(np.float16)
