"""Runs a task over recordings in order: in this process or in workers, and with a resume log."""

import logging
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from tfsed.batch.task import DetectionResult, DetectionTask

if TYPE_CHECKING:
    from tfsed.batch.resume_log import ResumeLog

AdvanceProgress = Callable[[float], object]
ShowProgress = Callable[[str, float], AbstractContextManager[AdvanceProgress]]
_logger = logging.getLogger(__name__)


def hide_progress(title: str, total: float) -> AbstractContextManager[AdvanceProgress]:
    """A `ShowProgress` that shows nothing."""
    return nullcontext(lambda amount: None)


def run_task(
    task: DetectionTask,
    recordings: Sequence[Path],
    *,
    jobs: int,
    resume_log: "ResumeLog | None",
    show_progress: ShowProgress,
) -> Generator[tuple[Path, DetectionResult], None, None]:
    """Yield each recording with its result, in order. Progress is counted in bytes."""
    resumed_events = {
        path: events
        for path in recordings
        if resume_log and (events := resume_log.get_events(path)) is not None
    }
    if resumed_events:
        _logger.info("resuming, with %d of %d recordings done", len(resumed_events), len(recordings))
    sizes = {path: _get_size(path) for path in recordings if path not in resumed_events}
    with (
        show_progress("detecting", sum(sizes.values())) as advance,
        closing(_run_pending(task, sizes, jobs, advance)) as results,
    ):
        for recording in recordings:
            if recording in resumed_events:
                yield recording, DetectionResult(resumed_events[recording])
                continue
            result = next(results)
            if resume_log and result.error is None:
                resume_log.add_events(recording, result.events)
            yield recording, result


def _run_pending(
    task: DetectionTask, sizes: Mapping[Path, int], jobs: int, advance: AdvanceProgress
) -> Generator[DetectionResult, None, None]:
    if min(jobs, len(sizes)) <= 1:
        for recording, size in sizes.items():
            yield _run_with_progress(task, recording, size, advance)
        return
    from tfsed.batch.workers import run_in_workers

    with closing(run_in_workers(task, sizes, jobs)) as results:
        for size, result in zip(sizes.values(), results, strict=True):
            advance(size)
            yield result


def _run_with_progress(
    task: DetectionTask, recording: Path, size: int, advance: AdvanceProgress
) -> DetectionResult:
    reported_fraction = 0.0

    def report_fraction(fraction: float) -> None:
        nonlocal reported_fraction
        advance((fraction - reported_fraction) * size)
        reported_fraction = fraction

    result = task.run(recording, report_fraction)
    report_fraction(1)
    return result


def _get_size(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0
