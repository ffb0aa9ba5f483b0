package tfsed.testing

import java.io.File
import java.nio.ByteBuffer
import java.nio.ByteOrder
import tfsed.detector.ModelFile

private const val WAV_HEADER_BYTES = 44

private val repositoryDirectory = File(checkNotNull(System.getProperty("tfsed.repository")))
val conformanceDirectory = File(repositoryDirectory, "export/conformance")
private val bundledDirectory = File(repositoryDirectory, "tfsed/bundled")
val bundledModels = bundledDirectory.walk().filter { it.extension == "tflite" }.sorted().toList()
val officeModel = File(bundledDirectory, "office.tflite")
val versionOneModel = File(repositoryDirectory, "tests/runtime/version_1.tflite")
val exampleAudio = File(repositoryDirectory, "export/example.wav")

fun readModel(file: File) = file.inputStream().use(ModelFile::read)

/** Reads a 16-bit mono WAV file with a 44-byte header, as tfsed writes it. */
fun readWav(file: File): FloatArray {
    val bytes = file.readBytes()
    check(String(bytes, WAV_HEADER_BYTES - 8, 4) == "data") { "Expected a header of $WAV_HEADER_BYTES bytes in $file" }
    val dataChunk = ByteBuffer.wrap(bytes, WAV_HEADER_BYTES, bytes.size - WAV_HEADER_BYTES)
    val pcm = dataChunk.order(ByteOrder.LITTLE_ENDIAN).asShortBuffer()
    return FloatArray(pcm.remaining()) { pcm[it] / 32768f }
}
