from types import SimpleNamespace

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from tfsed import Detector, Event
from tfsed.annotations import write_events
from tfsed.audio import read_audio, write_wav
from tfsed.review.session import ReviewSession
from tfsed.survey import MetadataReader
from tfsed.survey.archive import read_archive

MARKUP = "=<img src=x onerror=alert(1)>"
TONES = {  # The onset and the frequency of each 1 s tone.
    "pond/20240501_235955.WAV": [(2, 1000), (7, 3000), (12, 1000)],
    "hill/20240503_120000.WAV": [(3, 1000), (9, 500), (13, 3000)],
}
EVENTS = {
    "pond/20240501_235955.WAV": [Event("knock", 2, 3, 0.9), Event("knock", 7, 8, 0.52)],
    "hill/20240503_120000.WAV": [Event("knock", 3, 4, 0.7), Event(MARKUP, 9, 10, 0.35)],
}


@pytest.fixture
def markup():
    return MARKUP


@pytest.fixture
def table(tmp_path):
    """Four detections in two recordings of 16 s. Two more tones were not detected."""
    times = np.arange(16 * 16_000) / 16_000
    for name, tones in TONES.items():
        samples = 0.002 * np.random.default_rng(0).standard_normal(len(times))
        for onset, frequency in tones:
            samples += 0.3 * np.sin(2 * np.pi * frequency * times) * (abs(times - onset - 0.5) < 0.5)
        (tmp_path / name).parent.mkdir()
        write_wav(tmp_path / name, samples, 16_000)
    write_events(tmp_path / "found.tsv", EVENTS)
    return tmp_path / "found.tsv"


@pytest.fixture
def open_session(table):
    reader = MetadataReader(name_pattern="{site}/*")
    return lambda **options: ReviewSession(read_archive(table, metadata_reader=reader), **options)


@pytest.fixture
def embedded_files(monkeypatch):
    """Replace the verifier's embedding by a coarse spectrum, and list the files that are embedded."""
    paths = []

    def embed(self, source, *, sample_rate=None, channel=None):
        if not isinstance(source, np.ndarray):
            paths.append(source)
            source = read_audio(source)[0]
        windows = sliding_window_view(np.pad(source, (0, max(16_384 - len(source), 0))), 16_384)[::4096]
        vectors = np.abs(np.fft.rfft(windows))[:, 1:].reshape(len(windows), 256, -1).mean(axis=2)
        return SimpleNamespace(times=0.256 * np.arange(len(windows)), vectors=vectors, window_s=1.024)

    monkeypatch.setattr(Detector, "embed", embed)
    return paths
