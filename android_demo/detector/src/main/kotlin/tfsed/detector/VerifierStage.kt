package tfsed.detector

import kotlin.math.pow

/** Confirms and labels a decoder's segments with the verifier. `export/README.md` specifies the algorithm. */
internal class VerifierStage(spec: ModelSpec, private val verifier: Verifier, selectedLabels: Set<String>) {
    /** The label and score of a segment that is an event. */
    interface Result {
        val labelIndex: Int
        val score: Double
    }

    /** A test of a segment's first [windowCount] windows. It passes with a score above [minScore] and the threshold. */
    private class Check(labelCount: Int) {
        var windowCount = 0
        var minScore = 0.0
        val bounds = DoubleArray(labelCount) // By label: the factor that the probability is multiplied by.
    }

    /** The state of an open segment. It is reused for the next segment. */
    private class Evidence : Result {
        val windows = ArrayList<WindowPool.Window>()
        val checks = ArrayList<Check>() // The first `deferredCount` have not been evaluated.
        var deferredCount = 0
        var isFinal = false
        override var labelIndex = -1 // -1 unless the segment is an event
        override var score = 0.0

        val lastWindowEnd: Long
            get() = windows[windows.lastIndex].endFrame

        fun markFinal() {
            for (index in windows.indices) windows[index].referenceCount--
            windows.clear()
            deferredCount = 0
            isFinal = true
        }
    }

    private val config = checkNotNull(spec.verifier)
    private val labelCount = spec.labels.size
    private val thresholds = DoubleArray(labelCount) { spec.decoding[it].threshold }
    private val isSelected = BooleanArray(labelCount) { spec.labels[it] in selectedLabels }
    private val windowPool = WindowPool(config, verifier)
    private val evidenceByFirstLabel = Array(labelCount) { Evidence() }
    private val proposalScores = DoubleArray(labelCount)
    private val meanEmbedding = FloatArray(verifier.embeddingSize)
    private val probabilities = FloatArray(labelCount)
    private var windowEnd = 0L // of a window that is cut now

    /** Appends a frame that the decoder has processed. Returns whether open segments must be updated now. */
    fun appendFrame(spectra: FloatArray): Boolean {
        windowPool.appendFrame(spectra)
        if (windowPool.frameCount % config.strideFrames != 0L) return false
        windowEnd = windowPool.frameCount
        return true
    }

    /** Makes the windows of segments that are still open end with the last frame. */
    fun endStream() {
        windowEnd = windowPool.frameCount
    }

    /** Gives an open segment a further window, if one is due. */
    fun updateProposal(proposal: Proposal, endFrame: Long) {
        val evidence = evidenceByFirstLabel[proposal.labelIndices.first]
        if (evidence.isFinal) return
        val isDue =
            if (evidence.windows.isEmpty()) {
                windowEnd >= proposal.startFrame + config.delayFrames && exceedsProposalThreshold(proposal)
            } else {
                windowEnd >= evidence.lastWindowEnd + config.intervalFrames && hasNewFrames(evidence, endFrame)
            }
        if (!isDue) return
        evidence.windows.add(windowPool.acquireWindow(windowEnd))
        addCheck(evidence, proposal, isLast = evidence.windows.size == config.maxWindows)
    }

    /** Returns null if a segment that has ended is not an event. The result is valid until the next call. */
    fun finishProposal(proposal: Proposal, endFrame: Long): Result? {
        val evidence = evidenceByFirstLabel[proposal.labelIndices.first]
        if (!evidence.isFinal) {
            if (evidence.windows.isEmpty() && !exceedsProposalThreshold(proposal)) return null
            if (evidence.windows.isEmpty() || hasNewFrames(evidence, minOf(endFrame, windowEnd))) {
                evidence.windows.add(windowPool.acquireWindow(windowEnd))
            }
            addCheck(evidence, proposal, isLast = true)
        }
        evidence.isFinal = false
        return evidence.takeIf { it.labelIndex >= 0 }
    }

    private fun hasNewFrames(evidence: Evidence, endFrame: Long) = endFrame >= evidence.lastWindowEnd + MIN_NEW_FRAMES

    private fun exceedsProposalThreshold(proposal: Proposal): Boolean {
        proposal.writeScores(proposalScores)
        return proposal.labelIndices.anyIndex { proposalScores[it] > config.proposalThreshold }
    }

    /**
     * A probability is at most 1, so the streaming scores bound the result. A check that cannot give a selected class
     * is deferred until a later one can, which is usually never.
     */
    private fun addCheck(evidence: Evidence, proposal: Proposal, isLast: Boolean) {
        if (evidence.deferredCount == evidence.checks.size) evidence.checks.add(Check(labelCount))
        val check = evidence.checks[evidence.deferredCount++]
        val labels = proposal.labelIndices
        check.windowCount = evidence.windows.size
        check.minScore = if (isLast) 0.0 else config.acceptScore
        proposal.writeScores(proposalScores)
        for (label in labels) check.bounds[label] = proposalScores[label].pow(config.proposalExponent)

        evidence.labelIndex = -1
        var isAccepted = false
        if (labels.anyIndex { isSelected[it] && isPassingScore(check, it, check.bounds[it]) }) {
            for (index in 0 until evidence.deferredCount) {
                isAccepted = evaluateCheck(evidence, evidence.checks[index], labels)
                if (isAccepted) break
            }
            evidence.deferredCount = 0
        }
        if (isAccepted || isLast) evidence.markFinal()
    }

    /** Returns whether [check] passes, and if so sets the label and score of [evidence]. */
    private fun evaluateCheck(evidence: Evidence, check: Check, labels: IntRange): Boolean {
        if (!labels.anyIndex { isPassingScore(check, it, check.bounds[it]) }) return false
        computeProbabilities(evidence.windows, check.windowCount)
        var topLabel = labels.first
        var topScore = -1.0
        for (label in labels) {
            val score = check.bounds[label] * probabilities[label]
            if (score > topScore) {
                topLabel = label
                topScore = score
            }
        }
        if (!isPassingScore(check, topLabel, topScore)) return false
        evidence.labelIndex = topLabel
        evidence.score = topScore
        return true
    }

    private fun isPassingScore(check: Check, label: Int, score: Double) =
        score > maxOf(check.minScore, thresholds[label])

    private fun computeProbabilities(windows: List<WindowPool.Window>, windowCount: Int) {
        meanEmbedding.fill(0f)
        for (windowIndex in 0 until windowCount) {
            val embedding = windows[windowIndex].getEmbedding()
            for (index in embedding.indices) meanEmbedding[index] += embedding[index]
        }
        for (index in meanEmbedding.indices) meanEmbedding[index] /= windowCount.toFloat()
        verifier.classify(meanEmbedding, probabilities)
    }

    /** Unlike `any`, it allocates no iterator. */
    private inline fun IntRange.anyIndex(predicate: (Int) -> Boolean): Boolean {
        for (index in first..last) if (predicate(index)) return true
        return false
    }

    private companion object {
        /** A further window needs the segment to extend this many frames beyond the previous window. */
        const val MIN_NEW_FRAMES = 3
    }
}
