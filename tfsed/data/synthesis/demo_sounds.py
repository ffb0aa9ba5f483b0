"""Three classes of generated sound, for the demo and for tests that need no data."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from tfsed.audio import write_wav
from tfsed.data.synthesis.noise import generate_harmonic_tone, generate_steady_noise
from tfsed.data.synthesis.signals import normalize_rms
from tfsed.events import Event

RATE = 16_000


def _draw_time_axis(rng: np.random.Generator) -> np.ndarray:
    """Return the time in seconds of each sample of a sound that lasts 0.6 to 1 s."""
    return np.arange(int(rng.uniform(0.6, 1.0) * RATE)) / RATE


def _generate_knock(rng: np.random.Generator) -> np.ndarray:
    since_impact_s = _draw_time_axis(rng) % rng.uniform(0.14, 0.2)
    modes_hz = rng.uniform(120, 170) * np.array([1, 2.3, 4.4])
    decay = np.exp(-rng.uniform(25, 40) * since_impact_s)
    return np.sin(2 * np.pi * modes_hz[:, None] * since_impact_s).sum(axis=0) * decay


def _generate_ring(rng: np.random.Generator) -> np.ndarray:
    is_high = _draw_time_axis(rng) * rng.uniform(8, 14) % 1 < 0.5
    return generate_harmonic_tone(rng, rng.uniform(1100, 1500) * np.where(is_high, 1.26, 1) / RATE, 3)


def _generate_whistle(rng: np.random.Generator) -> np.ndarray:
    times = _draw_time_axis(rng)
    return np.sin(2 * np.pi * np.cumsum(rng.uniform(2000, 2600) * 1.7 ** (times / times[-1])) / RATE)


SOUNDS: dict[str, Callable[[np.random.Generator], np.ndarray]] = {
    "knock": _generate_knock,
    "ring": _generate_ring,
    "whistle": _generate_whistle,
}


def write_clips(output_directory: Path, rng: np.random.Generator, *, count: int = 12) -> None:
    """Write a class directory of WAV files for each of `SOUNDS`.

    Args:
        output_directory: Receives the class directories. It is created if necessary.
        rng: The source of randomness.
        count: The number of clips of each class.
    """
    for label, generate_sound in SOUNDS.items():
        (output_directory / label).mkdir(parents=True)
        for index in range(count):
            samples = 0.1 * normalize_rms(generate_sound(rng))
            write_wav(output_directory / label / f"{label}_{index:02d}.wav", samples, RATE)


def generate_scene(rng: np.random.Generator) -> tuple[np.ndarray, list[Event]]:
    """Mix two new examples of each class over noise, 2 s apart.

    Args:
        rng: The source of randomness.

    Returns:
        13 s of float32 audio at `RATE`, and its six events.
    """
    labels = rng.permutation(2 * list(SOUNDS)).tolist()
    samples = 0.01 * generate_steady_noise(rng, (2 * len(labels) + 1) * RATE, RATE)
    events = []
    for index, label in enumerate(labels):
        sound = normalize_rms(SOUNDS[label](rng))
        onset = 1 + 2 * index
        samples[onset * RATE :][: len(sound)] += 0.04 * sound
        events.append(Event(label, onset, onset + len(sound) / RATE))
    return samples, events
