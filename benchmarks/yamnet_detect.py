"""The baseline for speed: YAMNet's top class in each window, with tfsed's decoder and resampler.

python benchmarks/yamnet_detect.py PATH...
"""

import atexit
import gc
import sys
from collections import deque
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from tfsed.audio import AudioFile, find_audio, read_mono_blocks

MODEL_PATH = Path(__file__).resolve().parents[2] / "shared/data/yamnet/yamnet.tflite"
SAMPLE_RATE = 16_000
WINDOW_SAMPLES = 15_600


class Yamnet:
    """Classifies windows that do not overlap.

    Args:
        gate_db: Skip a window unless its power is this far above the minimum of the last ten windows.
    """

    def __init__(self, gate_db: float | None = None) -> None:
        self._model = Interpreter(str(MODEL_PATH), num_threads=1)
        self._model.allocate_tensors()
        self._input_index = self._model.get_input_details()[0]["index"]
        self._output_index = self._model.get_output_details()[0]["index"]
        self._gate_ratio = gate_db and 10 ** (gate_db / 10)
        self._window = np.empty(WINDOW_SAMPLES, "float32")
        self._powers: deque[float] = deque(maxlen=10)
        self.reset()

    def reset(self) -> None:
        """Start a new recording."""
        self._sample_count = 0
        self._powers.clear()

    def push(self, samples: np.ndarray) -> list[int | None]:
        """Return the top class of each window that `samples` completes, or None if the gate skipped it."""
        class_indices = []
        while len(chunk := samples[: WINDOW_SAMPLES - self._sample_count]):
            self._window[self._sample_count :][: len(chunk)] = chunk
            self._sample_count = (self._sample_count + len(chunk)) % WINDOW_SAMPLES
            samples = samples[len(chunk) :]
            if not self._sample_count:
                class_indices.append(self._classify_window() if self._update_gate() else None)
        return class_indices

    def _update_gate(self) -> bool:
        if not self._gate_ratio:
            return True
        self._powers.append(float(self._window @ self._window))
        return len(self._powers) == 1 or self._powers[-1] > self._gate_ratio * min(self._powers)

    def _classify_window(self) -> int:
        self._model.set_tensor(self._input_index, self._window)
        self._model.invoke()
        return int(self._model.get_tensor(self._output_index).argmax())


if __name__ == "__main__":
    atexit.register(gc.freeze)  # as `tfsed` does
    yamnet = Yamnet()
    for path in find_audio(map(Path, sys.argv[1:])):
        yamnet.reset()
        with AudioFile(path) as audio:
            print(
                path,
                *(index for block in read_mono_blocks(audio, SAMPLE_RATE) for index in yamnet.push(block)),
            )
