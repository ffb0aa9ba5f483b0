package tfsed.detector

/** A decoder's segment, as the verifier reads it. A decoder reuses each instance for one segment after another. */
internal interface Proposal {
    val startFrame: Long

    /** The labels that the segment may get. Segments that are open at the same time have disjoint ranges. */
    val labelIndices: IntRange

    /** Sets the element of [scores] at each of [labelIndices] to the label's streaming score, from 0 to 1. */
    fun writeScores(scores: DoubleArray)
}
