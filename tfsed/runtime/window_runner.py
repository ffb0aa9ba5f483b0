"""Execution by window: invoke the graph on overlapping windows of many frames."""

import threading
from dataclasses import dataclass

import numpy as np

from tfsed.model_file.spec import ModelSpec
from tfsed.runtime.runner import SCORE_BYTES, PackedFrames
from tfsed.runtime.signatures import Signatures


@dataclass(slots=True)
class WindowRunnerState:
    """The state of one stream between calls."""

    buffer: np.ndarray
    buffered_samples: int = 0
    first_frame: int = 0  # the index of the frame at `buffer[0]`
    scored_frames: int = 0
    context_scores: bytes = b""  # the latest window's scores after `scored_frames`


class WindowRunner:
    """A `Runner` whose windows overlap, so that each frame is scored once, with context on both sides.

    A frame's scores are followed by its window's tag scores. Its band count is 1.

    Args:
        spec: The model's spec.
        signatures: The model's `window` signature.
    """

    def __init__(self, spec: ModelSpec, signatures: Signatures) -> None:
        self._spec = spec
        self._invoke, inputs, outputs = signatures["window"]
        self._samples = np.reshape(inputs["samples"], spec.window_frames * spec.frame_samples)
        self._scores = np.reshape(outputs["scores"], (spec.window_frames, len(spec.labels)))
        self._tags = np.reshape(outputs["tags"], len(spec.labels))
        self._row_bytes = SCORE_BYTES * spec.score_count
        self._lock = threading.Lock()

    def create_state(self) -> WindowRunnerState:
        return WindowRunnerState(np.empty(2 * len(self._samples), np.float32))

    def run(self, samples: np.ndarray, state: WindowRunnerState) -> PackedFrames:
        spec = self._spec
        window_size = len(self._samples)
        rows = bytearray()
        while len(samples):
            start_frame = max(state.scored_frames - spec.context_frames, 0)
            window_end = (start_frame + spec.window_frames - state.first_frame) * spec.frame_samples
            chunk = samples[: window_end - state.buffered_samples]
            samples = samples[len(chunk) :]
            state.buffer[state.buffered_samples :][: len(chunk)] = chunk
            state.buffered_samples += len(chunk)
            if state.buffered_samples == window_end:
                # The window stays in the buffer, since the final window may overlap any of it.
                state.buffer[:window_size] = state.buffer[window_end - window_size : window_end]
                state.buffered_samples = window_size
                state.first_frame = start_frame
                end_frame = start_frame + spec.window_frames - spec.context_frames
                rows += self._score_window(state.buffer[:window_size], start_frame, end_frame, state)
        return self._pack_frames(rows)

    def finish(self, state: WindowRunnerState) -> PackedFrames:
        """Score a final window that ends with the audio. Shorter audio is repeated to fill it."""
        spec = self._spec
        buffered_frames = state.buffered_samples // spec.frame_samples
        end_frame = state.first_frame + buffered_frames
        if end_frame == state.scored_frames + len(state.context_scores) // self._row_bytes:
            return self._pack_frames(state.context_scores)
        skipped_frames = max(buffered_frames - spec.window_frames, 0)
        samples = state.buffer[skipped_frames * spec.frame_samples : buffered_frames * spec.frame_samples]
        window = np.resize(samples, len(self._samples))
        start_frame = state.first_frame + skipped_frames
        return self._pack_frames(self._score_window(window, start_frame, end_frame, state))

    def _pack_frames(self, rows: bytes | bytearray) -> PackedFrames:
        return rows, b"\1" * (len(rows) // self._row_bytes)

    def _score_window(
        self, window: np.ndarray, start_frame: int, end_frame: int, state: WindowRunnerState
    ) -> bytes:
        """Return the rows from `state.scored_frames` to `end_frame`. `window` begins at `start_frame`."""
        with self._lock:
            self._samples[:] = window
            self._invoke()
            scores = self._scores[state.scored_frames - start_frame :]
            rows = np.hstack([scores, np.tile(self._tags, (len(scores), 1))]).tobytes()
        byte_count = (end_frame - state.scored_frames) * self._row_bytes
        state.scored_frames = end_frame
        state.context_scores = rows[byte_count:]
        return rows[:byte_count]
