"""A one-line display of the input level and the top scores."""

import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from tfsed.live.audio_queue import TimedChunk
from tfsed.live.observer import Observer

if TYPE_CHECKING:
    from tfsed.runtime.stream import Stream

_REDRAW_INTERVAL_S = 0.1
_SCORE_DECAY = 0.85  # At each redraw, so that a short sound's score stays long enough to read.
_MIN_LEVEL_DB = -80
_BAR_WIDTH = 16
_SCORE_COUNT = 3


class Meter(Observer):
    """Shows why nothing is detected: a level that is too low, clipping, or scores below their thresholds.

    Args:
        show_line: Called with the new text, up to ten times a second.
    """

    def __init__(self, show_line: Callable[[str], None]) -> None:
        self._show_line = show_line
        self._draw_time = -math.inf
        self._peak = 0.0
        self._scores: dict[str, float] = {}

    def on_audio(self, chunk: TimedChunk, stream: "Stream") -> None:
        samples = chunk.samples
        full_scale = np.iinfo(samples.dtype).max if samples.dtype.kind == "i" else 1
        self._peak = max(self._peak, float(samples.max()) / full_scale, -float(samples.min()) / full_scale)
        self._scores = {
            label: max(score, self._scores.get(label, 0)) for label, score in stream.scores.items()
        }
        if time.monotonic() - self._draw_time < _REDRAW_INTERVAL_S:
            return
        self._show_line(self._format_line({event.label for event in stream.active}))
        self._draw_time = time.monotonic()
        self._peak = 0.0
        self._scores = {label: _SCORE_DECAY * score for label, score in self._scores.items()}

    def _format_line(self, active_labels: set[str]) -> str:
        level_db = min(max(20 * math.log10(self._peak + 1e-9), _MIN_LEVEL_DB), 0)
        bar = "#" * round(_BAR_WIDTH * (1 - level_db / _MIN_LEVEL_DB))
        level = " CLIPS" if self._peak > 0.999 else f"{level_db:3.0f} dB"
        top_scores = sorted(self._scores.items(), key=lambda item: -item[1])[:_SCORE_COUNT]
        scores = "  ".join(
            f"{'*' if label in active_labels else ''}{label} {score:.2f}" for label, score in top_scores
        )
        return f"[{bar:{_BAR_WIDTH}}] {level}  {scores}"
