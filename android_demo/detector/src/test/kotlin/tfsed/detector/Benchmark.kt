package tfsed.detector

import java.lang.management.ManagementFactory
import tfsed.testing.exampleAudio
import tfsed.testing.officeModel
import tfsed.testing.readModel
import tfsed.testing.readWav

/**
 * Times the bundled model on the example audio. The arguments are a repeat count, and then chunk sizes in samples.
 * Prints one line per chunk size: the CPU seconds and the event count of a run that follows a warm-up run.
 */
fun main(arguments: Array<String>) {
    val samples = readWav(exampleAudio)
    val threadBean = ManagementFactory.getThreadMXBean()

    fun timeDetection(chunkSize: Int): String {
        var eventCount = 0
        return Detector(readModel(officeModel)) { eventCount++ }
            .use { detector ->
                val startNanos = threadBean.currentThreadCpuTime
                repeat(arguments[0].toInt()) { detector.pushInChunks(samples) { chunkSize } }
                detector.flush()
                "${(threadBean.currentThreadCpuTime - startNanos) / 1e9} $eventCount"
            }
    }

    for (chunkSize in arguments.drop(1)) println(List(2) { timeDetection(chunkSize.toInt()) }.last())
}
