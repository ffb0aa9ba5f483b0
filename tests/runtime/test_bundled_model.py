import numpy as np
import pytest

from tfsed import Detector
from tfsed.audio import read_audio
from tfsed.audio.writer import to_pcm16

RATE = 16_000
TIMES = np.arange(20 * RATE) / RATE
RNG = np.random.default_rng(0)
HISS = RNG.standard_normal(len(TIMES))
UNMUTED = TIMES % 7 < 4


def generate_hum(hertz, partials):
    return sum(np.sin(2 * np.pi * hertz * k * TIMES) / k for k in range(1, partials + 1))


IDLE_INPUTS = {
    "silence": 0 * TIMES,
    "dither": RNG.integers(-1, 2, len(TIMES)).astype("int16"),
    "one bit": RNG.integers(0, 2, len(TIMES)).astype("int16"),
    "dc": 0.2 + 0 * TIMES,
    "dc over hiss": 0.05 + 1e-3 * HISS,
    **{
        f"hum {hertz} Hz x{partials} at {level}": to_pcm16(level * generate_hum(hertz, partials))
        for hertz in (50, 60)
        for partials in (1, 8)
        for level in (0.003, 0.2)
    },
    **{f"muted hiss at {level}": level * HISS * UNMUTED for level in (1e-4, 3e-3, 0.05)},
    "muted hum": (0.01 * generate_hum(50, 5) + 1e-3 * HISS) * UNMUTED,
    "muted dc": (0.02 + 1e-3 * HISS) * UNMUTED,
}


@pytest.mark.parametrize("name", IDLE_INPUTS)
def test_idle_input_gives_no_events(name):
    assert Detector().detect(IDLE_INPUTS[name], sample_rate=RATE) == []


def test_office_model_classifies_most_test_clips(shared_data):
    detector = Detector()
    paths = sorted((shared_data / "office" / "test").glob("*/*"))
    correct_count = 0
    for path in paths:
        events = detector.detect(path)
        correct_count += (
            bool(events) and max(events, key=lambda e: e.offset - e.onset).label == path.parent.name
        )
    assert correct_count >= 0.7 * len(paths) > 0


def test_stream_does_not_drift_over_eight_hours(shared_data):
    clips = [read_audio(path, RATE)[0] for path in sorted((shared_data / "office" / "test").glob("*/*"))[::4]]
    scene = np.resize(np.concatenate([np.pad(clip, (2 * RATE, 0)) for clip in clips]), 640 * 1024)
    scene = (scene + 3e-4 * np.resize(HISS, len(scene))).astype("float32")
    scene_s = len(scene) / RATE
    stream = Detector().stream(sample_rate=RATE)
    events_by_repeat = [stream.push(scene) for _ in range(round(8 * 3600 / scene_s) + 2)]
    early = events_by_repeat[1]
    late = events_by_repeat[-1]
    shift = (len(events_by_repeat) - 2) * scene_s
    assert len(early) >= 6
    assert [event.label for event in late] == [event.label for event in early]
    np.testing.assert_allclose(
        [(e.onset - shift, e.offset - shift, e.score) for e in late], [e[1:] for e in early], atol=1e-4
    )
