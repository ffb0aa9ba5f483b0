"""A model's output for each frame of a recording."""

from dataclasses import dataclass, replace

import numpy as np

from tfsed.events import Event, sort_events
from tfsed.model_file.spec import OVERLAPPING, Decoding, Execution, ModelSpec
from tfsed.postprocessing.decoder import create_decoder, extend_final_events

_BLOCK_FRAMES = 4096  # bounds the working memory of decoding


@dataclass(frozen=True)
class FrameScores:
    """The scores of a recording's frames.

    Attributes:
        scores: Shape `(frames, spec.score_count)`, from 0 to 1. A row starts with the labels' scores. With a
            softmax output, "other sound" and "background" follow. With execution by window, the labels'
            tag scores for the frame's window follow.
        bands: Shape `(frames,)`: the number of frequency bands that were processed in each frame.
        spec: The spec of the model that computed them.
        duration_s: The audio's duration in seconds, including a final partial frame, which has no scores.
        verified_events: For a model with a verifier, its events, which the scores alone do not determine.
    """

    scores: np.ndarray
    bands: np.ndarray
    spec: ModelSpec
    duration_s: float
    verified_events: list[Event] | None = None

    @property
    def labels(self) -> tuple[str, ...]:
        """The class names of the first columns of `scores`."""
        return self.spec.labels

    @property
    def frame_s(self) -> float:
        """The duration of a frame in seconds."""
        return self.spec.frame_s

    @property
    def times(self) -> np.ndarray:
        """Shape `(frames,)`: each frame's start in seconds."""
        return np.arange(len(self.scores)) * self.frame_s

    def decode(self, spec: ModelSpec) -> list[Event]:
        """Decode the scores into events.

        Args:
            spec: `self.spec`, or a copy with other decoding parameters. Of `verified_events`, it only
                removes those that do not exceed its thresholds.

        Returns:
            The events, sorted by onset.
        """
        if self.verified_events is not None:
            thresholds = {
                label: rule.threshold for label, rule in zip(spec.labels, spec.decoding, strict=True)
            }
            return [event for event in self.verified_events if event.score > thresholds[event.label]]
        decoder = create_decoder(spec)
        events = []
        for start in range(0, len(self.scores), _BLOCK_FRAMES):
            events += decoder.push(self.scores[start : start + _BLOCK_FRAMES].astype(np.float32).tobytes())
        events += decoder.close()
        return sort_events(extend_final_events(events, len(self.scores) * spec.frame_s, self.duration_s))

    def tags(self, spec: ModelSpec) -> dict[str, float]:
        """Find the classes that occur: from the tag scores if the model has them, and otherwise from events.

        Args:
            spec: `self.spec`, or a copy with other decoding parameters.

        Returns:
            The highest score of each class that occurs, highest first.
        """
        if spec.execution is Execution.BY_WINDOW:
            peaks = self.scores[:, len(spec.labels) :].max(axis=0, initial=0)
            classes = zip(spec.labels, peaks, spec.decoding, strict=True)
            tags = {label: float(peak) for label, peak, rule in classes if peak > rule.tag_threshold}
        else:
            tags = dict(sorted((event.label, event.score) for event in self.decode(spec)))
        return dict(sorted(tags.items(), key=lambda item: -item[1]))

    def runs(self) -> list[Event]:
        """Decode runs of frames with the same top class, with no smoothing and no thresholds.

        With a sigmoid output, each class is decoded separately, and its frames must score above 0.5.

        Returns:
            An event for each run, whose score is the run's peak.
        """
        if self.spec.overlapping:
            rule = Decoding(threshold=0.5, low_threshold=0.5, max_gap_frames=0, min_frames=1)
            spec = replace(self.spec, kind=OVERLAPPING, decoding=(rule,) * len(self.labels))
            return replace(self, scores=self.scores[:, : len(self.labels)], verified_events=None).decode(spec)
        if not len(self.scores):
            return []
        top_classes = self.scores.argmax(axis=1)
        starts = np.flatnonzero(np.diff(top_classes, prepend=-1))
        peaks = np.maximum.reduceat(self.scores.max(axis=1), starts).tolist()
        edges_s = [*(starts * self.frame_s).tolist(), self.duration_s]
        return [
            Event(self.labels[class_index], edges_s[index], edges_s[index + 1], peaks[index])
            for index, class_index in enumerate(top_classes[starts].tolist())
            if class_index < len(self.labels)
        ]
