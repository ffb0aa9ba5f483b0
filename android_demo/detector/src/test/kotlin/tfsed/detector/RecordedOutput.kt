package tfsed.detector

/** The scores, band counts and events of a detector on `samples`, pushed in chunks of `getChunkSize()` samples. */
class RecordedOutput(
    model: ModelFile,
    samples: FloatArray,
    maxBands: Int = model.spec.bands,
    graph: Graph = LiteRtGraph(model.graph),
    labels: List<String>? = null,
    thresholds: Map<String, Double> = emptyMap(),
    getChunkSize: () -> Int = { samples.size },
) : FrameListener {
    val scores = mutableListOf<List<Float>>()
    val bandCounts = mutableListOf<Int>()
    val events = mutableListOf<Event>()

    init {
        Detector(model, graph, this, labels, thresholds, events::add).use { detector ->
            detector.maxBands = maxBands
            detector.pushInChunks(samples, getChunkSize)
            detector.flush()
        }
    }

    override fun onFrame(scores: FloatArray, bandsUsed: Int) {
        this.scores += scores.toList()
        bandCounts += bandsUsed
    }
}

inline fun Detector.pushInChunks(samples: FloatArray, getChunkSize: () -> Int) {
    var offset = 0
    while (offset < samples.size) {
        val count = minOf(getChunkSize(), samples.size - offset)
        push(samples, offset, count)
        offset += count
    }
}
