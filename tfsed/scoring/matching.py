"""Maximum one-to-one matching of reference events with detected events."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence

from tfsed.errors import TfsedError
from tfsed.events import Event

MAX_CANDIDATES = 200
DEFAULT_OFFSET_RATIO = 0.5  # The default of sed_eval's `percentage_of_length`. DCASE Task 4 uses 0.2.


def group_indices_by_label(events: Sequence[Event]) -> dict[str, list[int]]:
    """Return the indices of each label's events, in order of onset. An absent label has an empty list."""
    indices = defaultdict(list)
    for index in sorted(range(len(events)), key=lambda index: events[index].onset):
        indices[events[index].label].append(index)
    return indices


def match_onsets(
    reference: Sequence[Event], detected: Sequence[Event], collar_s: float
) -> list[tuple[int, int]]:
    """Match events of one recording by label and onset.

    Args:
        reference: The reference events.
        detected: The detected events.
        collar_s: The largest difference between matching onsets, in seconds.

    Returns:
        As many pairs as possible of an index into `reference` and an index into `detected`.
    """
    pairs = []
    detected_indices = group_indices_by_label(detected)
    for label, reference_indices in group_indices_by_label(reference).items():
        # All collars are equally wide, so matching the earliest with the earliest is optimal.
        unmatched = detected_indices[label][::-1]
        for index in reference_indices:
            onset = reference[index].onset
            while unmatched and onset - detected[unmatched[-1]].onset > collar_s:
                unmatched.pop()
            if unmatched and detected[unmatched[-1]].onset - onset <= collar_s:
                pairs.append((index, unmatched.pop()))
    return pairs


def match_events(
    reference: Sequence[Event],
    detected: Sequence[Event],
    collar_s: float,
    offset_ratio: float = DEFAULT_OFFSET_RATIO,
) -> list[tuple[int, int]]:
    """Match events of one recording by label, onset and offset.

    Args:
        reference: The reference events.
        detected: The detected events.
        collar_s: The largest difference between matching onsets, in seconds.
        offset_ratio: Offsets may differ by `collar_s` or this fraction of the reference event's duration,
            whichever is larger.

    Returns:
        As many pairs as possible of an index into `reference` and an index into `detected`.
    """
    edges: dict[int, list[int]] = {}
    detected_indices = group_indices_by_label(detected)
    radius_s = collar_s + 1e-6  # The exact comparison follows the binary search.
    for label, reference_indices in group_indices_by_label(reference).items():
        onsets = [detected[index].onset for index in detected_indices[label]]
        for index in reference_indices:
            _, onset, offset, _ = reference[index]
            start = bisect_left(onsets, onset - radius_s)
            stop = bisect_right(onsets, onset + radius_s)
            if stop - start > MAX_CANDIDATES:
                raise TfsedError(
                    f"more than {MAX_CANDIDATES} {label!r} events start within the collar of {onset:g} s; "
                    "remove repeated rows, or use a smaller collar"
                )
            offset_collar_s = max(collar_s, offset_ratio * (offset - onset))
            edges[index] = [
                candidate
                for candidate in detected_indices[label][start:stop]
                if abs(detected[candidate].onset - onset) <= collar_s
                and abs(detected[candidate].offset - offset) <= offset_collar_s
            ]
    return _find_maximum_matching(edges)


def _find_maximum_matching(edges: dict[int, list[int]]) -> list[tuple[int, int]]:
    """Match a bipartite graph by a breadth-first search for an augmenting path from each left node."""
    right_by_left: dict[int, int] = {}
    left_by_right: dict[int, int] = {}
    exhausted: set[int] = set()  # The nodes that a failed search visited cannot lead to an unmatched node.
    for start in edges:
        parents: dict[int, int] = {}
        queue = [start]
        path_end = None
        for left in queue:
            unvisited = [right for right in edges[left] if right not in parents and right not in exhausted]
            parents |= dict.fromkeys(unvisited, left)
            path_end = next((right for right in unvisited if right not in left_by_right), None)
            if path_end is not None:
                break
            queue += [left_by_right[right] for right in unvisited]
        else:
            exhausted.update(parents)
        while path_end is not None:
            left = parents[path_end]
            previous_right = right_by_left.get(left)
            left_by_right[path_end] = left
            right_by_left[left] = path_end
            path_end = previous_right
    return list(right_by_left.items())
