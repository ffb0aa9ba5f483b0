import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfsed.layers import HiDACT, HiDACTCell, PonderCost, halting_margin

UNITS, CLASSES, BAND_COUNT, FEATURES = 6, 4, 5, 3


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def run_algorithm_1(cell, frames, halting):
    """The paper's loop, one band at a time, with the exact halting bound."""
    (w, b), (u, c), (head, head_bias), (gate, gate_bias) = (
        layer.get_weights() for layer in (cell.from_band, cell.from_state, cell.classifier, cell.gate)
    )
    rows, q = [], np.zeros(UNITS)
    for bands in frames:
        s, a, p, ponder = q, np.zeros(CLASSES), 1.0, 0.0
        for n, band in enumerate(bands, 1):
            (xz, xr, xh), (sz, sr, sh) = np.split(band @ w + b, 3), np.split(s @ u + c, 3)
            z, r = sigmoid(xz + sz), sigmoid(xr + sr)
            s = z * s + (1 - z) * np.tanh(xh + r * sh)
            y = np.exp(s @ head + head_bias)
            a = p * y / y.sum() + (1 - p) * a
            q = p * s + (1 - p) * q
            p *= sigmoid(s @ gate + gate_bias)[0]
            ponder += p
            kept, (second, first) = (1 - p) ** (BAND_COUNT - n), np.sort(a)[-2:]
            if halting and kept * (first - second) > 1 - kept:
                break
        rows.append([*a, ponder, n])
    return np.array(rows)


def build_random_layer(layer_class, halting):
    layer = layer_class(HiDACTCell(UNITS, CLASSES, halting=halting), return_sequences=True)
    layer.build((None, None, BAND_COUNT, FEATURES))
    rng = np.random.default_rng(3)
    layer.set_weights([rng.normal(0, 1.2, weight.shape) for weight in layer.get_weights()])
    return layer


@pytest.mark.parametrize("layer_class", [keras.layers.RNN, HiDACT])
@pytest.mark.parametrize(("halting", "training"), [(True, False), (False, False), (True, True)])
def test_cell_follows_algorithm_1(layer_class, halting, training):
    layer = build_random_layer(layer_class, halting)
    inputs = np.random.default_rng(0).normal(size=(3, 20, BAND_COUNT, FEATURES)).astype("float32")
    halts = halting and not training
    expected = np.stack([run_algorithm_1(layer.cell, frames, halts) for frames in inputs])
    np.testing.assert_allclose(layer(inputs, training=training), expected, atol=1e-4)
    assert len(set(expected[..., -1].ravel())) >= 3 if halts else (expected[..., -1] == BAND_COUNT).all()


@given(st.lists(st.floats(0.01, 1), min_size=2, max_size=6), st.floats(0, 0.4), st.integers(1, 7), st.data())
def test_later_bands_cannot_change_a_halted_label(weights, doubt, bands_left, data):
    scores = np.array(weights) ** 4 / np.sum(np.array(weights) ** 4)
    margin = float(halting_margin(scores[None], np.array([[doubt]]), bands_left)[0, 0])
    second, first = np.argsort(scores)[-2:]

    def get_final_class(later_classes, gates):
        mixed, p = scores, doubt
        for later_class, gate in zip(later_classes, gates, strict=True):
            mixed, p = p * np.eye(len(scores))[later_class] + (1 - p) * mixed, p * gate
        return mixed.argmax()

    def draw_list(items):
        return data.draw(st.lists(items, min_size=bands_left, max_size=bands_left))

    worst_case_class = get_final_class([second] * bands_left, [1] * bands_left)
    if margin > 1e-6:
        assert (
            worst_case_class
            == first
            == get_final_class(draw_list(st.integers(0, len(scores) - 1)), draw_list(st.floats(0, 1)))
        )
    elif margin < -1e-6:
        assert worst_case_class != first, "the bound is exact, so it halts as early as it can"


def test_ponder_cost_reduces_bands_in_a_users_model():
    inputs = np.random.default_rng(0).normal(size=(64, 6, BAND_COUNT, FEATURES)).astype("float32")
    labels = (inputs[:, :, 0, 0] > 0).astype("int32")
    keras.utils.set_random_seed(0)
    bands = keras.Input((None, BAND_COUNT, FEATURES))
    packed = keras.layers.RNN(HiDACTCell(8, 2), return_sequences=True)(bands)
    model = keras.Model(bands, PonderCost(0.1)(packed))
    counter = keras.Model(bands, packed[..., -1])
    initial_mean_bands = np.mean(counter(inputs))
    model.compile(keras.optimizers.Adam(0.03), "sparse_categorical_crossentropy")
    model.fit(inputs, labels, epochs=40, verbose=0)
    assert np.mean(np.argmax(model(inputs), axis=-1) == labels) > 0.95
    assert np.mean(counter(inputs)) < 1.5 < initial_mean_bands
