package tfsed.app

import android.media.AudioRecord
import java.util.concurrent.locks.LockSupport
import org.robolectric.shadows.ShadowAudioRecord

/** The source of Robolectric's `AudioRecord`: returns the enqueued audio, and then no samples. */
class FakeMicrophone : ShadowAudioRecord.AudioRecordSource {
    private val samples = ArrayDeque<Float>()

    @Volatile var isDead = false

    /** As on Android 10 and later, reads of a silenced client succeed and return zeros. */
    @Volatile var isSilenced = false

    @Synchronized fun enqueueAudio(audio: FloatArray) = samples.addAll(audio.asList())

    override fun readInFloatArray(output: FloatArray, offset: Int, size: Int, isBlocking: Boolean): Int {
        LockSupport.parkNanos(1_000_000)
        if (isDead) return AudioRecord.ERROR_DEAD_OBJECT
        synchronized(this) {
            val readCount = minOf(size, samples.size)
            repeat(readCount) { output[offset + it] = samples.removeFirst() }
            if (isSilenced) output.fill(0f, offset, offset + readCount)
            return readCount
        }
    }
}
