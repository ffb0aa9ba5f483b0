from dataclasses import replace

import numpy as np

from tfsed import Event
from tfsed.model_file.spec import OVERLAPPING, WINDOWED, Decoding, ModelSpec
from tfsed.postprocessing.calibration import calibrate_until_stable
from tfsed.postprocessing.frame_scores import FrameScores
from tfsed.postprocessing.overlap_search import tune_for_events, tune_for_tags
from tfsed.postprocessing.scored_recordings import ScoredRecording
from tfsed.postprocessing.threshold_optimizer import optimize_thresholds

SPEC = ModelSpec(("a", "b"), 1000, 100, 3, (Decoding(0.5, low_threshold=0.2),) * 2, kind=OVERLAPPING)


def create_frames(spec, rows):
    return FrameScores(np.array(rows, "float32"), np.ones(len(rows)), spec, len(rows) * spec.frame_s)


def test_optimize_thresholds_keeps_order_and_range():
    def count_matches(index, thresholds):
        """The first class is best with its thresholds out of order, and the second with both at 1."""
        high, low = thresholds
        return np.array([[2 + low + (high if index else -2 * high)], [4], [4]])

    best = optimize_thresholds(np.array([[0.5, 0.2], [0.9, 0.8]]), count_matches)
    assert 0.01 <= best[0, 1] <= best[0, 0] < 0.4
    assert best[1].tolist() == [0.99, 0.99]


def test_tune_for_tags_changes_only_the_deciding_threshold():
    levels = np.linspace(0.2, 0.9, 71)
    for spec, name in ((SPEC, "threshold"), (replace(SPEC, kind=WINDOWED, window_frames=9), "tag_threshold")):
        clips = [(create_frames(spec, [[x] * spec.score_count]), {"a"} if x > 0.7 else set()) for x in levels]
        tuned = tune_for_tags(spec, clips)
        assert 0.67 < (actual := getattr(tuned.decoding[0], name)) < 0.73
        assert tuned == spec.with_decoding(name, [actual, 0.5]), "b has no examples, so it stays"


def test_tune_for_events_changes_both_thresholds():
    recordings = []
    for level in np.linspace(0, 1, 21):
        flank = [[0.2 + 0.15 * level, 0]] * 15
        false_alarm = [[0.5 + 0.2 * level, 0]] * 10
        rows = [*flank, *[[0.9, 0]] * 10, *flank, *[[0, 0]] * 20, *false_alarm]
        recordings.append(ScoredRecording(create_frames(SPEC, rows), [Event("a", 1.5, 2.5)]))
    tuned = tune_for_events(SPEC, recordings)
    for recording in recordings:
        [event] = recording.frames.decode(tuned)
        np.testing.assert_allclose((event.onset, event.offset), (1.5, 2.5))
    assert tuned.decoding[1] == SPEC.decoding[1]


def test_calibration_repeats_when_thresholds_change_the_scores():
    def detect_alarms(spec):
        """Halting at 0.5 hides that this alarm would score 0.9."""
        threshold = spec.decoding[0].threshold
        score = 0.6 if threshold == 0.5 else 0.9
        return [Event("a", 0, 1, score)] if score > threshold else []

    result = calibrate_until_stable(SPEC, detect_alarms, 60, 1)
    assert detect_alarms(result.spec) == []
    assert (result.alarms_before["a"], result.alarms_after["a"]) == (1, 0)
