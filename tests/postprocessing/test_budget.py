import numpy as np
import pytest

from tfsed.postprocessing.budget import MAX_THRESHOLD, MIN_THRESHOLD, AlarmSample, choose_thresholds


def create_sample(*top_scores):
    """Each class has 100 alarms an hour, with scores spread evenly up to its top score."""
    scores = np.concatenate([np.linspace(0, top, 1000) for top in top_scores])
    return AlarmSample(np.repeat(np.arange(len(top_scores)), 1000), scores, np.full(len(scores), 0.1))


@pytest.mark.parametrize("per_hour", [2, 10, 30])
def test_thresholds_use_the_budget_and_do_not_exceed_it(per_hour):
    sample = create_sample(0.9, 0.6, 0.1)
    thresholds = choose_thresholds([sample], 3, per_hour)
    assert 0.7 * per_hour < sample.compute_rates(thresholds).sum() <= per_hour
    assert thresholds[0] > thresholds[1] > thresholds[2]


def test_every_sample_meets_the_budget():
    samples = [create_sample(0.8, 0.3), create_sample(0.3, 0.8)]
    thresholds = choose_thresholds(samples, 2, 5)
    assert all(3 < sample.compute_rates(thresholds).sum() <= 5 for sample in samples)


def test_thresholds_stay_within_their_range():
    no_alarms = AlarmSample(np.zeros(0, int), np.zeros(0), np.zeros(0))
    assert choose_thresholds([no_alarms], 2, 1).tolist() == [MIN_THRESHOLD] * 2
    assert choose_thresholds([create_sample(1.0)], 1, 0.01).tolist() == [MAX_THRESHOLD]
