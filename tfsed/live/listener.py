"""The loop that carries one source's audio through a detector to its observers."""

import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING

from tfsed.audio.sources import AudioSource, Disconnection
from tfsed.live.audio_queue import AudioQueue
from tfsed.live.event_tracker import EventMessage, EventTracker
from tfsed.live.health import HealthMonitor
from tfsed.live.observer import Observer

if TYPE_CHECKING:
    from tfsed.runtime.detector import Detector

POLL_INTERVAL_S = 0.1


@dataclass(frozen=True)
class Listener:
    """A source and the detector that processes it.

    Attributes:
        detector: The model, with its classes and thresholds.
        source: The audio.
        name: Identifies the source in event messages, MQTT topics and clips.
        channel: The index of the only channel to process. By default the channels are mixed.
        observers: Receive the results of this listener alone.
    """

    detector: "Detector"
    source: AudioSource
    _: KW_ONLY
    name: str | None = None
    channel: int | None = None
    observers: Sequence[Observer] = ()

    def run(self, observers: Sequence[Observer] = (), stop: threading.Event | None = None) -> bool:
        """Process audio in this thread until the source ends or fails, or `stop` is set.

        Open events are ended in every case, and a source's error is raised after that.

        Args:
            observers: Receive the results, after the listener's own.
            stop: Set it from another thread to stop.

        Returns:
            Whether every observer delivered all its output.
        """
        observers = [*self.observers, *observers]
        delivered: list[bool] = []
        with ExitStack() as stack:
            queue = stack.enter_context(AudioQueue(self.source))
            for observer in observers:
                observer.open()
                stack.callback(lambda observer: delivered.append(observer.close()), observer)
            self._process_queue(queue, observers, stop or threading.Event())
        return all(delivered)

    def _process_queue(self, queue: AudioQueue, observers: Sequence[Observer], stop: threading.Event) -> None:
        def send_messages(messages: list[EventMessage]) -> None:
            for message in messages:
                for observer in observers:
                    observer.on_event(message)

        def send_status(is_online: bool) -> None:
            for observer in observers:
                observer.on_status(is_online)

        tracker = EventTracker(self.detector, channel=self.channel, source=self.name)
        health = HealthMonitor(self.source, send_status)
        try:
            while not stop.is_set():
                for observer in observers:
                    observer.check_error()
                if any(observer.is_congested for observer in observers) and not self.source.is_live:
                    time.sleep(POLL_INTERVAL_S)
                    continue
                try:
                    item = queue.get(POLL_INTERVAL_S)
                except EOFError:
                    break
                if item is None:
                    health.record_timeout()
                elif isinstance(item, Disconnection):
                    send_messages(tracker.finish())
                    health.record_outage()
                else:
                    health.record_chunk(item, queue.dropped_s)
                    send_messages(tracker.push(item))
                    assert tracker.stream
                    for observer in observers:
                        observer.on_audio(item, tracker.stream)
        finally:
            health.log_loss(queue.dropped_s)
            send_messages(tracker.finish())
