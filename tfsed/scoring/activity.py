"""Counting the segments or frames in which each class is active, without rasterizing the events."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tfsed.events import Event

# Maps onsets and offsets in seconds to the index of the first cell covered, and of the one after the last.
Grid = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def create_segment_grid(segment_s: float) -> Grid:
    """Create a grid on which an event covers every segment that it intersects."""
    return lambda onsets, offsets: (np.floor(onsets / segment_s), np.ceil(offsets / segment_s))


def create_frame_grid(frame_s: float) -> Grid:
    """Create a grid on which an event covers the frames whose centers it contains."""

    def find_next_center(times: np.ndarray) -> np.ndarray:
        frames = np.floor(times / frame_s)
        return frames + (frame_s / 2 + frames * frame_s < times)

    return lambda onsets, offsets: (find_next_center(onsets), find_next_center(offsets))


class Activity(NamedTuple):
    """Counts of cells. The first axis is: true positives, active in the reference, detected.

    Attributes:
        classes: Shape (3, class count).
        background: Shape (3,), for the cells in which no class is active.
        errors: The sum of substitutions, deletions and insertions.
    """

    classes: np.ndarray
    background: np.ndarray
    errors: int


def count_activity(
    reference: Sequence[Sequence[Event]],
    detected: Sequence[Sequence[Event]],
    durations_s: Sequence[float],
    labels: Sequence[str],
    grid: Grid,
) -> Activity:
    """Count the active cells of a grid.

    Args:
        reference: The reference events of each recording.
        detected: The detected events of each recording, in the same order.
        durations_s: The duration of each recording in seconds, in the same order.
        labels: All labels of the events, in the order of the result's columns.
        grid: A segment grid or a frame grid.

    Returns:
        The counts, summed over the recordings.
    """
    cell_counts = grid(np.zeros(len(durations_s)), np.array(durations_s, float))[1].astype(np.int64)
    first_cells = np.cumsum(cell_counts) - cell_counts
    total_count = int(cell_counts.sum())
    class_indices = {label: index for index, label in enumerate(labels)}
    class_stride = total_count + 1

    def to_intervals(table: Sequence[Sequence[Event]]) -> np.ndarray:
        """Concatenate the recordings on one axis, which repeats for each class."""
        events = [event for events in table for event in events]
        recordings = np.repeat(np.arange(len(table)), [len(events) for events in table])
        cells = grid(np.array([e.onset for e in events]), np.array([e.offset for e in events]))
        class_starts = class_stride * np.array([class_indices[event.label] for event in events], np.int64)
        return (
            np.clip(cells, 0, cell_counts[recordings]).astype(np.int64)
            + first_cells[recordings]
            + class_starts
        )

    intervals, reference_depth, detected_depth = _overlay_intervals(
        to_intervals(reference), to_intervals(detected)
    )
    in_reference = reference_depth > 0
    in_detected = detected_depth > 0
    sizes = intervals[1] - intervals[0]
    masks = (in_reference & in_detected, in_reference, in_detected)
    classes = np.array(
        [np.bincount(intervals[0] // class_stride, sizes * mask, len(labels)) for mask in masks]
    )
    # With all classes on one axis, the depth is the count of active classes.
    intervals, reference_depth, detected_depth = _overlay_intervals(
        intervals[:, in_reference] % class_stride, intervals[:, in_detected] % class_stride
    )
    sizes = intervals[1] - intervals[0]
    depths = (reference_depth + detected_depth, reference_depth, detected_depth)
    background = np.array([total_count - sizes[depth > 0].sum() for depth in depths])
    errors = int(sizes @ np.maximum(reference_depth, detected_depth) - classes[0].sum())
    return Activity(classes, background, errors)


def _overlay_intervals(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Split two sets of intervals, shaped (2, n), at every boundary. Return the parts and the depths."""
    boundaries = np.sort(np.concatenate([first, second], axis=1), axis=None)

    def compute_depth(intervals: np.ndarray) -> np.ndarray:
        started, ended = (np.searchsorted(np.sort(ends), boundaries[:-1], side="right") for ends in intervals)
        return started - ended

    return np.array([boundaries[:-1], boundaries[1:]]), compute_depth(first), compute_depth(second)
