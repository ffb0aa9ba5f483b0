package tfsed.detector

import java.io.File
import kotlin.random.Random
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlinx.serialization.SerialName
import kotlinx.serialization.Serializable
import kotlinx.serialization.json.Json
import org.junit.runner.RunWith
import org.junit.runners.Parameterized
import tfsed.testing.conformanceDirectory
import tfsed.testing.readModel
import tfsed.testing.readWav

/** Tests the library against `export/conformance`, whose README describes the files. */
@RunWith(Parameterized::class)
class ConformanceTest(name: String) {
    @Serializable class ExpectedEvent(val label: String, val onset: Double, val offset: Double, val score: Double)

    @Serializable
    class ExpectedRun(
        @SerialName("max_bands") val maxBands: Int,
        val bands: List<Int>,
        val scores: List<List<Float>>,
        val events: List<ExpectedEvent>,
    )

    @Serializable class Metadata(val verifier: ModelSpec.VerifierSpec?, val decoding: List<ModelSpec.Decoding>)

    @Serializable
    class Variant(
        val events: List<ExpectedEvent>,
        @SerialName("embed_count") val embedCount: Int = 0,
        val labels: List<String>? = null,
        val thresholds: Map<String, Double> = emptyMap(),
        val metadata: Metadata? = null,
    )

    @Serializable
    class DecoderCase(
        val scores: List<FloatArray>,
        val events: List<ExpectedEvent>,
        val spectra: List<FloatArray> = scores.map { FloatArray(0) },
        @SerialName("embed_count") val embedCount: Int = 0,
        val variants: List<Variant> = emptyList(),
    )

    @Serializable
    class ExpectedResults(
        val audio: String,
        val runs: List<ExpectedRun>,
        val decoder: DecoderCase,
        val selections: List<Variant> = emptyList(),
    )

    private val model = readModel(File(conformanceDirectory, "$name.tflite"))
    private val expected = json.decodeFromString<ExpectedResults>(File(conformanceDirectory, "$name.json").readText())
    private val samples = readWav(File(conformanceDirectory, expected.audio))

    @Test
    fun `every band budget gives the expected results in any chunking`() {
        val random = Random(0)
        val chunkings =
            listOf(1, 160, model.spec.frameSamples, 5000, samples.size).associate { "$it" to { it } } +
                ("random" to { random.nextInt(1 shl random.nextInt(17)) })
        assertEquals((1..model.spec.bands).toList(), expected.runs.map { it.maxBands })
        for (run in expected.runs) {
            for ((chunking, getChunkSize) in chunkings) {
                val caseName = "budget ${run.maxBands}, chunks of $chunking"
                val actual = RecordedOutput(model, samples, run.maxBands, getChunkSize = getChunkSize)
                assertEquals(run.bands, actual.bandCounts, caseName)
                assertClose(run.scores.flatten(), actual.scores.flatten(), caseName)
                assertEvents(run.events, actual.events, caseName)
            }
        }
    }

    @Test
    fun `selected classes and thresholds give the expected events`() {
        for (selection in expected.selections + Variant(expected.runs.last().events)) {
            val actual = RecordedOutput(model, samples, labels = selection.labels, thresholds = selection.thresholds)
            assertEvents(selection.events, actual.events, "labels ${selection.labels}")
        }
    }

    @Test
    fun `synthetic scores decode to the expected events, with the expected number of embeddings`() {
        val case = expected.decoder
        for ((index, variant) in (case.variants + Variant(case.events, case.embedCount)).withIndex()) {
            val baseSpec = variant.metadata?.let { model.spec.copy(verifier = it.verifier, decoding = it.decoding) }
            val spec = (baseSpec ?: model.spec).applyThresholds(variant.thresholds)
            val verifier = spec.verifier?.let { SyntheticVerifier(spec.labels.size) }
            val events = mutableListOf<Event>()
            val decoder = Decoder.create(spec, verifier, spec.selectLabels(variant.labels), events::add)
            for ((scores, spectra) in case.scores.zip(case.spectra)) decoder.push(scores, spectra)
            decoder.close(totalSamples = case.scores.size.toLong() * spec.frameSamples)
            assertEvents(variant.events, events, "variant $index")
            assertEquals(variant.embedCount, verifier?.embedCount ?: 0, "variant $index")
        }
    }

    private fun assertEvents(expected: List<ExpectedEvent>, actual: List<Event>, caseName: String) {
        val sorted = actual.sortedWith(compareBy({ it.onset }, { it.label }))
        assertEquals(expected.map { it.label }, sorted.map { it.label }, caseName)
        assertClose(
            expected.flatMap { listOf(it.onset, it.offset, it.score) },
            sorted.flatMap { listOf(it.onset, it.offset, it.score) },
            caseName,
        )
    }

    private fun assertClose(expected: List<Number>, actual: List<Number>, caseName: String) {
        assertEquals(expected.size, actual.size, caseName)
        for (index in expected.indices) {
            assertEquals(expected[index].toDouble(), actual[index].toDouble(), TOLERANCE, "$caseName, value $index")
        }
    }

    companion object {
        private const val TOLERANCE = 1e-4
        private val json = Json { ignoreUnknownKeys = true }

        @JvmStatic
        @Parameterized.Parameters(name = "{0}")
        fun listModels(): List<String> {
            val files = conformanceDirectory.walk().filter { it.extension == "tflite" }.toList()
            check(files.isNotEmpty()) { "Expected at least one model in $conformanceDirectory" }
            return files.map { it.nameWithoutExtension }
        }
    }
}
