"""Detection in streaming audio: all that `tfsed listen` does. MQTT is in `tfsed.live.mqtt`."""

from tfsed.live.broker import Broker
from tfsed.live.clip_store import ClipStore
from tfsed.live.config import ListenConfig, load_config
from tfsed.live.event_tracker import EventMessage
from tfsed.live.listener import Listener
from tfsed.live.observer import Observer
from tfsed.live.supervisor import listen

__all__ = [
    "Broker",
    "ClipStore",
    "EventMessage",
    "ListenConfig",
    "Listener",
    "Observer",
    "listen",
    "load_config",
]
