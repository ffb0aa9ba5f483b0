"""Storing a graph's kernels in fewer bits. The front end computes in float32, as tones need its range."""

from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tfsed.model_file.graph import WEIGHTED_OPERATORS, Graph
from tfsed.profiling.front_end import find_front_end

# By the kernel's buffer index: [[minimum input, maximum input], [minimum output, maximum output]].
Ranges = Mapping[int, np.ndarray]
MIN_INT8_KERNEL_SIZE = 2048  # Smaller kernels save nothing, and the heads among them decide the labels.
MAX_INT8_OUTPUT_RANGE = 100  # A wider range would make the steps too coarse for the gates that follow.
_INT8_VERSIONS = {"FULLY_CONNECTED": 12, "CONV_2D": 6}


def quantize_float16(content: bytes) -> bytes:
    """Store a flatbuffer's kernels as float16. LiteRT converts them to float32 once, at load.

    The verifier's kernels, which are most of a file, are stored as int8 and converted in the same way.
    """
    graph = Graph(content)
    if subgraph := graph.signatures.get("embed"):
        for operator in list(_find_float_kernel_operators(graph, subgraph)):
            kernel = subgraph.tensors[operator.inputs[1]]
            buffer, scales = _round_kernel(graph, kernel.buffer, kernel.shape[0])
            stored = graph.add_tensor(subgraph, kernel.shape, "int8", buffer, _create_parameters(scales))
            kernel.buffer = 0  # the empty buffer
            subgraph.operators.insert(0, graph.create_operator("DEQUANTIZE", 5, stored, operator.inputs[1]))
    _store_float16(graph)
    return graph.to_bytes()


def quantize_int8(content: bytes, ranges: Ranges) -> bytes:
    """Store large kernels as int8, with a scale for each output channel, and the others as float16.

    Args:
        content: A float32 flatbuffer.
        ranges: An operator with a narrow range here gets int8 inputs and outputs too. For the others,
            LiteRT quantizes each input dynamically.

    Returns:
        The quantized flatbuffer.
    """
    graph = Graph(content)
    quantize_kernel = cache(partial(_round_kernel, graph))
    for subgraph, operator in list(find_int8_operators(graph)):
        kernel = subgraph.tensors[operator.inputs[1]]
        name = graph.get_operator_name(operator)
        buffer, scales = quantize_kernel(kernel.buffer, kernel.shape[0])
        operator.opcodeIndex = graph.add_operator_code(name, _INT8_VERSIONS[name])
        operator.inputs = list(operator.inputs)
        operator.inputs[1] = graph.add_tensor(
            subgraph, kernel.shape, "int8", buffer, _create_parameters(scales)
        )
        if kernel.buffer in ranges and np.ptp(ranges[kernel.buffer][1]) <= MAX_INT8_OUTPUT_RANGE:
            _quantize_activations(graph, subgraph, operator, scales, ranges[kernel.buffer])
        elif name == "FULLY_CONNECTED":
            operator.builtinOptions.asymmetricQuantizeInputs = True
    _store_float16(graph)
    return graph.to_bytes()


def find_int8_operators(graph: Graph) -> Iterator[tuple[Any, Any]]:
    """Yield the subgraph and the operator of each large kernel after the front end."""
    for subgraph in graph.subgraphs:
        front_end = find_front_end(graph, subgraph)
        for operator in _find_float_kernel_operators(graph, subgraph):
            kernel_size = np.prod(subgraph.tensors[operator.inputs[1]].shape)
            if operator not in front_end and kernel_size >= MIN_INT8_KERNEL_SIZE:
                yield subgraph, operator


def _round_kernel(graph: Graph, buffer: int, output_count: int) -> tuple[int, np.ndarray]:
    """Add an int8 copy of a float32 kernel. Return its buffer's index, and each output channel's scale."""
    kernel = graph.model.buffers[buffer].data.view("<f4").reshape(output_count, -1)
    scales = np.abs(kernel).max(axis=1).clip(1e-6) / 127
    return graph.add_buffer(np.rint(kernel / scales[:, None]).astype("int8")), scales


def _find_float_kernel_operators(graph: Graph, subgraph: Any) -> Iterator[Any]:
    for operator in subgraph.operators:
        if graph.get_operator_name(operator) in WEIGHTED_OPERATORS:
            kernel = subgraph.tensors[operator.inputs[1]]
            if kernel.type == schema.TensorType.FLOAT32 and graph.get_constant_bytes(kernel) is not None:
                yield operator


def _store_float16(graph: Graph) -> None:
    @cache
    def convert_buffer(buffer: int) -> int:
        return graph.add_buffer(graph.model.buffers[buffer].data.view("<f4").astype("<f2"))

    for subgraph in graph.subgraphs:
        # The mel filters are the only part of the front end with a bias. The Fourier transform stays float32.
        fourier = {op for op in find_front_end(graph, subgraph) if len(op.inputs) < 3 or op.inputs[2] < 0}
        operators = [op for op in _find_float_kernel_operators(graph, subgraph) if op not in fourier]
        # LiteRT 1.2 silently gives wrong scores if a convolution's kernel and bias differ in type.
        biases = [op.inputs[2] for op in operators if graph.get_operator_name(op) == "CONV_2D"]
        for index in sorted(set(map(int, [op.inputs[1] for op in operators] + biases))):
            tensor = subgraph.tensors[index]
            stored = graph.add_tensor(subgraph, tensor.shape, "float16", convert_buffer(tensor.buffer))
            tensor.buffer = 0  # the empty buffer
            subgraph.operators.insert(0, graph.create_operator("DEQUANTIZE", 3, stored, index))


def _quantize_activations(
    graph: Graph, subgraph: Any, operator: Any, kernel_scales: np.ndarray, ranges: np.ndarray
) -> None:
    """Put QUANTIZE before the operator and DEQUANTIZE after it, and store its bias as int32."""
    float_input = operator.inputs[0]
    float_output = operator.outputs[0]
    minimums = np.minimum(ranges[:, 0], 0)
    scales = (np.maximum(ranges[:, 1], 1e-6) - minimums) / 255

    def add_int8_tensor(float_index: int, row: int) -> int:
        parameters = _create_parameters([scales[row]], round(-minimums[row] / scales[row]) - 128)
        return graph.add_tensor(subgraph, subgraph.tensors[float_index].shape, "int8", 0, parameters)

    operator.inputs[0] = add_int8_tensor(float_input, 0)
    operator.outputs = [add_int8_tensor(float_output, 1)]
    if operator.inputs[2] >= 0:
        bias_scales = scales[0] * kernel_scales
        bias = graph.get_constant_values(subgraph.tensors[operator.inputs[2]])
        bias = np.rint(bias / bias_scales).clip(-(2**30), 2**30).astype("<i4")
        operator.inputs[2] = graph.add_tensor(
            subgraph, bias.shape, "int32", graph.add_buffer(bias), _create_parameters(bias_scales)
        )
    index = subgraph.operators.index(operator)
    subgraph.operators[index : index + 1] = [
        graph.create_operator("QUANTIZE", 2, float_input, operator.inputs[0]),
        operator,
        graph.create_operator("DEQUANTIZE", 2, operator.outputs[0], float_output),
    ]


def _create_parameters(scales: Any, zero_point: int = 0) -> Any:
    scales = np.asarray(scales, "float32")
    return schema.QuantizationParametersT(scale=scales, zeroPoint=np.full(len(scales), zero_point, "int64"))
