"""Detection in one recording, as a value that can be sent to a worker process."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tfsed.audio import PartialAudioError
from tfsed.audio.reader import add_path_to_error
from tfsed.errors import TfsedError
from tfsed.events import Event
from tfsed.postprocessing.frame_scores import FrameScores
from tfsed.runtime.detector import Detector


class DetectionResult(NamedTuple):
    """The result for one recording.

    Attributes:
        events: The detected events. Tags are events whose onset and offset are 0.
        frames: The score of every frame, if a report or a plot needs them.
        error: None if the whole recording was read. A `PartialAudioError` if `events` cover only the
            audio that decodes, and another `TfsedError` if nothing could be read.
    """

    events: list[Event]
    frames: FrameScores | None = None
    error: TfsedError | None = None

    @property
    def has_audio(self) -> bool:
        """Whether the recording was read, wholly or in part."""
        return self.error is None or isinstance(self.error, PartialAudioError)


@dataclass(frozen=True)
class DetectionTask:
    """What to compute for each recording. `detect_files` describes the fields."""

    detector: Detector
    channel: int | None = None
    raw: bool = False
    tags: bool = False
    keep_frames: bool = False

    def run(self, recording: Path, on_progress: Callable[[float], object] | None = None) -> DetectionResult:
        """Process `recording`, calling `on_progress` with the fraction that is done. Errors are returned."""
        method: Callable[..., Any] = self.detector.detect
        if self.tags:
            method = self.detector.tags
        elif self.raw or self.keep_frames:
            method = self.detector.scores
        try:
            return self._build_result(method(recording, channel=self.channel, on_progress=on_progress))
        except PartialAudioError as error:
            # A new error holds neither the frames nor a traceback, which refers to audio buffers.
            summary = PartialAudioError(error.path, error.lost_spans)
            return self._build_result(error.partial_result)._replace(error=summary)
        except (TfsedError, OSError) as error:
            return DetectionResult([], error=add_path_to_error(recording, error))

    def _build_result(self, output: list[Event] | dict[str, float] | FrameScores) -> DetectionResult:
        if isinstance(output, FrameScores):
            events = self.detector.decode_runs(output) if self.raw else self.detector.events(output)
            return DetectionResult(events, output if self.keep_frames else None)
        if isinstance(output, dict):
            return DetectionResult([Event(label, 0, 0, score) for label, score in output.items()])
        return DetectionResult(output)
