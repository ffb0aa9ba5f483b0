"""The interface between a stream and the code that invokes a model's graph."""

from typing import Any, Protocol

import numpy as np

SCORE_BYTES = 4  # a float32
# float32 scores of shape (frames, score_count), and uint8 band counts of shape (frames,).
# Bytes are much cheaper to accumulate than lists or arrays.
PackedFrames = tuple[bytes | bytearray, bytes | bytearray]


class Runner(Protocol):
    """Computes frame scores from samples, for any number of streams. Thread-safe."""

    def create_state(self) -> Any:
        """Return the initial state of a stream."""

    def run(self, samples: np.ndarray, state: Any) -> PackedFrames:
        """Return the frames that `samples` (float32 mono at the model's rate) complete; update `state`."""

    def finish(self, state: Any) -> PackedFrames:
        """Return the frames that are still buffered at the end of the audio."""
