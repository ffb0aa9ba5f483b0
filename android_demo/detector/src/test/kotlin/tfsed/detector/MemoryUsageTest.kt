package tfsed.detector

import com.sun.management.ThreadMXBean
import java.io.File
import java.lang.management.ManagementFactory
import kotlin.test.Test
import kotlin.test.assertTrue
import org.junit.runner.RunWith
import org.junit.runners.Parameterized
import tfsed.testing.conformanceDirectory
import tfsed.testing.readModel
import tfsed.testing.readWav

@RunWith(Parameterized::class)
class MemoryUsageTest(private val name: String) {
    private val threadBean = ManagementFactory.getThreadMXBean() as ThreadMXBean

    @Test
    fun `an hour of audio allocates only its events, and native memory does not grow`() {
        val model = readModel(File(conformanceDirectory, "$name.tflite"))
        val scene = readWav(File(conformanceDirectory, "scene.wav"))
        val scenesPerHour = 3600 * model.spec.sampleRate / scene.size + 1
        var eventCount = 0
        Detector(model) { eventCount++ }
            .use { detector ->
                fun pushScene(repeatCount: Int) = repeat(repeatCount) { detector.pushInChunks(scene) { 2000 } }
                pushScene(scenesPerHour / 6) // Warms up class loading and the JIT compiler.
                eventCount = 0
                val residentBefore = readResidentBytes()
                val allocatedBefore = threadBean.currentThreadAllocatedBytes
                pushScene(scenesPerHour)
                val allocatedBytes = threadBean.currentThreadAllocatedBytes - allocatedBefore
                val growthBytes = readResidentBytes() - residentBefore
                val report =
                    "$name: $eventCount events, $allocatedBytes bytes allocated, resident growth $growthBytes bytes"
                println(report)
                assertTrue(eventCount >= scenesPerHour, report)
                assertTrue(allocatedBytes <= eventCount * MAX_EVENT_BYTES, report)
                assertTrue(growthBytes < MAX_GROWTH_BYTES, report)
            }
    }

    private fun readResidentBytes() =
        1024 * File("/proc/self/status").readLines().first { it.startsWith("VmRSS") }.filter(Char::isDigit).toLong()

    companion object {
        private const val MAX_EVENT_BYTES = 64
        private const val MAX_GROWTH_BYTES = 4 shl 20

        @JvmStatic @Parameterized.Parameters(name = "{0}") fun listModels() = ConformanceTest.listModels()
    }
}
