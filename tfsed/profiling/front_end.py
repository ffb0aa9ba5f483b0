"""Which of a graph's operators compute the log-mel spectra."""

from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tfsed.model_file.graph import Graph

# Flatbuffer metadata: little-endian int32 pairs of a subgraph's index and its log-mel tensor's index.
METADATA_NAME = b"tfsed_front_end"


def mark_front_end(graph: Graph, scope: str) -> None:
    """Record the outputs of the LOG operators in the name scope `scope`, while tensors still have names."""
    pairs = [
        (subgraph_index, tensor_index)
        for subgraph_index, subgraph in enumerate(graph.subgraphs)
        for tensor_index in _find_log_outputs(graph, subgraph)
        if scope.encode() in subgraph.tensors[tensor_index].name
    ]
    if pairs:
        entry = schema.MetadataT(METADATA_NAME, graph.add_buffer(np.array(pairs, "<i4")))
        graph.model.metadata = [*(graph.model.metadata or []), entry]


def find_front_end(graph: Graph, subgraph: Any) -> set[Any]:
    """Return the operators of `subgraph` that its log-mel spectra depend on."""
    buffers = [entry.buffer for entry in graph.model.metadata or [] if entry.name == METADATA_NAME]
    if buffers:
        pairs = graph.model.buffers[buffers[0]].data.view("<i4").reshape(-1, 2)
        needed = set(pairs[pairs[:, 0] == graph.subgraphs.index(subgraph), 1])
    else:  # Files from before this metadata have no other logarithm.
        needed = set(_find_log_outputs(graph, subgraph))
    operators = set()
    for operator in reversed(subgraph.operators):
        if needed.intersection(operator.outputs):
            operators.add(operator)
            needed.update(operator.inputs)
    return operators


def _find_log_outputs(graph: Graph, subgraph: Any) -> list[int]:
    return [
        operator.outputs[0] for operator in subgraph.operators if graph.get_operator_name(operator) == "LOG"
    ]
