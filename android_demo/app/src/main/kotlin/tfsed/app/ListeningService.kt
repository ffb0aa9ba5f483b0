package tfsed.app

import android.app.Notification
import android.app.NotificationChannel
import android.app.NotificationManager
import android.app.PendingIntent
import android.app.Service
import android.content.Context
import android.content.Intent
import android.os.IBinder

val Context.serviceIntent: Intent
    get() = Intent(this, ListeningService::class.java)

/**
 * Keeps a [DetectionThread] running while the app is in the background. Start it with `startService`: after
 * `startForegroundService`, Android may kill an app whose service then fails to enter the foreground.
 */
class ListeningService : Service() {
    private var detectionThread: DetectionThread? = null
    private var notificationShowsSilenced = false
    private val statusObserver = ::updateNotification

    private val notificationManager: NotificationManager
        get() = checkNotNull(getSystemService(NotificationManager::class.java))

    override fun onBind(intent: Intent?): IBinder? = null

    override fun onStartCommand(intent: Intent?, flags: Int, startId: Int): Int {
        if (intent?.action == ACTION_STOP) stopSelf() else if (detectionThread == null) startDetection()
        // Android denies microphone access to a service that restarts in the background.
        return START_NOT_STICKY
    }

    override fun onDestroy() {
        app.observers -= statusObserver
        detectionThread?.interrupt()
        app.updateStatus { copy(isListening = false) }
    }

    private fun startDetection() {
        val model = app.status.model
        if (!enterForeground() || model == null) {
            app.updateStatus { copy(errorMessage = getString(R.string.start_denied)) }
            return stopSelf()
        }
        app.updateStatus { copy(isListening = true, meter = null, errorMessage = null) }
        app.observers += statusObserver
        detectionThread = DetectionThread(app, model, onFailure = ::stopSelf).apply { start() }
    }

    /** Returns false if the app has just moved to the background, or has lost the microphone permission. */
    private fun enterForeground(): Boolean =
        try {
            val name = getString(R.string.listening)
            val channel = NotificationChannel(CHANNEL_ID, name, NotificationManager.IMPORTANCE_LOW)
            notificationManager.createNotificationChannel(channel)
            startForeground(NOTIFICATION_ID, buildNotification(isSilenced = false))
            true
        } catch (_: SecurityException) {
            false
        } catch (_: IllegalStateException) {
            false
        }

    /** Reports a silenced microphone while the activity is not visible. */
    private fun updateNotification() {
        val isSilenced = app.status.isMicrophoneSilenced
        if (isSilenced == notificationShowsSilenced) return
        notificationShowsSilenced = isSilenced
        notificationManager.notify(NOTIFICATION_ID, buildNotification(isSilenced))
    }

    private fun buildNotification(isSilenced: Boolean): Notification {
        val flags = PendingIntent.FLAG_IMMUTABLE
        val contentIntent = PendingIntent.getActivity(this, 0, Intent(this, MainActivity::class.java), flags)
        val stopIntent = PendingIntent.getService(this, 0, serviceIntent.setAction(ACTION_STOP), flags)
        return Notification.Builder(this, CHANNEL_ID)
            .setSmallIcon(R.drawable.bands)
            .setContentTitle(getString(if (isSilenced) R.string.silenced else R.string.listening))
            .setContentText(getString(if (isSilenced) R.string.silenced_explanation else R.string.privacy_notice))
            .setContentIntent(contentIntent)
            .addAction(Notification.Action.Builder(null, getString(R.string.stop), stopIntent).build())
            .setOngoing(true)
            .build()
    }

    private companion object {
        const val ACTION_STOP = "tfsed.app.STOP"
        const val CHANNEL_ID = "listening"
        const val NOTIFICATION_ID = 1
    }
}
