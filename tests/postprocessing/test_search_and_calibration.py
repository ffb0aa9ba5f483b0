from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2

from tfsed import Event
from tfsed.model_file.spec import Decoding, ModelSpec
from tfsed.postprocessing.calibration import raise_thresholds
from tfsed.postprocessing.exclusive_search import search_decoding
from tfsed.postprocessing.frame_scores import FrameScores
from tfsed.postprocessing.rates import compute_poisson_upper_bound
from tfsed.postprocessing.scored_recordings import ScoredRecording, ScoredValidationSet

SPEC = ModelSpec(("a", "b"), 16_000, 1024, 3, (Decoding(0.3),) * 2)


@pytest.mark.parametrize("count", [0, 1, 2, 10, 1000])
def test_poisson_upper_bound_matches_scipy(count):
    assert compute_poisson_upper_bound(count) == pytest.approx(chi2.ppf(0.95, 2 * count + 2) / 2, rel=0.004)


def create_recording(*sounds, has_labels=True):
    """Each sound is a class index and its frames' scores. The remainder goes to "other sound"."""
    rows = []
    events = []
    for label, levels in sounds:
        rows += [[0, 0, 0, 1]] * 30
        events.append(Event("ab"[label], len(rows) * SPEC.frame_s, (len(rows) + len(levels)) * SPEC.frame_s))
        rows += [[x * (label == 0), x * (label == 1), 1 - x, 0] if x else [0, 0, 0, 1] for x in levels]
    frames = FrameScores(np.array(rows), np.ones(len(rows)), SPEC, len(rows) * SPEC.frame_s)
    return ScoredRecording(frames, events if has_labels else [])


def test_search_decoding_tunes_each_class_with_examples():
    positive = create_recording((0, [0.99] * 10), (1, [0.6] * 5 + [0] * 4 + [0.6] * 5))
    negative = create_recording((0, [0.7] * 10), (1, [0.3] * 10), has_labels=False)
    validation_set = ScoredValidationSet([positive] * 5, [negative] * 5, [])
    tuned = search_decoding(SPEC, validation_set, {"a": 500, "b": 500}, 0.2)
    assert [event[:3] for event in positive.frames.decode(tuned)] == [event[:3] for event in positive.events]
    assert negative.frames.decode(tuned) == []
    assert (
        search_decoding(SPEC, validation_set, {"a": 5}, 0.2).decoding[1]
        == SPEC.decoding[1]
        != tuned.decoding[1]
    )


def test_search_decoding_without_events_keeps_the_spec():
    assert (
        search_decoding(
            SPEC, ScoredValidationSet([], [create_recording((0, [1] * 5), has_labels=False)], []), {}, 0.2
        )
        == SPEC
    )


@given(st.lists(st.floats(0.31, 1), max_size=60), st.floats(60, 36_000), st.floats(0.1, 100))
def test_calibration_meets_the_rate_unless_the_audio_is_too_short(scores, seconds, per_hour):
    spec = replace(SPEC, credits="kept")
    result = raise_thresholds(spec, [Event("a", 0, 1, score) for score in scores], seconds, per_hour)
    first, second = result.spec.decoding
    assert result.alarms_after.total() == sum(score > first.threshold for score in scores)
    assert result.max_per_hour <= per_hour * 1.000001 or (
        seconds < result.required_s and not result.alarms_after
    )
    assert (first.threshold >= 0.3, second.threshold, result.spec.credits) == (True, 0.3, "kept")


@pytest.mark.parametrize(("per_hour", "expected_threshold", "expected_count"), [(1, 0.82, 0), (5, 0.64, 1)])
def test_calibration_raises_a_threshold_no_further_than_needed(per_hour, expected_threshold, expected_count):
    alarms = [Event("a", 0, 1, score) for score in (0.4, 0.6, 0.8)]
    result = raise_thresholds(SPEC, alarms, 3600, per_hour)
    assert result.spec.decoding[0].threshold == pytest.approx(expected_threshold)
    assert result.alarms_after.total() == expected_count
