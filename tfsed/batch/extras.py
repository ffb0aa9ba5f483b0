"""The outputs besides the table: a report, a plot and clips."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tfsed.batch.overwrite import protect_output
from tfsed.batch.runner import ShowProgress
from tfsed.batch.task import DetectionResult, DetectionTask
from tfsed.errors import TfsedError

if TYPE_CHECKING:
    from tfsed.survey import MetadataReader

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Extras:
    """Where each extra output goes, or None if it is not requested. `detect_files` describes the fields."""

    report: Path | None
    plot: Path | None
    clips_directory: Path | None
    metadata_reader: "MetadataReader | None"
    force: bool

    def validate(self, task: DetectionTask, recording_count: int) -> None:
        """Raise an error for anything that would otherwise fail after the detection."""
        if task.tags and (task.raw or self.report or self.plot or self.clips_directory):
            raise TfsedError("--tags gives no times, which --raw, --report, --plot and --save-clips need")
        if self.clips_directory and self.clips_directory.exists() and not self.clips_directory.is_dir():
            raise TfsedError(f"cannot save clips in {self.clips_directory}: it is not a directory")
        if self.plot:
            if recording_count > 1:
                raise TfsedError(f"--plot draws one recording, not {recording_count}; --report shows many")
            import matplotlib  # noqa: F401

    def write(
        self, task: DetectionTask, results: Mapping[Path, DetectionResult], show_progress: ShowProgress
    ) -> None:
        """Write the requested outputs for `results`, all of which have audio."""
        if self.plot:
            self._write_plot(self.plot, task, results)
        if self.report:
            self._write_report(self.report, task, results, show_progress)
        if self.clips_directory:
            self._write_clips(self.clips_directory, task, results, show_progress)

    def _write_plot(self, path: Path, task: DetectionTask, results: Mapping[Path, DetectionResult]) -> None:
        from tfsed.report.plot import plot_detection

        [(recording, (events, frames, _))] = results.items()
        assert frames is not None
        with protect_output(path, force=self.force):
            plot_detection(
                path, recording, events, frames, sample_rate=task.detector.sample_rate, channel=task.channel
            )

    def _write_report(
        self,
        path: Path,
        task: DetectionTask,
        results: Mapping[Path, DetectionResult],
        show_progress: ShowProgress,
    ) -> None:
        from tfsed.report.page import Detection, write_page

        detections = [
            Detection(recording, result.events, result.frames)
            for recording, result in results.items()
            if result.frames is not None
        ]
        with (
            show_progress("writing the report", len(detections)) as advance,
            protect_output(path, force=self.force),
        ):
            write_page(
                path,
                detections,
                sample_rate=task.detector.sample_rate,
                channel=task.channel,
                on_recording=partial(advance, 1),
            )

    def _write_clips(
        self,
        directory: Path,
        task: DetectionTask,
        results: Mapping[Path, DetectionResult],
        show_progress: ShowProgress,
    ) -> None:
        from tfsed.batch.clips import ClipLog, save_clips
        from tfsed.survey import MetadataReader

        reader = self.metadata_reader or MetadataReader(quiet=True)
        log = ClipLog(directory)
        with show_progress("saving clips", len(results)) as advance:
            for recording, result in results.items():
                metadata = reader.read(recording)
                save_clips(
                    directory, recording, result.events, channel=task.channel, metadata=metadata, log=log
                )
                advance(1)
        if log.skipped_count:
            _logger.info(
                "skipped %d clips that an earlier run saved; delete %s to restore any that you removed",
                log.skipped_count,
                log.path,
            )
