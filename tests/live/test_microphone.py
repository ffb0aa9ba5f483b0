"""Overflows, with a mock of PortAudio whose samples are their own capture times."""

import itertools
import sys
import threading
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

from tfsed.audio.sources import Microphone, microphone

SAMPLE_RATE = 1000
BUFFER_S = 0.5


class AlsaStream(nullcontext):
    """Follows `ReadStream` in pa_linux_alsa.c, which reports and clears the overrun flag before it reads.

    Recovery from an overrun discards the buffer and sets the flag, which the next read therefore reports.
    """

    blocksize = 50

    def __init__(self, delays_s, flags_late):
        super().__init__()
        self.now = 0.0
        self._position_s = 0.0
        self._has_overrun = False
        self._delays_s = iter(delays_s)
        self._flags_late = flags_late

    def read(self, frame_count):
        had_overrun = self._has_overrun
        self.now += next(self._delays_s, 0)
        self._has_overrun = self.now - self._position_s > BUFFER_S
        if self._has_overrun:
            self._position_s = self.now
        samples = np.full((frame_count, 1), self._position_s)
        self._position_s += frame_count / SAMPLE_RATE
        self.now = max(self.now, self._position_s)
        return samples, had_overrun if self._flags_late else self._has_overrun


@pytest.mark.parametrize("flags_late", [True, False])
@pytest.mark.parametrize(
    ("delays_s", "expected_gap_s"),
    [([0, 0, 2], 2), ([0, 0.3], 0), ([0, 0.3] + [0] * 20 + [2], 2), ([0, 0.3, 0.35], 0.6)],
)
def test_overflow_is_a_gap_of_the_right_length_and_position(
    monkeypatch, delays_s, expected_gap_s, flags_late
):
    stream = AlsaStream(delays_s, flags_late)
    device = {"name": "mock", "index": 0, "default_samplerate": SAMPLE_RATE, "max_input_channels": 1}
    sounddevice = SimpleNamespace(
        PortAudioError=OSError, query_devices=lambda *_: device, InputStream=lambda *_: stream
    )
    monkeypatch.setitem(sys.modules, "sounddevice", sounddevice)
    monkeypatch.setattr(microphone, "monotonic", lambda: stream.now)
    chunks = list(itertools.islice(Microphone().read_chunks(threading.Event()), 40))
    assert sum(chunk.gap_s for chunk in chunks) == pytest.approx(expected_gap_s, abs=0.01)
    end_times_s = np.cumsum([chunk.gap_s + chunk.duration_s for chunk in chunks])
    assert end_times_s - 0.05 == pytest.approx([chunk.samples[0, 0] for chunk in chunks], abs=0.01)
