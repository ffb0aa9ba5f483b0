"""The choice of an event decoder."""

from collections.abc import Iterable

from tfsed.events import Event
from tfsed.model_file.spec import ModelSpec
from tfsed.postprocessing.exclusive_decoder import ExclusiveDecoder
from tfsed.postprocessing.overlap_decoder import OverlapDecoder
from tfsed.postprocessing.proposal import ProposalHandler


def create_decoder(
    spec: ModelSpec, *, on_end: ProposalHandler | None = None
) -> ExclusiveDecoder | OverlapDecoder:
    """Create the streaming decoder for `spec.output_type`.

    Args:
        spec: The decoding parameters.
        on_end: Decides on each segment that ends, instead of the thresholds.

    Returns:
        A decoder. Its `push` takes float32 scores of shape `(frames, spec.score_count)` as bytes, and
        returns the events that have ended. `active` lists the events in progress, and `close` ends them.
    """
    return OverlapDecoder(spec, on_end) if spec.overlapping else ExclusiveDecoder(spec, on_end)


def extend_final_events(events: Iterable[Event], last_frame_end_s: float, duration_s: float) -> list[Event]:
    """Move each offset that equals `last_frame_end_s` to `duration_s`, the end of the audio."""
    return [
        event._replace(offset=duration_s) if event.offset == last_frame_end_s else event for event in events
    ]
