package tfsed.detector

import kotlinx.serialization.SerialName
import kotlinx.serialization.Serializable

/**
 * A model's metadata, as `export/README.md` specifies it.
 *
 * @property labels the class names, in score order.
 * @property sampleRate the sample rate of the input audio, in Hz.
 * @property frameSamples the number of samples per frame.
 * @property bands the number of frequency bands.
 * @property blockFrames the number of frames that each feature signature computes per call.
 * @property decoding the decoder parameters of each label.
 * @property backgroundThreshold the background score, from 0 to 1, below which a frame is active.
 *   Exclusive models only.
 * @property switchEvidence the score, summed over frames, that establishes a segment's class. Exclusive models only.
 * @property credits the attribution for the training data.
 * @property kind whether events can overlap.
 * @property verifier the parameters of the second stage, if the model has one.
 */
@Serializable
data class ModelSpec(
    val labels: List<String>,
    @SerialName("sample_rate") val sampleRate: Int,
    @SerialName("frame_samples") val frameSamples: Int,
    val bands: Int,
    @SerialName("block_frames") val blockFrames: List<Int>,
    val decoding: List<Decoding>,
    @SerialName("background_threshold") val backgroundThreshold: Double,
    @SerialName("switch_evidence") val switchEvidence: Double,
    val credits: String = "",
    val kind: Kind = Kind.EXCLUSIVE,
    val verifier: VerifierSpec? = null,
) {
    init {
        require(labels.isNotEmpty() && labels.distinct().size == labels.size) {
            "`labels` must be non-empty and distinct. Received: labels=$labels"
        }
        require(decoding.size == labels.size) {
            "`decoding` must have one entry per label. Received: ${decoding.size} entries for ${labels.size} labels"
        }
        require(sampleRate > 0) { "`sample_rate` must be positive. Received: sample_rate=$sampleRate" }
        require(frameSamples > 0) { "`frame_samples` must be positive. Received: frame_samples=$frameSamples" }
        require(bands > 0) { "`bands` must be positive. Received: bands=$bands" }
        require(blockFrames.minOrNull() == 1) { "The minimum of `block_frames` must be 1. Received: $blockFrames" }
    }

    /** The number of scores per frame: one per label, then "other" and "background" in an exclusive model. */
    val scoreCount: Int
        get() = if (kind == Kind.EXCLUSIVE) labels.size + 2 else labels.size

    /** The model kinds that this library supports. */
    @Serializable
    enum class Kind {
        /** At most one event is active at a time. */
        @SerialName("exclusive") EXCLUSIVE,

        /** Each class is detected independently. */
        @SerialName("overlapping") OVERLAPPING,
    }

    /**
     * The decoder parameters of one class.
     *
     * @property threshold the score, from 0 to 1, that an event must exceed.
     * @property maxGapFrames the longest gap within an event, in frames.
     * @property minFrames the minimum duration of an event, in frames.
     * @property lowThreshold the score, from 0 to 1, above which a frame is active. Overlapping models only.
     */
    @Serializable
    data class Decoding(
        val threshold: Double,
        @SerialName("max_gap_frames") val maxGapFrames: Int,
        @SerialName("min_frames") val minFrames: Int,
        @SerialName("low_threshold") val lowThreshold: Double = threshold,
    ) {
        init {
            require(threshold in 0.0..1.0) { "`threshold` must be from 0 to 1. Received: $threshold" }
            require(lowThreshold in 0.0..1.0) { "`low_threshold` must be from 0 to 1. Received: $lowThreshold" }
            require(maxGapFrames >= 0) { "`max_gap_frames` must be at least 0. Received: $maxGapFrames" }
            require(minFrames >= 1) { "`min_frames` must be at least 1. Received: $minFrames" }
        }
    }

    /**
     * When the verifier runs on a proposed event, and how the two stages' scores combine.
     *
     * @property windowFrames the number of frames that the verifier takes.
     * @property strideFrames windows end only at multiples of this, so that overlapping events share them.
     * @property delayFrames the minimum age of an open segment at the end of its first window.
     * @property intervalFrames the minimum distance between the ends of an open segment's windows.
     * @property maxWindows the number of windows after which a segment's label and score are final.
     * @property proposalThreshold the streaming score, from 0 to 1, that a segment must exceed to get a window.
     * @property proposalExponent the power of the streaming score that the verifier's probability is multiplied by.
     * @property acceptScore a score above this and above the class's threshold is final at once.
     */
    @Serializable
    data class VerifierSpec(
        @SerialName("window_frames") val windowFrames: Int,
        @SerialName("stride_frames") val strideFrames: Int,
        @SerialName("delay_frames") val delayFrames: Int,
        @SerialName("interval_frames") val intervalFrames: Int,
        @SerialName("max_windows") val maxWindows: Int,
        @SerialName("proposal_threshold") val proposalThreshold: Double,
        @SerialName("proposal_exponent") val proposalExponent: Double,
        @SerialName("accept_score") val acceptScore: Double,
    ) {
        init {
            require(strideFrames in 1..windowFrames) {
                "`stride_frames` must be from 1 to window_frames=$windowFrames. Received: $strideFrames"
            }
            require(delayFrames >= 1) { "`delay_frames` must be at least 1. Received: $delayFrames" }
            require(intervalFrames >= 1) { "`interval_frames` must be at least 1. Received: $intervalFrames" }
            require(maxWindows >= 1) { "`max_windows` must be at least 1. Received: $maxWindows" }
            require(proposalThreshold in 0.0..1.0) {
                "`proposal_threshold` must be from 0 to 1. Received: $proposalThreshold"
            }
            require(proposalExponent >= 0) { "`proposal_exponent` must be at least 0. Received: $proposalExponent" }
            require(acceptScore in 0.0..1.0) { "`accept_score` must be from 0 to 1. Received: $acceptScore" }
        }
    }
}
