"""Errors at the level of events: misses, false alarms and substitutions."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from tfsed.events import Event
from tfsed.scoring.matching import group_indices_by_label


class DetectionError(NamedTuple):
    """A miss has no `detected`, a false alarm has no `reference`, and a substitution has both."""

    recording: str
    reference: Event | None
    detected: Event | None

    @property
    def event(self) -> Event:
        """The reference event if there is one, else the detection."""
        return next(filter(None, (self.reference, self.detected)))

    @property
    def severity(self) -> float:
        """The duration in seconds, times the detection's score."""
        return (self.event.offset - self.event.onset) * (self.detected.score if self.detected else 1.0)


class _OverlapIndex:
    """Finds an overlapping event among those at `indices`, which are in order of onset."""

    def __init__(self, events: Sequence[Event], indices: Sequence[int]) -> None:
        self._onsets = [events[index].onset for index in indices]
        self._max_offsets = list(accumulate(((events[index].offset, index) for index in indices), max))

    def find(self, event: Event) -> int | None:
        started_count = bisect_left(self._onsets, event.offset)
        offset, index = self._max_offsets[started_count - 1] if started_count else (0.0, None)
        return index if offset > event.onset else None


def find_misses_and_false_alarms(
    reference: Sequence[Event], detected: Sequence[Event], onset_pairs: Sequence[tuple[int, int]]
) -> tuple[list[Event], list[Event]]:
    """Return the events of each side that neither match nor overlap one of their class, in order of onset."""
    misses = _find_unmatched(reference, detected, {index for index, _ in onset_pairs})
    false_alarms = _find_unmatched(detected, reference, {index for _, index in onset_pairs})
    return misses, false_alarms


def _find_unmatched(events: Sequence[Event], others: Sequence[Event], matched: set[int]) -> list[Event]:
    other_indices = group_indices_by_label(others)
    unmatched = []
    for label, indices in group_indices_by_label(events).items():
        overlaps = _OverlapIndex(others, other_indices[label])
        unmatched += [events[i] for i in indices if i not in matched and overlaps.find(events[i]) is None]
    return sorted(unmatched, key=lambda event: event.onset)


def create_detection_errors(
    recording: str, misses: Sequence[Event], false_alarms: Sequence[Event]
) -> list[DetectionError]:
    """List a recording's errors. A miss and a false alarm that overlap are one substitution."""
    overlaps = _OverlapIndex(false_alarms, range(len(false_alarms)))
    substitutes = [overlaps.find(event) for event in misses]
    errors = [
        DetectionError(recording, event, None if index is None else false_alarms[index])
        for event, index in zip(misses, substitutes, strict=True)
    ]
    used = set(substitutes)
    return errors + [
        DetectionError(recording, None, event) for i, event in enumerate(false_alarms) if i not in used
    ]
