package tfsed.app

import android.Manifest.permission.RECORD_AUDIO
import android.app.Activity
import android.app.AlertDialog
import android.app.NotificationManager
import android.content.Intent
import android.content.pm.PackageManager
import android.content.pm.ServiceInfo
import android.net.Uri
import android.os.Bundle
import android.os.Looper
import android.provider.Settings
import android.view.View
import android.view.accessibility.AccessibilityNodeInfo
import android.widget.ListView
import android.widget.TextView
import java.io.File
import kotlin.test.AfterTest
import kotlin.test.BeforeTest
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFalse
import kotlin.test.assertNull
import kotlin.test.assertTrue
import kotlin.test.fail
import org.junit.Rule
import org.junit.rules.TemporaryFolder
import org.junit.runner.RunWith
import org.robolectric.Robolectric
import org.robolectric.RobolectricTestRunner
import org.robolectric.Shadows.shadowOf
import org.robolectric.android.controller.ServiceController
import org.robolectric.annotation.Config
import org.robolectric.shadows.ShadowAlertDialog
import org.robolectric.shadows.ShadowAudioRecord
import tfsed.testing.bundledModels
import tfsed.testing.conformanceDirectory
import tfsed.testing.officeModel
import tfsed.testing.readModel
import tfsed.testing.readWav

/** Tests the activity, the service and real models under Robolectric, with a fake microphone. */
@RunWith(RobolectricTestRunner::class)
@Config(shadows = [ShadowRecordingMonitor::class])
class AppTest {
    @get:Rule val temporaryDirectory = TemporaryFolder()

    private val activityController = Robolectric.buildActivity(MainActivity::class.java).setup()
    private val activity get() = activityController.get()
    private val app get() = activity.app
    private val microphone = FakeMicrophone()
    private var serviceController: ServiceController<ListeningService>? = null

    // Unlike a bundled model, a conformance model is never retrained.
    private val testModel = File(conformanceDirectory, "verified_overlapping.tflite")
    private val testAudio = readWav(File(conformanceDirectory, "verified_scene.wav"))

    @BeforeTest
    fun setUp() {
        ShadowAudioRecord.setSourceProvider { microphone }
        ShadowRecordingMonitor.microphone = microphone
        waitUntil("the bundled model") { getText(R.id.model) == "Bundled model: office" }
    }

    @AfterTest
    fun stopListening() {
        serviceController?.destroy()
        serviceController = null
        waitUntil("the detection thread to exit") { Thread.getAllStackTraces().keys.none { it is DetectionThread } }
    }

    @Test
    fun `Listen requests the microphone permission, and a denial shows a message`() {
        clickView(R.id.listen)
        respondToPermissionRequest(PackageManager.PERMISSION_DENIED)
        waitUntil("the permission message") { "requires the microphone" in getText(R.id.error_message) }
        assertNull(shadowOf(app).nextStartedService)
        shadowOf(app).clearNextStartedActivities()
        assertEquals(View.VISIBLE, findView<View>(R.id.open_settings).visibility)
        clickView(R.id.open_settings)
        assertEquals(Settings.ACTION_APPLICATION_DETAILS_SETTINGS, shadowOf(app).nextStartedActivity.action)
    }

    @Test
    fun `with permission the service enters the foreground, and events persist across a rotation`() {
        importTestModel()
        clickView(R.id.listen)
        shadowOf(app).grantPermissions(RECORD_AUDIO)
        respondToPermissionRequest(PackageManager.PERMISSION_GRANTED)
        assertEquals("Stop", shadowOf(runService()).lastForegroundNotification.actions.single().title)
        microphone.enqueueAudio(testAudio)
        waitUntil("a knock") { getEventRows().any { "knock" in it } }
        assertContains(getText(R.id.level_text), Regex("Level: -\\d+ dB"))
        activityController.recreate()
        assertTrue(getEventRows().any { "knock" in it })
        assertEquals("Stop", getText(R.id.listen))

        assertStopsService { clickView(R.id.listen) }
        stopListening()
        assertEquals("Listen", getText(R.id.listen))
    }

