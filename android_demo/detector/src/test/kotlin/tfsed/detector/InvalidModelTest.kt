package tfsed.detector

import java.io.ByteArrayOutputStream
import java.io.File
import java.io.InputStream
import java.util.zip.CRC32
import java.util.zip.ZipEntry
import java.util.zip.ZipInputStream
import java.util.zip.ZipOutputStream
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlinx.serialization.json.Json
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.jsonObject
import tfsed.testing.conformanceDirectory
import tfsed.testing.exampleAudio
import tfsed.testing.readModel

class InvalidModelTest {
    private val validModel = readModel(File(conformanceDirectory, "verified_exclusive.tflite"))
    private val metadata =
        ZipInputStream(validModel.content.inputStream().apply { skip(validModel.graph.size.toLong()) }).use {
            it.nextEntry
            Json.parseToJsonElement(it.reader().readText()).jsonObject
        }

    @Test
    fun `read accepts an archive from another zip writer, with an unknown key`() {
        assertEquals(validModel.spec, ModelFile.read(editMetadata(""" "unknown_key": 1 """).inputStream()).spec)
    }

    @Test
    fun `read rejects truncated models and other file types`() {
        val sizes = listOf(0, 10, validModel.graph.size, validModel.content.size - 1)
        val truncatedFiles = sizes.map(validModel.content::copyOf)
        for (content in truncatedFiles + exampleAudio.readBytes()) {
            assertContains(getLoadError(content), "not a tfsed model")
        }
    }

    @Test
    fun `read rejects a corrupt byte in the graph or the metadata`() {
        for (index in listOf(0, validModel.graph.size / 2, validModel.graph.size + 200)) {
            assertContains(getLoadError(validModel.content.copyOf().apply { this[index]++ }), "corrupt")
        }
    }

    @Test
    fun `read reports a newer format version before any other error`() {
        val content = editMetadata(""" "format_version": 4, "labels": 7, "graph_crc32": 0 """)
        assertContains(getLoadError(content), "format version 4")
    }

    @Test
    fun `read names an unsupported kind`() {
        assertContains(getLoadError(editMetadata(""" "kind": "windowed" """)), "windowed (CRNN)")
        assertContains(getLoadError(editMetadata(""" "kind": "spatial" """)), "unknown kind \"spatial\"")
    }

    @Test
    fun `read rejects invalid metadata`() {
        val changes = listOf(""" "labels": 7 """, """ "labels": ["a"] """, """ "sample_rate": 0 """, """ "bands": 0 """)
        for (change in changes) {
            assertContains(getLoadError(editMetadata(change)), "metadata is invalid")
        }
    }

    @Test
    fun `read rejects invalid verifier settings`() {
        val changes =
            listOf(""" "stride_frames": 0 """, """ "stride_frames": 17 """, """ "max_windows": 0 """) +
                listOf(""" "delay_frames": 0 """, """ "proposal_exponent": -1 """, """ "accept_score": 2 """)
        for (change in changes) {
            assertContains(getLoadError(editMetadata(editVerifier(change))), "metadata is invalid")
        }
    }

    @Test
    fun `read requires a verifier in format 3, and none in format 2`() {
        for (change in listOf(""" "verifier": null """, """ "format_version": 2 """)) {
            assertContains(getLoadError(editMetadata(change)), "verifier if and only if")
        }
    }

    @Test
    fun `Detector rejects a verifier that the graph lacks`() {
        val graph = readModel(File(conformanceDirectory, "exclusive.tflite")).graph
        assertContains(getLoadError(replaceGraph(graph)), "has no output spectra")
    }

    @Test
    fun `Detector rejects metadata that does not match the graph`() {
        val changes =
            listOf(
                """ "bands": 1 """,
                """ "bands": 2000000000 """,
                """ "frame_samples": 100 """,
                """ "block_frames": [1, 7] """,
                """ "kind": "overlapping" """,
                editVerifier(""" "window_frames": 15 """),
                editVerifier(""" "window_frames": 2000000000 """),
            )
        for (change in changes) {
            assertContains(getLoadError(editMetadata(change)), "does not match its metadata")
        }
    }

    @Test
    fun `Detector rejects a graph that LiteRT cannot load`() {
        assertContains(getLoadError(replaceGraph(validModel.graph.copyOf(1000))), "LiteRT cannot run")
    }

    @Test
    fun `read stops at the size limit`() {
        val infiniteStream =
            object : InputStream() {
                override fun read() = 0

                override fun read(bytes: ByteArray, offset: Int, count: Int) = count
            }
        val error = assertFailsWith<ModelException> { ModelFile.read(infiniteStream) }
        assertContains(error.message.orEmpty(), "too large")
    }

    private fun getLoadError(content: ByteArray) =
        assertFailsWith<ModelException> { Detector(ModelFile.read(content.inputStream())) {} }.message.orEmpty()

    private fun replaceGraph(graph: ByteArray) =
        editMetadata(""" "graph_crc32": ${CRC32().apply { update(graph) }.value} """, graph)

    /** Returns the `verifier` member of the metadata, with these JSON members replaced in it. */
    private fun editVerifier(members: String) =
        """ "verifier": ${replaceMembers(metadata.getValue("verifier").jsonObject, members)} """

    private fun replaceMembers(original: JsonObject, members: String) =
        JsonObject(original + Json.parseToJsonElement("{$members}").jsonObject).toString()

    /** Returns the valid model's file, with these JSON members replaced in its metadata. */
    private fun editMetadata(members: String, graph: ByteArray = validModel.graph): ByteArray {
        val archive = ByteArrayOutputStream()
        ZipOutputStream(archive).use {
            it.putNextEntry(ZipEntry("tfsed.json"))
            it.write(replaceMembers(metadata, members).toByteArray())
        }
        return graph + archive.toByteArray()
    }
}
