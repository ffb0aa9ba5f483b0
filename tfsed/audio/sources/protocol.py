"""What every source of streaming audio provides."""

import threading
from collections.abc import Generator
from typing import NamedTuple, Protocol

import numpy as np

from tfsed.errors import TfsedError


class AudioChunk(NamedTuple):
    """Consecutive samples from a source.

    Attributes:
        samples: int16, int32 or float32, shaped (n, channels), with n at least 1.
        sample_rate: In Hz. It may change from one chunk to the next, as may the channel count.
        gap_s: Seconds of audio that are missing just before this chunk.
    """

    samples: np.ndarray
    sample_rate: int
    gap_s: float = 0.0

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.sample_rate


class Disconnection:
    """Yielded instead of a chunk when a source has lost its connection and will try again."""


class SourceUnavailableError(TfsedError):
    """A failure that a later attempt may not have, such as a timeout."""


Chunks = Generator[AudioChunk | Disconnection, None, None]


class AudioSource(Protocol):
    """A microphone, a pipe, a network stream, or a class of your own."""

    @property
    def description(self) -> str:
        """How messages refer to the source. It never contains a password."""

    @property
    def is_live(self) -> bool:
        """Whether audio comes in real time. A source that is not live can wait for a slow consumer."""

    def read_chunks(self, stop: threading.Event) -> Chunks:
        """Open the source and yield its audio. It may block, and raises `TfsedError` on a failure.

        Args:
            stop: Set when no more audio is needed, so that a source can cut a wait short.
        """
