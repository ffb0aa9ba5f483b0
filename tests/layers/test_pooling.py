import keras
import numpy as np
import pytest
import tensorflow as tf

from tfsed.layers import FrequencyPool, TimePool

CASES = [(layer_class, method) for layer_class in (FrequencyPool, TimePool) for method in layer_class.methods]


def generate_values(layer_class):
    return np.random.default_rng(0).uniform(size=(2, 5, 4, 3)[: layer_class.ranks[0]]).astype("float32")


@pytest.mark.parametrize(("layer_class", "method"), CASES)
def test_pooling_follows_the_paper_formula(layer_class, method):
    layer = layer_class(method)
    y = generate_values(layer_class)
    axis = -2
    pooled = np.asarray(layer(y))
    if method == "attention":
        kernel, bias = layer.get_weights()
        w = np.exp(y @ kernel + bias)
        expected = (y * w).sum(axis) / w.sum(axis)
    else:
        expected = {
            "average": y.mean(axis),
            "max": y.max(axis),
            "linear_softmax": (y**2).sum(axis) / y.sum(axis),
            "none": y.reshape(2, 5, -1),
        }[method]
    np.testing.assert_allclose(pooled, expected, rtol=1e-5)


@pytest.mark.parametrize(("layer_class", "method"), CASES)
def test_silence_gives_zeros_and_finite_gradients(layer_class, method):
    silence = tf.Variable(0 * generate_values(layer_class))
    with tf.GradientTape() as tape:
        pooled = layer_class(method)(silence * 1)
    assert not np.any(pooled)
    assert np.isfinite(tape.gradient(pooled, silence)).all()


def test_pooling_saves_inside_a_users_model(tmp_path):
    maps = keras.Input((None, 4, 3))
    frames = FrequencyPool("attention")(maps)
    model = keras.Model(maps, TimePool("attention")(keras.layers.Dense(2, "sigmoid")(frames), frames))
    model.save(tmp_path / "own.keras")
    values = generate_values(FrequencyPool)
    np.testing.assert_array_equal(keras.saving.load_model(tmp_path / "own.keras")(values), model(values))


def test_unknown_method_lists_the_valid_methods():
    with pytest.raises(ValueError, match=r"linear_softmax.*Received: method='max'"):
        FrequencyPool("max")


@pytest.mark.parametrize("method", FrequencyPool.methods)
def test_frequency_pool_pools_each_band_separately(method):
    values = np.random.default_rng(0).uniform(size=(2, 5, 3, 4, 6)).astype("float32")
    layer = FrequencyPool(method)
    actual = layer(values)
    expected = np.stack([layer(values[:, :, index]) for index in range(3)], axis=2)
    np.testing.assert_allclose(actual, expected, rtol=1e-5)
