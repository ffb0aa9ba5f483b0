"""Converting a model's signatures to a LiteRT graph."""

import contextlib
import io
import tempfile

import keras
import tensorflow as tf

from tfsed.errors import TfsedError
from tfsed.layers.log_mel import LOG_SCOPE
from tfsed.model_file.graph import Graph
from tfsed.models import SoundModel
from tfsed.native_logs import suppress_native_logs
from tfsed.profiling.front_end import mark_front_end


def convert_signatures(model: SoundModel) -> bytes:
    """Return a float32 flatbuffer of builtin operators, with each of `model.define_signatures()`."""
    signatures = model.define_signatures()
    with (
        tempfile.TemporaryDirectory() as directory,
        suppress_native_logs(),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        archive = keras.export.ExportArchive()
        archive.track(model)
        for name, (function, input_sizes) in signatures.items():
            inputs = [tf.TensorSpec((1, size), name=key) for key, size in input_sizes.items()]
            archive.add_endpoint(name, function, input_signature=inputs)
        archive.write_out(directory, verbose=False)
        converter = tf.lite.TFLiteConverter.from_saved_model(directory, signature_keys=list(signatures))
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
        try:
            graph = Graph(converter.convert())
        except Exception as error:  # The converter's exception class is not public.
            operators = " ".join(line for line in str(error).splitlines() if line.startswith("TF Select ops"))
            raise TfsedError(
                "LiteRT cannot convert the model to builtin operators; replace the layers that need others "
                f"({operators or str(error)[:300]})"
            ) from error
    mark_front_end(graph, LOG_SCOPE)
    return graph.to_bytes()
