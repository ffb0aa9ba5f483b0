"""Printing a JSON line for each event message."""

import logging
import threading
from typing import TextIO

from tfsed.live.background_writer import MAX_PENDING_WRITES, BackgroundWriter
from tfsed.live.event_tracker import EventMessage
from tfsed.live.listener import POLL_INTERVAL_S
from tfsed.live.observer import Observer

FLUSH_TIMEOUT_S = 1.0
_CLEAR_LINE = "\r\x1b[K"
_logger = logging.getLogger(__name__)


class EventPrinter(Observer):
    """Writes JSON lines from a background thread, so that a blocked `stream` delays no other observer.

    Listeners may share one. Call `finish` when they have stopped.
    """

    def __init__(self, stream: TextIO) -> None:
        self._writer = BackgroundWriter(stream)
        self._prefix = _CLEAR_LINE if stream.isatty() else ""  # The meter may be on the same line.

    @property
    def is_congested(self) -> bool:
        return not self._writer.error and self._writer.pending_count > MAX_PENDING_WRITES // 2

    def on_event(self, message: EventMessage) -> None:
        dropped_count = self._writer.dropped_count
        self._writer.write(f"{self._prefix}{message.to_json()}\n")
        if self._writer.dropped_count and not dropped_count:
            _logger.warning("standard output is blocked, so the oldest lines that wait for it are dropped")

    def check_error(self) -> None:
        if self._writer.error:
            raise self._writer.error

    def finish(self, stop: threading.Event) -> bool:
        """Wait until every line is written, or for 1 s once `stop` is set. A write's error is raised.

        Returns:
            Whether every line was written.
        """
        with self._writer as writer:
            while not stop.is_set() and not writer.wait_until_written(POLL_INTERVAL_S):
                pass
            writer.wait_until_written(FLUSH_TIMEOUT_S)
        self.check_error()
        if unwritten_count := writer.pending_count + writer.dropped_count:
            _logger.warning("%d lines were not written, because standard output was blocked", unwritten_count)
        return not unwritten_count
