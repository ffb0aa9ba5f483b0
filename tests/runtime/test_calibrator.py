import shutil

import numpy as np
import pytest

import tfsed
from tfsed import Detector, TfsedError
from tfsed.audio import write_wav
from tfsed.runtime.ambience import AmbienceMeter

RATE = 16_000


def generate_noise(seconds, seed=0, level=0.003):
    samples = np.random.default_rng(seed).normal(0, level, round(seconds * RATE))
    return (samples * 32768).round().astype("float32") / 32768


def measure_durations(*recordings):
    meter = AmbienceMeter()
    for samples in recordings:
        meter.add_recording(np.array_split(samples.astype("float32"), 7), RATE)
    return meter.unique_s, meter.silent_s, meter.repeated_s


@pytest.mark.parametrize("level", [6e-5, 0.003, 0.3])
def test_distinct_recordings_count_in_full(level):
    recordings = [generate_noise(20.1, seed, level) for seed in range(3)]
    assert measure_durations(*recordings) == pytest.approx((60.3, 0, 0))


@pytest.mark.parametrize("offset", [0, 0.2])
@pytest.mark.parametrize("dither_level", [0, 1.5e-5])
def test_constant_input_is_silent(offset, dither_level):
    muted = offset + generate_noise(10, level=dither_level)
    assert measure_durations(np.concatenate([generate_noise(5), muted])) == pytest.approx((5, 10, 0))


@pytest.mark.parametrize("period_s", [0.0173, 1.0, 7.3331, 20.125])
def test_loop_counts_once(period_s):
    unique_s, _, repeated_s = measure_durations(np.resize(generate_noise(period_s), 120 * RATE))
    assert unique_s == pytest.approx(period_s, abs=2)
    assert unique_s + repeated_s == pytest.approx(120)


def test_excerpt_of_another_recording_is_repeated():
    samples = generate_noise(30)
    assert measure_durations(samples, samples[12_345:][: 20 * RATE]) == pytest.approx((30, 0, 20))


def test_calibrate_removes_alarms_in_a_new_file(model_path, scene_path, tmp_path, caplog):
    result = tfsed.calibrate(model_path, scene_path, tmp_path / "new.tflite", false_alarms_per_hour=6)
    assert result.alarms_before.total() == len(Detector(model_path).detect(scene_path)) > 0
    calibrated = Detector(tmp_path / "new.tflite")
    assert (calibrated.spec, calibrated.detect(scene_path)) == (result.spec, [])
    assert "too short to support 6 an hour, which takes at least 30 minutes" in caplog.text


def test_copies_and_silence_do_not_change_the_result(model_path, scene_path, tmp_path, caplog):
    for index in range(3):
        shutil.copy(scene_path, tmp_path / f"copy_{index}.wav")
    write_wav(tmp_path / "muted.wav", np.zeros(90 * RATE), RATE)
    expected = tfsed.calibrate(model_path, scene_path, tmp_path / "one.tflite")
    assert "excluding" not in caplog.text
    assert tfsed.calibrate(model_path, [tmp_path], tmp_path / "all.tflite") == expected
    assert "1.5 min that is silent or constant" in caplog.text
    assert "15 s that repeats earlier audio" in caplog.text


def test_calibrate_rejects_only_silence(tmp_path):
    write_wav(tmp_path / "muted.wav", np.zeros(20 * RATE), RATE)
    with pytest.raises(TfsedError, match="under a second long, apart from 20 s that is silent"):
        tfsed.calibrate("office", tmp_path / "muted.wav", tmp_path / "new.tflite")
    assert not (tmp_path / "new.tflite").exists()


def test_calibrate_uses_the_rest_of_a_truncated_file(model_path, scene_path, tmp_path, caplog):
    (tmp_path / "truncated.wav").write_bytes(scene_path.read_bytes()[: 8 * RATE])
    result = tfsed.calibrate(model_path, tmp_path / "truncated.wav", tmp_path / "new.tflite")
    assert result.audio_s == pytest.approx(4, abs=0.01)
    assert result.alarms_before["knock"] == 1
    assert "truncated.wav" in caplog.text


@pytest.mark.parametrize(("name", "message"), [("model.tflite", "write over"), ("room.wav", "must end in")])
def test_calibrate_does_not_overwrite_its_inputs(model_path, scene_path, tmp_path, name, message):
    inputs = (
        shutil.copy(model_path, tmp_path / "model.tflite"),
        shutil.copy(scene_path, tmp_path / "room.wav"),
    )
    with pytest.raises(TfsedError, match=message):
        tfsed.calibrate(*inputs, tmp_path / name)
