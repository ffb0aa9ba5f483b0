"""An MQTT broker's address and login."""

import os
import re
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote

from tfsed.audio.sources.stream_url import ADDRESS_PATTERN, LOGIN_PATTERN
from tfsed.errors import TfsedError

PASSWORD_VARIABLE = "TFSED_MQTT_PASSWORD"
_URL = re.compile(
    rf"mqtt(?P<tls>s?)://{LOGIN_PATTERN}{ADDRESS_PATTERN}(?:/(?P<name>[\w.-]*))?", re.IGNORECASE
)


@dataclass(frozen=True)
class Broker:
    """Where to publish. `name` stands in topics for a listener that has no name of its own."""

    host: str
    port: int = 1883
    uses_tls: bool = False
    name: str | None = None
    user: str | None = None
    password: str | None = field(default=None, repr=False)

    @classmethod
    def from_url(cls, url: str) -> Self:
        """Parse a broker's URL. An error never quotes it.

        Args:
            url: `mqtt://[user[:password]@]host[:port][/name]`, or `mqtts://` for TLS. If it has no password,
                the environment variable `TFSED_MQTT_PASSWORD` is used.

        Returns:
            The broker.
        """
        match = _URL.fullmatch(url.strip())
        if not match or not 0 < int(match["port"] or 1) < 65536:
            raise TfsedError(
                "the MQTT URL must look like mqtt://[user[:password]@]host[:port][/name], or mqtts://..."
            )
        return cls(
            host=match["host"].strip("[]"),
            port=int(match["port"] or (8883 if match["tls"] else 1883)),
            uses_tls=bool(match["tls"]),
            name=match["name"] or None,
            user=match["user"] and unquote(match["user"]),
            password=unquote(match["password"]) if match["password"] else os.environ.get(PASSWORD_VARIABLE),
        )
