package tfsed.app

import android.app.Application
import android.content.Context
import android.net.Uri
import android.os.Handler
import android.os.Looper
import java.io.IOException
import java.util.concurrent.Executors
import tfsed.detector.ModelException

/** Holds the [Status] that the activity and the service share, and loads models on a background thread. */
class TfsedApp : Application() {
    private val mainHandler = Handler(Looper.getMainLooper())
    private val modelExecutor = Executors.newSingleThreadExecutor()
    private val modelStore by lazy { ModelStore(this) }

    @Volatile
    var status = Status()
        private set

    val bundledNames: List<String>
        get() = modelStore.bundledNames

    /** Called on the main thread after each change. */
    val observers = mutableListOf<() -> Unit>()

    override fun onCreate() {
        super.onCreate()
        changeModel(modelStore::loadBundledModel)
        changeModel(modelStore::loadImportedModel)
    }

    /** Replaces [status] with the result of [transform]. Thread-safe. */
    fun updateStatus(transform: Status.() -> Status) {
        synchronized(this) { status = status.transform() }
        mainHandler.post { observers.forEach { it() } }
    }

    fun openModel(uri: Uri) = changeModel { modelStore.importModel(uri) }

    fun useBundledModel(name: String) = changeModel { modelStore.selectBundledModel(name) }

    /** Applies and stores the selection of [newModel], unless another model file has been loaded in the meantime. */
    fun selectClasses(newModel: LoadedModel) =
        modelExecutor.execute {
            if (status.model?.file === newModel.file) {
                modelStore.saveSelection(newModel)
                updateStatus { copy(model = newModel) }
            }
        }

    /** Stops the service and switches to the new model. If [loadModel] fails, the current model remains. */
    private fun changeModel(loadModel: () -> LoadedModel?) =
        modelExecutor.execute {
            try {
                val newModel = loadModel() ?: return@execute
                stopService(serviceIntent)
                updateStatus { copy(model = newModel, maxBands = newModel.file.spec.bands, errorMessage = null) }
            } catch (error: ModelException) {
                updateStatus { copy(errorMessage = error.message) }
            } catch (error: IOException) {
                updateStatus { copy(errorMessage = getString(R.string.file_unreadable, error.message)) }
            }
        }
}

val Context.app: TfsedApp
    get() = applicationContext as TfsedApp
