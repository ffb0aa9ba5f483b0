package tfsed.detector

/** An event is a segment of frames above its class's low threshold, whose peak exceeds the high threshold. */
internal class OverlapDecoder(spec: ModelSpec, stage: VerifierStage?, onEvent: (Event) -> Unit) :
    Decoder(spec, stage, onEvent) {
    private inner class LabelSegment(override val topLabel: Int) : Segment {
        private val decoding = spec.decoding[topLabel]
        private var peakScore = 0f
        var isOpen = false
        var endFrame = 0L
        override var startFrame = 0L
        override val labelIndices = topLabel..topLabel

        override val score: Double
            get() = peakScore.toDouble()

        override val exceedsThreshold: Boolean
            get() = peakScore > decoding.threshold.toFloat()

        override fun writeScores(scores: DoubleArray) {
            scores[topLabel] = score
        }

        fun processScore(frameScore: Float) {
            if (frameScore > decoding.lowThreshold.toFloat()) {
                if (!isOpen) startFrame = frameIndex
                peakScore = if (isOpen) maxOf(peakScore, frameScore) else frameScore
                endFrame = frameIndex + 1
                isOpen = true
            } else if (frameIndex - endFrame >= decoding.maxGapFrames) {
                close()
            }
        }

        fun close() {
            if (!isOpen) return
            isOpen = false
            endSegment(this, endFrame)
        }
    }

    private val segments = Array(spec.labels.size) { LabelSegment(it) }

    override fun processFrame(scores: FloatArray) = segments.forEach { it.processScore(scores[it.topLabel]) }

    override fun updateOpenSegments(stage: VerifierStage) =
        segments.forEach { if (it.isOpen) stage.updateProposal(it, it.endFrame) }

    override fun closeSegments() = segments.forEach { it.close() }
}
