"""Running several listeners, each in its own thread, with MQTT and saved clips."""

import logging
import socket
import threading
import traceback
from collections.abc import Sequence

from tfsed.errors import TfsedError
from tfsed.live.broker import Broker
from tfsed.live.clip_recorder import ClipRecorder
from tfsed.live.clip_store import ClipStore
from tfsed.live.listener import POLL_INTERVAL_S, Listener
from tfsed.live.observer import Observer

_logger = logging.getLogger(__name__)


def listen(
    listeners: Sequence[Listener],
    observers: Sequence[Observer] = (),
    *,
    broker: Broker | None = None,
    clip_store: ClipStore | None = None,
    stop: threading.Event | None = None,
) -> bool:
    """Run listeners until all their sources have ended, or `stop` is set.

    A single listener's `TfsedError` is raised. Among several, it is logged and the others continue.

    Args:
        listeners: The sources and their detectors. Several must have distinct names.
        observers: Receive the results of every listener, from that listener's thread.
        broker: Where to publish events, with a Home Assistant device for each listener.
        clip_store: Where to save a clip of each event.
        stop: Set it from another thread or a signal handler to stop.

    Returns:
        Whether no listener failed and all output was delivered.
    """
    default_name = (broker and broker.name) or socket.gethostname().partition(".")[0]
    names = [listener.name or default_name for listener in listeners]
    if len(set(names)) < len(names):
        raise TfsedError(f"`listeners` must have distinct names. Received: {names}")
    shutdown = threading.Event()
    threads = []
    for listener, name in zip(listeners, names, strict=True):
        own_observers: list[Observer] = []
        if broker:
            from tfsed.live.mqtt import MqttPublisher

            own_observers.append(MqttPublisher(broker, name, listener.detector.labels))
        if clip_store:
            own_observers.append(ClipRecorder(clip_store, name, channel=listener.channel))
        threads.append(_ListenerThread(listener, [*own_observers, *observers], shutdown, len(listeners) == 1))
    for thread in threads:
        thread.start()
    try:
        for thread in threads:
            # `stop` is polled, since a signal handler that set it during `stop.wait()` could deadlock.
            while thread.is_alive() and not (stop and stop.is_set()):
                thread.join(POLL_INTERVAL_S)
    finally:
        shutdown.set()
        for thread in threads:
            thread.join()
    for thread in threads:
        if thread.error:
            raise thread.error
    return all(thread.has_succeeded for thread in threads)


class _ListenerThread(threading.Thread):
    def __init__(
        self, listener: Listener, observers: list[Observer], shutdown: threading.Event, is_alone: bool
    ) -> None:
        super().__init__(name=listener.name, daemon=True)
        self.has_succeeded = False
        self.error: Exception | None = None
        self._listener = listener
        self._observers = observers
        self._shutdown = shutdown
        self._is_alone = is_alone

    def run(self) -> None:
        try:
            self.has_succeeded = self._listener.run(self._observers, self._shutdown)
        except Exception as error:
            # A resampler that these frames kept alive until exit would be reported as a leak.
            traceback.clear_frames(error.__traceback__)
            if isinstance(error, TfsedError) and not self._is_alone:
                _logger.error("stopped listening to %s: %s", self._listener.name, error)
            else:
                self.error = error
                self._shutdown.set()
