package tfsed.app

import android.os.Process
import java.io.IOException
import kotlin.math.abs
import kotlin.math.ceil
import tfsed.detector.Detector
import tfsed.detector.Event
import tfsed.detector.FrameListener
import tfsed.detector.ModelException

/** Pushes microphone audio to a detector and updates the app's status, until it is interrupted or fails. */
class DetectionThread(private val app: TfsedApp, private var model: LoadedModel, private val onFailure: () -> Unit) :
    Thread("tfsed detection"), FrameListener {
    private val spec = model.file.spec
    private var sampleCount = 0L

    // Both are totals since the last meter update.
    private var frameCount = 0
    private var bandCount = 0

    override fun run() {
        Process.setThreadPriority(Process.THREAD_PRIORITY_AUDIO)
        try {
            Microphone(spec.sampleRate).use { while (!isInterrupted) runDetector(it) }
        } catch (error: IOException) {
            reportFailure(app.getString(R.string.microphone_failed, error.message))
        } catch (error: ModelException) {
            reportFailure(error.message)
        }
    }

    override fun onFrame(scores: FloatArray, bandsUsed: Int) {
        frameCount++
        bandCount += bandsUsed
    }

    /** Returns when the thread is interrupted, or the user selects other classes. */
    private fun runDetector(microphone: Microphone) {
        sampleCount = 0
        Detector(model.file, onFrame = this, labels = model.selectedLabels, onEvent = ::onEvent).use { detector ->
            try {
                processAudio(microphone, detector)
            } finally {
                detector.flush()
            }
        }
    }

    private fun processAudio(microphone: Microphone, detector: Detector) {
        val chunkFrames = ceil(CHUNK_SECONDS * spec.sampleRate / spec.frameSamples).toInt()
        val chunk = FloatArray(chunkFrames * spec.frameSamples)
        while (!isInterrupted && detector.labels == model.selectedLabels) {
            val readCount = microphone.read(chunk)
            sampleCount += readCount
            detector.maxBands = app.status.maxBands
            detector.push(chunk, 0, readCount)
            if (frameCount > 0) updateMeter(microphone, peak = (0 until readCount).maxOf { abs(chunk[it]) })
            // Another file is ignored, because loading one stops this thread.
            model = app.status.model?.takeIf { it.file === model.file } ?: model
        }
    }

    private fun updateMeter(microphone: Microphone, peak: Float) {
        // Silenced audio is all zeros, so any other audio needs no call to the system's audio service.
        val isSilenced = peak == 0f && microphone.isSilenced
        val meter = Meter(peak, meanBands = bandCount.toFloat() / frameCount, isSilenced)
        frameCount = 0
        bandCount = 0
        app.updateStatus { copy(meter = meter) }
    }

    /** The timestamp is computed from the current time, so that audio clock drift does not accumulate in it. */
    private fun onEvent(event: Event) {
        val ageSeconds = sampleCount.toDouble() / spec.sampleRate - event.onset
        val timestampedEvent = TimestampedEvent(event, System.currentTimeMillis() - (1000 * ageSeconds).toLong())
        app.updateStatus { copy(events = listOf(timestampedEvent) + events.take(MAX_EVENTS - 1)) }
    }

    private fun reportFailure(message: String?) {
        app.updateStatus { copy(errorMessage = message) }
        onFailure()
    }

    companion object {
        const val MAX_EVENTS = 500
        private const val CHUNK_SECONDS = 0.125
    }
}
