package tfsed.detector

import com.sun.jna.Memory
import com.sun.jna.NativeLong
import com.sun.jna.Pointer
import java.nio.FloatBuffer

/**
 * A graph in LiteRT, on the CPU. Its buffers map the interpreter's tensors directly.
 *
 * It uses the C API because Java's `runSignature` leaks a native handle for each tensor in each call.
 *
 * @param flatbuffer the graph's bytes, from [ModelFile.graph].
 * @throws ModelException if LiteRT cannot be loaded, or rejects the graph.
 */
class LiteRtGraph @Throws(ModelException::class) constructor(flatbuffer: ByteArray) : Graph {
    private val api =
        try {
            LiteRtApi
        } catch (error: LinkageError) {
            throw ModelException("LiteRT cannot be loaded. The app must include JNA and LiteRT 2.", error)
        }
    private val cleanups = ArrayDeque<() -> Unit>()

    override val signatures: Map<String, Signature> =
        try {
            loadSignatures(flatbuffer)
        } catch (error: ModelException) {
            close()
            throw error
        }

    override fun close() {
        while (cleanups.isNotEmpty()) cleanups.removeLast()()
    }

    private fun loadSignatures(flatbuffer: ByteArray): Map<String, Signature> {
        val memory = registerResource("the model buffer", Memory(flatbuffer.size.toLong()), Memory::close)
        memory.write(0, flatbuffer, 0, flatbuffer.size)
        val size = NativeLong(memory.size())
        val model = registerResource("the model", api.TfLiteModelCreate(memory, size), api::TfLiteModelDelete)
        // The Python and Java APIs enable XNNPACK by default, but the C API does not.
        val delegate =
            registerResource("the delegate", api.TfLiteXNNPackDelegateCreate(null), api::TfLiteXNNPackDelegateDelete)
        val options =
            registerResource("the options", api.TfLiteInterpreterOptionsCreate(), api::TfLiteInterpreterOptionsDelete)
        api.TfLiteInterpreterOptionsAddDelegate(options, delegate)
        val interpreter =
            registerResource(
                "the interpreter",
                api.TfLiteInterpreterCreate(model, options),
                api::TfLiteInterpreterDelete,
            )
        val keys =
            List(api.TfLiteInterpreterGetSignatureCount(interpreter)) {
                api.TfLiteInterpreterGetSignatureKey(interpreter, it)
            }
        val runners =
            keys.associateWith {
                val runner = api.TfLiteInterpreterGetSignatureRunner(interpreter, it)
                registerResource("signature $it", runner, api::TfLiteSignatureRunnerDelete)
            }
        // Allocation may move tensors, so all signatures are allocated before any address is read.
        for ((key, runner) in runners) {
            if (api.TfLiteSignatureRunnerAllocateTensors(runner) != api.OK) throwGraphError("allocation failed in $key")
        }
        return runners.mapValues { createSignature(it.value) }
    }

    private fun createSignature(runner: Pointer): Signature {
        val inputNames =
            List(api.TfLiteSignatureRunnerGetInputCount(runner).toInt()) {
                api.TfLiteSignatureRunnerGetInputName(runner, it)
            }
        val outputNames =
            List(api.TfLiteSignatureRunnerGetOutputCount(runner).toInt()) {
                api.TfLiteSignatureRunnerGetOutputName(runner, it)
            }
        return Signature(
            inputNames.associateWith { mapTensor(api.TfLiteSignatureRunnerGetInputTensor(runner, it)) },
            outputNames.associateWith { mapTensor(api.TfLiteSignatureRunnerGetOutputTensor(runner, it)) },
        ) {
            if (api.TfLiteSignatureRunnerInvoke(runner) != api.OK) throwGraphError("inference failed")
        }
    }

    private fun mapTensor(tensor: Pointer): FloatBuffer {
        val data = api.TfLiteTensorData(tensor)
        if (data == null || api.TfLiteTensorType(tensor) != api.FLOAT32) {
            throwGraphError("expected an allocated float32 tensor")
        }
        return data.getByteBuffer(0, api.TfLiteTensorByteSize(tensor).toLong()).asFloatBuffer()
    }

    /** Returns [resource], which [close] will pass to [free]. */
    private fun <T : Any> registerResource(name: String, resource: T?, free: (T) -> Unit): T {
        if (resource == null) throwGraphError("$name could not be created")
        cleanups += { free(resource) }
        return resource
    }

    private fun throwGraphError(reason: String): Nothing =
        throw ModelException("LiteRT cannot run the model's graph: $reason.")
}
