"""Counting multiply-accumulates (MACs) and parameters in a flatbuffer. `docs/profile.md` has the rules."""

import math
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np

from tfsed.model_file.graph import WEIGHTED_OPERATORS, Graph
from tfsed.model_file.spec import Execution, ModelSpec
from tfsed.profiling.front_end import find_front_end


def count_macs(graph: Graph, subgraph: Any, *, loop_steps: int = 1) -> Counter[str]:
    """Count the MACs of one call of `subgraph`, by operator name. Each loop runs `loop_steps` times."""
    macs: Counter[str] = Counter()
    for operator in subgraph.operators:
        name = graph.get_operator_name(operator)
        if name == "WHILE":
            body = graph.subgraphs[operator.builtinOptions.bodySubgraphIndex]
            body_macs = count_macs(graph, body, loop_steps=loop_steps)
            macs.update({key: loop_steps * count for key, count in body_macs.items()})
        else:
            macs[name] += count_operator_macs(graph, subgraph, operator)
    return +macs


def count_operator_macs(graph: Graph, subgraph: Any, operator: Any) -> int:
    """Count the MACs of one operator that is not a loop."""

    def get_shape(tensor_index: int) -> list[int]:
        shape = subgraph.tensors[tensor_index].shape
        return [] if shape is None else list(map(int, shape))

    name = graph.get_operator_name(operator)
    output_size = math.prod(get_shape(operator.outputs[0]))
    if name in WEIGHTED_OPERATORS:
        return output_size * math.prod(get_shape(operator.inputs[1])[1:])
    if name == "DEPTHWISE_CONV_2D":
        return output_size * math.prod(get_shape(operator.inputs[1])[1:3])
    if name == "BATCH_MATMUL":
        return output_size * get_shape(operator.inputs[0])[-2 if operator.builtinOptions.adjX else -1]
    if name == "RFFT2D":
        points = int(np.prod(graph.get_constant_values(subgraph.tensors[operator.inputs[1]])))
        return round(math.prod(get_shape(operator.outputs[0])[:-2]) * points * math.log2(points))
    return output_size if name in ("MUL", "SQUARE") else 0


def count_parameters(graph: Graph) -> int:
    """Count the values in kernels and biases after the front end. A shared kernel counts once."""
    sizes = {}
    for subgraph in graph.subgraphs:
        operators = subgraph.operators
        stored = {
            op.outputs[0]: op.inputs[0] for op in operators if graph.get_operator_name(op) == "DEQUANTIZE"
        }
        # The converter leaves some biases in a separate ADD.
        addends = {op.inputs[0]: op.inputs[1] for op in operators if graph.get_operator_name(op) == "ADD"}
        for operator in set(operators) - find_front_end(graph, subgraph):
            if graph.get_operator_name(operator) not in (*WEIGHTED_OPERATORS, "DEPTHWISE_CONV_2D"):
                continue
            bias = operator.inputs[2] if operator.inputs[2] >= 0 else addends.get(operator.outputs[0], -1)
            indices = [stored.get(index, index) for index in (operator.inputs[1], bias) if index >= 0]
            tensors = [subgraph.tensors[index] for index in indices]
            kernel = graph.get_constant_bytes(tensors[0])
            if kernel is not None and _is_trained(graph, tensors[0]):
                constants = [tensor for tensor in tensors if graph.get_constant_bytes(tensor) is not None]
                sizes[kernel.tobytes()] = sum(int(np.prod(tensor.shape)) for tensor in constants)
    return sum(sizes.values())


def _is_trained(graph: Graph, kernel: Any) -> bool:
    """A fixed kernel, which only averages or subtracts, has nonzero values of one magnitude."""
    values = graph.get_constant_values(kernel)
    return len(np.unique(np.abs(values[values != 0]))) > 1


def compute_call_rates(
    spec: ModelSpec, band_counts: np.ndarray, signature_names: Collection[str]
) -> dict[str, float]:
    """Compute how often each signature of the streaming stage runs on a long file.

    Args:
        spec: The model's spec.
        band_counts: Element n is the count of frames that processed n bands.
        signature_names: The signatures that the model has.

    Returns:
        Calls for a second of audio, by signature. Those that do not run are left out.
    """
    if spec.execution is Execution.BY_WINDOW:
        return {"window": 1 / ((spec.window_frames - 2 * spec.context_frames) * spec.frame_s)}
    frame_rates = band_counts / max(band_counts.sum(), 1) / spec.frame_s
    block_frames = max(spec.block_frames)
    rates = {f"features_{block_frames}": 1 / (block_frames * spec.frame_s)}
    rates |= {f"band_{index}": float(frame_rates[index + 1 :].sum()) for index in range(spec.bands)}
    if "finish" in signature_names:
        rates["finish"] = float(frame_rates[: spec.bands].sum())
    return rates
