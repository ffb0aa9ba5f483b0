"""Invoking a graph's signatures through buffers at fixed addresses.

A band takes about two microseconds, and LiteRT's public runners add one to three more to each call.
This file alone therefore uses the interpreter's native handle, as `SignatureRunner` itself does.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from tfsed.native_logs import suppress_native_logs


class Signature(NamedTuple):
    """Write to `inputs`, call `invoke`, read `outputs`. All are flat views of the interpreter's memory."""

    invoke: Callable[[], object]
    inputs: dict[str, memoryview]
    outputs: dict[str, memoryview]


Signatures = dict[str, Signature]


def load_signatures(graph: bytes) -> Signatures:
    """Load a graph into a single-threaded interpreter.

    Args:
        graph: A LiteRT flatbuffer.

    Returns:
        Its signatures by name. They share the interpreter, so only one thread may use them at a time.
    """
    with suppress_native_logs():
        interpreter = Interpreter(model_content=graph, num_threads=1)
        handle = interpreter._interpreter
        definitions = handle.GetSignatureDefs()
        subgraphs = {name: handle.GetSubgraphIndexFromSignature(name) for name in definitions}
        for subgraph in subgraphs.values():
            handle.AllocateTensors(subgraph)

    def get_views(tensors: dict[str, int], subgraph: int) -> dict[str, memoryview]:
        # Each view keeps the interpreter, and so the graph's bytes, alive.
        arrays = {name: handle.tensor(interpreter, index, subgraph) for name, index in tensors.items()}
        return {name: np.reshape(array, -1).data for name, array in arrays.items()}

    return {
        name: _create_copying_signature(interpreter, name)
        if name == "window"
        else Signature(
            partial(handle.Invoke, subgraph),
            get_views(definitions[name]["inputs"], subgraph),
            get_views(definitions[name]["outputs"], subgraph),
        )
        for name, subgraph in subgraphs.items()
    }


def _create_copying_signature(interpreter: Interpreter, name: str) -> Signature:
    """Use the public runner, since the outputs of a graph with a loop have no fixed address."""
    runner = interpreter.get_signature_runner(name)
    inputs, outputs = (
        {key: np.zeros(tensor["shape"], np.float32) for key, tensor in details.items()}
        for details in (runner.get_input_details(), runner.get_output_details())
    )

    def invoke() -> None:
        for key, values in runner(**inputs).items():
            outputs[key][...] = values

    return Signature(
        invoke, *({key: array.ravel().data for key, array in arrays.items()} for arrays in (inputs, outputs))
    )
