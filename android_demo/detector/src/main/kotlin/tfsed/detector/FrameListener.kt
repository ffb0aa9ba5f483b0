package tfsed.detector

/** Receives the result of each frame. */
fun interface FrameListener {
    /**
     * Called once per frame, on the thread that calls [Detector.push].
     *
     * @param scores [ModelSpec.scoreCount] scores from 0 to 1, starting with those of [ModelSpec.labels]. The next
     *   frame overwrites the array.
     * @param bandsUsed the number of bands that were evaluated, from 1 to [Detector.maxBands].
     */
    fun onFrame(scores: FloatArray, bandsUsed: Int)
}
