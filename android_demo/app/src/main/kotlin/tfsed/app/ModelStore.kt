package tfsed.app

import android.content.Context
import android.net.Uri
import java.io.File
import java.io.IOException
import java.io.InputStream
import java.nio.file.Files
import java.nio.file.StandardCopyOption
import tfsed.detector.Detector
import tfsed.detector.ModelFile

/**
 * @property bundledName the name of a bundled model, or null for an imported one.
 * @property selectedLabels the classes to detect: at least one, in the model's order.
 */
data class LoadedModel(val file: ModelFile, val bundledName: String?, val selectedLabels: List<String>)

/** Provides the bundled models, and stores the user's choice of a model, its classes, and the last imported file. */
class ModelStore(private val context: Context) {
    private val importedFile = File(context.noBackupFilesDir, "model.tflite")
    private val preferences = context.getSharedPreferences("models", Context.MODE_PRIVATE)

    val bundledNames =
        context.assets.list("").orEmpty().filter { it.endsWith(SUFFIX) }.map { it.removeSuffix(SUFFIX) }.sorted()

    /** Loads the bundled model that was chosen last, or the default one. */
    fun loadBundledModel(): LoadedModel {
        val name = preferences.getString(BUNDLED_NAME_KEY, null)?.takeIf { it in bundledNames } ?: DEFAULT_NAME
        return restoreSelection(readModel(context.assets.open(name + SUFFIX)), name)
    }

    fun loadImportedModel() =
        if (importedFile.exists()) restoreSelection(readModel(importedFile.inputStream()), bundledName = null) else null

    /** Stores one of [bundledNames] for later launches, and deletes the imported model. */
    fun selectBundledModel(name: String): LoadedModel {
        Files.deleteIfExists(importedFile.toPath())
        preferences.edit().putString(BUNDLED_NAME_KEY, name).apply()
        return loadBundledModel()
    }

    /** Validates the model at [uri], and then stores it for later launches, with all of its classes selected. */
    fun importModel(uri: Uri): LoadedModel {
        val input =
            try {
                context.contentResolver.openInputStream(uri) ?: throw IOException("its content provider has crashed")
            } catch (error: SecurityException) {
                throw IOException("permission denied", error)
            }
        val file = readModel(input)
        val temporaryFile = File("$importedFile.new").apply { writeBytes(file.content) }
        Files.move(temporaryFile.toPath(), importedFile.toPath(), StandardCopyOption.ATOMIC_MOVE)
        return LoadedModel(file, bundledName = null, file.spec.labels).also(::saveSelection)
    }

    /** Stores the classes that are not selected, so that a class that an update adds to a model starts selected. */
    fun saveSelection(model: LoadedModel) {
        val excludedLabels = model.file.spec.labels.toSet() - model.selectedLabels.toSet()
        preferences.edit().putStringSet(getSelectionKey(model.bundledName), excludedLabels).apply()
    }

    private fun restoreSelection(file: ModelFile, bundledName: String?): LoadedModel {
        val excludedLabels = preferences.getStringSet(getSelectionKey(bundledName), null).orEmpty()
        return LoadedModel(file, bundledName, (file.spec.labels - excludedLabels).ifEmpty { file.spec.labels })
    }

    private fun getSelectionKey(bundledName: String?) = "excluded_labels/${bundledName.orEmpty()}"

    /** Creating a detector verifies that the graph loads, and matches its metadata. */
    private fun readModel(input: InputStream) = input.use(ModelFile::read).also { Detector(it) {}.close() }

    private companion object {
        const val SUFFIX = ".tflite"
        const val DEFAULT_NAME = "office"
        const val BUNDLED_NAME_KEY = "bundled_name"
    }
}
