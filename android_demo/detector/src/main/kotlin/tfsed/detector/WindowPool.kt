package tfsed.detector

import kotlin.math.ln

/**
 * Keeps the spectra of the latest frames, and the verifier's windows that are cut from them. Windows are reused, so
 * their number is at most the highest that open segments have referenced at one time.
 */
internal class WindowPool(private val config: ModelSpec.VerifierSpec, private val verifier: Verifier) {
    inner class Window {
        val spectra = FloatArray(config.windowFrames * verifier.frameSize)
        var endFrame = -1L
        var referenceCount = 0
        var hasEmbedding = false
        private val embedding = FloatArray(verifier.embeddingSize)

        /** Computes the embedding in the first call only. */
        fun getEmbedding(): FloatArray {
            if (!hasEmbedding) verifier.embed(spectra, embedding)
            hasEmbedding = true
            return embedding
        }
    }

    private val historyFrames = config.windowFrames + config.strideFrames
    private val ringBuffer = FloatArray(historyFrames * verifier.frameSize) { SILENT_BIN }
    private val windows = ArrayList<Window>()

    var frameCount = 0L
        private set

    fun appendFrame(spectra: FloatArray) {
        spectra.copyInto(ringBuffer, getRingOffset(frameCount))
        frameCount++
    }

    /** Adds a reference to the window that ends at [endFrame], which is at most a stride before [frameCount]. */
    fun acquireWindow(endFrame: Long): Window {
        val window = findWindow { it.endFrame == endFrame } ?: cutWindow(endFrame)
        window.referenceCount++
        return window
    }

    private fun cutWindow(endFrame: Long): Window {
        val window = findWindow { it.referenceCount == 0 } ?: Window().also { windows.add(it) }
        for (index in 0 until config.windowFrames) {
            val offset = getRingOffset(endFrame - config.windowFrames + index)
            ringBuffer.copyInto(window.spectra, index * verifier.frameSize, offset, offset + verifier.frameSize)
        }
        window.endFrame = endFrame
        window.hasEmbedding = false
        return window
    }

    /** Unlike `find`, it allocates no iterator. */
    private inline fun findWindow(predicate: (Window) -> Boolean): Window? {
        for (index in windows.indices) if (predicate(windows[index])) return windows[index]
        return null
    }

    private fun getRingOffset(frameIndex: Long) = frameIndex.mod(historyFrames) * verifier.frameSize

    private companion object {
        /** The log-mel value of digital silence, which precedes the audio. */
        val SILENT_BIN = ln(1e-12).toFloat()
    }
}
