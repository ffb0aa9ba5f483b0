package tfsed.detector

import java.io.File
import java.nio.FloatBuffer
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertTrue
import tfsed.testing.bundledModels
import tfsed.testing.conformanceDirectory
import tfsed.testing.exampleAudio
import tfsed.testing.officeModel
import tfsed.testing.readModel
import tfsed.testing.readWav
import tfsed.testing.versionOneModel

class DetectorTest {
    private val model = readModel(File(conformanceDirectory, "verified_exclusive.tflite"))
    private val samples = readWav(File(conformanceDirectory, "verified_scene.wav"))
    private val exampleSamples = readWav(exampleAudio)

    @Test
    fun `the office model detects the knock in the example`() {
        assertContains(RecordedOutput(readModel(officeModel), exampleSamples).events.map { it.label }, "knock")
    }

    @Test
    fun `every bundled model scores each frame of the example`() {
        assertContains(bundledModels, officeModel)
        for (bundledModel in bundledModels.map(::readModel)) {
            val scores = RecordedOutput(bundledModel, exampleSamples).scores
            assertEquals(exampleSamples.size / bundledModel.spec.frameSamples, scores.size)
            assertTrue(scores.flatten().all { it in 0f..1f })
        }
    }

    @Test
    fun `a model of format version 1 detects the knock in the example`() {
        assertContains(RecordedOutput(readModel(versionOneModel), exampleSamples).events.map { it.label }, "knock")
    }

    @Test
    fun `push reads non-finite samples as zero`() {
        fun computeScores(value: Float) =
            RecordedOutput(model, samples.copyOf().apply { fill(value, 100, 110) }).scores
        assertEquals(computeScores(0f), computeScores(Float.NaN))
        assertEquals(computeScores(0f), computeScores(Float.NEGATIVE_INFINITY))
    }

    @Test
    fun `a new maxBands applies from the next frame`() {
        val bandCounts = mutableListOf<Int>()
        Detector(model, onFrame = { _, bandsUsed -> bandCounts += bandsUsed }) {}
            .use { detector ->
                detector.maxBands = 99
                assertEquals(model.spec.bands, detector.maxBands)
                detector.push(samples)
                assertTrue(bandCounts.max() > 1)
                bandCounts.clear()
                detector.maxBands = 1
                detector.push(samples)
                assertEquals(setOf(1), bandCounts.toSet())
            }
    }

    @Test
    fun `finish runs after each frame under a budget, and never without one`() {
        assertEquals(setOf(FINISH_SCORE), computeFirstScoresWithFinish(maxBands = model.spec.bands - 1).toSet())
        val expected = RecordedOutput(model, samples).scores.map { it[0] }
        assertEquals(expected, computeFirstScoresWithFinish(model.spec.bands))
    }

    @Test
    fun `invalid arguments and push after close throw`() {
        val detector = Detector(model) {}
        assertFailsWith<IllegalArgumentException> { detector.maxBands = 0 }
        assertFailsWith<IllegalArgumentException> { detector.push(samples, 1, samples.size) }
        assertFailsWith<IllegalArgumentException> { detector.push(samples, -1, 1) }
        detector.close()
        detector.close()
        assertFailsWith<IllegalStateException> { detector.push(samples) }
    }

    @Test
    fun `flush emits the event in progress once, and nothing after close`() {
        fun countFlushedEvents(endStream: (Detector) -> Unit): Int {
            var eventCount = 0
            Detector(model, LiteRtGraph(model.graph), null) { eventCount++ }
                .use { detector ->
                    detector.push(samples)
                    eventCount = 0
                    endStream(detector)
                    detector.flush()
                }
            return eventCount
        }
        assertEquals(1, countFlushedEvents(Detector::flush))
        assertEquals(0, countFlushedEvents(Detector::close))
    }

    /** Adds to the real graph a `finish` that overwrites the first score. */
    private fun computeFirstScoresWithFinish(maxBands: Int): List<Float> {
        val liteRtGraph = LiteRtGraph(model.graph)
        val carry = FloatBuffer.allocate(liteRtGraph.signatures.getValue("band_0").inputs.getValue("carry").capacity())
        val finish = Signature(mapOf("carry" to carry), mapOf("carry" to carry)) { carry.put(0, FINISH_SCORE) }
        val graph =
            object : Graph by liteRtGraph {
                override val signatures = liteRtGraph.signatures + ("finish" to finish)
            }
        return RecordedOutput(model, samples, maxBands, graph).scores.map { it[0] }
    }

    private companion object {
        const val FINISH_SCORE = 0.125f
    }
}
