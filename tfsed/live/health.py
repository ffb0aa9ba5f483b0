"""Tracking whether a source delivers audio, and logging what is wrong with it."""

import logging
import math
from collections.abc import Callable
from time import monotonic

from tfsed.audio.sources import AudioSource
from tfsed.live.audio_queue import TimedChunk

STALL_S = 5.0
_LOSS_REPORT_INTERVAL_S = 5.0
_logger = logging.getLogger(__name__)


class HealthMonitor:
    """Logs stalls, lost audio and a muted input, each once rather than for every chunk.

    Args:
        source: The source that messages describe.
        on_status: Called with True when audio starts to arrive, and with False when it stops.
    """

    def __init__(self, source: AudioSource, on_status: Callable[[bool], None]) -> None:
        self._source = source
        self._on_status = on_status
        self._is_online = False
        self._is_outage_logged = False
        self._last_audio_time = monotonic()
        self._end_s = 0.0
        self._initial_silence_s: float | None = 0.0  # None once it has ended or been logged.
        self._unlogged_loss_s = 0.0
        self._logged_dropped_s = 0.0
        self._loss_log_time = -math.inf

    def record_timeout(self) -> None:
        if not self._is_outage_logged and monotonic() - self._last_audio_time > STALL_S:
            _logger.warning(
                "no audio has come from %s for %g s; still waiting", self._source.description, STALL_S
            )
            self.record_outage()

    def record_outage(self) -> None:
        """Go offline. The cause has been logged already."""
        self._is_outage_logged = True
        self._set_online(False)

    def record_chunk(self, chunk: TimedChunk, dropped_s: float) -> None:
        """Go online. `dropped_s` is the total that the queue has discarded."""
        self._last_audio_time = monotonic()
        if self._is_outage_logged:
            self._is_outage_logged = False
            _logger.info(
                "audio from %s %s", self._source.description, "is back" if self._end_s else "has started"
            )
        self._set_online(True)
        self._unlogged_loss_s += chunk.start_s - self._end_s
        self._end_s = chunk.end_s
        if self._last_audio_time - self._loss_log_time > _LOSS_REPORT_INTERVAL_S:
            self.log_loss(dropped_s)
        self._check_silence(chunk)

    def log_loss(self, dropped_s: float) -> None:
        if self._unlogged_loss_s:
            cause = "fell behind and " if dropped_s > self._logged_dropped_s else ""
            _logger.warning(
                "%slost %.2f s of audio from %s", cause, self._unlogged_loss_s, self._source.description
            )
            self._unlogged_loss_s = 0.0
            self._logged_dropped_s = dropped_s
            self._loss_log_time = monotonic()

    def _check_silence(self, chunk: TimedChunk) -> None:
        if self._initial_silence_s is None or chunk.samples.any():
            self._initial_silence_s = None
            return
        self._initial_silence_s += chunk.end_s - chunk.start_s
        if self._initial_silence_s > STALL_S:
            self._initial_silence_s = None
            _logger.warning(
                "%s gives only zeros; it may be muted, or recording may not be allowed",
                self._source.description,
            )

    def _set_online(self, is_online: bool) -> None:
        if is_online != self._is_online:
            self._is_online = is_online
            self._on_status(is_online)
