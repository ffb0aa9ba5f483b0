import numpy as np
import pytest
import tensorflow as tf

from tfsed.model_file.graph import Graph
from tfsed.profiling.macs import count_macs, count_parameters


def generate_constant(*shape):
    return tf.constant(np.random.default_rng(sum(shape)).normal(size=shape), "float32")


def convert_function(function, *shape):
    concrete = tf.function(function, autograph=False).get_concrete_function(tf.TensorSpec(shape))
    return Graph(tf.lite.TFLiteConverter.from_concrete_functions([concrete], tf.Module()).convert())


def loop_three_times(x):
    kernel = generate_constant(4, 4)
    return tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, y @ kernel), (0, x))[1]


@pytest.mark.parametrize(
    ("function", "shape", "expected"),
    [
        (
            lambda x: x @ generate_constant(5, 7) + generate_constant(7),
            (3, 5),
            {"FULLY_CONNECTED": 3 * 5 * 7},
        ),
        (
            lambda x: tf.nn.conv2d(x, generate_constant(3, 3, 2, 4), 2, "SAME"),
            (1, 8, 6, 2),
            {"CONV_2D": 4 * 3 * 4 * 9 * 2},
        ),
        (
            lambda x: tf.nn.depthwise_conv2d(x, generate_constant(3, 3, 2, 1), [1] * 4, "VALID"),
            (1, 8, 6, 2),
            {"DEPTHWISE_CONV_2D": 6 * 4 * 2 * 9},
        ),
        (lambda x: x @ generate_constant(2, 5, 7), (2, 3, 5), {"BATCH_MATMUL": 2 * 3 * 5 * 7}),
        (lambda x: tf.abs(tf.signal.rfft(x)), (3, 256), {"RFFT2D": 3 * 256 * 8}),
        (lambda x: tf.sigmoid(x) * x + 1, (3, 5), {"MUL": 15}),
        (loop_three_times, (1, 4), {"FULLY_CONNECTED": 3 * 16}),
    ],
)
def test_count_macs_matches_the_formula(function, shape, expected):
    graph = convert_function(function, *shape)
    assert count_macs(graph, graph.subgraphs[0], loop_steps=3) == expected


def test_unmarked_front_end_has_no_parameters():
    graph = convert_function(
        lambda x: (
            tf.math.log(x @ generate_constant(9, 5) + generate_constant(5)) @ generate_constant(5, 7)
            + generate_constant(7)
        ),
        1,
        9,
    )
    assert count_parameters(graph) == 5 * 7 + 7


def test_fixed_kernel_has_no_parameters():
    graph = convert_function(
        lambda x: tf.tanh(x @ generate_constant(5, 2)) @ tf.constant([[1.0], [-1.0]]) + 1, 1, 5
    )
    assert count_parameters(graph) == 5 * 2