    @Test
    fun `the slider limits the bands while listening`() {
        val audio = testAudio.copyOf(20 * CHUNK_SAMPLES)
        importTestModel()
        startListening()
        for (budget in listOf(1, app.status.maxBands)) {
            val arguments = Bundle()
            arguments.putFloat(AccessibilityNodeInfo.ACTION_ARGUMENT_PROGRESS_VALUE, budget - 1f)
            val seekBar = findView<View>(R.id.budget)
            seekBar.performAccessibilityAction(android.R.id.accessibilityActionSetProgress, arguments)
            waitUntil("the new budget") { "budget: $budget of" in getText(R.id.budget_text) }
            val meanBands = audio.asList().chunked(CHUNK_SAMPLES).map { processChunk(it.toFloatArray()).meanBands }
            assertEquals(budget == 1, meanBands.max() == 1f)
        }
    }

    @Test
    fun `zero samples show No signal`() {
        startListening()
        microphone.enqueueAudio(FloatArray(CHUNK_SAMPLES))
        waitUntil("the level text") { "No signal" in getText(R.id.level_text) }
        assertEquals("", getText(R.id.error_message))
    }

    @Test
    fun `a silenced microphone is reported in the activity and the notification, until audio returns`() {
        importTestModel()
        val service = startListening()
        microphone.isSilenced = true
        processChunk(testAudio)
        waitUntil("the silenced message") { "silenced the microphone" in getText(R.id.error_message) }
        assertEquals(View.VISIBLE, findView<View>(R.id.error_message).visibility)
        assertEquals("Not detecting: the microphone is silenced", getNotificationTitle())

        microphone.isSilenced = false
        microphone.enqueueAudio(testAudio)
        waitUntil("a knock") { getEventRows().any { "knock" in it } }
        assertEquals(View.GONE, findView<View>(R.id.error_message).visibility)
        assertEquals("Listening for sounds", getNotificationTitle())
        assertFalse(shadowOf(service).isStoppedBySelf)
    }

    @Test
    fun `a microphone that fails stops the service with a message`() {
        val service = startListening()
        microphone.isDead = true
        waitUntil("the service to stop") { shadowOf(service).isStoppedBySelf }
        waitUntil("the message") { "microphone cannot be used" in getText(R.id.error_message) }
    }

    @Test
    fun `the notification's button stops the service`() {
        val service = startListening()
        val stopAction = shadowOf(service).lastForegroundNotification.actions.single()
        val stopIntent = shadowOf(stopAction.actionIntent).savedIntent
        assertFalse(shadowOf(service).isStoppedBySelf)
        service.onStartCommand(stopIntent, 0, 2)
        assertTrue(shadowOf(service).isStoppedBySelf)
    }

    @Test
    fun `a service that cannot enter the foreground stops with a message`() {
        val controller = Robolectric.buildService(ListeningService::class.java).create()
        shadowOf(controller.get()).setThrowInStartForeground(SecurityException("in the background"))
        controller.startCommand(0, 1)
        waitUntil("the message") { "blocked the listening service" in getText(R.id.error_message) }
        assertTrue(shadowOf(controller.get()).isStoppedBySelf)
    }

    @Test
    fun `an imported model is used, is stored for the next launch, and can be deleted`() {
        importTestModel()
        assertEquals("Classes (3 of 3): knock, ring, whistle", getText(R.id.classes))
        assertEquals(readModel(testModel).spec, ModelStore(app).loadImportedModel()?.file?.spec)
        startListening()
        microphone.enqueueAudio(testAudio)
        waitUntil("a whistle") { getEventRows().any { "whistle" in it } }

        assertStopsService { useBundledModel("office") }
        assertNull(ModelStore(app).loadImportedModel())
    }

