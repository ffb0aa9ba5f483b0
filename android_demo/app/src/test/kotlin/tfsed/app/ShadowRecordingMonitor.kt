package tfsed.app

import android.media.AudioManager
import android.media.AudioRecordingConfiguration
import android.media.MediaRecorder
import org.robolectric.RuntimeEnvironment
import org.robolectric.Shadows.shadowOf
import org.robolectric.annotation.Implementation
import org.robolectric.annotation.Implements
import org.robolectric.util.ReflectionHelpers

/** Replaces the framework class through which `AudioRecord` queries the system's audio service. */
@Implements(className = "android.media.AudioRecordingMonitorImpl", isInAndroidSdk = false)
class ShadowRecordingMonitor {
    @Implementation
    fun getActiveRecordingConfiguration(): AudioRecordingConfiguration {
        val app = RuntimeEnvironment.getApplication()
        val configuration =
            shadowOf(app.getSystemService(AudioManager::class.java))
                .createActiveRecordingConfiguration(0, MediaRecorder.AudioSource.VOICE_RECOGNITION, app.packageName)
        ReflectionHelpers.setField(configuration, "mClientSilenced", microphone.isSilenced)
        return configuration
    }

    companion object {
        @Volatile lateinit var microphone: FakeMicrophone
    }
}
