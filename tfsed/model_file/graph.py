"""A LiteRT flatbuffer, unpacked for inspection and modification."""

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

_OPERATOR_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
_TENSOR_TYPES = {"float32": "FLOAT32", "float16": "FLOAT16", "int8": "INT8", "int32": "INT32"}
WEIGHTED_OPERATORS = (
    "FULLY_CONNECTED",
    "CONV_2D",
)  # their inputs are activations, a kernel, and an optional bias


class Graph:
    """A mutable flatbuffer. Its subgraphs, operators and tensors are objects of LiteRT's schema.

    Args:
        content: The serialized flatbuffer.
    """

    def __init__(self, content: bytes) -> None:
        self.model = schema.ModelT.InitFromPackedBuf(content, 0)
        self.subgraphs: list[Any] = self.model.subgraphs

    @property
    def signatures(self) -> dict[str, Any]:
        """The subgraph of each signature, by name."""
        return {
            definition.signatureKey.decode(): self.subgraphs[definition.subgraphIndex]
            for definition in self.model.signatureDefs or []
        }

    def get_operator_name(self, operator: Any) -> str:
        """Return the name of a builtin operator, such as `CONV_2D`."""
        code = self.model.operatorCodes[operator.opcodeIndex]
        return _OPERATOR_NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)]

    def get_constant_bytes(self, tensor: Any) -> np.ndarray | None:
        """Return a constant tensor's bytes, or None if it is not constant."""
        return self.model.buffers[tensor.buffer].data

    def get_constant_values(self, tensor: Any) -> np.ndarray:
        """Return a constant tensor's values as a flat array."""
        dtype = next(
            key for key, name in _TENSOR_TYPES.items() if getattr(schema.TensorType, name) == tensor.type
        )
        return np.asarray(self.get_constant_bytes(tensor)).view(dtype)

    def add_buffer(self, values: np.ndarray) -> int:
        """Append a buffer with `values`, and return its index."""
        self.model.buffers.append(schema.BufferT(np.frombuffer(values.tobytes(), np.uint8)))
        return len(self.model.buffers) - 1

    def add_tensor(
        self, subgraph: Any, shape: Any, dtype: str, buffer: int = 0, quantization: Any = None
    ) -> int:
        """Append a tensor to `subgraph`, and return its index. Buffer 0 means that it is not constant."""
        tensor_type = getattr(schema.TensorType, _TENSOR_TYPES[dtype])
        subgraph.tensors.append(schema.TensorT(shape, tensor_type, buffer, quantization=quantization))
        return len(subgraph.tensors) - 1

    def add_operator_code(self, name: str, version: int) -> int:
        """Return the index of a builtin operator's code, which is appended if it is missing."""
        code = getattr(schema.BuiltinOperator, name)
        for index, existing in enumerate(self.model.operatorCodes):
            if (existing.builtinCode, existing.version) == (code, version):
                return index
        self.model.operatorCodes.append(
            schema.OperatorCodeT(min(code, 127), version=version, builtinCode=code)
        )
        return len(self.model.operatorCodes) - 1

    def create_operator(self, name: str, version: int, source: int, target: int) -> Any:
        """Create an operator from the tensor at index `source` to the one at index `target`."""
        return schema.OperatorT(self.add_operator_code(name, version), [source], [target])

    def to_bytes(self) -> bytes:
        """Serialize the graph, without tensor names and unused constants."""
        used_buffers = {metadata.buffer for metadata in self.model.metadata or []}
        for subgraph in self.subgraphs:
            used_tensors = {
                *subgraph.outputs,
                *(index for operator in subgraph.operators for index in operator.inputs),
            }
            for index, tensor in enumerate(subgraph.tensors):
                tensor.name = None
                if index not in used_tensors:
                    tensor.buffer = 0
                if tensor.quantization and tensor.quantization.scale is None:
                    tensor.quantization = None
                used_buffers.add(tensor.buffer)
        for index, buffer in enumerate(self.model.buffers):
            buffer.data = buffer.data if index in used_buffers else None
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())
