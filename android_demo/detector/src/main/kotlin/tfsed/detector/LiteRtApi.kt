package tfsed.detector

import com.sun.jna.Native
import com.sun.jna.NativeLong
import com.sun.jna.Pointer

/**
 * The part of LiteRT's C API (`c_api.h` and `xnnpack_delegate.h`) that a model needs. `size_t` is as wide as
 * [NativeLong] on Android and Linux. JNA binds these functions by name: see `META-INF/proguard/tfsed-detector.pro`.
 */
@Suppress("FunctionName")
internal object LiteRtApi {
    const val OK = 0
    const val FLOAT32 = 1

    init {
        Native.register(LiteRtApi::class.java, "LiteRt")
    }

    external fun TfLiteModelCreate(data: Pointer, size: NativeLong): Pointer?
    external fun TfLiteModelDelete(model: Pointer)

    external fun TfLiteXNNPackDelegateCreate(options: Pointer?): Pointer?
    external fun TfLiteXNNPackDelegateDelete(delegate: Pointer)

    external fun TfLiteInterpreterOptionsCreate(): Pointer?
    external fun TfLiteInterpreterOptionsDelete(options: Pointer)
    external fun TfLiteInterpreterOptionsAddDelegate(options: Pointer, delegate: Pointer)

    external fun TfLiteInterpreterCreate(model: Pointer, options: Pointer): Pointer?
    external fun TfLiteInterpreterDelete(interpreter: Pointer)
    external fun TfLiteInterpreterGetSignatureCount(interpreter: Pointer): Int
    external fun TfLiteInterpreterGetSignatureKey(interpreter: Pointer, index: Int): String
    external fun TfLiteInterpreterGetSignatureRunner(interpreter: Pointer, key: String): Pointer?

    external fun TfLiteSignatureRunnerDelete(runner: Pointer)
    external fun TfLiteSignatureRunnerAllocateTensors(runner: Pointer): Int
    external fun TfLiteSignatureRunnerInvoke(runner: Pointer): Int
    external fun TfLiteSignatureRunnerGetInputCount(runner: Pointer): NativeLong
    external fun TfLiteSignatureRunnerGetInputName(runner: Pointer, index: Int): String
    external fun TfLiteSignatureRunnerGetInputTensor(runner: Pointer, name: String): Pointer
    external fun TfLiteSignatureRunnerGetOutputCount(runner: Pointer): NativeLong
    external fun TfLiteSignatureRunnerGetOutputName(runner: Pointer, index: Int): String
    external fun TfLiteSignatureRunnerGetOutputTensor(runner: Pointer, name: String): Pointer

    external fun TfLiteTensorType(tensor: Pointer): Int
    external fun TfLiteTensorData(tensor: Pointer): Pointer?
    external fun TfLiteTensorByteSize(tensor: Pointer): NativeLong
}
