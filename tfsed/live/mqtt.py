"""Publishing events to an MQTT broker, with a Home Assistant sensor for each class."""

import logging
import math
import sys
import threading
import time
from collections import deque
from collections.abc import Sequence

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from tfsed.audio.sources.connection_errors import describe_connection_error
from tfsed.live.broker import Broker
from tfsed.live.event_tracker import EventMessage
from tfsed.live.observer import Observer
from tfsed.live.topics import Topics, to_topic_level

MAX_PENDING_MESSAGES = 1000
TIMEOUT_S = 3.0
_SHORT_SESSION_S = 5.0
_logger = logging.getLogger(__name__)


class MqttPublisher(Observer):
    """Publishes one listener's events. It reconnects in the background, and queues events meanwhile.

    Args:
        broker: Where to publish.
        name: The listener's name, in topics and in Home Assistant.
        labels: The classes that get a sensor. Other sensors that this name had are removed.
    """

    def __init__(self, broker: Broker, name: str, labels: Sequence[str]) -> None:
        self._broker = broker
        self._name = name
        self._description = f"the MQTT broker at {broker.host}"
        self._topics = Topics(name)
        self._labels = {to_topic_level(label): label for label in labels}
        self._open_event_counts = dict.fromkeys(self._labels, 0)
        self._is_online = False
        self._state_lock = threading.Lock()  # Keeps a reconnection from publishing an outdated state.
        self._pending: deque[MQTTMessageInfo] = deque()
        self._dropped_count = 0
        self._is_dropping = False
        self._logged_errors: set[str] = set()  # Of the current outage.
        self._connect_time = -math.inf
        self._first_attempt_done = threading.Event()
        # With a fixed client ID, the broker ends a dead session as soon as the listener reconnects.
        # Otherwise that session's will would later mark the running listener offline.
        self._client = client = Client(CallbackAPIVersion.VERSION2, client_id=self._topics.device_id)
        if broker.user:
            client.username_pw_set(broker.user, broker.password)
        if broker.uses_tls:
            client.tls_set()
        client.will_set(self._topics.status, "offline", retain=True)
        client.reconnect_delay_set(1, 10)
        client.on_connect = self._on_connect
        # Paho calls this while it handles the error.
        client.on_connect_fail = lambda *_: self._log_error(describe_connection_error(sys.exception()))
        client.on_disconnect = self._on_disconnect
        client.on_message = self._on_discovery_message

    @property
    def is_congested(self) -> bool:
        return self._count_pending() > MAX_PENDING_MESSAGES // 2 and self._client.is_connected()

    def open(self) -> None:
        self._client.connect_async(self._broker.host, self._broker.port)
        self._client.loop_start()
        if not self._first_attempt_done.wait(TIMEOUT_S):
            self._log_error(f"has not answered in {TIMEOUT_S:g} s")

    def on_event(self, message: EventMessage) -> None:
        if self._count_pending() < MAX_PENDING_MESSAGES:
            self._is_dropping = False
            self._publish_reliably(self._topics.event, message.to_json())
        else:
            if not self._is_dropping:
                _logger.warning(
                    "%d messages from %s are waiting for %s, so newer ones are dropped",
                    MAX_PENDING_MESSAGES,
                    self._name,
                    self._description,
                )
            self._is_dropping = True
            self._dropped_count += 1
        level = to_topic_level(message.event.label)
        with self._state_lock:
            self._open_event_counts[level] += 1 if message.state == "start" else -1
            self._publish_state(level)

    def on_status(self, is_online: bool) -> None:
        with self._state_lock:
            self._is_online = is_online
            self._publish_status()

    def close(self) -> bool:
        self.on_status(False)
        self._wait_for_pending()
        undelivered_count = self._count_pending() + self._dropped_count
        if self._client.is_connected() and not self._pending:
            # Messages are handled in order, so this acknowledgment covers the final states too.
            self._publish_reliably(self._topics.status, "offline", retain=True)
            self._wait_for_pending()
        self._client.on_disconnect = None
        self._client.on_connect_fail = None
        self._client.disconnect()
        # `loop_stop` waits for a connection attempt in progress, which can take a minute.
        stopper = threading.Thread(target=self._client.loop_stop, daemon=True)
        stopper.start()
        stopper.join(1.0)
        if undelivered_count:
            _logger.warning(
                "%d messages from %s were not delivered to %s",
                undelivered_count,
                self._name,
                self._description,
            )
        return not undelivered_count

    def _publish_reliably(self, topic: str, payload: str, *, retain: bool = False) -> None:
        info = self._client.publish(topic, payload, qos=1, retain=retain)
        info.rc = MQTTErrorCode.MQTT_ERR_SUCCESS  # Paho queues it while offline, but would not track it.
        self._pending.append(info)

    def _count_pending(self) -> int:
        while self._pending and self._pending[0].is_published():
            self._pending.popleft()
        return len(self._pending)

    def _wait_for_pending(self) -> None:
        """Wait until every message is acknowledged, or none has been for `TIMEOUT_S`."""
        while self._count_pending():
            self._pending[0].wait_for_publish(TIMEOUT_S)
            if not self._pending[0].is_published():
                return

    def _on_connect(
        self, client: Client, _data: object, _flags: object, reason: ReasonCode, _properties: object
    ) -> None:
        if reason.is_failure:
            self._log_error(f"refused the connection ({reason})")
            return
        if self._logged_errors:
            _logger.info("%s has connected to %s", self._name, self._description)
        self._logged_errors.clear()
        self._connect_time = time.monotonic()
        client.subscribe(self._topics.get_discovery_topic("+"))
        with self._state_lock:  # A broker that has restarted may have lost its retained messages.
            self._publish_status()
            for level in self._labels:
                self._publish_sensor(level)
        self._first_attempt_done.set()

    def _on_disconnect(self, *_: object) -> None:
        if self._logged_errors:
            return
        if time.monotonic() - self._connect_time < _SHORT_SESSION_S:
            self._log_error("dropped the connection, as it does if two listeners have the same name")
        else:
            self._log_error("dropped the connection")

    def _on_discovery_message(self, client: Client, _data: object, message: MQTTMessage) -> None:
        level = message.topic.split("/")[-2]
        if level in self._labels:
            if not message.payload:  # Home Assistant clears these topics when the device is deleted.
                with self._state_lock:
                    self._publish_sensor(level)
        elif message.retain:  # An earlier run had this class.
            client.publish(message.topic, "", retain=True)
            client.publish(self._topics.get_state_topic(level), "", retain=True)

    def _log_error(self, reason: str) -> None:
        """Log each cause once in an outage."""
        if reason not in self._logged_errors:
            self._logged_errors.add(reason)
            _logger.warning("%s %s; %s is trying again", self._description, reason, self._name)
        self._first_attempt_done.set()

    def _publish_sensor(self, level: str) -> None:
        sensor = self._topics.format_sensor(self._labels[level])
        self._client.publish(self._topics.get_discovery_topic(level), sensor, retain=True)
        self._publish_state(level)

    def _publish_state(self, level: str) -> None:
        """States are not queued during an outage, since an old one would trigger automations late."""
        state = "ON" if self._open_event_counts[level] else "OFF"
        self._client.publish(self._topics.get_state_topic(level), state, retain=True)

    def _publish_status(self) -> None:
        self._client.publish(self._topics.status, "online" if self._is_online else "offline", retain=True)
