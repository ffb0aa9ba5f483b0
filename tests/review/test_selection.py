from datetime import date
from pathlib import Path

import numpy as np
import pytest

from tfsed import Event
from tfsed.review.catalog import Catalog, Selection, get_strata
from tfsed.review.precision import estimate_precision
from tfsed.survey import RecordingMetadata
from tfsed.survey.archive import Archive, Recording


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        (Selection(), [1, 3, 2, 0]),
        (Selection(order="highest"), [0, 2, 1, 3]),
        (Selection(order="lowest", label="knock"), [1, 2, 0]),
        (Selection(order="table", site="hill"), [2, 3]),
        (Selection(order="table", min_score=0.52, max_score=0.7), [1, 2]),
        (Selection(first_day=date(2024, 5, 2), last_day=date(2024, 5, 2)), [1]),
        (Selection(order="table", first_hour=22, last_hour=0), [0, 1]),
        (Selection(order="table", last_hour=12), [1, 2, 3]),
        (Selection(label="absent", order="stratified"), []),
    ],
)
def test_select_filters_and_orders(open_session, selection, expected):
    assert open_session().select(selection).tolist() == expected


def test_stratified_order_draws_each_stratum_once_per_round():
    scores = np.random.default_rng(0).random(2000) ** 4
    events = [Event("a", index, index + 1, score) for index, score in enumerate(scores)]
    catalog = Catalog(Archive(Path("t"), [Recording("a", Path("a"), RecordingMetadata(), events)]))
    order = catalog.select(Selection(order="stratified"))
    assert sorted(order) == list(range(2000))
    assert np.bincount(get_strata(scores[order[:30]])).tolist() == [3] * 10


def test_estimate_precision_corrects_for_uneven_sampling():
    scores = np.repeat([0.35, 0.95], [100, 900])
    is_reviewed = np.isin(np.arange(1000), range(110))
    points = estimate_precision(scores, is_reviewed, is_reviewed & (scores > 0.5))
    assert points[0].precision == pytest.approx(0.9)  # The raw share of correct decisions is 0.09.
    assert (points[34].detection_count, points[35].detection_count) == (1000, 900)
    assert points[35].interval == pytest.approx((0.7225, 1), abs=1e-3)  # Wilson's, for 10 of 10.
    assert points[95].precision is None
