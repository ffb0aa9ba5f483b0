from dataclasses import replace

import numpy as np
import pytest

from tfsed import Detector, TfsedError, export
from tfsed.conversion.comparison import compare_models
from tfsed.conversion.exporter import convert_model, quantize_model
from tfsed.conversion.quantization import quantize_int8
from tfsed.conversion.verification import generate_test_signals
from tfsed.data.synthesis.demo_sounds import generate_scene
from tfsed.model_file.graph import WEIGHTED_OPERATORS, Graph
from tfsed.profiling.front_end import find_front_end
from tfsed.scoring import match_onsets


@pytest.fixture(scope="module")
def float_model(trained):
    return convert_model(trained.keras)


@pytest.mark.parametrize(("mode", "type_code"), [("float16", 1), ("int8-weights", 9), ("int8", 9)])
def test_quantized_file_detects_the_same_events_with_a_float_front_end(
    float_model, demo_scene, mode, type_code
):
    samples, expected = demo_scene
    quantized = quantize_model(float_model, mode, [generate_scene(np.random.default_rng(2))[0]])
    comparison = compare_models(float_model, quantized, [*generate_test_signals(float_model.spec), samples])
    assert comparison.sizes[1] < 0.65 * comparison.sizes[0]
    assert comparison.changed_labels < 0.02
    actual = Detector(quantized).detect(samples, sample_rate=16_000)
    assert len(match_onsets(expected, actual, 0.2)) == len(actual) == 6

    graph = Graph(quantized.graph)
    features = graph.signatures["features_1"]
    assert type_code in {tensor.type for tensor in features.tensors}
    front_end = [
        op for op in find_front_end(graph, features) if graph.get_operator_name(op) in WEIGHTED_OPERATORS
    ]
    assert [[features.tensors[index].type for index in op.inputs[:2]] for op in front_end] == [[0, 0]] * 2
    assert any(graph.get_operator_name(op) == "QUANTIZE" for op in features.operators) == (mode == "int8")


@pytest.mark.parametrize("mode", ["float16", "int8-weights"])
def test_float16_convolution_has_a_float16_bias(float_model, mode):
    graph = Graph(quantize_model(float_model, mode, []).graph)
    for subgraph in (graph.signatures[name] for name in ("features_1", "band_1")):
        dequantized = {
            op.outputs[0] for op in subgraph.operators if graph.get_operator_name(op) == "DEQUANTIZE"
        }
        [(_, kernel, bias)] = [
            op.inputs for op in subgraph.operators if graph.get_operator_name(op) == "CONV_2D"
        ]
        assert {kernel, bias} <= dequantized


@pytest.mark.parametrize("mode", ["int8-weights", "int8"])
def test_int8_scores_are_equal_for_every_block_size(float_model, demo_scene, mode):
    samples = demo_scene[0]
    model = quantize_model(float_model, mode, [demo_scene[0]])
    expected, *others = (
        Detector(replace(model, spec=replace(model.spec, block_frames=sizes))).scores(
            samples, sample_rate=16_000
        )
        for sizes in ((1, 2, 32), (1, 2), (1,))
    )
    for other in others:
        np.testing.assert_array_equal(other.scores, expected.scores)


def test_comparison_refuses_ranges_that_are_too_narrow(float_model, demo_scene):
    graph = Graph(float_model.graph)
    narrow = dict.fromkeys(range(len(graph.model.buffers)), np.array([[-0.01, 0.01]] * 2))
    with pytest.raises(TfsedError, match="changed the labels"):
        compare_models(
            float_model, replace(float_model, graph=quantize_int8(float_model.graph, narrow)), [demo_scene[0]]
        )


def test_int8_needs_audio(trained, tmp_path):
    with pytest.raises(TfsedError, match="real audio"):
        export(trained.keras, tmp_path / "m.tflite", quantize="int8")
