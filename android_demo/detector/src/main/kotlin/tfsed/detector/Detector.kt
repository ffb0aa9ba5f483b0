package tfsed.detector

/**
 * Detects events in one audio stream. Use it from one thread; only [maxBands] may be set from another.
 *
 * @param model the model to run.
 * @param graph the model's graph, loaded in a runtime. The detector owns it, and closes it.
 * @param onFrame called for each frame, within [push].
 * @param labels the classes to report, in any letter case. Null means all. Their events are the same as without a
 *   selection, and the other classes cause no calls of the verifier.
 * @param thresholds the score, from 0 to 1, that a class's events must exceed, by class name in any letter case.
 * @param onEvent called for each event after it ends, within [push] or [flush].
 * @throws ModelException if the graph cannot be loaded, or does not match the model's metadata.
 * @throws IllegalArgumentException if [labels] is empty, a class name is unknown, or a threshold is out of range.
 */
class Detector
@Throws(ModelException::class)
constructor(
    model: ModelFile,
    private val graph: Graph = LiteRtGraph(model.graph),
    private val onFrame: FrameListener? = null,
    labels: Collection<String>? = null,
    thresholds: Map<String, Double> = emptyMap(),
    onEvent: (Event) -> Unit,
) : AutoCloseable {
    /** Creates a detector that reports all classes, at the model's thresholds. */
    @Throws(ModelException::class)
    constructor(
        model: ModelFile,
        graph: Graph,
        onFrame: FrameListener?,
        onEvent: (Event) -> Unit,
    ) : this(model, graph, onFrame, null, emptyMap(), onEvent)

    /** The model's metadata, with all of its classes and the thresholds in effect. */
    val spec: ModelSpec = closeGraphOnError { model.spec.applyThresholds(thresholds) }

    /** The classes that are reported, in the model's order and spelling. */
    val labels: List<String> = closeGraphOnError { spec.selectLabels(labels) }

    private val bandLoop: BandLoop = closeGraphOnError { BandLoop(spec, graph, ::processFrame) }
    private val decoder: Decoder = closeGraphOnError {
        val frameSize = bandLoop.frameSpectra.size
        val verifier = spec.verifier?.let { GraphVerifier(graph, it.windowFrames, spec.labels.size, frameSize) }
        Decoder.create(spec, verifier, this.labels, onEvent)
    }
    private var sampleCount = 0L
    private var hasEnded = false

    /**
     * The maximum number of bands to evaluate per frame: at least 1, and clamped to [ModelSpec.bands], which is the
     * default. A change applies from the next frame.
     */
    var maxBands: Int
        get() = bandLoop.maxBands
        set(value) {
            require(value >= 1) { "`maxBands` must be at least 1. Received: maxBands=$value" }
            bandLoop.maxBands = minOf(value, spec.bands)
        }

    /**
     * Processes any number of samples. An incomplete frame is buffered until the next call.
     *
     * @param samples mono audio from -1 to 1, at [ModelSpec.sampleRate] Hz. NaN and infinite values are read as 0.
     * @param offset the index of the first sample to process.
     * @param count the number of samples to process.
     * @throws IllegalStateException after [flush] or [close].
     * @throws ModelException if inference fails.
     */
    @Throws(ModelException::class)
    fun push(samples: FloatArray, offset: Int = 0, count: Int = samples.size - offset) {
        check(!hasEnded) { "push() was called after flush() or close(). Create a new Detector for another stream." }
        require(offset >= 0 && count in 0..samples.size - offset) {
            "`offset` and `count` must select a range of `samples`. " +
                "Received: offset=$offset, count=$count, samples.size=${samples.size}"
        }
        sampleCount += count
        bandLoop.push(samples, offset, count)
    }

    /**
     * Ends the stream, and emits the events that are in progress. After [flush] or [close], it does nothing.
     *
     * @throws ModelException if inference fails.
     */
    @Throws(ModelException::class)
    fun flush() {
        if (hasEnded) return
        hasEnded = true
        decoder.close(sampleCount)
    }

    /** Releases the graph. Events in progress are discarded, unless [flush] was called first. */
    override fun close() {
        hasEnded = true
        graph.close()
    }

    private fun processFrame(scores: FloatArray, bandsUsed: Int) {
        decoder.push(scores, bandLoop.frameSpectra)
        onFrame?.onFrame(scores, bandsUsed)
    }

    private inline fun <T> closeGraphOnError(block: () -> T): T =
        try {
            block()
        } catch (error: Exception) {
            graph.close()
            throw error
        }
}
