package tfsed.app

import android.app.Activity
import android.view.View
import android.widget.ArrayAdapter
import android.widget.ListView
import android.widget.ProgressBar
import android.widget.SeekBar
import android.widget.TextView
import kotlin.math.log10
import kotlin.math.roundToInt

/** Inflates an activity's layout, and renders a [Status] in it. */
class StatusView(private val activity: Activity) {
    private val eventAdapter = ArrayAdapter<String>(activity, android.R.layout.simple_list_item_1)
    private var renderedEvents: List<TimestampedEvent>? = null

    init {
        activity.setContentView(R.layout.main)
        with(findView<ListView>(R.id.events)) {
            addHeaderView(activity.layoutInflater.inflate(R.layout.controls, this, false), null, false)
            adapter = eventAdapter
        }
    }

    fun renderStatus(status: Status) {
        val message = if (status.isMicrophoneSilenced) getString(R.string.silenced_explanation) else status.errorMessage
        setText(R.id.listen, getString(if (status.isListening) R.string.stop else R.string.listen))
        setText(R.id.error_message, message.orEmpty())
        setVisible(R.id.error_message, message != null)
        setVisible(R.id.open_settings, message == getString(R.string.permission_denied))
        findView<View>(R.id.listen).isEnabled = status.model != null
        findView<View>(R.id.choose_classes).isEnabled = status.model != null
        status.model?.let { renderModel(it, status.maxBands) }
        renderMeter(status.meter.takeIf { status.isListening })
        if (status.events !== renderedEvents) renderEvents(status.events)
    }

    private fun renderModel(model: LoadedModel, maxBands: Int) {
        val spec = model.file.spec
        val title = model.bundledName?.let { getString(R.string.bundled_model, it) }
        val labels = model.selectedLabels
        setText(R.id.model, title ?: getString(R.string.imported_model))
        setText(R.id.classes, getString(R.string.classes, labels.size, spec.labels.size, labels.joinToString()))
        setText(R.id.budget_text, getString(R.string.budget, maxBands, spec.bands))
        with(findView<SeekBar>(R.id.budget)) {
            max = spec.bands - 1
            progress = maxBands - 1
        }
    }

    private fun renderMeter(meter: Meter?) {
        val decibels = meter?.peak?.takeIf { it > 0 }?.let { (20 * log10(it)).roundToInt() }
        val placeholderId = if (meter == null) R.string.not_listening else R.string.no_signal
        val levelText = if (decibels == null) getString(placeholderId) else getString(R.string.level, decibels)
        setText(R.id.level_text, levelText)
        setText(R.id.bands, if (meter == null) "" else getString(R.string.bands_in_use, meter.meanBands))
        with(findView<ProgressBar>(R.id.level)) { progress = if (decibels == null) 0 else max + decibels }
    }

    private fun renderEvents(events: List<TimestampedEvent>) {
        renderedEvents = events
        setVisible(R.id.no_events, events.isEmpty())
        eventAdapter.clear()
        eventAdapter.addAll(
            events.map { (event, onsetEpochMillis) ->
                getString(R.string.event, onsetEpochMillis, event.label, event.offset - event.onset, event.score)
            }
        )
    }

    fun <T : View> findView(id: Int): T = checkNotNull(activity.findViewById<T>(id))

    private fun getString(id: Int, vararg arguments: Any) = activity.getString(id, *arguments)

    /** Skips unchanged text, because setting it triggers a layout pass and a screen reader announcement. */
    private fun setText(id: Int, newText: String) {
        with(findView<TextView>(id)) { if (text.toString() != newText) text = newText }
    }

    private fun setVisible(id: Int, isVisible: Boolean) {
        findView<View>(id).visibility = if (isVisible) View.VISIBLE else View.GONE
    }
}
