"""Labeling dry windows with YAMNet."""

from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from tfsed.errors import TfsedError
from tfsed.model_file.graph import Graph
from tfsed.native_logs import suppress_native_logs

CLASS_COUNT = 521
HOP_SAMPLES = 512  # of the student's spectra
_INPUT_SAMPLES = 15_600
_WINDOW_SAMPLES = 16_384  # the student's, in whose middle the teacher's lies
_LEAD_SAMPLES = 8192  # of silence before a clip, so that its onset falls inside a window
_EMBEDDING_TENSOR = 115
_INPUT_RMS = 0.07
_MIN_RELATIVE_RMS = 0.03  # A fainter window has none of its clip's sound.


class Teacher:
    """YAMNet's int8 classification `.tflite`, with its embedding as a second output."""

    def __init__(self, path: Path) -> None:
        try:
            graph = Graph(path.read_bytes())
            graph.subgraphs[0].outputs = [*graph.subgraphs[0].outputs, _EMBEDDING_TENSOR]
            with suppress_native_logs():
                self._interpreter = Interpreter(model_content=graph.to_bytes(), num_threads=1)
                self._interpreter.allocate_tensors()
            shapes = [int(np.prod(output["shape"])) for output in self._interpreter.get_output_details()]
        except OSError:
            raise
        except Exception:  # The flatbuffer reader raises many unrelated types on other files.
            shapes = []
        if shapes != [CLASS_COUNT, 1024]:
            raise TfsedError(f"`teacher` must be YAMNet's int8 classification .tflite. Received: {path}")

    def label_windows(self, samples: np.ndarray) -> list[tuple[int, np.ndarray, np.ndarray]]:
        """Run on overlapping windows of a clip at 16 kHz, each brought to one level.

        Returns:
            For each window: its first spectrum, which is negative before the clip's start; its int8
            embedding of shape `(1024,)`; and its uint8 class scores of shape `(521,)`.
        """
        interpreter = self._interpreter
        score_tensor = interpreter.get_output_details()[0]["index"]
        padded = np.pad(samples, (_LEAD_SAMPLES, _WINDOW_SAMPLES + HOP_SAMPLES))
        results = []
        for start in range(0, max(len(samples) + 2048, 6200), 6144 if len(samples) < 30_000 else 9216):
            window = padded[start + (_WINDOW_SAMPLES - _INPUT_SAMPLES) // 2 :][:_INPUT_SAMPLES]
            if window.std() >= _MIN_RELATIVE_RMS * samples.std():
                interpreter.set_tensor(0, _INPUT_RMS * window / window.std())
                interpreter.invoke()
                scores = (255 * interpreter.get_tensor(score_tensor)[0]).astype(np.uint8)
                embedding = interpreter.get_tensor(_EMBEDDING_TENSOR).ravel()
                results.append(((start - _LEAD_SAMPLES) // HOP_SAMPLES, embedding, scores))
        return results
