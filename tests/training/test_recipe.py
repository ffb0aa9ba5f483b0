import csv
import logging
import shutil
import sys
from dataclasses import replace

import keras
import numpy as np
import pytest

import tfsed
from tfsed import Event
from tfsed.presets import RECIPES
from tfsed.training import Sounds, fitting, train
from tfsed.training.progress import ProgressLogger
from tfsed.training.sounds import compute_frame_targets


def test_validation_reports_each_class(trained):
    validation = trained.validation
    example_counts = {result.label: result.example_count for result in validation.classes}
    assert example_counts == {"knock": 1, "ring": 1, "whistle": 1}
    assert all(result.event_count > 10 for result in validation.classes)
    assert validation.onset_f1 > 0.6
    observed_rate = 3600 * validation.false_alarms / validation.false_alarm_audio_s
    assert validation.max_false_alarms_per_hour > observed_rate


def test_frame_targets_separate_adjacent_events(demo_clips):
    spec = replace(Sounds.load(demo_clips).spec, frame_samples=16_000)
    events = [Event("ring", 1, 4), Event("ring", 4, 6), Event("knock", 8.1, 8.2)]
    assert compute_frame_targets(events, spec, 10).tolist() == [4, 1, 1, 4, 1, 1, 4, 4, 0, 4]


def test_one_class_of_five_clips_resumes_after_each_interruption(
    demo_clips, demo_scene, tmp_path, monkeypatch
):
    shutil.copytree(demo_clips / "whistle", tmp_path / "data" / "whistle", ignore=lambda _, names: names[:1])
    sounds = Sounds.load(tmp_path / "data", recipe="own")
    monkeypatch.setattr(fitting, "STEPS_PER_EPOCH", 10)
    reported_steps = []
    csv_logger = keras.callbacks.CSVLogger(tmp_path / "log.csv", append=True)

    def train_until(interrupt_step=None):
        def record_step(step, step_count):
            reported_steps.append(step)
            if step == interrupt_step:
                raise KeyboardInterrupt

        reported_steps.clear()
        options = {
            "checkpoint": tmp_path / "run.keras",
            "on_progress": record_step,
            "callbacks": [csv_logger],
        }
        return train(sounds, steps=80, **options)

    for interrupt_step, expected_first_step in [(24, 0), (66, 20)]:
        with pytest.raises(KeyboardInterrupt):
            train_until(interrupt_step)
        assert reported_steps[0] == expected_first_step
    model, validation = train_until()
    assert reported_steps == list(range(62, 81))
    assert validation.classes[0].example_count == 1
    assert model.spec.verifier is not None
    assert set(model.learnt_sources) == sounds.sources

    # The first phase has 52 steps in six epochs, and the second has 28 in three.
    rows = list(csv.DictReader((tmp_path / "log.csv").read_text().splitlines()))
    assert [int(row["epoch"]) for row in rows] == list(range(9))
    assert float(rows[-1]["loss"]) < float(rows[0]["loss"])

    tfsed.export(model, tmp_path / "one.tflite")
    samples, reference_events = demo_scene
    detected_events = tfsed.Detector(tmp_path / "one.tflite").detect(samples, sample_rate=16_000)
    for onset in (event.onset for event in reference_events if event.label == "whistle"):
        assert np.isclose([event.onset for event in detected_events], onset, atol=0.2).any()


def test_train_calls_the_training_function_of_the_recipe(demo_clips, monkeypatch):
    monkeypatch.setattr(fitting, "custom_trainer", lambda run: (run.steps, run.settings), raising=False)
    recipe = replace(RECIPES["own"], steps=7, trainer="tfsed.training.fitting:custom_trainer")
    monkeypatch.setitem(RECIPES, "custom", recipe)
    assert train(Sounds.load(demo_clips, recipe="custom"), units=3) == (7, {"units": 3})


@pytest.mark.parametrize(("is_terminal", "expected_steps"), [(False, [22, 25, 28, 31]), (True, [])])
def test_progress_is_logged_each_tenth_unless_on_a_terminal(is_terminal, expected_steps, caplog, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    progress = ProgressLogger(first_step=20, step_count=31)
    with caplog.at_level(logging.INFO, "tfsed"):
        for step in range(21, 32):
            progress.log_step(step, loss=0.5)
    expected = [f"step {step} of 31, loss 0.500, about 0:00:00 left" for step in expected_steps]
    assert caplog.messages == expected
