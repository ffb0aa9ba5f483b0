package tfsed.detector

/**
 * Thrown when a model cannot be loaded or run.
 *
 * @param message the reason, suitable for display to a user.
 * @param cause the underlying exception, if any.
 */
class ModelException(message: String, cause: Throwable? = null) : Exception(message, cause)
