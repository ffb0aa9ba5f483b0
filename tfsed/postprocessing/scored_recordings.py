"""Frame scores with their reference events: the input of every threshold search."""

from dataclasses import dataclass
from typing import NamedTuple

from tfsed.events import Event
from tfsed.postprocessing.frame_scores import FrameScores


class ScoredRecording(NamedTuple):
    """A recording's frame scores and reference events."""

    frames: FrameScores
    events: list[Event]


@dataclass(frozen=True)
class ScoredValidationSet:
    """A model's scores on validation audio.

    Attributes:
        with_events: Synthesized scenes with reference events.
        without_events: Scenes synthesized from validation backgrounds and generated noise.
        recorded: Validation backgrounds and labeled recordings, unmodified.
    """

    with_events: list[ScoredRecording]
    without_events: list[ScoredRecording]
    recorded: list[ScoredRecording]
