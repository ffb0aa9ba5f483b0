"""What the streaming stage passes to the verifier."""

from collections.abc import Callable
from typing import NamedTuple

from tfsed.events import Event


class Proposal(NamedTuple):
    """A decoder's segment: the frames from `start` up to, but not including, `end`."""

    key: tuple[int, int]  # the same for as long as the segment is open
    start: int
    end: int
    scores: dict[int, float]  # from 0 to 1, for each class index that it may have


# Takes a segment that has ended, and returns it as one event or as none.
ProposalHandler = Callable[[Proposal], list[Event]]
