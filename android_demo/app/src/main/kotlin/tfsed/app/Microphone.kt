package tfsed.app

import android.annotation.SuppressLint
import android.media.AudioFormat
import android.media.AudioRecord
import android.media.MediaRecorder
import android.os.Build
import java.io.IOException

/** Records mono float audio, resampled by Android to [sampleRate] Hz. Requires the RECORD_AUDIO permission. */
@SuppressLint("MissingPermission")
class Microphone(sampleRate: Int) : AutoCloseable {
    private val audioRecord =
        try {
            // This source is defined to have no gain control or noise suppression.
            AudioRecord(
                MediaRecorder.AudioSource.VOICE_RECOGNITION,
                sampleRate,
                AudioFormat.CHANNEL_IN_MONO,
                AudioFormat.ENCODING_PCM_FLOAT,
                BUFFER_SECONDS * sampleRate * Float.SIZE_BYTES,
            )
        } catch (error: IllegalArgumentException) {
            throw IOException("the sample rate of $sampleRate Hz is not supported", error)
        }

    init {
        if (audioRecord.state == AudioRecord.STATE_INITIALIZED) audioRecord.startRecording()
        if (audioRecord.recordingState != AudioRecord.RECORDSTATE_RECORDING) {
            close()
            throw IOException("recording did not start, possibly because another app is recording")
        }
    }

    /**
     * Whether Android is replacing the audio with zeros, as it does from Android 10 while a call or another app has
     * priority. [read] reports no error in that state.
     */
    val isSilenced: Boolean
        get() = Build.VERSION.SDK_INT >= 29 && audioRecord.activeRecordingConfiguration?.isClientSilenced == true

    /** Blocks until [samples] is filled, and returns the number of samples read. */
    fun read(samples: FloatArray): Int {
        val readCount = audioRecord.read(samples, 0, samples.size, AudioRecord.READ_BLOCKING)
        if (readCount < 0) throw IOException("reading failed with error code $readCount")
        return readCount
    }

    override fun close() = audioRecord.release()

    private companion object {
        const val BUFFER_SECONDS = 2
    }
}
