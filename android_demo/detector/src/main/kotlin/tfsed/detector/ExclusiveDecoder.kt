package tfsed.detector

import kotlin.math.pow
import kotlin.math.sqrt

/**
 * An event is a segment of active frames, with the label whose summed score is highest. Once the top class has enough
 * evidence, frames with another top class accumulate in a candidate segment, which is merged back or replaces it.
 */
internal class ExclusiveDecoder(spec: ModelSpec, stage: VerifierStage?, onEvent: (Event) -> Unit) :
    Decoder(spec, stage, onEvent) {
    private val otherIndex = spec.labels.size
    private val backgroundIndex = otherIndex + 1

    /** Active frames from [startFrame] to [endFrame], exclusive. Instances are reused, to avoid allocation. */
    private inner class ActiveSegment : Segment {
        var isOpen = false
        override var startFrame = 0L
        var endFrame = 0L
        val scoreSums = DoubleArray(otherIndex + 1)
        var peakLabelScore = 0.0
        var peakActivity = 0.0
        override val labelIndices = spec.labels.indices

        /** The index of the highest sum, among the labels and the "other" class. */
        val topClass: Int
            get() = findArgmax(classCount = otherIndex + 1)

        override val topLabel: Int
            get() = findArgmax(classCount = otherIndex)

        val hasEnoughEvidence: Boolean
            get() = scoreSums[topClass] >= spec.switchEvidence

        override val score: Double
            get() {
                val total = scoreSums.sum()
                val labelSum = total - scoreSums[otherIndex]
                return sqrt(peakLabelScore * labelSum / (total + 1)) * peakActivity.pow(ACTIVITY_EXPONENT)
            }

        override val exceedsThreshold: Boolean
            get() = score > spec.decoding[topLabel].threshold

        /** The top label gets [score], and each other label a part of it, in proportion to its sum. */
        override fun writeScores(scores: DoubleArray) {
            val scale = score / scoreSums[topLabel]
            for (index in 0 until otherIndex) scores[index] = scale * scoreSums[index]
        }

        /** Appends [next] to this segment if it is open, and closes it. */
        fun merge(next: ActiveSegment) {
            if (!next.isOpen) return
            if (!isOpen) {
                startFrame = next.startFrame
                scoreSums.fill(0.0)
                peakLabelScore = 0.0
                peakActivity = 0.0
            }
            endFrame = next.endFrame
            for (index in scoreSums.indices) scoreSums[index] += next.scoreSums[index]
            peakLabelScore = maxOf(peakLabelScore, next.peakLabelScore)
            peakActivity = maxOf(peakActivity, next.peakActivity)
            isOpen = true
            next.isOpen = false
        }

        private fun findArgmax(classCount: Int): Int {
            var maxIndex = 0
            for (index in 1 until classCount) if (scoreSums[index] > scoreSums[maxIndex]) maxIndex = index
            return maxIndex
        }
    }

    private val currentSegment = ActiveSegment()
    private val candidateSegment = ActiveSegment()
    private val frameSegment = ActiveSegment() // The current frame alone.

    private val activeEndFrame: Long
        get() = if (candidateSegment.isOpen) candidateSegment.endFrame else currentSegment.endFrame

    override fun processFrame(scores: FloatArray) {
        val backgroundScore = scores[backgroundIndex].toDouble()
        val labelScore = 1 - backgroundScore - scores[otherIndex]
        if (backgroundScore < spec.backgroundThreshold && labelScore > MIN_LABEL_SCORE) {
            frameSegment.isOpen = true
            frameSegment.startFrame = frameIndex
            frameSegment.endFrame = frameIndex + 1
            for (index in 0..otherIndex) frameSegment.scoreSums[index] = scores[index].toDouble()
            frameSegment.peakLabelScore = labelScore
            frameSegment.peakActivity = 1 - backgroundScore
            mergeFrameSegment()
        } else if (currentSegment.isOpen) {
            val gapFrames = frameIndex - activeEndFrame
            if (gapFrames >= spec.decoding[currentSegment.topLabel].maxGapFrames) closeSegments()
        }
    }

    override fun updateOpenSegments(stage: VerifierStage) {
        if (currentSegment.isOpen) stage.updateProposal(currentSegment, activeEndFrame)
    }

    override fun closeSegments() {
        if (currentSegment.isOpen) closeCurrentSegment(activeEndFrame)
        candidateSegment.isOpen = false
    }

    private fun mergeFrameSegment() {
        val extendsCurrentSegment =
            !currentSegment.isOpen ||
                frameSegment.topClass == currentSegment.topClass ||
                !currentSegment.hasEnoughEvidence
        if (extendsCurrentSegment) {
            currentSegment.merge(candidateSegment)
            currentSegment.merge(frameSegment)
            return
        }
        val hadCandidate = candidateSegment.isOpen
        candidateSegment.merge(frameSegment)
        val hasClassChanged = candidateSegment.topClass != currentSegment.topClass
        if (hadCandidate && hasClassChanged && candidateSegment.hasEnoughEvidence) {
            closeCurrentSegment(currentSegment.endFrame)
            currentSegment.merge(candidateSegment)
        }
    }

    private fun closeCurrentSegment(endFrame: Long) {
        currentSegment.isOpen = false
        endSegment(currentSegment, endFrame)
    }

    private companion object {
        const val MIN_LABEL_SCORE = 0.06
        const val ACTIVITY_EXPONENT = 6
    }
}
