package tfsed.detector

import java.nio.FloatBuffer

/** A signature of which one input and one output are copied from and to arrays in each call. */
internal class ArraySignature(graph: Graph, private val name: String, inputKey: String, outputKey: String = inputKey) {
    private val signature = graph.signatures[name] ?: throwShapeMismatch("signature $name is missing")
    private val inputBuffer = getInput(inputKey)
    private val outputBuffer = getOutput(outputKey)
    val inputSize = inputBuffer.capacity()
    val outputSize = outputBuffer.capacity()

    fun getInput(key: String) = signature.inputs[key] ?: throwShapeMismatch("$name has no input $key")

    fun getOutput(key: String) = signature.outputs[key] ?: throwShapeMismatch("$name has no output $key")

    fun hasStateSize(size: Int) = size == inputSize && size == outputSize

    /** Invokes the signature. By default, it updates [input] in place. */
    fun invoke(input: FloatArray, output: FloatArray = input) {
        inputBuffer.fillFrom(input, 0)
        signature.invoke()
        outputBuffer.rewind()
        outputBuffer.get(output)
    }
}

internal fun FloatBuffer.fillFrom(source: FloatArray, offset: Int) {
    rewind()
    put(source, offset, capacity())
}

internal fun throwShapeMismatch(reason: String): Nothing =
    throw ModelException("The model's graph does not match its metadata: $reason.")
