import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfsed.layers.halting import compute_paper_margin, compute_threshold_margin, halting_margin

PROBABILITY = st.floats(0, 1)


@given(
    st.lists(st.tuples(PROBABILITY, PROBABILITY, PROBABILITY), min_size=1, max_size=3),
    st.floats(0, 0.2),
    st.integers(1, 7),
    st.data(),
)
def test_later_bands_cannot_move_a_halted_class_across_a_threshold(classes, doubt, bands_left, data):
    scores, *thresholds = np.array(classes).T
    margin = float(
        compute_threshold_margin(scores[None], np.array([[doubt]]), bands_left, np.ravel(thresholds)[None])[
            0, 0
        ]
    )

    def compare_final_scores(later_scores, gates):
        mixed, p = scores, doubt
        for later_score, gate in zip(later_scores, gates, strict=True):
            mixed, p = p * later_score + (1 - p) * mixed, p * gate
        return (mixed > np.array(thresholds)).tolist()

    drawn = [data.draw(st.lists(PROBABILITY, min_size=bands_left, max_size=bands_left)) for _ in range(2)]
    lowest, highest = (
        compare_final_scores([later_score] * bands_left, [1] * bands_left) for later_score in (0, 1)
    )
    if margin > 1e-6:
        assert lowest == highest == compare_final_scores(*drawn) == compare_final_scores([], [])
    elif margin < -1e-6:
        assert lowest != highest, "the bound is exact, so it halts as early as it can"


@pytest.mark.parametrize(("score", "expected"), [(0.0, 0.01), (0.1, -0.071), (0.5, -0.095), (1.0, 0.31)])
def test_threshold_margin_is_the_distance_from_the_reachable_range(score, expected):
    """With doubt 0.1 and two bands left, the final score lies from 0.81 * score to 0.19 above that."""
    margin = compute_threshold_margin(np.array([[score]]), np.array([[0.1]]), 2, np.array([[0.5, 0.2]]))
    assert float(margin[0, 0]) == pytest.approx(expected, abs=1e-6)


def test_paper_margin_follows_algorithm_1_and_never_halts_sooner():
    rng = np.random.default_rng(0)
    scores, doubt = rng.dirichlet([0.3] * 4, 2000), rng.uniform(0, 0.3, (2000, 1))
    exact, paper = (np.asarray(margin(scores, doubt, 3)) for margin in (halting_margin, compute_paper_margin))
    second, first = np.sort(scores)[:, -2:].T[..., None]
    np.testing.assert_allclose(paper, first * (1 - doubt) ** 3 - (second + 3 * doubt), atol=1e-6)
    assert (paper <= exact + 1e-6).all()
    assert 0 < np.sum(paper > 0) < np.sum(exact > 0)
