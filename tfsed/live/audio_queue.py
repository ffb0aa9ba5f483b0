"""A bounded queue between a source, which a thread reads, and the detector."""

import threading
from collections import deque
from contextlib import closing
from time import time
from typing import NamedTuple, Self

import numpy as np

from tfsed.audio.sources import AudioSource, Disconnection

CAPACITY_S = 10.0
_CLOSE_TIMEOUT_S = 0.5


class TimedChunk(NamedTuple):
    """A chunk on its source's timeline, which starts at 0 and includes missing audio.

    Attributes:
        samples: Shaped (n, channels).
        sample_rate: In Hz.
        start_s: The time of the first sample.
        end_s: The next chunk's `start_s`, exactly, unless audio is missing between the two.
        arrival_time: The Unix time at which the last sample arrived.
    """

    samples: np.ndarray
    sample_rate: int
    start_s: float
    end_s: float
    arrival_time: float


class AudioQueue:
    """Holds up to 10 s. When it is full, a live source loses its oldest audio, and any other source waits.

    Attributes:
        dropped_s: The seconds of audio that have been discarded because the queue was full.
    """

    def __init__(self, source: AudioSource) -> None:
        self.dropped_s = 0.0
        self._source = source
        self._items: deque[TimedChunk | Disconnection] = deque()
        self._queued_s = 0.0
        self._condition = threading.Condition()
        self._has_ended = False
        self._error: Exception | None = None
        self._closed = threading.Event()
        self._reader = threading.Thread(target=self._read_source, daemon=True)

    def __enter__(self) -> Self:
        self._reader.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._condition:
            self._closed.set()
            self._condition.notify_all()
        self._reader.join(_CLOSE_TIMEOUT_S)  # A blocked read cannot be interrupted.
        self._error = None  # Its traceback refers to this queue.

    def get(self, timeout_s: float) -> TimedChunk | Disconnection | None:
        """Return the oldest item, or None on a timeout. At the end, raise the source's error or EOFError."""
        with self._condition:
            self._condition.wait_for(lambda: self._items or self._has_ended, timeout_s)
            if self._items:
                return self._pop()
            if self._has_ended:
                raise self._error or EOFError
            return None

    def _read_source(self) -> None:
        end_s = 0.0
        try:
            with closing(self._source.read_chunks(self._closed)) as chunks:
                for chunk in chunks:
                    if isinstance(chunk, Disconnection):
                        self._put(chunk)
                    else:
                        start_s = end_s + chunk.gap_s
                        end_s = start_s + chunk.duration_s
                        self._put(TimedChunk(chunk.samples, chunk.sample_rate, start_s, end_s, time()))
                    if self._closed.is_set():
                        break
        except Exception as error:  # `get` raises it in the consumer's thread.
            self._error = error
        with self._condition:
            self._has_ended = True
            self._condition.notify_all()

    def _put(self, item: TimedChunk | Disconnection) -> None:
        with self._condition:
            while self._queued_s >= CAPACITY_S and not self._closed.is_set():
                if self._source.is_live:
                    self.dropped_s += _get_duration(self._pop())
                else:
                    self._condition.wait()
            self._items.append(item)
            self._queued_s += _get_duration(item)
            self._condition.notify_all()

    def _pop(self) -> TimedChunk | Disconnection:
        item = self._items.popleft()
        self._queued_s -= _get_duration(item)
        self._condition.notify_all()
        return item


def _get_duration(item: TimedChunk | Disconnection) -> float:
    return len(item.samples) / item.sample_rate if isinstance(item, TimedChunk) else 0.0
