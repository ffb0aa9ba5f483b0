"""The interface through which a listener delivers its results."""

from typing import TYPE_CHECKING

from tfsed.live.audio_queue import TimedChunk
from tfsed.live.event_tracker import EventMessage

if TYPE_CHECKING:
    from tfsed.runtime.stream import Stream


class Observer:
    """Receives a listener's results. Override the methods that you need.

    They run in the listener's thread, so they must not block for long. An exception stops all listeners.
    """

    @property
    def is_congested(self) -> bool:
        """Whether output is piling up. While it is, a source that is not live is paused."""
        return False

    def open(self) -> None:
        """Called before any other method."""

    def check_error(self) -> None:
        """Raise any failure of background work. It is called often, even while no audio arrives."""

    def on_event(self, message: EventMessage) -> None:
        """An event started, ended or was canceled."""

    def on_audio(self, chunk: TimedChunk, stream: "Stream") -> None:
        """The detector has processed `chunk`, and `on_event` has been called with the results."""

    def on_status(self, is_online: bool) -> None:
        """Audio has started or stopped arriving."""

    def close(self) -> bool:
        """Called last. Returns whether all output was delivered."""
        return True
