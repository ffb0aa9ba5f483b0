"""Models that release 71c55c9 saved must load, export, continue training and give the same events."""

import json
from pathlib import Path

import numpy as np
import pytest

import tfsed
from tfsed.annotations import read_events

FIXTURES = Path(__file__).parent / "71c55c9"
SCENE = Path(__file__).parents[2] / "export" / "conformance" / "scene.wav"
NAMES = ["mobile", "mobile-overlap", "mobile-weak", "crnn-small", "hidact"]


def assert_same_events(actual, expected, tolerance):
    assert len(expected) > 0
    assert [event[0] for event in actual] == [event[0] for event in expected]
    np.testing.assert_allclose([e[1:] for e in actual], [e[1:] for e in expected], atol=tolerance)


def assert_same_output(path, name, tolerance):
    detector = tfsed.Detector(path, sensitivity=0.8)
    if name == "hidact":
        errors = np.abs(detector.scores(SCENE).scores - np.load(FIXTURES / "hidact.npy")).max(axis=1)
        assert np.mean(errors < tolerance) > 0.98  # Rounding can change the band at which a frame halts.
    else:
        expected = json.loads((FIXTURES / f"{name}.json").read_text())
        assert_same_events(detector.detect(SCENE), expected, tolerance)


@pytest.fixture
def released_directory(shared_data):
    return shared_data.parent / "released" / "71c55c9"


@pytest.mark.parametrize("name", NAMES)
def test_released_tflite_gives_the_same_events(name):
    assert_same_output(FIXTURES / f"{name}.tflite", name, 1e-3)


@pytest.mark.parametrize("name", NAMES)
def test_released_keras_continues_training(name, demo_clips):
    start = tfsed.models.load_model(FIXTURES / f"{name}.keras")
    from_tags = name in ("mobile-weak", "crnn-small")
    data_class = tfsed.training.Clips if from_tags else tfsed.training.Sounds
    data = data_class.load(demo_clips, preset=start.preset, like=start.spec)
    model = tfsed.models.continued(start, data.spec, steps=2, from_tags=from_tags)
    for actual, expected in zip(model.get_weights(), start.get_weights(), strict=True):
        np.testing.assert_array_equal(actual, expected)
    model.jit_compile = False
    history = model.fit(data.dataset(batch_size=2), steps_per_epoch=2, shuffle=False, verbose=0)
    assert np.isfinite(history.history["loss"]).all()
    assert not all(map(np.array_equal, model.get_weights(), start.get_weights()))


@pytest.mark.parametrize("name", NAMES)
def test_released_keras_exports_the_same_events(name, tmp_path):
    tfsed.export(tfsed.models.load_model(FIXTURES / f"{name}.keras"), tmp_path / "model.tflite")
    assert_same_output(tmp_path / "model.tflite", name, 1e-2)


@pytest.mark.parametrize("name", [*NAMES, "office"])
def test_shared_tflite_gives_the_same_events(name, released_directory):
    [expected] = read_events(released_directory / f"{name}.tsv").values()
    actual = tfsed.Detector(released_directory / f"{name}.tflite").detect(released_directory / "scene.flac")
    assert_same_events(actual, expected, 1e-3)


@pytest.mark.parametrize("name", NAMES)
def test_shared_keras_gives_the_scores_of_its_tflite(name, released_directory):
    model = tfsed.models.load_model(released_directory / f"{name}.keras")
    spec = model.spec
    samples, _ = tfsed.audio.read_audio(released_directory / "scene.flac", spec.sample_rate)
    samples = samples[: (spec.window_frames or 40) * spec.frame_samples]
    detector = tfsed.Detector(released_directory / f"{name}.tflite")
    expected = detector.scores(samples, sample_rate=spec.sample_rate).scores[:, : len(spec.labels)]
    outputs = model(model.log_mel(samples[None]) if name in ("mobile-weak", "crnn-small") else samples[None])
    actual = np.asarray(outputs["scores"] if isinstance(outputs, dict) else outputs)[0, :, : len(spec.labels)]
    assert np.mean(np.abs(actual - expected).max(axis=1) < 0.02) > 0.9
