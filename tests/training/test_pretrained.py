"""The default recipe: heads on the pretrained stages."""

import logging
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import tfsed
from tfsed import Detector, TfsedError
from tfsed.audio import read_audio, write_wav
from tfsed.data.manifest import build_manifest
from tfsed.data.synthesis.alarms import generate_doorbell, generate_smoke_alarm
from tfsed.data.synthesis.demo_sounds import SOUNDS
from tfsed.data.synthesis.signals import normalize_rms
from tfsed.model_file.container import ModelFile
from tfsed.models import TwoStageModel, continued, load_model
from tfsed.review import ReviewedEvent, ReviewedEvents
from tfsed.training import Sounds, train, train_from_manifest
from tfsed.training.stages import choose_stages

SAMPLE_RATE = 16_000


def add_noise(sound, rng):
    scene = rng.normal(0, 0.003, len(sound) + 3 * SAMPLE_RATE).astype("float32")
    scene[int(1.5 * SAMPLE_RATE) :][: len(sound)] += 0.03 * normalize_rms(sound)
    return scene


def detect_labels(detector, samples):
    return {event.label for event in detector.detect(samples, sample_rate=SAMPLE_RATE)}


@pytest.fixture(scope="module")
def run(demo_clips, tmp_path_factory):
    """Trained with two rings among the backgrounds, of which one is named as a saved false alarm is."""
    directory = tmp_path_factory.mktemp("pretrained")
    rng = np.random.default_rng(5)
    (directory / "background").mkdir()
    for name in ("ring.wav", "room_1.50s_0123abcd.wav"):
        write_wav(directory / "background" / name, 0.1 * normalize_rms(SOUNDS["ring"](rng)), SAMPLE_RATE)
    write_wav(directory / "background" / "hiss.wav", rng.normal(0, 0.01, 2 * SAMPLE_RATE), SAMPLE_RATE)
    records = []
    handler = logging.Handler()
    handler.emit = records.append
    logger = logging.getLogger("tfsed.training.heads")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    manifest = build_manifest(demo_clips, background=directory / "background")
    result = train_from_manifest(manifest, directory / "m.tflite", steps=500, false_alarms_per_hour=3)
    logger.removeHandler(handler)
    return SimpleNamespace(**vars(result), messages=[record.getMessage() for record in records])


def test_model_has_a_verifier_and_detects_its_classes(run, demo_scene):
    samples, expected = demo_scene
    actual = Detector(run.tflite_path).detect(samples, sample_rate=SAMPLE_RATE)
    assert ModelFile.read(run.tflite_path).metadata["format_version"] == 3
    assert run.tflite_path.stat().st_size < 1.6e6
    assert [event.label for event in actual] == [event.label for event in expected]
    np.testing.assert_allclose([e.onset for e in actual], [e.onset for e in expected], atol=0.2)


def test_clips_with_no_lead_in_are_detected(run):
    detector = Detector(run.tflite_path)
    rng = np.random.default_rng(6)
    knocks = [0.03 * normalize_rms(SOUNDS["knock"](rng)) for _ in range(8)]
    clips = [(knock + rng.normal(0, 1e-4, len(knock))).astype("float32") for knock in knocks]
    assert sum("knock" in detect_labels(detector, samples) for samples in clips) >= 6


def test_backbones_stay_frozen(run):
    pretrained = TwoStageModel(run.model.spec)
    pretrained.load_pretrained()
    actual, expected = ([model.verifier, *model.list_streaming_layers()] for model in (run.model, pretrained))
    for actual_layer, expected_layer in zip(actual, expected, strict=True):
        np.testing.assert_equal(actual_layer.get_weights(), expected_layer.get_weights())


def test_similar_background_is_left_out_unless_it_is_a_saved_detection(run):
    [message] = [message for message in run.messages if "left out" in message]
    assert "and 1 of 3 background clips" in message


def test_thresholds_meet_the_budget_on_the_shipped_negatives(run):
    assert sum(result.negative_rate for result in run.validation.classes) <= 3
    assert [result.example_count for result in run.validation.classes] == [1, 1, 1]


def test_sounds_of_no_class_raise_few_alarms(run, shared_data):
    detector = Detector(run.tflite_path)
    paths = sorted((shared_data / "esc10" / "train").glob("*/*"))[::4]
    assert len(paths) >= 50
    assert sum(bool(detector.detect(path)) for path in paths) <= 0.1 * len(paths)


def test_dc_offset_changes_no_event(run, demo_scene):
    detector = Detector(run.tflite_path)
    expected, actual = (
        detector.detect(demo_scene[0] + offset, sample_rate=SAMPLE_RATE) for offset in (0, 0.2)
    )
    assert [event[:3] for event in actual] == [event[:3] for event in expected] != []


