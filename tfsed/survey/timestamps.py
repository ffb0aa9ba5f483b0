"""Parsing and formatting of time zones and timestamps."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from tfsed.errors import TfsedError

_UTC_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])(\d{1,2}?)(?::? ?([0-5]\d))?", re.IGNORECASE)
_SHORT_OFFSET_HOUR = re.compile(r"(?<=:\d\d[+-])(?=\d:\d\d$)")  # The Song Meter Mini writes `-3:00`.
_MAX_OFFSET_HOURS = 14


def parse_timezone(text: str) -> tzinfo:
    """Parse a time zone.

    Args:
        text: `UTC`, an offset such as `UTC-5` or `+05:30`, or an IANA name such as `Europe/Berlin`.

    Returns:
        The time zone. Only an IANA name follows daylight saving time.
    """
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    if text.upper() in ("UTC", "GMT", "Z"):
        return UTC
    if (match := _UTC_OFFSET.fullmatch(text)) and int(match[2]) <= _MAX_OFFSET_HOURS:
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    import zoneinfo

    for name in zoneinfo.available_timezones():
        if name.casefold() == text.casefold().replace(" ", "_"):
            return zoneinfo.ZoneInfo(name)
    raise TfsedError(
        "a time zone must be UTC, an offset such as UTC-5 or UTC+5:30, or a name such as Europe/Berlin. "
        f"Received: {text[:60]!r}"
    )


def parse_timestamp(text: str) -> datetime | None:
    """Parse an ISO 8601 date and time.

    Args:
        text: For example `2024-05-01T05:30:00.250+02:00`.

    Returns:
        The time, which is naive if `text` has no offset, or None if `text` is not a timestamp.
    """
    try:
        return datetime.fromisoformat(_SHORT_OFFSET_HOUR.sub("0", text.strip()))
    except ValueError:
        return None


def format_timestamp(time: datetime | None) -> str:
    """Format a time as ISO 8601, with milliseconds and its UTC offset.

    Args:
        time: An aware time, or None if it is unknown.

    Returns:
        For example `2024-05-01T05:30:00.250+02:00`, or an empty string for None.
    """
    return time.isoformat(timespec="milliseconds") if time else ""


def add_seconds(time: datetime, seconds: float) -> datetime:
    """Add elapsed time. Plain `datetime` addition is off by an hour across a daylight saving change."""
    return (time.astimezone(UTC) + timedelta(seconds=seconds)).astimezone(time.tzinfo)
