package tfsed.app

import tfsed.detector.Event

/** The state that the activity and the notification display. */
data class Status(
    val model: LoadedModel? = null, // null until a model is loaded
    val maxBands: Int = 1,
    val isListening: Boolean = false,
    val meter: Meter? = null,
    val events: List<TimestampedEvent> = emptyList(), // newest first
    val errorMessage: String? = null,
) {
    val isMicrophoneSilenced: Boolean
        get() = isListening && meter?.isSilenced == true
}

/**
 * Measurements of the latest audio chunk.
 *
 * @property peak the peak amplitude, from 0 to 1.
 * @property meanBands the mean number of bands evaluated per frame.
 * @property isSilenced whether Android replaced the audio with zeros.
 */
data class Meter(val peak: Float, val meanBands: Float, val isSilenced: Boolean)

data class TimestampedEvent(val event: Event, val onsetEpochMillis: Long)