def test_scores_and_tags_agree_with_detect(run, demo_scene):
    detector = Detector(run.tflite_path)
    expected = detector.detect(demo_scene[0], sample_rate=SAMPLE_RATE)
    assert detector.events(detector.scores(demo_scene[0], sample_rate=SAMPLE_RATE)) == expected
    assert detector.tags(demo_scene[0], sample_rate=SAMPLE_RATE).keys() == SOUNDS.keys()


def test_embeddings_match_keras_and_have_window_times(run, demo_scene):
    samples = demo_scene[0][: 40 * 1024]
    embeddings = Detector(run.tflite_path).embed(samples, sample_rate=SAMPLE_RATE)
    np.testing.assert_allclose(embeddings.times, 0.256 * np.arange(7))
    model = load_model(run.keras_path)
    expected = np.asarray(model.verifier(model.log_mel(samples[None, 8192 : 8192 + 16_384])))[0]
    assert np.corrcoef(embeddings.vectors[2], expected)[0, 1] > 0.999
    assert Detector(run.tflite_path).embed(samples[:100], sample_rate=SAMPLE_RATE).vectors.shape == (1, 256)


def test_continued_copy_for_fit_has_no_stale_verifier(run):
    model = continued(run.model, replace(run.model.spec, labels=("a", "b", "ring"), verifier=None), steps=2)
    assert (model.spec.verifier, "embed" in model.define_signatures()) == (None, False)
    with pytest.raises(TfsedError, match="has a verifier"):
        tfsed.training.tune(run.model, None)


@pytest.mark.parametrize(
    ("changes", "settings", "expected", "expected_message"),
    [
        ({}, {}, ("pretrained", True), ""),
        ({}, {"units": 8}, ("own", True), "to apply units"),
        ({"sample_rate": 48_000}, {}, ("own", False), "48000 Hz"),
        ({"frame_samples": 256}, {}, ("own", False), "frames of 16 ms"),
    ],
)
def test_training_chooses_the_stages_and_says_so(
    demo_clips, caplog, changes, settings, expected, expected_message
):
    sounds = Sounds.load(demo_clips)
    with caplog.at_level(logging.INFO, "tfsed"):
        data, has_verifier = choose_stages(
            replace(sounds, spec=replace(sounds.spec, **changes)), None, settings
        )
    assert (data.recipe, has_verifier) == expected
    assert expected_message in caplog.text
    assert bool(caplog.text) == bool(expected_message)


def test_from_home_adds_a_class_and_keeps_the_others_exactly(demo_clips, tmp_path):
    shutil.copytree(demo_clips / "ring", tmp_path / "sounds" / "ring")
    result = train_from_manifest(
        build_manifest(tmp_path / "sounds"), tmp_path / "m.tflite", start="home", steps=400
    )
    home = Detector("home", halting=False)
    extended = Detector(result.tflite_path, halting=False)
    assert set(extended.labels) == {*home.labels, "ring"}
    rng = np.random.default_rng(3)
    assert "ring" in detect_labels(extended, add_noise(SOUNDS["ring"](rng), rng))
    samples = np.concatenate(
        [add_noise(generate(rng), rng) for generate in (generate_smoke_alarm, generate_doorbell)]
    )
    expected = home.detect(samples, sample_rate=SAMPLE_RATE)
    actual = [event for event in extended.detect(samples, sample_rate=SAMPLE_RATE) if event.label != "ring"]
    assert [event[:3] for event in actual] == [event[:3] for event in expected] != []


def test_rejected_detections_become_hard_negatives(run, demo_clips, tmp_path):
    """A ring at a lower pitch is taken for `ring`, until a reviewer rejects it."""
    rng = np.random.default_rng(4)

    def generate_lookalike():
        return np.interp(np.arange(0, 9000, 0.8), np.arange(9000), SOUNDS["ring"](rng)[:9000])

    rejected = []
    for index in range(12):
        write_wav(path := tmp_path / f"{index}.wav", add_noise(generate_lookalike(), rng), SAMPLE_RATE)
        rejected.append(ReviewedEvent(path, "ring", 1.5, 2.2, "ring", 0.9))
    before = Detector(run.tflite_path)
    assert sum("ring" in detect_labels(before, read_audio(event.path)[0]) for event in rejected) >= 6

    model, validation = train(Sounds.load(demo_clips), steps=500, reviewed=ReviewedEvents([], rejected))
    assert (validation.review_errors.decision_count, validation.review_errors.errors_before) == (3, 3)
    assert validation.review_errors.errors_after <= 1
    tfsed.export(model, tmp_path / "m.tflite")
    after = Detector(tmp_path / "m.tflite")
    assert sum("ring" in detect_labels(after, add_noise(generate_lookalike(), rng)) for _ in range(8)) <= 2
    # The two ranges of pitch overlap, so the lowest true rings are rejected too.
    assert sum("ring" in detect_labels(after, add_noise(SOUNDS["ring"](rng), rng)) for _ in range(8)) >= 4
