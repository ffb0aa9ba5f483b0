import keras
import numpy as np
import pytest
import tensorflow as tf

from tfsed.layers import HiDACT, HiDACTCell
from tfsed.layers.recurrence import HalfGRUCell, QuickRNN


def test_split_gru_matches_keras_outputs_and_gradients():
    inputs = tf.random.normal((2, 5, 3), seed=0)
    keras_gru = keras.layers.GRU(4, return_sequences=True, bias_initializer="random_normal")
    split_gru = keras.Sequential([keras.layers.Dense(12), QuickRNN(HalfGRUCell(4), return_sequences=True)])
    keras_gru(inputs)
    split_gru(inputs)
    kernel, recurrent, biases = keras_gru.get_weights()
    split_gru.set_weights([kernel, biases[0], recurrent, biases[1]])

    def compute_outputs_and_gradients(layer, recurrent_index):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            outputs = layer(inputs)
            loss = tf.reduce_sum(outputs**2)
        return outputs, *tape.gradient(loss, [inputs, layer.trainable_weights[recurrent_index]])

    for actual, expected in zip(
        compute_outputs_and_gradients(split_gru, 2), compute_outputs_and_gradients(keras_gru, 1), strict=True
    ):
        np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_memory_steps_sets_the_initial_time_constants():
    cell = HalfGRUCell(3, memory_steps=100)
    state, _ = cell(np.zeros((1, 9), "float32"), [np.full((1, 3), 1e-3, "float32")])
    np.testing.assert_allclose(cell.from_state.bias[:3], np.log([1, 10, 100]), rtol=1e-5)
    assert state[0, 2] > 0.98e-3


def test_rematerialization_keeps_the_gradients():
    inputs = tf.random.normal((2, 4, 3, 5), seed=0)
    layer = HiDACT(HiDACTCell(6, 3, halting=False), True)

    def compute_gradients(training):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(layer(inputs, training=training) ** 2)
        return tape.gradient(loss, layer.trainable_weights)

    for actual, expected in zip(compute_gradients(True), compute_gradients(False), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-4)


@pytest.mark.parametrize("cell", [HalfGRUCell(3, memory_steps=100), HiDACTCell(3, 2, memory_steps=100)])
def test_memory_steps_survives_get_config(cell):
    restored = type(cell).from_config(cell.get_config())
    restored.build((None, 2, 9))
    np.testing.assert_allclose(restored.from_state.bias[:3], np.log([1, 10, 100]), rtol=1e-5)
