package tfsed.detector

/** The two calls of a model's second stage. */
internal interface Verifier {
    /** The number of values in one frame's spectra. */
    val frameSize: Int

    val embeddingSize: Int

    /** Computes [embedding] from the spectra of `windowFrames` frames, oldest first. */
    fun embed(window: FloatArray, embedding: FloatArray)

    /** Computes each label's probability from [embedding]. */
    fun classify(embedding: FloatArray, probabilities: FloatArray)
}

/** Invokes a graph's `embed` and `verify` signatures. */
internal class GraphVerifier(graph: Graph, windowFrames: Int, labelCount: Int, override val frameSize: Int) : Verifier {
    private val embedSignature = ArraySignature(graph, "embed", "spectra", "embedding")
    private val verifySignature = ArraySignature(graph, "verify", "embedding", "scores")
    override val embeddingSize = embedSignature.outputSize

    init {
        val windowSize = windowFrames.toLong() * frameSize
        if (embedSignature.inputSize.toLong() != windowSize || verifySignature.inputSize != embeddingSize) {
            throwShapeMismatch("the tensor sizes of embed do not match window_frames=$windowFrames")
        }
        if (verifySignature.outputSize != labelCount) {
            throwShapeMismatch("expected $labelCount scores from verify, received ${verifySignature.outputSize}")
        }
    }

    override fun embed(window: FloatArray, embedding: FloatArray) = embedSignature.invoke(window, embedding)

    override fun classify(embedding: FloatArray, probabilities: FloatArray) =
        verifySignature.invoke(embedding, probabilities)
}
