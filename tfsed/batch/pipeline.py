"""Everything that `tfsed detect` does, as one function."""

import logging
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from tfsed.audio import find_audio
from tfsed.batch.extras import Extras
from tfsed.batch.overwrite import check_outputs
from tfsed.batch.results import ResultWriter
from tfsed.batch.runner import ShowProgress, hide_progress, run_task
from tfsed.batch.task import DetectionResult, DetectionTask
from tfsed.errors import TfsedError
from tfsed.files import is_stream
from tfsed.runtime.detector import Detector

if TYPE_CHECKING:
    from tfsed.survey import MetadataReader

MAX_JOBS = 256
PathLike = str | os.PathLike
_logger = logging.getLogger(__name__)


def detect_files(
    paths: PathLike | Iterable[PathLike],
    detector: Detector | None = None,
    *,
    channel: int | None = None,
    raw: bool = False,
    tags: bool = False,
    jobs: int = 1,
    output: PathLike | TextIO | None = None,
    format: str | None = None,
    metadata_reader: "MetadataReader | None" = None,
    report: PathLike | None = None,
    plot: PathLike | None = None,
    clips_directory: PathLike | None = None,
    force: bool = False,
    on_result: Callable[[Path, DetectionResult], object] | None = None,
    show_progress: ShowProgress = hide_progress,
) -> dict[Path, DetectionResult]:
    """Detect the events in many recordings, and write the requested outputs.

    A recording that is damaged or unreadable does not stop the run: it is logged as a warning, and
    its result has an `error`. With an `output` path, a run that was killed resumes.

    Args:
        paths: Recordings, or directories to search for them.
        detector: The model and its options. The default is `Detector()`.
        channel: The index of the only channel to use. By default the channels are mixed.
        raw: Whether to give runs of each frame's top class, with no smoothing or thresholds.
        tags: Whether to give each recording's labels without times.
        jobs: The number of worker processes, from 1 to 256. With 1, the work is done in this process.
        output: A table's path, a directory for Audacity or Raven files, or an open text stream.
        format: `tsv`, `csv`, `jsonl`, `audacity` or `raven`. The default follows the suffix of `output`.
        metadata_reader: A `tfsed.survey.MetadataReader`, to add the site and clock times to the table.
        report: The path of an HTML page that shows and plays the events.
        plot: The path of an image of the one recording.
        clips_directory: A directory in which to save each event as a clip.
        force: Whether to replace files that are not unedited results. Inputs are never replaced.
        on_result: Called with each recording and its result, in order, before the result is written.
        show_progress: Called with each stage's title and total. It returns a context manager that
            gives a function, which is called with each amount of work that is done.

    Returns:
        Each recording's result, in the order of `paths`.

    Raises:
        TfsedError: If an argument is invalid, or an output may not be written.
    """
    if not 1 <= jobs <= MAX_JOBS:
        raise TfsedError(f"`jobs` must be from 1 to {MAX_JOBS}. Received: jobs={jobs}")
    recordings = find_audio(map(Path, [paths] if isinstance(paths, PathLike) else paths))
    task = DetectionTask(detector or Detector(), channel, raw, tags, keep_frames=bool(report or plot))
    extras = Extras(_to_path(report), _to_path(plot), _to_path(clips_directory), metadata_reader, force)
    extras.validate(task, len(recordings))
    destination = Path(output) if isinstance(output, PathLike) else output
    writer = None
    if destination is not None:
        top_hz = task.detector.sample_rate / 2
        writer = ResultWriter(
            destination,
            format,
            recordings,
            top_hz=top_hz,
            as_tags=tags,
            clock_reader=metadata_reader,
            force=force,
        )
    check_outputs(
        [writer.table_path if writer else None, extras.report, extras.plot], recordings, force=force
    )

    results: dict[Path, DetectionResult] = {}
    with ExitStack() as stack:
        resume_log = None
        # A report or a plot needs every frame's scores, which the log does not keep.
        if (
            isinstance(destination, Path)
            and not (is_stream(destination) or task.keep_frames)
            and recordings[1:]
        ):
            from tfsed.batch.resume_log import ResumeLog

            resume_log = stack.enter_context(ResumeLog(destination, task))
        pending = run_task(task, recordings, jobs=jobs, resume_log=resume_log, show_progress=show_progress)
        for recording, result in stack.enter_context(closing(pending)):
            results[recording] = result
            if result.error:
                _logger.warning("%s", result.error)
            if on_result:
                on_result(recording, result)
            if writer and result.has_audio:
                writer.add_events(recording, result.events)
        if writer:
            writer.save()
        if readable := {recording: result for recording, result in results.items() if result.has_audio}:
            extras.write(task, readable, show_progress)
    _log_failure_counts(results)
    return results


def _to_path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)


def _log_failure_counts(results: Mapping[Path, DetectionResult]) -> None:
    failures = [result for result in results.values() if result.error]
    partial_count = sum(result.has_audio for result in failures)
    counts = {"could not be read": len(failures) - partial_count, "could be read only in part": partial_count}
    if failures and len(results) > 1:
        summaries = [f"{count} of {len(results)} files {text}" for text, count in counts.items() if count]
        _logger.warning("%s", "; ".join(summaries))
