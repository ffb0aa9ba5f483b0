package tfsed.detector

import java.nio.FloatBuffer

/** A model's graph, loaded in a runtime. [LiteRtGraph] is the default implementation. */
interface Graph : AutoCloseable {
    /** The graph's signatures by name, as `export/README.md` specifies them. */
    val signatures: Map<String, Signature>
}

/**
 * One callable function of a [Graph]. Its buffers are valid until the graph is closed.
 *
 * @property inputs the flattened input tensors by name. A buffer's capacity is its tensor's element count.
 * @property outputs the flattened output tensors by name.
 * @property invoke computes [outputs] from [inputs], or throws [ModelException].
 */
class Signature(val inputs: Map<String, FloatBuffer>, val outputs: Map<String, FloatBuffer>, val invoke: () -> Unit)
