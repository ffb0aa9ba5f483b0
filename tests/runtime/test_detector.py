import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from tfsed import Detector, TfsedError
from tfsed.audio.writer import to_pcm16
from tfsed.runtime import detector as detector_module
from tfsed.scoring import match_onsets

RATE = 16_000


@pytest.fixture(scope="module")
def model_path(conformance_directory):
    return conformance_directory / "exclusive.tflite"


@pytest.fixture(scope="module")
def detector(model_path):
    return Detector(model_path)


def round_times(events):
    return [(event.label, round(event.onset, 3), round(event.offset, 3)) for event in events]


def test_detect_finds_events_in_unseen_scene(detector, demo_scene):
    samples, expected = demo_scene
    actual = detector.detect(samples, sample_rate=RATE)
    assert len(match_onsets(expected, actual, 0.2)) == len(expected) == len(actual)
    assert actual == detector.events(detector.scores(samples, sample_rate=RATE))


@settings(max_examples=20)
@given(sizes=st.lists(st.integers(100, 40_000), min_size=1, max_size=6), rate=st.sampled_from([RATE, 44_100]))
def test_stream_matches_detect_for_any_chunking(detector, demo_scene, sizes, rate):
    samples = soxr.resample(demo_scene[0], RATE, rate)
    cuts = np.cumsum(np.resize(sizes, len(samples) // 100))
    stream = detector.stream(sample_rate=rate)
    events = [event for chunk in np.split(samples, cuts[cuts < len(samples)]) for event in stream.push(chunk)]
    events += stream.flush()
    expected = detector.detect(samples, sample_rate=rate)
    assert expected
    assert round_times(events) == round_times(expected)
    assert [e.score for e in events] == pytest.approx([e.score for e in expected], abs=1e-4)


def test_interleaved_streams_have_independent_current_scores(detector, demo_scene):
    sources = [demo_scene[0][: 100 * 1024], demo_scene[0][::-1][: 100 * 1024]]
    expected = [detector.scores(samples, sample_rate=RATE).scores for samples in sources]
    streams = [detector.stream(sample_rate=RATE) for _ in sources]
    for frame in range(100):
        for stream, samples, scores in zip(streams, sources, expected, strict=True):
            stream.push(samples[frame * 1024 :][:1024])
            assert list(stream.scores.values()) == pytest.approx(scores[frame, :3], abs=1e-4)


@pytest.mark.parametrize(
    "options", [{}, {"halting": False}, {"max_bands": 1}, {"max_bands": 2, "halting": False}]
)
def test_band_counts_match_invocations(model_path, demo_scene, monkeypatch, options):
    calls = []
    load = detector_module.load_signatures

    def record_calls(name, signature):
        return signature._replace(invoke=lambda: (calls.append(name), signature.invoke()))

    monkeypatch.setattr(
        detector_module, "load_signatures", lambda g: {n: record_calls(n, s) for n, s in load(g).items()}
    )
    detector = Detector(model_path, **options)
    calls.clear()
    bands = detector.scores(demo_scene[0], sample_rate=RATE).bands
    assert [calls.count(f"band_{band}") for band in range(3)] == [np.sum(bands > band) for band in range(3)]
    assert bands.max() == options.get("max_bands", 3)
    assert bands.min() == (1 if options.get("halting", True) else bands.max())


def test_integer_and_float_arrays_give_the_same_events(detector, demo_scene):
    pcm = to_pcm16(demo_scene[0])
    first, *others = (
        detector.detect(x, sample_rate=RATE) for x in (pcm, pcm.astype("int32") << 16, pcm / 32768)
    )
    assert first
    assert others == [first, first]


def test_final_event_extends_to_the_last_sample(detector, demo_scene):
    end = int(1.5 * RATE) + 7
    assert [event.offset for event in detector.detect(demo_scene[0][:end], sample_rate=RATE)] == [end / RATE]


@pytest.mark.parametrize("length", [0, 1, 1023])
def test_audio_shorter_than_a_frame_gives_no_events(detector, length):
    assert detector.detect(np.ones(length), sample_rate=RATE) == []
    assert detector.scores(np.ones(length), sample_rate=RATE).runs() == []


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_non_finite_sample_does_not_affect_later_events(detector, demo_scene, value):
    samples = demo_scene[0].copy()
    samples[5000] = value
    expected = detector.detect(demo_scene[0], sample_rate=RATE)
    assert expected
    assert round_times(detector.detect(samples, sample_rate=RATE)) == round_times(expected)


def test_sensitivity_shifts_every_threshold(model_path, demo_scene):
    detectors = [Detector(model_path, sensitivity=value) for value in (0, 0.3, 0.5, 0.8, 1)]
    thresholds = np.array([[rule.threshold for rule in detector.spec.decoding] for detector in detectors])
    assert (np.diff(thresholds, axis=0) < 0).all()
    assert detectors[0].detect(demo_scene[0], sample_rate=RATE) == []


def test_array_requires_sample_rate(detector):
    with pytest.raises(TfsedError, match="needs `sample_rate`"):
        detector.detect(np.zeros(RATE))
