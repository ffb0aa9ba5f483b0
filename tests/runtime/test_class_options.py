import pickle
from dataclasses import replace

import numpy as np
import pytest

from tfsed import Detector, TfsedError
from tfsed.audio import read_audio
from tfsed.model_file.container import ModelFile
from tfsed.model_file.spec import WINDOWED
from tfsed.runtime.class_options import apply_thresholds


def get_labels(events):
    return {event.label for event in events}


@pytest.mark.parametrize("labels", [["knock"], ["ring"], ["knock", "whistle"]])
def test_labels_select_the_events_of_a_full_run(model_path, scene_path, labels):
    full = Detector(model_path)
    expected = [event for event in full.detect(scene_path) if event.label in labels]
    assert get_labels(expected) == set(labels)
    detector = Detector(model_path, labels=labels)
    frames = detector.scores(scene_path)
    assert detector.detect(scene_path) == detector.events(frames) == expected
    assert get_labels(detector.decode_runs(frames)) == set(detector.tags(scene_path)) == set(labels)
    assert detector.spec == full.spec
    np.testing.assert_array_equal(frames.scores, full.scores(scene_path).scores)


def test_stream_reports_only_selected_labels(model_path, scene_path):
    samples, sample_rate = read_audio(scene_path)
    full = Detector(model_path).stream(sample_rate=sample_rate)
    stream = Detector(model_path, labels="whistle").stream(sample_rate=sample_rate)
    active_events = []
    for chunk in np.array_split(samples, 100):
        assert stream.push(chunk) == [event for event in full.push(chunk) if event.label == "whistle"]
        assert stream.scores == {"whistle": full.scores["whistle"]}
        active_events += stream.active
    assert get_labels(active_events) == {"whistle"}
    assert (get_labels(full.flush()), stream.flush()) == ({"ring"}, [])


def test_labels_ignore_case_order_and_duplicates():
    assert Detector(labels=[" Phone", "KEYSDROP", "phone"]).labels == ("keysDrop", "phone")


def test_threshold_overrides_sensitivity_for_its_class(model_path, scene_path):
    detector = Detector(model_path, sensitivity=0.6, thresholds={"Knock": 1})
    assert detector.spec.decoding[0].threshold == 1
    assert detector.spec.decoding[1:] == Detector(model_path, sensitivity=0.6).spec.decoding[1:]
    assert get_labels(detector.detect(scene_path)) == set(detector.tags(scene_path)) == {"ring", "whistle"}


def test_threshold_is_not_masked_by_the_low_or_tag_threshold():
    spec = replace(ModelFile.read("office").spec, kind=WINDOWED, window_frames=8, verifier=None)
    rule = apply_thresholds(spec, {spec.labels[0]: 0.05}).decoding[0]
    assert (rule.threshold, rule.low_threshold, rule.tag_threshold) == (0.05, 0.05, 0.05)


def test_pickle_keeps_the_options(model_path, scene_path):
    detector = Detector(model_path, max_bands=2, sensitivity=0.7, labels=["ring"], thresholds={"ring": 0.3})
    restored = pickle.loads(pickle.dumps(detector))
    assert (restored.spec, restored.labels) == (detector.spec, ("ring",))
    assert restored.detect(scene_path) == detector.detect(scene_path) != []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": ["dog"]}, "unknown class 'dog'.*clearthroat, cough"),
        ({"thresholds": {"dog": 0.5}}, "unknown class 'dog'.*clearthroat, cough"),
        ({"labels": []}, "at least one of: clearthroat"),
        ({"thresholds": {"knock": 80}}, "from 0 to 1. Received: knock=80"),
        ({"thresholds": {"knock": float("nan")}}, "from 0 to 1"),
        ({"thresholds": {"knock": "high"}}, "from 0 to 1"),
    ],
)
def test_invalid_class_options_are_rejected(options, message):
    with pytest.raises(TfsedError, match=message):
        Detector(**options)
