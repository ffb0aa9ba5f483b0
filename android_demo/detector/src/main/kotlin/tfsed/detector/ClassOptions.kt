package tfsed.detector

import java.text.Normalizer

/** Returns the labels that [names] selects, in the model's order and spelling. Null selects all. */
internal fun ModelSpec.selectLabels(names: Collection<String>?): List<String> {
    if (names == null) return labels
    require(names.isNotEmpty()) { "`labels` is empty. Give at least one of: ${labels.joinToString()}" }
    return labels.slice(names.map { findLabelIndex(it, "labels") }.toSortedSet())
}

/** Returns a copy with the given thresholds. A low threshold that is above the new value is lowered to it. */
internal fun ModelSpec.applyThresholds(thresholds: Map<String, Double>): ModelSpec {
    val newDecoding = decoding.toMutableList()
    for ((name, threshold) in thresholds) {
        val index = findLabelIndex(name, "thresholds")
        require(threshold in 0.0..1.0) { "`thresholds` must be from 0 to 1. Received: $name=$threshold" }
        val lowThreshold = minOf(decoding[index].lowThreshold, threshold)
        newDecoding[index] = decoding[index].copy(threshold = threshold, lowThreshold = lowThreshold)
    }
    return copy(decoding = newDecoding)
}

private fun ModelSpec.findLabelIndex(name: String, parameter: String): Int {
    val index = if (name in labels) labels.indexOf(name) else labels.map(::getLabelKey).indexOf(getLabelKey(name))
    require(index >= 0) {
        "`$parameter` has the unknown class \"$name\". The model's classes are: ${labels.joinToString()}"
    }
    return index
}

/**
 * Returns a key that ignores letter case, surrounding white space and the Unicode normal form. A single letter keeps
 * its case, since `a` and `A` are different syllables in birdsong labels.
 */
private fun getLabelKey(label: String): String {
    val text = Normalizer.normalize(label.trim(), Normalizer.Form.NFC)
    return if (text.codePointCount(0, text.length) > 1) text.uppercase().lowercase() else text
}
