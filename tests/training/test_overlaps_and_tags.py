"""End-to-end training on clip tags and on overlapping events, through the commands."""

import json

import numpy as np
import pytest

from tfsed import Detector, Event
from tfsed.annotations import read_tags, write_events
from tfsed.audio import write_wav
from tfsed.training import Clips, Sounds

SAMPLE_RATE = 16_000
CLIP_S = 2.56
FREQUENCIES = {"low": 0.15, "high": 1.2}  # radians per sample


def generate_clip(rng, duration_s=CLIP_S, events=None):
    if events is None:
        onsets = {label: rng.uniform(0.1, 1.6) for label in FREQUENCIES if rng.random() < 0.55}
        events = [Event(label, onset, onset + rng.uniform(0.5, 0.9)) for label, onset in onsets.items()]
    samples = rng.normal(0, 0.003, int(duration_s * SAMPLE_RATE))
    for label, onset, offset, _ in events:
        span = np.arange(int(onset * SAMPLE_RATE), int(offset * SAMPLE_RATE))
        samples[span] += 0.05 * np.sin(FREQUENCIES[label] * rng.uniform(0.95, 1.05) * span)
    return samples, events


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tagged")
    rng = np.random.default_rng(0)
    table = {}
    for index in range(100):
        samples, table[f"{index}.wav"] = generate_clip(rng)
        write_wav(directory / f"{index}.wav", samples, SAMPLE_RATE)
    write_events(directory / "events.tsv", table)
    write_events(directory / "tags.tsv", table, as_tags=True)
    return directory


@pytest.mark.parametrize(
    ("table", "options", "expected_kind"),
    [
        ("tags.tsv", "--preset crnn-small --frequency-pooling attention --steps 150", "windowed"),
        ("tags.tsv", "--steps 250", "overlapping"),
        ("events.tsv", "--steps 100 --recipe short", "overlapping"),
    ],
)
def test_trained_model_detects_overlapping_events(
    command, data_directory, tmp_path, table, options, expected_kind
):
    model = tmp_path / "m.tflite"
    test_directory = tmp_path / "test"
    status, stdout, _ = command("train", data_directory / table, "-o", model, *options.split())
    assert (status, Detector(model).spec.kind, "held-out" in stdout) == (0, expected_kind, True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.keras", "m.tflite"]

    test_directory.mkdir()
    reference_events = [
        Event(label, start + delay, start + delay + 0.9)
        for start in (1, 4.3, 7.9)
        for label, delay in (("low", 0), ("high", 0.4))
    ]
    samples, _ = generate_clip(np.random.default_rng(1), 10.3, reference_events)
    write_wav(test_directory / "long.wav", samples, SAMPLE_RATE)
    write_wav(test_directory / "silent.wav", np.zeros(SAMPLE_RATE), SAMPLE_RATE)
    write_events(test_directory / "events.tsv", {"long.wav": reference_events, "silent.wav": []})
    command(
        "detect",
        test_directory,
        "--model",
        model,
        "-o",
        tmp_path / "detected.tsv",
        "--report",
        tmp_path / "detected.html",
    )
    metrics = json.loads(
        command("evaluate", test_directory, tmp_path / "detected.tsv", "--json", "--collar", 0.3)[1]
    )
    assert (metrics["event_f1"], metrics["psds2"]) == (1, 1)

    command("detect", test_directory, "--model", model, "--tags", "-o", tmp_path / "tags.csv")
    assert list(read_tags(tmp_path / "tags.csv").values()) == [["high", "low"], []]
    assert (
        json.loads(command("evaluate", test_directory, tmp_path / "tags.csv", "--json")[1])["tagging_f1"] == 1
    )

    detector = Detector(model)
    stream = detector.stream(sample_rate=SAMPLE_RATE)
    streamed_events = [
        event for chunk in np.array_split(samples, 77) for event in stream.push(chunk)
    ] + stream.flush()
    assert sorted(event[:3] for event in streamed_events) == sorted(
        event[:3] for event in detector.detect(samples, sample_rate=SAMPLE_RATE)
    )

    assert (
        command("calibrate", model, test_directory / "long.wav", "-o", tmp_path / "calibrated.tflite")[0] == 0
    )
    assert Detector(tmp_path / "calibrated.tflite").detect(test_directory / "long.wav") == []
    assert (
        json.loads(command("profile", model, test_directory, "--json", "--no-timing")[1])["agreement"][
            "frames"
        ]
        > 0.95
    )


def test_labels_determine_whether_events_overlap(data_directory, demo_clips):
    assert (Sounds.load(data_directory).spec.overlapping, Sounds.load(demo_clips).spec.overlapping) == (
        True,
        False,
    )


def test_clips_are_bucketed_by_length_and_split_by_source(data_directory, tmp_path):
    write_wav(tmp_path / "long.wav", generate_clip(np.random.default_rng(2), 9)[0], SAMPLE_RATE)
    (tmp_path / "copy.wav").write_bytes((data_directory / "0.wav").read_bytes())
    (tmp_path / "tags.csv").write_text("file,labels\nlong.wav,rare\ncopy.wav,low")
    clips = Clips.load([data_directory / "tags.tsv", tmp_path / "tags.csv"], preset="crnn-small")
    training_set, validation_set = clips.split()
    assert not training_set.sources & validation_set.sources
    assert (len(clips.sources), training_set.example_counts["rare"]) == (101, 1)
    assert {tuple(spectra.shape) for spectra, _ in training_set.dataset().take(30)} == {
        (16, 80 + 16, 64),
        (4, 320 + 64, 64),
    }


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("tags.tsv --no-overlap", "cannot train on clip tags"),
        ("tags.tsv --preset hidact", "cannot train on clip tags"),
        ("events.tsv --time-pooling max", "is for clip tags"),
        ("events.tsv --bound paper", "bound"),
    ],
)
def test_train_rejects_incompatible_options(refusal, data_directory, tmp_path, arguments, expected_message):
    table, *options = arguments.split()
    assert expected_message in refusal("train", data_directory / table, "-o", tmp_path / "m.tflite", *options)
