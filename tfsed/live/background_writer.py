"""A text stream whose `write` never blocks, even if nothing reads its destination."""

import io
import threading
import time
from collections import deque
from typing import TextIO

MAX_PENDING_WRITES = 10_000
_POLL_INTERVAL_S = 0.02


class BackgroundWriter(io.TextIOBase):
    """Queues text, which a thread writes to `stream`. When the queue is full, the oldest text is dropped.

    Attributes:
        error: The failure that ended writing, such as a closed pipe or a full disk.
        dropped_count: How many writes the full queue has discarded.
    """

    def __init__(self, stream: TextIO) -> None:
        self.error: OSError | None = None
        self.dropped_count = 0
        stream.flush()
        # The buffered layer is bypassed: Python cannot exit while a blocked thread holds its lock.
        self._file = getattr(stream.buffer, "raw", stream.buffer)
        self._encoding = stream.encoding
        self._is_terminal = stream.isatty()
        self._queue: deque[str] = deque()
        self._is_writing = False
        self._condition = threading.Condition()
        threading.Thread(target=self._write_queue, daemon=True).start()

    @property
    def pending_count(self) -> int:
        """How many writes have not reached the destination yet."""
        with self._condition:
            return len(self._queue) + self._is_writing

    def isatty(self) -> bool:
        return self._is_terminal

    def write(self, text: str) -> int:
        with self._condition:
            if len(self._queue) == MAX_PENDING_WRITES:
                self._queue.popleft()
                self.dropped_count += 1
            self._queue.append(text)
            self._condition.notify_all()
        return len(text)

    def wait_until_written(self, timeout_s: float) -> bool:
        """Wait for the queue to empty or for writing to fail. Returns False on a timeout."""
        with self._condition:
            return bool(self._condition.wait_for(lambda: self.error or not self.pending_count, timeout_s))

    def close(self) -> None:
        with self._condition:
            super().close()
            self._condition.notify_all()

    def _write_queue(self) -> None:
        while True:
            with self._condition:
                self._is_writing = False
                self._condition.notify_all()
                self._condition.wait_for(lambda: self._queue or self.closed)
                if self.closed or self.error:
                    return
                data = self._queue.popleft().encode(self._encoding, "backslashreplace")
                self._is_writing = True
            try:
                self._write_bytes(data)
            except OSError as error:
                self.error = error

    def _write_bytes(self, data: bytes) -> None:
        while data:
            byte_count = self._file.write(data)
            if byte_count is None:  # The destination is non-blocking, and full.
                time.sleep(_POLL_INTERVAL_S)
            else:
                data = data[byte_count:]
