package tfsed.detector

/**
 * Converts frame scores to events, one frame at a time. A subclass accumulates segments, and ends them.
 *
 * @param stage decides which segments are events, in a model that has a verifier.
 */
internal abstract class Decoder(
    protected val spec: ModelSpec,
    private val stage: VerifierStage?,
    private val onEvent: (Event) -> Unit,
) {
    protected interface Segment : Proposal {
        /** The index of the segment's label, without a verifier. */
        val topLabel: Int

        /** The score of [topLabel], without a verifier. */
        val score: Double

        val exceedsThreshold: Boolean
    }

    /** The index of the frame that is being processed. */
    protected var frameIndex = 0L
        private set

    private var totalSamples = -1L // -1 until the stream ends

    /** Processes a frame. Without a verifier, [spectra] is not read. */
    fun push(scores: FloatArray, spectra: FloatArray) {
        processFrame(scores)
        frameIndex++
        if (stage?.appendFrame(spectra) == true) updateOpenSegments(stage)
    }

    fun close(totalSamples: Long) {
        this.totalSamples = totalSamples
        stage?.endStream()
        closeSegments()
    }

    protected abstract fun processFrame(scores: FloatArray)

    /** Calls [VerifierStage.updateProposal] with each open segment. */
    protected abstract fun updateOpenSegments(stage: VerifierStage)

    protected abstract fun closeSegments()

    /** Emits a segment that has ended, if it is an event. [endFrame] is exclusive. */
    protected fun endSegment(segment: Segment, endFrame: Long) {
        if (stage != null) {
            val result = stage.finishProposal(segment, endFrame) ?: return
            emitEvent(result.labelIndex, segment.startFrame, endFrame, result.score)
        } else if (segment.exceedsThreshold) {
            emitEvent(segment.topLabel, segment.startFrame, endFrame, segment.score)
        }
    }

    private fun emitEvent(labelIndex: Int, startFrame: Long, endFrame: Long, score: Double) {
        if (endFrame - startFrame < spec.decoding[labelIndex].minFrames) return
        val startSample = startFrame * spec.frameSamples
        val endSample = if (endFrame == frameIndex && totalSamples >= 0) totalSamples else endFrame * spec.frameSamples
        val sampleRate = spec.sampleRate.toDouble()
        onEvent(Event(spec.labels[labelIndex], startSample / sampleRate, endSample / sampleRate, score))
    }

    companion object {
        /** Creates a decoder that reports only [labels]. [verifier] must be null if and only if `spec.verifier` is. */
        fun create(spec: ModelSpec, verifier: Verifier?, labels: List<String>, onEvent: (Event) -> Unit): Decoder {
            val selectedLabels = labels.toSet()
            val stage = verifier?.let { VerifierStage(spec, it, selectedLabels) }
            val filterEvent = { event: Event -> if (event.label in selectedLabels) onEvent(event) }
            return when (spec.kind) {
                ModelSpec.Kind.EXCLUSIVE -> ExclusiveDecoder(spec, stage, filterEvent)
                ModelSpec.Kind.OVERLAPPING -> OverlapDecoder(spec, stage, filterEvent)
            }
        }
    }
}
