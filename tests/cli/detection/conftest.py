"""These tests run the bundled model, and compare each command with `Detector.detect`."""

from pathlib import Path

import numpy as np
import pytest

from tfsed import Detector
from tfsed.audio import read_audio
from tfsed.audio.writer import to_pcm16


@pytest.fixture(scope="session")
def detector():
    return Detector(sensitivity=1)


@pytest.fixture(scope="session")
def scene():
    """Eight seconds of int16 at 16 kHz: two knocks and a bang over faint noise."""
    rng = np.random.default_rng(0)
    times = np.arange(16_000) / 16_000
    knocks = read_audio(Path(__file__).parents[3] / "export/example.wav")[0][22_400:38_400]
    bang = 2 * np.convolve(rng.standard_normal(16_000), np.full(6, 1 / 6), "same") * np.exp(-9 * times)
    samples = 0.001 * rng.standard_normal(8 * 16_000)
    for second, sound in [(1, knocks), (3, knocks / 2), (5, 0.1 * bang)]:
        samples[second * 16_000 :][:16_000] += sound
    return to_pcm16(samples)


@pytest.fixture(scope="session")
def events(detector, scene):
    detected_events = detector.detect(scene, sample_rate=16_000)
    assert len(detected_events) >= 2
    return detected_events


@pytest.fixture(scope="session")
def unfinished(detector, scene, events):
    """The scene up to the moment at which its first event is under way."""
    stream = detector.stream(sample_rate=16_000)
    for end in range(1024, len(scene), 1024):
        stream.push(scene[end - 1024 : end])
        if stream.active:
            return scene[:end]
