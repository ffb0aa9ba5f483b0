"""Calibrating int8: the ranges of the large operators' inputs and outputs on real audio."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tfsed.conversion.quantization import Ranges, find_int8_operators
from tfsed.model_file.container import ModelFile
from tfsed.model_file.graph import Graph
from tfsed.runtime.detector import create_runner
from tfsed.runtime.signatures import Signature, load_signatures


def measure_ranges(model: ModelFile, recordings: Iterable[np.ndarray]) -> Ranges:
    """Run the real runtime on a copy of the graph that has those tensors as further outputs.

    Args:
        model: A float32 model file.
        recordings: Mono samples at the model's rate.

    Returns:
        A range for each kernel, so that every block size rounds the same way. Operators in a loop get none.
    """
    graph = Graph(model.graph)
    ranges: dict[int, np.ndarray] = {}
    probes: dict[str, tuple[int, int]] = {}  # by output name: the kernel's buffer, and the row of its range
    definitions = {id(graph.subgraphs[entry.subgraphIndex]): entry for entry in graph.model.signatureDefs}
    for subgraph, operator in find_int8_operators(graph):
        if definition := definitions.get(id(subgraph)):
            for row, tensor_index in enumerate([operator.inputs[0], operator.outputs[0]]):
                name = f"probe_{len(probes)}"
                probes[name] = subgraph.tensors[operator.inputs[1]].buffer, row
                definition.outputs.append(schema.TensorMapT(name, tensor_index))
                subgraph.outputs = list(dict.fromkeys([*subgraph.outputs, tensor_index]))

    def invoke_and_record(signature: Signature) -> None:
        signature.invoke()
        for name in signature.outputs.keys() & probes.keys():
            buffer, row = probes[name]
            values = np.asarray(signature.outputs[name])
            bounds = ranges.setdefault(buffer, np.zeros((2, 2)))[row]
            bounds[:] = min(bounds[0], values.min()), max(bounds[1], values.max())

    signatures = {
        name: signature._replace(invoke=partial(invoke_and_record, signature))
        for name, signature in load_signatures(graph.to_bytes()).items()
    }
    runner = create_runner(model.spec, signatures, halting=False)
    for samples in recordings:
        state = runner.create_state()
        runner.run(samples, state)
        runner.finish(state)
    return ranges
