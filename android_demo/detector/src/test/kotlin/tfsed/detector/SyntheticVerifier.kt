package tfsed.detector

import kotlin.math.abs

/** The verifier that `export/conformance/README.md` defines for synthetic spectra. */
internal class SyntheticVerifier(labelCount: Int) : Verifier {
    override val frameSize = labelCount
    override val embeddingSize = labelCount
    var embedCount = 0

    override fun embed(window: FloatArray, embedding: FloatArray) {
        embedCount++
        embedding.fill(0f)
        window.forEachIndexed { index, value -> embedding[index % frameSize] += minOf(abs(value), 1f) }
        for (index in embedding.indices) embedding[index] /= (window.size / frameSize).toFloat()
    }

    override fun classify(embedding: FloatArray, probabilities: FloatArray) {
        embedding.copyInto(probabilities)
    }
}
