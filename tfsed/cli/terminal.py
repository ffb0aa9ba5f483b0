"""Messages, tables and progress on a terminal."""

import logging
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

PROGRESS_LINE_INTERVAL_S = 60


def sanitize_text(text: str) -> str:
    """Replace the control characters in a label or a file name, which a terminal would interpret."""
    return "".join(character if character.isprintable() else "?" for character in text)


def clear_line() -> None:
    """Erase any progress bar or level meter from the terminal's current line."""
    if sys.stderr.isatty():
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def show_line(text: str) -> None:
    """Redraw the terminal's last line, with wrapping off so that it stays one line."""
    print(f"\r\x1b[?7l{sanitize_text(text)}\x1b[K\x1b[?7h", end="", file=sys.stderr, flush=True)


def warn(message: str) -> None:
    """Print `tfsed: message` as one line on standard error."""
    clear_line()
    sys.stderr.write(f"tfsed: {sanitize_text(message)}\n")


class _TerminalHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage())


def configure_logging() -> None:
    """Print the package's log records, from INFO up, on standard error."""
    logger = logging.getLogger("tfsed")
    logger.handlers = [_TerminalHandler()]
    logger.setLevel(logging.INFO)


@contextmanager
def show_progress(title: str, total: float) -> Iterator[Callable[[float], object]]:
    """Show a job's progress on standard error: a bar on a terminal, and a line a minute in a log.

    Args:
        title: The job's name.
        total: The amount of work, in any unit.

    Yields:
        A function to call with each amount of work that is done.
    """
    if not sys.stderr.isatty():
        yield _create_progress_logger(title, total)
        return
    from tqdm import tqdm  # Imported here, as it would slow a short run in a pipeline.

    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(desc=title, total=total + 1e-3, delay=1, leave=False, bar_format=layout) as bar:
        yield bar.update


@contextmanager
def show_fraction_progress(title: str) -> Iterator[Callable[[float], None]]:
    """As `show_progress`, but yields a function that takes the fraction done so far, from 0 to 1."""
    with show_progress(title, 1) as advance:
        previous_fraction = 0.0

        def set_progress(fraction: float) -> None:
            nonlocal previous_fraction
            advance(fraction - previous_fraction)
            previous_fraction = fraction

        yield set_progress


def _create_progress_logger(title: str, total: float) -> Callable[[float], None]:
    start_time = last_line_time = time.monotonic()
    completed = 0.0

    def advance(amount: float) -> None:
        nonlocal completed, last_line_time
        completed += amount
        now = time.monotonic()
        if now - last_line_time < PROGRESS_LINE_INTERVAL_S or not 0 < completed < total:
            return
        last_line_time = now
        elapsed = timedelta(seconds=round(now - start_time))
        remaining = timedelta(seconds=round((now - start_time) * (total - completed) / completed))
        warn(f"{title}: {completed / total:.0%} after {elapsed}, about {remaining} left")

    return advance


def format_number(value: float | None, decimals: int = 3) -> str:
    """Format a table cell: a float with `decimals` digits, an integer as it is, and None as a dash."""
    if value is None:
        return "-"
    return str(value) if isinstance(value, int) else f"{value:.{decimals}f}"


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print a table whose first column is aligned left, and whose others are aligned right."""
    lines = [[sanitize_text(cell) for cell in row] for row in [headings, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for name, *values in lines:
        print("  ".join([name.ljust(widths[0]), *map(str.rjust, values, widths[1:])]).rstrip())
