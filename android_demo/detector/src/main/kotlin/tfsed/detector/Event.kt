package tfsed.detector

/**
 * A detected sound event.
 *
 * @property label the class name, one of [ModelSpec.labels].
 * @property onset the start time, in seconds from the start of the stream.
 * @property offset the end time, in seconds from the start of the stream.
 * @property score the confidence, from 0 to 1.
 */
data class Event(val label: String, val onset: Double, val offset: Double, val score: Double)
