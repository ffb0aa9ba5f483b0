"""Training data in NumPy: manifests, audio in memory, splits, and scene synthesis."""
