"""A listener's MQTT topics, and their description for Home Assistant."""

import json
import re
import zlib


def to_topic_level(text: str) -> str:
    """Return `text` as one level of a topic. A checksum separates texts that would collide."""
    level = re.sub(r"[^A-Za-z0-9_-]", "_", text)
    return level if level == text else f"{level}_{zlib.crc32(text.encode(errors='replace')):08x}"


class Topics:
    """The topics of the listener called `name`. A `level` is `to_topic_level` of a label, or a wildcard."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._root = f"tfsed/{to_topic_level(name)}"
        self.device_id = f"tfsed_{to_topic_level(name)}"
        self.event = f"{self._root}/event"
        self.status = f"{self._root}/status"

    def get_state_topic(self, level: str) -> str:
        return f"{self._root}/sound/{level}"

    def get_discovery_topic(self, level: str) -> str:
        return f"homeassistant/binary_sensor/{self.device_id}/{level}/config"

    def format_sensor(self, label: str) -> str:
        """Return the discovery payload of a class's sensor."""
        level = to_topic_level(label)
        sensor = {
            "name": label,
            "unique_id": f"{self.device_id}_{level}",
            "device_class": "sound",
            "state_topic": self.get_state_topic(level),
            "availability_topic": self.status,
            "device": {"identifiers": [self.device_id], "name": f"tfsed {self._name}"},
        }
        return json.dumps(sensor)
