package tfsed.app

import android.app.Activity
import android.app.AlertDialog

/** Shows the list of bundled models. */
fun Activity.showBundledModelDialog(): AlertDialog {
    val names = app.bundledNames
    return AlertDialog.Builder(this)
        .setTitle(R.string.use_bundled)
        .setItems(names.toTypedArray()) { _, index -> app.useBundledModel(names[index]) }
        .setNegativeButton(android.R.string.cancel, null)
        .show()
}

/** Shows a check box for each class of [model]. OK is enabled while at least one is checked. */
fun Activity.showClassDialog(model: LoadedModel): AlertDialog {
    val labels = model.file.spec.labels
    val isChecked = BooleanArray(labels.size) { labels[it] in model.selectedLabels }
    return AlertDialog.Builder(this)
        .setTitle(R.string.choose_classes)
        .setMultiChoiceItems(labels.toTypedArray(), isChecked) { dialog, _, _ ->
            // The dialog has already updated `isChecked`.
            (dialog as AlertDialog).getButton(AlertDialog.BUTTON_POSITIVE).isEnabled = true in isChecked
        }
        .setPositiveButton(android.R.string.ok) { _, _ ->
            app.selectClasses(model.copy(selectedLabels = labels.filterIndexed { index, _ -> isChecked[index] }))
        }
        .setNegativeButton(android.R.string.cancel, null)
        .show()
}
