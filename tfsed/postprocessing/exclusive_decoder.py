"""Decoding softmax scores into events that never overlap. `export/README.md` specifies the algorithm."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import add
from typing import Any

from tfsed.events import Event
from tfsed.model_file.spec import ModelSpec
from tfsed.postprocessing.proposal import Proposal, ProposalHandler

MIN_LABEL_TOTAL = 0.06  # the labels' scores must sum to more than this in an active frame
CERTAINTY_EXPONENT = 6


@dataclass(slots=True)
class _Segment:
    """The active frames from `start` up to, but not including, `end`."""

    start: int
    end: int
    sums: list[float]  # of each label's scores, followed by the "other sound" scores
    peak: float  # the maximum over frames of the labels' total score
    certainty: float  # the maximum over frames of 1 - background score
    top_class: int  # the argmax of `sums`

    def merge(self, end: int, sums: Sequence[float], peak: float, certainty: float, top_class: int) -> None:
        """Append a frame or a segment. It takes fields, so that a frame needs no `_Segment` of its own."""
        self.end = end
        self.sums = list(map(add, self.sums, sums))
        if top_class != self.top_class:
            self.top_class = self.sums.index(max(self.sums))
        if peak > self.peak:
            self.peak = peak
        if certainty > self.certainty:
            self.certainty = certainty

    @property
    def label_index(self) -> int:
        """The argmax of `sums`, excluding "other sound"."""
        return self.top_class if self.top_class < len(self.sums) - 1 else self.sums.index(max(self.sums[:-1]))

    @property
    def score(self) -> float:
        """The geometric mean of the peak and the labels' smoothed share of `sums`, scaled by the certainty.

        Ambience can resemble a class for seconds, but it seldom drives the background score as low as a
        real event does. The certainty therefore has a large exponent.
        """
        label_sum = sum(self.sums[:-1])
        geometric_mean = math.sqrt(self.peak * label_sum / (label_sum + self.sums[-1] + 1))
        return geometric_mean * self.certainty**CERTAINTY_EXPONENT

    def to_proposal(self, end: int) -> Proposal:
        """The top label gets `score`, and each other label a part of it, in proportion to its sum."""
        label_sums = self.sums[:-1]
        scale = self.score / max(label_sums)
        return Proposal(
            (self.start, 0), self.start, end, {i: scale * total for i, total in enumerate(label_sums)}
        )


def score_rows(spec: ModelSpec, rows: list[list[float]], frames_per_row: float) -> list[float]:
    """Estimate a segment's `Proposal.scores` from a sample of its frames' scores."""
    totals = [(1 - row[-1] - row[-2], row) for row in rows if row[-1] < spec.background_threshold]
    active = [(total, row) for total, row in totals if total > MIN_LABEL_TOTAL]
    if not active:
        return [0.0] * len(spec.labels)
    sums = [frames_per_row * sum(column) for column in zip(*(row[:-1] for _, row in active), strict=True)]
    certainty = 1 - min(row[-1] for _, row in active)
    return list(_Segment(0, 1, sums, max(active)[0], certainty, 0).to_proposal(1).scores.values())


class ExclusiveDecoder:
    """A streaming decoder in which a segment of active frames takes the label with the highest score sum.

    Once a segment's top class has `switch_evidence`, frames with another top class go into a candidate
    segment. The candidate is merged back if the first class returns, and starts a new event if it reaches
    `switch_evidence` too. "Other sound" competes like a class, so that adjacent noise is split off.
    """

    def __init__(self, spec: ModelSpec, on_end: ProposalHandler | None = None) -> None:
        self._on_end = on_end
        self._spec = spec
        self._score_count = spec.score_count
        self._max_gaps = [rule.max_gap_frames for rule in spec.decoding]
        self._frame_index = 0
        self._segment: _Segment | None = None
        self._candidate: _Segment | None = None

    def push(self, scores: bytes | bytearray) -> list[Event]:
        """Process float32 scores of shape `(frames, score_count)`, and return the events that have ended."""
        ended: list[Event] = []
        frame = self._frame_index
        background_threshold = self._spec.background_threshold
        score_count = self._score_count
        values: Any = memoryview(scores).cast("f")
        for index in range(score_count - 1, len(values), score_count):  # each frame's background score
            if (background := values[index]) < background_threshold and (
                label_total := 1 - background - values[index - 1]
            ) > MIN_LABEL_TOTAL:
                row = values[index + 1 - score_count : index].tolist()
                self._process_frame(frame, row, label_total, ended)
            elif segment := self._segment:
                gap = frame - (self._candidate or segment).end
                if gap >= self._max_gaps[segment.label_index]:
                    ended += self.close()
            frame += 1
        self._frame_index = frame
        return ended

    def close(self) -> list[Event]:
        """End the event in progress, and return it."""
        segment = self._segment
        events = self._end_segment(segment, (self._candidate or segment).end) if segment else []
        self._segment = self._candidate = None
        return events

    def skip_idle_frames(self, scores: bytes | bytearray) -> int:
        """Process the leading frames of `scores` in which no segment is open, and return their count."""
        if self._segment:
            return 0
        threshold = self._spec.background_threshold
        backgrounds: Any = memoryview(scores).cast("f")[self._score_count - 1 :: self._score_count]
        count = 0
        for background in backgrounds:
            if background < threshold:
                break
            count += 1
        self._frame_index += count
        return count

    def list_spans(self) -> list[tuple[tuple[int, int], int, int]]:
        """Return the key, start and end of the open segment, if there is one."""
        segment = self._segment
        return [((segment.start, 0), segment.start, (self._candidate or segment).end)] if segment else []

    def get_proposal(self, key: tuple[int, int]) -> Proposal:
        """Return the open segment that has a key from `list_spans`."""
        assert self._segment is not None
        return self._segment.to_proposal((self._candidate or self._segment).end)

    @property
    def active(self) -> list[Event]:
        """The event in progress, if it already passes its class's threshold and minimum length."""
        if self._segment is None:
            return []
        return self._create_events(self._segment, (self._candidate or self._segment).end)

    def _process_frame(self, frame: int, row: list[float], label_total: float, ended: list[Event]) -> None:
        """Add an active frame, whose `row` omits background. An event that it ends is appended to `ended`."""
        segment = self._segment
        candidate = self._candidate
        evidence = self._spec.switch_evidence
        top_class = row.index(max(row))
        certainty = label_total + row[-1]
        if segment is None:
            self._segment = _Segment(frame, frame + 1, row, label_total, certainty, top_class)
        elif top_class == segment.top_class or segment.sums[segment.top_class] < evidence:
            if candidate:
                segment.merge(
                    candidate.end, candidate.sums, candidate.peak, candidate.certainty, candidate.top_class
                )
                self._candidate = None
            segment.merge(frame + 1, row, label_total, certainty, top_class)
        elif candidate is None:
            self._candidate = _Segment(frame, frame + 1, row, label_total, certainty, top_class)
        else:
            candidate.merge(frame + 1, row, label_total, certainty, top_class)
            if candidate.top_class != segment.top_class and candidate.sums[candidate.top_class] >= evidence:
                ended += self._end_segment(segment, segment.end)
                self._segment = candidate
                self._candidate = None

    def _end_segment(self, segment: _Segment, end: int) -> list[Event]:
        return self._on_end(segment.to_proposal(end)) if self._on_end else self._create_events(segment, end)

    def _create_events(self, segment: _Segment, end: int) -> list[Event]:
        """Return the segment as one event, or none if it fails its class's threshold or minimum length."""
        spec = self._spec
        score = segment.score
        index = segment.label_index
        if score <= spec.decoding[index].threshold or end - segment.start < spec.decoding[index].min_frames:
            return []
        return [Event(spec.labels[index], segment.start * spec.frame_s, end * spec.frame_s, score)]
