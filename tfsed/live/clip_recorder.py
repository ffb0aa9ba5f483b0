"""Cutting each event, with some context, out of streaming audio."""

import logging
from collections import deque
from typing import TYPE_CHECKING

import numpy as np

from tfsed.audio.preprocessor import AudioPreprocessor
from tfsed.audio.writer import to_pcm16
from tfsed.errors import TfsedError
from tfsed.live.audio_queue import TimedChunk
from tfsed.live.clip_store import ClipStore
from tfsed.live.event_tracker import EventMessage, is_continuation
from tfsed.live.observer import Observer

if TYPE_CHECKING:
    from tfsed.runtime.stream import Stream

CONTEXT_S = 0.5
MAX_CLIP_S = 30.0
_logger = logging.getLogger(__name__)


class ClipRecorder(Observer):
    """Saves one listener's events, each with 0.5 s either side, up to 30 s in all.

    Args:
        store: Where to save the clips.
        name: The listener's name, which each clip records as its site.
        channel: The index of the only channel to save. By default the channels are mixed.
    """

    def __init__(self, store: ClipStore, name: str, *, channel: int | None = None) -> None:
        self._store = store
        self._name = name
        self._channel = channel
        self._previous_chunk: TimedChunk | None = None
        self._downmixer: AudioPreprocessor | None = None
        self._sample_rate = 1
        self._blocks: deque[np.ndarray] = deque()  # The recent audio, as int16 mono.
        self._sample_count = 0
        self._start_s = 0.0  # Of the first block.
        self._unsaved: dict[tuple[str, float], EventMessage] = {}  # By label and onset.
        self._failure_count = 0
        self._is_failing = False

    def on_event(self, message: EventMessage) -> None:
        key = message.event[:2]
        if message.state == "cancel":
            self._unsaved.pop(key, None)
        elif message.state == "start" or key in self._unsaved:  # A long event is saved before it ends.
            self._unsaved[key] = message

    def on_audio(self, chunk: TimedChunk, stream: "Stream") -> None:
        if self._downmixer is None or not is_continuation(chunk, self._previous_chunk):
            self._flush(before_s=chunk.start_s)
            self._downmixer = AudioPreprocessor(chunk.sample_rate, chunk.sample_rate, channel=self._channel)
            self._sample_rate = chunk.sample_rate
            self._start_s = chunk.start_s
        self._previous_chunk = chunk
        self._append_block(self._downmixer.push(chunk.samples))
        end_s = self._start_s + self._sample_count / self._sample_rate
        for key, message in list(self._unsaved.items()):
            if _get_clip_span(message)[1] <= end_s:
                self._save_clip(self._unsaved.pop(key))
        while self._sample_count - len(self._blocks[0]) > (MAX_CLIP_S + CONTEXT_S) * self._sample_rate:
            sample_count = len(self._blocks.popleft())
            self._sample_count -= sample_count
            self._start_s += sample_count / self._sample_rate

    def on_status(self, is_online: bool) -> None:
        if not is_online:  # The rest of an ended event's context may never come.
            for key, message in list(self._unsaved.items()):
                if message.state == "end":
                    self._save_clip(self._unsaved.pop(key))

    def close(self) -> bool:
        self._flush(before_s=np.inf)
        if self._failure_count:
            _logger.warning("%d clips from %s were not saved", self._failure_count, self._name)
        return not self._failure_count

    def _append_block(self, samples: np.ndarray) -> None:
        self._blocks.append(to_pcm16(samples))
        self._sample_count += len(samples)

    def _flush(self, before_s: float) -> None:
        """Save the events that started before `before_s` with the audio that there is, and discard it."""
        if self._downmixer:
            self._append_block(self._downmixer.flush())
        for key, message in list(self._unsaved.items()):
            if message.event.onset < before_s:
                self._save_clip(self._unsaved.pop(key))
        self._downmixer = None
        self._blocks.clear()
        self._sample_count = 0

    def _save_clip(self, message: EventMessage) -> None:
        start, end = (
            max(round((time_s - self._start_s) * self._sample_rate), 0) for time_s in _get_clip_span(message)
        )
        # An event that is reported over 30 s after its onset gets the audio that is still held.
        samples = np.concatenate(self._blocks)[start : end or round(MAX_CLIP_S * self._sample_rate)]
        start_time = message.get_clock_time(self._start_s + start / self._sample_rate)
        try:
            self._store.add_clip(samples, self._sample_rate, message.event, self._name, start_time)
        except TfsedError as error:
            if not self._is_failing:
                _logger.warning("%s; still listening", error)
            self._is_failing = True
            self._failure_count += 1
        else:
            self._is_failing = False


def _get_clip_span(message: EventMessage) -> tuple[float, float]:
    start_s = message.event.onset - CONTEXT_S
    end_s = start_s + MAX_CLIP_S
    if message.state == "end":
        end_s = min(end_s, message.event.offset + CONTEXT_S)
    return start_s, end_s