    @Test
    fun `every bundled model is offered, and is stored for the next launch with its own classes`() {
        val labelsByName = bundledModels.associate { it.nameWithoutExtension to readModel(it).spec.labels }
        assertEquals(labelsByName.keys.toList(), app.bundledNames)
        for ((name, labels) in labelsByName) {
            useBundledModel(name)
            assertEquals(labels, app.status.model?.selectedLabels)
            toggleClasses(0)
            assertEquals(labels.drop(1), ModelStore(app).loadBundledModel().selectedLabels)
        }
        for ((name, labels) in labelsByName) {
            useBundledModel(name)
            assertEquals(labels.drop(1), app.status.model?.selectedLabels)
            assertEquals(name, ModelStore(app).loadBundledModel().bundledName)
        }
    }

    @Test
    fun `a choice of classes applies while listening, and is stored until another model is imported`() {
        importTestModel()
        startListening()
        toggleClasses(2)
        assertEquals("Classes (2 of 3): knock, ring", getText(R.id.classes))
        assertEquals(listOf("knock", "ring"), ModelStore(app).loadImportedModel()?.selectedLabels)
        processChunk(FloatArray(0)) // The thread reads the selection after each chunk.
        microphone.enqueueAudio(testAudio) // It has a whistle, and then a knock.
        waitUntil("a knock") { getEventRows().any { "knock" in it } }
        assertTrue(getEventRows().none { "whistle" in it })

        openModel(testModel)
        waitUntil("all classes") { "3 of 3" in getText(R.id.classes) }
        assertEquals(3, ModelStore(app).loadImportedModel()?.selectedLabels?.size)
    }

    @Test
    fun `the class dialog requires one class, and a rotation dismisses it`() {
        importTestModel()
        val dialog = clickDialogItems(R.id.choose_classes, 0, 1, 2)
        assertFalse(dialog.getButton(AlertDialog.BUTTON_POSITIVE).isEnabled)
        shadowOf(dialog).clickOnItem(1)
        assertTrue(dialog.getButton(AlertDialog.BUTTON_POSITIVE).isEnabled)
        activityController.recreate()
        assertFalse(dialog.isShowing)
        assertContains(getText(R.id.classes), "3 of 3")
    }

    @Test
    fun `a corrupt or missing file shows a message, and the model is unchanged`() {
        openModel(temporaryDirectory.newFile().apply { writeBytes(officeModel.readBytes().copyOf(5000)) })
        waitUntil("the corruption message") { "corrupt" in getText(R.id.error_message) }
        openModel(File(temporaryDirectory.root, "missing.tflite"))
        waitUntil("the missing file message") { "cannot be read" in getText(R.id.error_message) }
        assertTrue(getText(R.id.model).startsWith("Bundled"))
        assertNull(ModelStore(app).loadImportedModel())
    }

    @Test
    fun `the manifest has no network permission, and declares an unexported microphone service`() {
        val flags = PackageManager.GET_PERMISSIONS or PackageManager.GET_SERVICES
        val packageInfo = app.packageManager.getPackageInfo(app.packageName, flags)
        assertEquals(
            setOf("RECORD_AUDIO", "FOREGROUND_SERVICE", "FOREGROUND_SERVICE_MICROPHONE", "POST_NOTIFICATIONS"),
            packageInfo.requestedPermissions.orEmpty().map { it.removePrefix("android.permission.") }.toSet(),
        )
        val serviceInfo = packageInfo.services.orEmpty().single()
        assertFalse(serviceInfo.exported)
        assertEquals(ServiceInfo.FOREGROUND_SERVICE_TYPE_MICROPHONE, serviceInfo.foregroundServiceType)
    }

    private fun importTestModel() {
        openModel(testModel)
        waitUntil("the imported model") { getText(R.id.model) == "Your model" }
    }

