"""Places decoded frames at the times that their timestamps give, and records the spans that are lost."""

from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import av

from tfsed.audio.blocks import LOSSY_SAMPLE_FORMAT
from tfsed.audio.damage import LostSpan
from tfsed.audio.decoders.base import EXACT_TOLERANCE_S, TrackDecoder

# Silence costs as much to process as sound, so a small file must not be able to ask for much of it.
MAX_SILENCE_S = 3600.0
MAX_SILENCE_PER_DECODED_S = 100
_LOOKAHEAD_S = 0.5  # A deviation that ends within this time is jitter.
_MAX_LOOKAHEAD_FRAMES = 64
_DAMAGE_WINDOW_S = 1.0  # The gap that damage causes may show only some frames later.
_MAX_OVERLAP_S = 0.5  # A larger step backwards is a reset of the timestamps.
_MAX_OVERLAP_RATIO = 0.02
_MIN_SPAN_DISTANCE_S = 0.25
_PREROLL_S = 0.5  # A lossy decoder needs earlier packets before its output is valid.
_MIN_SEEK_S = 3.0


class TimestampJumpError(Exception):
    """The gaps in a file exceed the limit on silence."""


class _PendingFrame(NamedTuple):
    frame: av.AudioFrame
    time: float | None
    follows_damage: bool


