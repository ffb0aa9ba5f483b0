package tfsed.detector

import java.io.ByteArrayInputStream
import java.io.ByteArrayOutputStream
import java.io.IOException
import java.io.InputStream
import java.nio.ByteBuffer
import java.nio.ByteOrder
import java.util.zip.CRC32
import java.util.zip.ZipInputStream
import kotlinx.serialization.SerialName
import kotlinx.serialization.Serializable
import kotlinx.serialization.json.Json
import kotlinx.serialization.serializer

/**
 * A tfsed `.tflite` file: a LiteRT flatbuffer, followed by a zip archive with its metadata. Create one with [read].
 *
 * @property content the bytes of the whole file.
 * @property spec the parsed metadata.
 */
class ModelFile private constructor(val content: ByteArray, private val graphSize: Int, val spec: ModelSpec) {
    /** A copy of the flatbuffer's bytes. */
    val graph: ByteArray
        get() = content.copyOf(graphSize)

    /** The metadata fields that are validated before the others are parsed. */
    @Serializable
    private class Header(
        @SerialName("format_version") val formatVersion: Int,
        @SerialName("graph_crc32") val graphCrc32: Long? = null,
        val kind: String = "exclusive",
    )

    companion object {
        /** The highest `format_version` that [read] accepts. */
        const val FORMAT_VERSION = 3
        private const val MIN_VERIFIER_VERSION = 3
        private const val MAX_FILE_MIB = 32
        private const val MAX_METADATA_MIB = 1
        private const val METADATA_ENTRY = "tfsed.json"
        private const val INVALID_FILE_MESSAGE = "The file is not a tfsed model, or it is corrupt or truncated."

        private val json = Json {
            ignoreUnknownKeys = true
            allowSpecialFloatingPointValues = true
        }

        /**
         * Reads a model, and validates its checksum and metadata.
         *
         * @param input a `.tflite` file of at most 32 MiB. It is read to its end, and is not closed.
         * @return the model, to pass to [Detector].
         * @throws ModelException if the file is too large, is corrupt, or has an unsupported format version or kind.
         * @throws IOException if [input] cannot be read.
         */
        @Throws(ModelException::class, IOException::class)
        fun read(input: InputStream): ModelFile {
            val content =
                input.readAtMost(MAX_FILE_MIB)
                    ?: throw ModelException("The file is too large: a model must be at most $MAX_FILE_MIB MiB.")
            val (graphSize, metadata) = wrapErrors({ INVALID_FILE_MESSAGE }) { splitContent(content) }
            val header = wrapErrors({ INVALID_FILE_MESSAGE }) { json.decodeFromString<Header>(metadata) }
            checkHeader(header, graphCrc32 = CRC32().apply { update(content, 0, graphSize) }.value)
            val spec =
                wrapErrors({ "The model is corrupt: its metadata is invalid ($it)." }) {
                    json.decodeFromString<ModelSpec>(metadata)
                }
            if ((header.formatVersion >= MIN_VERIFIER_VERSION) != (spec.verifier != null)) {
                throw ModelException(
                    "The model is corrupt: it must have a verifier if and only if its format version is " +
                        "$MIN_VERIFIER_VERSION. Received: format_version=${header.formatVersion}"
                )
            }
            return ModelFile(content, graphSize, spec)
        }

        private fun checkHeader(header: Header, graphCrc32: Long) {
            val message =
                when {
                    header.formatVersion > FORMAT_VERSION ->
                        "The model has format version ${header.formatVersion}, and this app supports up to " +
                            "$FORMAT_VERSION. Update the app."
                    header.graphCrc32 != graphCrc32 ->
                        "The model is corrupt: expected graph checksum ${header.graphCrc32}, received $graphCrc32."
                    header.kind == "windowed" ->
                        "This is a windowed (CRNN) model, which runs only in Python. " +
                            "Train one with the mobile preset for this app."
                    serializer<ModelSpec.Kind>().descriptor.getElementIndex(header.kind) < 0 ->
                        "The model has the unknown kind \"${header.kind.take(40)}\". Update the app."
                    else -> return
                }
            throw ModelException(message)
        }

        /** Returns the graph's size in bytes, and the metadata. `java.util.zip` does not expose an archive's offset. */
        private fun splitContent(content: ByteArray): Pair<Int, String> {
            val buffer = ByteBuffer.wrap(content).order(ByteOrder.LITTLE_ENDIAN)
            val endRecordOffset = content.size - 22
            val directoryOffset = endRecordOffset - buffer.getInt(endRecordOffset + 12)
            // Stored offsets are relative to either the file or the archive, so only their difference is used.
            val entriesSize = buffer.getInt(endRecordOffset + 16) - buffer.getInt(directoryOffset + 42)
            val archiveOffset = directoryOffset - entriesSize
            require(archiveOffset in 1 until endRecordOffset)
            ZipInputStream(ByteArrayInputStream(content, archiveOffset, content.size - archiveOffset)).use { zip ->
                require(generateSequence { zip.nextEntry }.any { it.name == METADATA_ENTRY })
                return archiveOffset to String(requireNotNull(zip.readAtMost(MAX_METADATA_MIB)))
            }
        }

        /** Converts to [ModelException] the many exception types that the zip and JSON parsers throw. */
        private inline fun <T> wrapErrors(formatMessage: (reason: String) -> String, block: () -> T): T =
            try {
                block()
            } catch (error: Exception) {
                throw ModelException(formatMessage(error.message.orEmpty().lines().first().take(120)), error)
            }

        /** Returns the remaining bytes, or null if they exceed [maxMebibytes]. */
        private fun InputStream.readAtMost(maxMebibytes: Int): ByteArray? {
            val content = ByteArrayOutputStream()
            val chunk = ByteArray(DEFAULT_BUFFER_SIZE)
            while (true) {
                val byteCount = read(chunk)
                if (byteCount < 0) return content.toByteArray()
                if (content.size() + byteCount > maxMebibytes shl 20) return null
                content.write(chunk, 0, byteCount)
            }
        }
    }
}
