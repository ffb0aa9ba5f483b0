"""Reopening a source after a failure, with exponential backoff."""

import logging
import threading
from contextlib import closing
from time import monotonic

from tfsed.audio.sources.protocol import (
    AudioChunk,
    AudioSource,
    Chunks,
    Disconnection,
    SourceUnavailableError,
)
from tfsed.errors import TfsedError

MIN_DELAY_S = 0.5
MAX_DELAY_S = 15.0
SETUP_ERROR_DELAY_S = 60.0  # Cameras lock an account after a few quick failed logins.
_STABLE_CONNECTION_S = 10.0
_logger = logging.getLogger(__name__)


class ReconnectingSource:
    """Reads a source, and reopens it whenever it fails. Each outage becomes a gap in the audio.

    Args:
        source: The source to read.
        retry_setup_errors: Whether to keep trying after an error such as a wrong password or a missing audio
            track. If False, such an error is raised, unless the source has already delivered audio.
    """

    def __init__(self, source: AudioSource, *, retry_setup_errors: bool = False) -> None:
        self._source = source
        self._retry_setup_errors = retry_setup_errors

    @property
    def description(self) -> str:
        return self._source.description

    @property
    def is_live(self) -> bool:
        return self._source.is_live

    def read_chunks(self, stop: threading.Event) -> Chunks:
        """Yield the source's chunks, and a `Disconnection` after each failure. See `AudioSource`."""
        delay_s = MIN_DELAY_S
        last_audio_time: float | None = None
        logged_errors: set[str] = set()  # Of the current outage.
        while not stop.is_set():
            attempt_time = monotonic()
            try:
                with closing(self._source.read_chunks(stop)) as chunks:
                    for chunk in chunks:
                        if isinstance(chunk, AudioChunk):
                            now = monotonic()
                            if logged_errors and last_audio_time is not None:
                                chunk = chunk._replace(gap_s=max(now - last_audio_time - chunk.duration_s, 0))
                            logged_errors.clear()
                            last_audio_time = now
                        yield chunk
                return
            except TfsedError as error:
                is_setup_error = not isinstance(error, SourceUnavailableError)
                if is_setup_error and last_audio_time is None and not self._retry_setup_errors:
                    raise
                if str(error) not in logged_errors and not stop.is_set():
                    _logger.warning("%s; trying again", error)
                logged_errors.add(str(error))
            yield Disconnection()
            if last_audio_time is not None and last_audio_time - attempt_time > _STABLE_CONNECTION_S:
                delay_s = MIN_DELAY_S
            stop.wait(SETUP_ERROR_DELAY_S if is_setup_error else delay_s)
            delay_s = min(2 * delay_s, MAX_DELAY_S)