class FrameAligner:
    """Joins the frames of one or more decoders into one timeline.

    Attributes:
        position_s: The time at which the output so far ends.
        decoded_s: How much of that is decoded audio.
        lost_spans: The spans that damage has destroyed so far.
    """

    def __init__(self) -> None:
        self.position_s = 0.0
        self.decoded_s = 0.0
        self.lost_spans: list[LostSpan] = []
        self._offset_s = 0.0  # A timestamp, less this, is a position.
        self._silence_s = 0.0
        self._overlap_s = 0.0
        self._damage_until_s = -1.0
        self._pending: deque[_PendingFrame] = deque()

    def align(self, decoder: TrackDecoder, start_s: float = 0.0) -> Iterator[av.AudioFrame | float]:
        """Yield the decoder's frames, and between them the seconds to insert (> 0) or to drop (< 0).

        Args:
            decoder: The source of the frames.
            start_s: The position before which frames may be skipped. Seconds to insert stand in for them.
        """
        frames = decoder.decode_frames()
        first = next(frames, None)
        if first is None:
            return
        self._offset_s = decoder.get_origin(first[1] or 0.0) - self.position_s
        if start_s > _MIN_SEEK_S and decoder.seek(start_s - _PREROLL_S + self._offset_s):
            # Frames that were decoded before the seek took effect are skipped too.
            min_time = start_s - 2 * _PREROLL_S + self._offset_s
            first = next((item for item in frames if item[1] is not None and item[1] >= min_time), None)
            if first is None or first[1] is None:
                self.decoded_s += start_s  # The track has audio, but it ends earlier.
                return
            skipped_s = first[1] - self._offset_s - self.position_s
            self.position_s += skipped_s
            self.decoded_s += skipped_s
            yield skipped_s
        for frame, time in chain([first], frames):
            is_suspect = self._pending or decoder.has_error or self.position_s < self._damage_until_s
            if is_suspect or (
                time is not None and abs(time - self._offset_s - self.position_s) > decoder.tolerance_s
            ):
                self._pending.append(_PendingFrame(frame, time, decoder.pop_damage()))
                yield from self._release_pending(decoder, is_final=False)
            else:
                duration_s = frame.samples / frame.rate
                self.position_s += duration_s
                self.decoded_s += duration_s
                yield frame
        yield from self._release_pending(decoder, is_final=True)

    def check_end(self, decoder: TrackDecoder) -> None:
        """Record a lost span if the track that has just been aligned is truncated."""
        if decoder.is_truncated(self.position_s + self._offset_s):
            stated_end = decoder.get_stated_end()
            self.add_lost_span(None if stated_end is None else stated_end - self._offset_s)

    def add_lost_span(self, end_s: float | None) -> None:
        """Record a lost span from the current position to `end_s`, or to an unknown end."""
        start_s = self.position_s
        if end_s is not None and end_s <= start_s:
            end_s = None
        if (
            self.lost_spans
            and start_s - (self.lost_spans[-1].end or self.lost_spans[-1].start) < _MIN_SPAN_DISTANCE_S
        ):
            start_s = self.lost_spans.pop().start
        self.lost_spans.append(LostSpan(start_s, end_s))

    def _release_pending(self, decoder: TrackDecoder, *, is_final: bool) -> Iterator[av.AudioFrame | float]:
        while self._pending:
            frame, _, follows_damage = self._pending[0]
            if follows_damage:
                self._damage_until_s = self.position_s + _DAMAGE_WINDOW_S
            is_damaged = self.position_s < self._damage_until_s
            tolerance_s = EXACT_TOLERANCE_S if is_damaged else decoder.tolerance_s
            deviation_s, is_confirmed = self._measure_deviation(tolerance_s)
            if deviation_s and not (is_confirmed or is_final):
                return
            self._pending.popleft()
            duration_s = frame.samples / frame.rate
            if deviation_s > 0 and is_damaged and frame.format.name == LOSSY_SAMPLE_FORMAT:
                # The frame depends on lost ones, or is itself damage that happened to decode.
                yield from self._fill_gap(deviation_s + duration_s, decoder, is_damaged=True)
                continue
            if deviation_s > 0:
                yield from self._fill_gap(deviation_s, decoder, is_damaged=is_damaged)
            elif deviation_s < 0:
                yield from self._remove_overlap(-deviation_s)
            self.position_s += duration_s
            self.decoded_s += duration_s
            yield frame

    def _measure_deviation(self, tolerance_s: float) -> tuple[float, bool]:
        """Return the deviation that all pending frames share, or 0, and whether they fill the lookahead."""
        if self._pending[0].time is None:
            return 0.0, True
        deviations = []
        elapsed_s = 0.0
        for frame, time, _ in self._pending:
            if time is not None:
                deviations.append(time - self._offset_s - self.position_s - elapsed_s)
                if abs(deviations[-1]) <= tolerance_s or deviations[-1] * deviations[0] < 0:
                    return 0.0, True
            elapsed_s += frame.samples / frame.rate
        is_confirmed = elapsed_s >= _LOOKAHEAD_S or len(self._pending) >= _MAX_LOOKAHEAD_FRAMES
        return min(deviations, key=abs), is_confirmed

    def _fill_gap(self, gap_s: float, decoder: TrackDecoder, *, is_damaged: bool) -> Iterator[float]:
        if decoder.allows_clock_jumps and gap_s > MAX_SILENCE_S:
            self._offset_s += gap_s
            return
        if self._silence_s + gap_s > MAX_SILENCE_S + MAX_SILENCE_PER_DECODED_S * self.decoded_s:
            raise TimestampJumpError(
                f"its timestamps jump by {gap_s:,.0f} s, which is past the limit on gaps"
            )
        if is_damaged:
            self.add_lost_span(self.position_s + gap_s)
        self._silence_s += gap_s
        self.position_s += gap_s
        yield gap_s

    def _remove_overlap(self, overlap_s: float) -> Iterator[float]:
        """Drop a little audio to follow a drifting clock. Never drop much: follow the samples then."""
        is_restart = self.position_s - overlap_s < _LOOKAHEAD_S / 5 < self.position_s
        allowance_s = _MAX_OVERLAP_S + _MAX_OVERLAP_RATIO * self.decoded_s - self._overlap_s
        if is_restart or overlap_s > min(_MAX_OVERLAP_S, allowance_s):
            self._offset_s -= overlap_s
            return
        self._overlap_s += overlap_s
        self.position_s -= overlap_s
        yield -overlap_s