    private fun useBundledModel(name: String) {
        waitForModelChange { clickDialogItems(R.id.use_bundled, app.bundledNames.indexOf(name)) }
        waitUntil("the name $name") { getText(R.id.model) == "Bundled model: $name" }
    }

    private fun toggleClasses(vararg indices: Int) {
        val previousText = getText(R.id.classes)
        clickDialogItems(R.id.choose_classes, *indices).getButton(AlertDialog.BUTTON_POSITIVE).performClick()
        waitUntil("the new classes") { getText(R.id.classes) != previousText }
    }

    private fun waitForModelChange(action: () -> Unit) {
        val previousModel = app.status.model
        action()
        waitUntil("the new model") { app.status.model !== previousModel }
    }

    private fun clickDialogItems(buttonId: Int, vararg indices: Int): AlertDialog {
        clickView(buttonId)
        shadowOf(Looper.getMainLooper()).idle()
        val dialog = ShadowAlertDialog.getLatestAlertDialog()
        indices.forEach(shadowOf(dialog)::clickOnItem)
        return dialog
    }

    private fun startListening(): ListeningService {
        shadowOf(app).grantPermissions(RECORD_AUDIO)
        clickView(R.id.listen)
        return runService()
    }

    /** Robolectric only records that a service was requested. */
    private fun runService(): ListeningService {
        val controller = Robolectric.buildService(ListeningService::class.java, shadowOf(app).nextStartedService)
        serviceController = controller.create().startCommand(0, 1)
        return controller.get()
    }

    private fun assertStopsService(action: () -> Unit) {
        while (shadowOf(app).nextStoppedService != null) continue
        action()
        assertTrue(app.serviceIntent.filterEquals(shadowOf(app).nextStoppedService))
    }

    private fun processChunk(chunk: FloatArray): Meter {
        val previousMeter = app.status.meter
        microphone.enqueueAudio(chunk.copyOf(CHUNK_SAMPLES))
        waitUntil("the meter") { app.status.meter !== previousMeter }
        return checkNotNull(app.status.meter)
    }

    private fun respondToPermissionRequest(grantResult: Int) {
        val request = shadowOf(activity).lastRequestedPermission
        assertContains(request.requestedPermissions, RECORD_AUDIO)
        val grantResults = IntArray(request.requestedPermissions.size) { grantResult }
        activity.onRequestPermissionsResult(request.requestCode, request.requestedPermissions, grantResults)
    }

    private fun openModel(file: File) {
        clickView(R.id.open_model)
        val request = shadowOf(activity).nextStartedActivityForResult.intent
        assertEquals(Intent.ACTION_OPEN_DOCUMENT, request.action)
        shadowOf(activity).receiveResult(request, Activity.RESULT_OK, Intent().setData(Uri.fromFile(file)))
    }

    private fun <T : View> findView(id: Int): T = checkNotNull(activity.findViewById<T>(id))

    private fun getText(id: Int) = findView<TextView>(id).text.toString()

    private fun getEventRows() =
        findView<ListView>(R.id.events).adapter.run { (1 until count).map { getItem(it).toString() } }

    private fun getNotificationTitle(): String {
        val notification = shadowOf(app.getSystemService(NotificationManager::class.java)).allNotifications.single()
        return shadowOf(notification).contentTitle.toString()
    }

    private fun clickView(id: Int) = assertTrue(findView<View>(id).run { isEnabled && performClick() })

    private fun waitUntil(description: String, condition: () -> Boolean) {
        val deadline = System.nanoTime() + TIMEOUT_NANOS
        while (true) {
            val isSatisfied = condition()
            shadowOf(Looper.getMainLooper()).idle()
            if (isSatisfied) return
            if (System.nanoTime() > deadline) fail("Timed out waiting for $description. Status: ${app.status}")
            Thread.sleep(2)
        }
    }

    private companion object {
        const val CHUNK_SAMPLES = 2048
        const val TIMEOUT_NANOS = 60_000_000_000
    }
}
