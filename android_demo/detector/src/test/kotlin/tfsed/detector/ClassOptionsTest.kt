package tfsed.detector

import java.io.File
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertTrue
import tfsed.testing.conformanceDirectory
import tfsed.testing.readModel
import tfsed.testing.readWav

class ClassOptionsTest {
    /** Counts the calls of the verifier's signatures, and records whether the graph was closed. */
    private class ObservedGraph(model: ModelFile) : Graph {
        private val graph = LiteRtGraph(model.graph)
        var verifierCallCount = 0
        var isClosed = false

        override val signatures =
            graph.signatures.mapValues { (name, signature) ->
                Signature(signature.inputs, signature.outputs) {
                    if (name == "embed" || name == "verify") verifierCallCount++
                    signature.invoke()
                }
            }

        override fun close() {
            isClosed = true
            graph.close()
        }
    }

    private val model = readModel(File(conformanceDirectory, "verified_overlapping.tflite"))
    private val samples = readWav(File(conformanceDirectory, "verified_scene.wav"))

    @Test
    fun `a selected class has the same events as without a selection, in every kind of model`() {
        for (name in ConformanceTest.listModels()) {
            val testedModel = readModel(File(conformanceDirectory, "$name.tflite"))
            val allEvents = RecordedOutput(testedModel, samples).events
            assertTrue(allEvents.distinctBy { it.label }.size > 1, name)
            for (label in testedModel.spec.labels) {
                val actual = RecordedOutput(testedModel, samples, labels = listOf(label)).events
                assertEquals(allEvents.filter { it.label == label }, actual, name)
            }
        }
    }

    @Test
    fun `classes that are not selected cause no verifier calls`() {
        val whistle = samples.copyOf(model.spec.sampleRate)
        fun countVerifierCalls(label: String): Int {
            val graph = ObservedGraph(model)
            RecordedOutput(model, whistle, graph = graph, labels = listOf(label))
            return graph.verifierCallCount
        }
        assertTrue(countVerifierCalls("whistle") > 0)
        assertEquals(0, countVerifierCalls("knock"))
    }

    @Test
    fun `labels have the model's order and spelling`() {
        val labels = Detector(model, labels = listOf(" WHISTLE ", "Knock", "knock")) {}.use { it.labels }
        assertEquals(listOf("knock", "whistle"), labels)
    }

    @Test
    fun `names match in any case and normal form, except that a single letter keeps its case`() {
        val spec = model.spec.copy(labels = listOf("a", "Stra\u00dfe", "caf\u00e9"))
        assertEquals(spec.labels, spec.selectLabels(listOf("CAFE\u0301", "STRASSE", "a")))
        assertFailsWith<IllegalArgumentException> { spec.selectLabels(listOf("A")) }
    }

    @Test
    fun `a threshold lowers a low threshold that is above it`() {
        val (knock, ring, whistle) = model.spec.decoding
        val expected = listOf(knock, ring.copy(threshold = 0.01, lowThreshold = 0.01), whistle.copy(threshold = 0.99))
        val thresholds = mapOf("RING" to 0.01, "whistle" to 0.99)
        assertEquals(expected, Detector(model, thresholds = thresholds) {}.use { it.spec.decoding })
    }

    @Test
    fun `invalid options throw with the reason, and close the graph`() {
        assertContains(getError(labels = listOf("dog")), "\"dog\". The model's classes are: knock, ring, whistle")
        assertContains(getError(labels = emptyList()), "at least one of: knock, ring, whistle")
        assertContains(getError(thresholds = mapOf("dog" to 0.5)), "`thresholds` has the unknown class \"dog\"")
        for (value in listOf(-0.1, 1.1, Double.NaN)) {
            assertContains(getError(thresholds = mapOf("ring" to value)), "from 0 to 1. Received: ring=$value")
        }
    }

    private fun getError(labels: List<String>? = null, thresholds: Map<String, Double> = emptyMap()): String {
        val graph = ObservedGraph(model)
        val error = assertFailsWith<IllegalArgumentException> { Detector(model, graph, null, labels, thresholds) {} }
        assertTrue(graph.isClosed)
        return error.message.orEmpty()
    }
}
