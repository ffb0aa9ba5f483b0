"""Progress lines for a training run whose standard error is a log."""

import logging
import sys
import time
from datetime import timedelta

LINES_PER_RUN = 10
MAX_INTERVAL_S = 60

logger = logging.getLogger(__name__)


class ProgressLogger:
    """Logs a line at INFO level after each tenth of a run, and at least once a minute.

    It logs nothing if standard error is a terminal, where the command draws a progress bar.

    Args:
        first_step: The number of steps that were complete when the run started or resumed.
        step_count: The run's total.
    """

    def __init__(self, first_step: int, step_count: int) -> None:
        self._is_enabled = not (sys.stderr and sys.stderr.isatty())
        self._first_step = first_step
        self._step_count = step_count
        self._start_time = self._last_line_time = time.monotonic()

    def log_step(self, step: int, loss: float) -> None:
        """Record that `step` steps are complete. `loss` is the mean over the current epoch."""
        now = time.monotonic()
        is_milestone = step * LINES_PER_RUN % self._step_count < LINES_PER_RUN
        if self._is_enabled and (is_milestone or now - self._last_line_time >= MAX_INTERVAL_S):
            self._last_line_time = now
            remaining_s = (now - self._start_time) * (self._step_count - step) / (step - self._first_step)
            remaining = timedelta(seconds=round(remaining_s))
            logger.info("step %d of %d, loss %.3f, about %s left", step, self._step_count, loss, remaining)
