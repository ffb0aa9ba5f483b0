"""Decoding sigmoid scores into events that may overlap. `export/README.md` specifies the algorithm."""

from dataclasses import dataclass

import numpy as np

from tfsed.events import Event
from tfsed.model_file.spec import Execution, ModelSpec
from tfsed.postprocessing.proposal import Proposal, ProposalHandler


@dataclass(slots=True)
class _Segment:
    """One class's frames from `start` up to, but not including, `end`."""

    start: int
    end: int
    peak: float

    def to_proposal(self, index: int) -> Proposal:
        return Proposal((self.start, index), self.start, self.end, {index: self.peak})


class OverlapDecoder:
    """A streaming decoder with hysteresis: frames above `low_threshold`, whose peak exceeds `threshold`.

    With execution by window, a frame counts toward the peak only if its window is tagged with the class.
    """

    def __init__(self, spec: ModelSpec, on_end: ProposalHandler | None = None) -> None:
        self._on_end = on_end
        self._spec = spec
        self._score_count = spec.score_count
        self._has_tags = spec.execution is Execution.BY_WINDOW
        self._frame_count = 0
        self._low_thresholds = np.array([rule.low_threshold for rule in spec.decoding], np.float32)
        self._tag_thresholds = np.array([rule.tag_threshold for rule in spec.decoding], np.float32)
        self._thresholds = np.array([rule.threshold for rule in spec.decoding], np.float32).tolist()
        self._segments: dict[int, _Segment] = {}  # by class index

    def push(self, scores: bytes | bytearray) -> list[Event]:
        """Process float32 scores of shape `(frames, score_count)`, and return the events that have ended."""
        table = np.frombuffer(scores, np.float32).reshape(-1, self._score_count)
        is_active = table[:, : len(self._thresholds)] > self._low_thresholds
        first_frame = self._frame_count
        self._frame_count += len(table)
        decoding = self._spec.decoding
        ended = []
        for index, start, end, peak in self._find_runs(table, is_active) if is_active.any() else ():
            segment = self._segments.get(index)
            if segment and first_frame + start - segment.end <= decoding[index].max_gap_frames:
                segment.end = first_frame + end
                segment.peak = max(segment.peak, peak)
                continue
            if segment:
                ended += self._end_segment(index, segment)
            self._segments[index] = _Segment(first_frame + start, first_frame + end, peak)
        for index, segment in list(self._segments.items()):
            if self._frame_count - segment.end > decoding[index].max_gap_frames:
                ended += self._end_segment(index, self._segments.pop(index))
        return ended

    def close(self) -> list[Event]:
        """End the events in progress, and return them."""
        events = [event for item in self._segments.items() for event in self._end_segment(*item)]
        self._segments = {}
        return events

    def skip_idle_frames(self, scores: bytes | bytearray) -> int:
        """Process the leading frames of `scores` in which no segment is open, and return their count."""
        if self._segments:
            return 0
        table = np.frombuffer(scores, np.float32).reshape(-1, self._score_count)
        index = (table > self._low_thresholds).tobytes().find(1)
        count = len(table) if index < 0 else index // self._score_count
        self._frame_count += count
        return count

    def list_spans(self) -> list[tuple[tuple[int, int], int, int]]:
        """Return the key, start and end of each open segment."""
        return [
            ((segment.start, index), segment.start, segment.end) for index, segment in self._segments.items()
        ]

    def get_proposal(self, key: tuple[int, int]) -> Proposal:
        """Return the open segment that has a key from `list_spans`."""
        return self._segments[key[1]].to_proposal(key[1])

    @property
    def active(self) -> list[Event]:
        """The events in progress that already pass their class's threshold and minimum length."""
        return [event for item in self._segments.items() for event in self._create_events(*item)]

    def _find_runs(self, table: np.ndarray, is_active: np.ndarray) -> list[tuple[int, int, int, float]]:
        """Return the class index, start, end and peak of each run of consecutive active frames."""
        class_count = len(self._thresholds)
        is_counted = is_active
        if self._has_tags:
            is_counted = is_active & (table[:, class_count:] > self._tag_thresholds)
        # One pass serves all classes: they are concatenated, with a zero before and after each.
        stride = len(table) + 1
        flat = np.zeros((2, class_count * stride + 1), np.float32)
        by_class = flat[:, 1:].reshape(2, class_count, stride)[..., :-1]
        by_class[0] = is_active.T
        by_class[1] = (table[:, :class_count] * is_counted).T
        edges = (flat[0, 1:] != flat[0, :-1]).nonzero()[0]
        peaks = np.maximum.reduceat(flat[1, 1:], edges[::2]).tolist()
        indices = edges.tolist()
        return [
            (start // stride, start % stride, end % stride, peak)
            for start, end, peak in zip(indices[::2], indices[1::2], peaks, strict=True)
        ]

    def _end_segment(self, index: int, segment: _Segment) -> list[Event]:
        return (
            self._on_end(segment.to_proposal(index)) if self._on_end else self._create_events(index, segment)
        )

    def _create_events(self, index: int, segment: _Segment) -> list[Event]:
        """Return the segment as one event, or none if it fails its class's threshold or minimum length."""
        spec = self._spec
        frame_count = segment.end - segment.start
        if segment.peak <= self._thresholds[index] or frame_count < spec.decoding[index].min_frames:
            return []
        frame_s = spec.frame_s
        return [Event(spec.labels[index], segment.start * frame_s, segment.end * frame_s, segment.peak)]
