package tfsed.app

import android.Manifest.permission.POST_NOTIFICATIONS
import android.Manifest.permission.RECORD_AUDIO
import android.app.Activity
import android.app.Dialog
import android.content.Intent
import android.content.pm.PackageManager
import android.net.Uri
import android.os.Build
import android.os.Bundle
import android.provider.Settings
import android.view.View
import android.widget.SeekBar

/** The app's only activity: handles user input, and requests permissions and files. */
class MainActivity : Activity(), SeekBar.OnSeekBarChangeListener {
    private lateinit var statusView: StatusView
    private var dialog: Dialog? = null
    private val statusObserver = { statusView.renderStatus(app.status) }

    private val hasRecordPermission: Boolean
        get() = checkSelfPermission(RECORD_AUDIO) == PackageManager.PERMISSION_GRANTED

    override fun onCreate(savedInstanceState: Bundle?) {
        super.onCreate(savedInstanceState)
        statusView = StatusView(this)
        setClickHandler(R.id.listen, ::toggleListening)
        setClickHandler(R.id.use_bundled) { dialog = showBundledModelDialog() }
        setClickHandler(R.id.choose_classes) { dialog = app.status.model?.let(::showClassDialog) }
        setClickHandler(R.id.open_model) {
            // A .tflite file has no registered MIME type.
            val intent = Intent(Intent.ACTION_OPEN_DOCUMENT).addCategory(Intent.CATEGORY_OPENABLE).setType("*/*")
            startActivityForResult(intent, 0)
        }
        setClickHandler(R.id.open_settings) {
            startActivity(Intent(Settings.ACTION_APPLICATION_DETAILS_SETTINGS, Uri.parse("package:$packageName")))
        }
        statusView.findView<SeekBar>(R.id.budget).setOnSeekBarChangeListener(this)
    }

    override fun onStart() {
        super.onStart()
        app.observers += statusObserver
        statusObserver()
    }

    override fun onStop() {
        app.observers -= statusObserver
        super.onStop()
    }

    override fun onDestroy() {
        dialog?.dismiss()
        super.onDestroy()
    }

    override fun onRequestPermissionsResult(requestCode: Int, permissions: Array<String>, grantResults: IntArray) {
        if (hasRecordPermission) startService(serviceIntent)
        else app.updateStatus { copy(errorMessage = getString(R.string.permission_denied)) }
    }

    override fun onActivityResult(requestCode: Int, resultCode: Int, data: Intent?) {
        if (resultCode == RESULT_OK) data?.data?.let(app::openModel)
    }

    override fun onProgressChanged(seekBar: SeekBar, progress: Int, fromUser: Boolean) {
        if (fromUser) app.updateStatus { copy(maxBands = progress + 1) }
    }

    override fun onStartTrackingTouch(seekBar: SeekBar) = Unit

    override fun onStopTrackingTouch(seekBar: SeekBar) = Unit

    private fun toggleListening() {
        when {
            app.status.isListening -> stopService(serviceIntent)
            hasRecordPermission -> startService(serviceIntent)
            // POST_NOTIFICATIONS is optional: without it, Android hides the notification.
            Build.VERSION.SDK_INT >= 33 -> requestPermissions(arrayOf(RECORD_AUDIO, POST_NOTIFICATIONS), 0)
            else -> requestPermissions(arrayOf(RECORD_AUDIO), 0)
        }
    }

    private fun setClickHandler(id: Int, action: () -> Unit) =
        statusView.findView<View>(id).setOnClickListener { action() }
}
