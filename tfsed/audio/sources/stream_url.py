"""Parsing a stream's URL without ever showing its credentials."""

import re
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import quote, unquote

from tfsed.errors import TfsedError

PASSWORD_PLACEHOLDER = "{password}"
ADDRESS_PATTERN = r"(?P<host>[\w-]{1,63}(?:\.[\w-]{1,63})*\.?|\[[\da-f:]+\])(?::(?P<port>\d{1,5}))?"
# The login runs to the last @, so a password may contain any character.
LOGIN_PATTERN = r"(?:(?P<user>[^:]*)(?::(?P<password>.*))?@)?"
_DEFAULT_PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}
_SCHEME_PATTERN = r"(?P<scheme>rtsps?|https?)://"
_PATH_PATTERN = r"(?P<path>[/?].*)?"
_URL = re.compile(_SCHEME_PATTERN + LOGIN_PATTERN + ADDRESS_PATTERN + _PATH_PATTERN, re.IGNORECASE)
# Matches a URL whose last @ could also be part of its path or query.
_AMBIGUOUS_URL = re.compile(rf"{_SCHEME_PATTERN}(?:[^/?]*@)?{ADDRESS_PATTERN}[/?].*@", re.IGNORECASE)


@dataclass(frozen=True)
class StreamUrl:
    """An RTSP or HTTP URL. Some cameras take a password or token in the path, so that is secret too.

    Attributes:
        scheme: `rtsp`, `rtsps`, `http` or `https`.
        host: A name or an IP address.
        port: The URL's own, or the scheme's default.
        origin: The scheme, host and port, which are safe to show.
        secret: The whole URL, with its credentials.
    """

    scheme: str
    host: str
    port: int
    origin: str
    secret: str = field(repr=False)

    @classmethod
    def parse(cls, url: str, password: str | None = None) -> Self:
        """Validate a URL and add a password to it.

        Args:
            url: `scheme://[user[:password]@]host[:port][/path]`.
            password: Replaces `{password}` in `url`, and is the user's password if `url` gives none.

        Returns:
            The parsed URL.
        """
        url = url.strip()
        match = _URL.fullmatch(url)
        if not match or not url.isprintable() or not 0 < int(match["port"] or 1) < 65536:
            raise TfsedError(
                "a stream's URL must look like rtsp://[user[:password]@]host[:port][/path], "
                "or start with rtsps://, http:// or https://"
            )
        if _AMBIGUOUS_URL.match(url):
            raise TfsedError("a stream's URL is ambiguous: write each @ in its password or its path as %40")
        if password is None and PASSWORD_PLACEHOLDER in url:
            raise TfsedError(f"a stream's URL contains {PASSWORD_PLACEHOLDER}, but no password was given")
        login = ""
        if match["user"] is not None:
            login_password = password or ""
            if match["password"] and match["password"] != PASSWORD_PLACEHOLDER:
                login_password = unquote(match["password"])
            login = f"{_quote(unquote(match['user']))}:{_quote(login_password)}@"
        path = (match["path"] or "").replace(PASSWORD_PLACEHOLDER, _quote(password or "")).replace(" ", "%20")
        scheme = match["scheme"].lower()
        address = f"{match['host']}:{match['port']}" if match["port"] else match["host"]
        return cls(
            scheme=scheme,
            host=match["host"].strip("[]"),
            port=int(match["port"] or _DEFAULT_PORTS[scheme]),
            origin=f"{scheme}://{address}",
            secret=f"{scheme}://{login}{address}{path}",
        )


def _quote(text: str) -> str:
    return quote(text, safe="", errors="surrogateescape")
