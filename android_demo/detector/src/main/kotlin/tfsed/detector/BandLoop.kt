package tfsed.detector

/** Converts samples to frame scores: computes features, then evaluates bands until the halting margin is positive. */
internal class BandLoop(private val spec: ModelSpec, graph: Graph, private val listener: FrameListener) {
    private class FeatureBlock(graph: Graph, val frameCount: Int, hasSpectra: Boolean) {
        val signature = ArraySignature(graph, "features_$frameCount", "state")
        val samples = signature.getInput("samples")
        val features = signature.getOutput("features")
        val spectra = if (hasSpectra) signature.getOutput("spectra") else null
    }

    private class Band(graph: Graph, index: Int) {
        val signature = ArraySignature(graph, "band_$index", "carry")
        val features = signature.getInput("features")
    }

    private val blocks =
        spec.blockFrames.sortedDescending().map { FeatureBlock(graph, it, spec.verifier != null) }.toTypedArray()

    // A sequence allocates nothing in advance for an invalid, very large `spec.bands`.
    private val bands = (0 until spec.bands).asSequence().map { Band(graph, it) }.toList().toTypedArray()
    private val finish = if ("finish" in graph.signatures) ArraySignature(graph, "finish", "carry") else null

    private val featureState = FloatArray(blocks[0].signature.inputSize)
    private val carry = FloatArray(bands[0].signature.inputSize)
    private val frameFeatures = FloatArray(bands.sumOf { it.features.capacity() })
    private val scores = FloatArray(spec.scoreCount)
    private val marginIndex = spec.scoreCount
    private val pendingSamples = FloatArray(blocks[0].samples.capacity())
    private var pendingCount = 0

    /** The spectra of the frame that the listener is called with. It is empty in a model without a verifier. */
    val frameSpectra = FloatArray(blocks.last().spectra?.capacity() ?: 0)

    @Volatile var maxBands = spec.bands

    init {
        val thresholds =
            if (spec.kind == ModelSpec.Kind.EXCLUSIVE) {
                emptyList()
            } else {
                spec.decoding.map { spec.verifier?.proposalThreshold ?: it.threshold } +
                    spec.decoding.map { it.lowThreshold }
            }
        checkShapes(minCarrySize = marginIndex + 1 + thresholds.size)
        thresholds.forEachIndexed { index, value -> carry[carry.size - thresholds.size + index] = value.toFloat() }
    }

    /** Scores each frame that the [count] samples from [offset] complete, and buffers the remainder. */
    fun push(samples: FloatArray, offset: Int, count: Int) {
        for (index in offset until offset + count) {
            val sample = samples[index]
            pendingSamples[pendingCount++] = if (sample.isFinite()) sample else 0f
            if (pendingCount == pendingSamples.size) scorePendingSamples()
        }
        scorePendingSamples()
    }

    private fun scorePendingSamples() {
        var offset = 0
        for (block in blocks) {
            while (pendingCount - offset >= block.samples.capacity()) {
                block.samples.fillFrom(pendingSamples, offset)
                block.signature.invoke(featureState)
                offset += block.samples.capacity()
                block.features.rewind()
                block.spectra?.rewind()
                repeat(block.frameCount) {
                    block.features.get(frameFeatures)
                    block.spectra?.get(frameSpectra)
                    scoreFrame()
                }
            }
        }
        if (offset > 0) pendingSamples.copyInto(pendingSamples, 0, offset, pendingCount)
        pendingCount -= offset
    }

    private fun scoreFrame() {
        val bandLimit = maxBands // Read once, because another thread may set it.
        var bandsUsed = 0
        var offset = 0
        do {
            val band = bands[bandsUsed++]
            band.features.fillFrom(frameFeatures, offset)
            offset += band.features.capacity()
            band.signature.invoke(carry)
            val hasHalted = carry[marginIndex] > 0
        } while (!hasHalted && bandsUsed < bandLimit)
        if (bandLimit < bands.size) finish?.invoke(carry)
        listener.onFrame(carry.copyInto(scores, 0, 0, scores.size), bandsUsed)
    }

    private fun checkShapes(minCarrySize: Int) {
        for (block in blocks) {
            val hasExpectedSizes =
                block.signature.hasStateSize(featureState.size) &&
                    block.samples.capacity().toLong() == block.frameCount.toLong() * spec.frameSamples &&
                    block.features.capacity() == block.frameCount * frameFeatures.size &&
                    (block.spectra?.capacity() ?: 0) == block.frameCount * frameSpectra.size
            if (!hasExpectedSizes) {
                throwShapeMismatch(
                    "the tensor sizes of features_${block.frameCount} do not match " +
                        "frame_samples=${spec.frameSamples} and bands=${spec.bands}"
                )
            }
        }
        if (carry.size < minCarrySize) {
            throwShapeMismatch("expected a carry of at least $minCarrySize values, received ${carry.size}")
        }
        val carrySignatures = bands.map { it.signature } + listOfNotNull(finish)
        if (!carrySignatures.all { it.hasStateSize(carry.size) }) {
            throwShapeMismatch("expected a carry of ${carry.size} values in every signature")
        }

        // The last band's margin is always 1, which verifies `marginIndex` and so the number of scores.
        val probeCarry = FloatArray(carry.size)
        bands.last().features.fillFrom(frameFeatures, 0)
        bands.last().signature.invoke(probeCarry)
        if (probeCarry[marginIndex] != 1f) {
            throwShapeMismatch("expected ${spec.scoreCount} scores and ${spec.bands} bands")
        }
    }
}
