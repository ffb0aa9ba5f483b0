import numpy as np
import pytest

from tfsed.layers import ACTCell, BandCell, DACTCell, HiDACTCell
from tfsed.layers.baseline_cells import RandomBandsCell, RandomBudget

UNITS, CLASSES, BAND_COUNT = 6, 4, 5
RNG = np.random.default_rng(0)
INPUTS = RNG.normal(size=(40, BAND_COUNT, 3)).astype("float32")
STATE = RNG.uniform(-1, 1, (40, UNITS)).astype("float32")


def build_cell(cell_class, **options):
    cell = cell_class(UNITS, CLASSES, **options)
    rng = np.random.default_rng(1)
    cell.build(INPUTS.shape)
    cell.set_weights([rng.normal(0, 1, weight.shape) for weight in cell.get_weights()])
    return cell


def unroll_cell(cell):
    """Each band's own state and scores, by equation 1: (bands, batch, ...)."""
    states = [STATE]
    for band in INPUTS.transpose(1, 0, 2):
        states.append(np.asarray(cell.process_first_band(cell.from_band(band), states[-1]).state))
    return np.array(states[1:]), np.array([cell.classifier(state) for state in states[1:]])


def run_step(cell, inputs=INPUTS, training=False):
    packed, [state] = cell(inputs, [STATE], training=training)
    return np.asarray(packed[:, :-2]), np.asarray(packed[:, -2]), np.asarray(packed[:, -1]), np.asarray(state)


@pytest.mark.parametrize("training", [False, True])
def test_act_follows_equations_2_to_6(training):
    cell = build_cell(ACTCell)
    states, outputs = unroll_cell(cell)
    scores, ponder, band_counts, state = run_step(cell, training=training)
    costs = np.array([cell.gate(state)[:, 0] for state in states])
    counts = set()
    for index in range(len(INPUTS)):
        n = next((n for n in range(1, BAND_COUNT) if costs[:n, index].sum() >= 0.99), BAND_COUNT)
        weights = np.append(costs[: n - 1, index], 1 - costs[: n - 1, index].sum())
        np.testing.assert_allclose(scores[index], weights @ outputs[:n, index], atol=1e-5)
        np.testing.assert_allclose(state[index], weights @ states[:n, index], atol=1e-5)
        assert (ponder[index], band_counts[index]) == pytest.approx(
            (n + weights[-1], BAND_COUNT if training else n), abs=1e-5
        )
        counts.add(n)
    assert len(counts) >= 3


def test_dact_has_hidact_scores_and_the_last_processed_state():
    scores, _, band_counts, state = run_step(cell := build_cell(DACTCell))
    np.testing.assert_allclose(scores, run_step(build_cell(HiDACTCell))[0], atol=1e-6)
    np.testing.assert_allclose(
        state, unroll_cell(cell)[0][band_counts.astype(int) - 1, np.arange(len(band_counts))], atol=1e-6
    )
    assert len(set(band_counts)) > 1


def test_sb_gives_the_last_band_scores():
    scores, ponder, band_counts, _ = run_step(cell := build_cell(BandCell))
    np.testing.assert_allclose(scores, unroll_cell(cell)[1][-1], atol=1e-6)
    assert (set(ponder), set(band_counts)) == ({0}, {BAND_COUNT})


def test_sbr_processes_a_random_count_of_low_bands_only_in_training():
    masked = np.asarray(RandomBudget()(INPUTS[:, None], training=True))[:, 0]
    scores, _, band_counts, _ = run_step(cell := build_cell(RandomBandsCell), masked, training=True)
    assert set(band_counts) == set(range(1, BAND_COUNT + 1))
    np.testing.assert_allclose(
        scores, unroll_cell(cell)[1][band_counts.astype(int) - 1, np.arange(len(band_counts))], atol=1e-6
    )
    np.testing.assert_array_equal(RandomBudget()(INPUTS[:, None])[:, 0], INPUTS)
