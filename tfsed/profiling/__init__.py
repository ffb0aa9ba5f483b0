"""What a model costs: arithmetic, bands, time and memory. It needs no TensorFlow."""
