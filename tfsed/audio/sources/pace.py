"""Telling live audio from a file, where a source may deliver either."""

from collections import deque
from collections.abc import Iterable, Iterator
from time import monotonic

from tfsed.audio.sources.protocol import AudioChunk

_WINDOW_S = 10.0
_MAX_WAIT_S = _WINDOW_S / 8  # One long pause in a file's delivery must not make it look live.


class PaceEstimator:
    """Audio is live if its last 10 s took at least 5 s to arrive."""

    def __init__(self) -> None:
        self._timings: deque[tuple[float, float]] = deque()  # Each chunk's duration and wait.
        self._duration_s = 0.0
        self._wait_s = 0.0

    @property
    def is_live(self) -> bool:
        return self._wait_s >= _WINDOW_S / 2

    def measure_chunks(self, chunks: Iterable[AudioChunk]) -> Iterator[AudioChunk]:
        """Yield `chunks` unchanged, timing the wait for each. The consumer's time is not counted."""
        request_time = monotonic()
        for chunk in chunks:
            self._add_timing(chunk.duration_s, min(monotonic() - request_time, _MAX_WAIT_S))
            yield chunk
            request_time = monotonic()

    def _add_timing(self, duration_s: float, wait_s: float) -> None:
        while self._duration_s >= _WINDOW_S:
            oldest_duration_s, oldest_wait_s = self._timings.popleft()
            self._duration_s -= oldest_duration_s
            self._wait_s -= oldest_wait_s
        self._timings.append((duration_s, wait_s))
        self._duration_s += duration_s
        self._wait_s += wait_s
