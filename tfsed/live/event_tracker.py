"""Turning chunks of streaming audio into messages that an event has started or ended."""

import json
from collections import deque
from datetime import datetime
from typing import TYPE_CHECKING, Literal, NamedTuple

from tfsed.annotations.writer import event_to_dict
from tfsed.events import Event
from tfsed.live.audio_queue import TimedChunk

if TYPE_CHECKING:
    from tfsed.runtime.detector import Detector
    from tfsed.runtime.stream import Stream

State = Literal["start", "end", "cancel"]
_CLOCK_HISTORY_S = 10.0


class EventMessage(NamedTuple):
    """A change in an event. Each `start` is followed by one `end` or, if it is retracted, one `cancel`.

    Attributes:
        state: `start`, `end` or `cancel`.
        event: With times in seconds on the source's timeline. The offset is final only in an `end`.
        epoch: The Unix time of second 0 of that timeline. All messages of one event have the same value.
        source: The listener's name, if it has one.
    """

    state: State
    event: Event
    epoch: float
    source: str | None = None

    def get_clock_time(self, time_s: float) -> datetime:
        """Return the aware local time of `time_s` on the source's timeline."""
        return datetime.fromtimestamp(self.epoch + time_s).astimezone()

    def to_json(self) -> str:
        """Return the line that `tfsed listen` prints and publishes."""
        onset_clock, offset_clock = (
            self.get_clock_time(time_s).isoformat(timespec="milliseconds")
            for time_s in (self.event.onset, self.event.offset)
        )
        fields: dict[str, object] = {"state": self.state, **event_to_dict(self.event)}
        fields |= {"onset_clock": onset_clock, "offset_clock": offset_clock}
        if self.state != "end":
            fields |= {"offset": None, "offset_clock": None}
        if self.source is not None:
            fields["source"] = self.source
        return json.dumps(fields)


def is_continuation(chunk: TimedChunk, previous: TimedChunk | None) -> bool:
    """Return whether `chunk` follows `previous` with no gap and in the same format."""
    return (
        previous is not None
        and chunk.start_s == previous.end_s
        and chunk.sample_rate == previous.sample_rate
        and chunk.samples.shape[1:] == previous.samples.shape[1:]
    )


class EventTracker:
    """Runs a detector over chunks. At a gap or a change of format, it ends open events and restarts.

    Attributes:
        stream: The detector's current stream, or None before the first chunk and after `finish`.
    """

    def __init__(
        self, detector: "Detector", *, channel: int | None = None, source: str | None = None
    ) -> None:
        self.stream: Stream | None = None
        self._detector = detector
        self._channel = channel
        self._source = source
        self._previous_chunk: TimedChunk | None = None
        self._stream_start_s = 0.0
        self._open_events: dict[tuple[str, float], EventMessage] = {}  # By label and onset in the stream.
        self._epochs: deque[tuple[float, float]] = deque()  # Each recent chunk's end, and its epoch.

    def push(self, chunk: TimedChunk) -> list[EventMessage]:
        """Process a chunk, and return the messages that it causes."""
        messages = []
        if self.stream is None or not is_continuation(chunk, self._previous_chunk):
            messages = self.finish()
            self.stream = self._detector.stream(sample_rate=chunk.sample_rate, channel=self._channel)
            self._stream_start_s = chunk.start_s
            self._epochs.clear()
        self._previous_chunk = chunk
        self._epochs.append((chunk.end_s, chunk.arrival_time - chunk.end_s))
        while self._epochs[0][0] < chunk.end_s - _CLOCK_HISTORY_S:
            self._epochs.popleft()
        ended_events = self.stream.push(chunk.samples)
        return messages + self._create_messages(ended_events, self.stream.active)

    def finish(self) -> list[EventMessage]:
        """End the open events, and return their messages."""
        stream = self.stream
        self.stream = None
        return self._create_messages(stream.flush(), []) if stream else []

    def _estimate_epoch(self, time_s: float) -> float:
        """Audio can arrive late but never early, so the least delayed chunk since `time_s` sets the clock."""
        return min((epoch for end_s, epoch in self._epochs if end_s >= time_s), default=self._epochs[-1][1])

    def _create_messages(self, ended_events: list[Event], active_events: list[Event]) -> list[EventMessage]:
        if not (ended_events or active_events or self._open_events):
            return []
        current_events = {event[:2]: event for event in ended_events + active_events}
        retracted_keys = [key for key in self._open_events if key not in current_events]
        messages = [self._open_events.pop(key)._replace(state="cancel") for key in retracted_keys]
        for key, event in current_events.items():
            shifted = event._replace(
                onset=self._stream_start_s + event.onset, offset=self._stream_start_s + event.offset
            )
            if key in self._open_events:
                message = self._open_events[key]._replace(event=shifted)
            else:
                message = EventMessage("start", shifted, self._estimate_epoch(shifted.onset), self._source)
                messages.append(message)
            self._open_events[key] = message
            if event in ended_events:
                messages.append(self._open_events.pop(key)._replace(state="end"))
        return messages
