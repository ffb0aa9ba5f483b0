"""A recording's start time and site, from its header, its name and the user's options."""

import logging
import os
from datetime import datetime, tzinfo
from pathlib import Path
from typing import NamedTuple

from tfsed.events import Event
from tfsed.survey.clips import CLIP_KEY
from tfsed.survey.headers import Header, read_header
from tfsed.survey.names import NameFields, NamePattern, parse_recorder_name
from tfsed.survey.timestamps import add_seconds, format_timestamp, parse_timezone

CLOCK_COLUMNS = ("site", "onset_datetime", "offset_datetime", "recording_start")
_TOLERANCE_S = 2
_VALID_YEARS = range(1971, 2200)  # An AudioMoth whose clock was never set counts from 1970.

logger = logging.getLogger(__name__)


class RecordingMetadata(NamedTuple):
    """`start` is the aware time of the first sample, or None if unknown. An unknown `site` is empty."""

    start: datetime | None = None
    site: str = ""

    def get_time(self, seconds: float) -> datetime | None:
        """Return the clock time at `seconds` from the start of the recording, or None if unknown."""
        return self.start and add_seconds(self.start, seconds)

    def shift(self, seconds: float) -> "RecordingMetadata":
        """Return the metadata of an excerpt that begins `seconds` into the recording."""
        return self._replace(start=self.get_time(seconds))

    def format_columns(self, event: Event | None) -> dict[str, str]:
        """Return the `CLOCK_COLUMNS` of an event's row, or of the row of a recording without events."""
        times = [self.get_time(event.onset), self.get_time(event.offset)] if event else [None, None]
        return dict(
            zip(CLOCK_COLUMNS, [self.site, *map(format_timestamp, [*times, self.start])], strict=True)
        )


class MetadataReader:
    """Reads when and where recordings were made. It logs each cause of an unknown start once.

    Args:
        name_pattern: A `NamePattern`. What it matches takes precedence over headers and recorders' names.
        recorder_timezone: The zone of times that state none. An AudioMoth's are in UTC regardless.
        timezone: The zone to convert times to. By default each stays in its recorder's zone.
        site: The site of every recording.
        quiet: Whether to log nothing, for callers whose user did not ask for clock times.
    """

    def __init__(
        self,
        *,
        name_pattern: str | None = None,
        recorder_timezone: str | tzinfo | None = None,
        timezone: str | tzinfo | None = None,
        site: str | None = None,
        quiet: bool = False,
    ) -> None:
        self._pattern = None if name_pattern is None else NamePattern(name_pattern)
        self._recorder_timezone = _to_timezone(recorder_timezone)
        self.timezone = _to_timezone(timezone)
        self.site = site or ""
        self._quiet = quiet
        self._logged_causes: set[str] = set()

    def read(self, path: str | os.PathLike, stored: RecordingMetadata | None = None) -> RecordingMetadata:
        """Read one recording's metadata, without decoding its audio.

        Args:
            path: A recording or a saved clip. If the file is missing or damaged, only its name is used.
            stored: What a result table states. Only this reader's options take precedence over it.

        Returns:
            Its start and site, each empty if unknown.
        """
        path = Path(path)
        header = read_header(path)
        stored = stored or RecordingMetadata()
        site = stored.site or header.guano.get("Site Name", "")
        if CLIP_KEY in header.guano:
            start = header.start and self._localize(path, header.start, None)
        else:
            name = parse_recorder_name(path)
            matched = self._match_pattern(path)
            site = matched.site or site or name.site or header.recorder_name
            start = stored.start
            if start is None or matched.start or self._recorder_timezone:
                start = self._choose_start(path, header, name, matched) or start
        return self.convert(RecordingMetadata(start, site))

    def convert(self, metadata: RecordingMetadata) -> RecordingMetadata:
        """Apply this reader's `timezone` and `site` to metadata from another source."""
        start, site = metadata
        if start and self.timezone:
            start = start.astimezone(self.timezone)
        return RecordingMetadata(start, self.site or site)

    def _match_pattern(self, path: Path) -> NameFields:
        if self._pattern is None:
            return NameFields()
        matched = self._pattern.parse(path)
        if matched is None:
            self._warn_once(path, f"the path does not match the name pattern {self._pattern.text!r}")
        return matched or NameFields()

    def _choose_start(
        self, path: Path, header: Header, name: NameFields, matched: NameFields
    ) -> datetime | None:
        start = matched.start or header.start or name.start
        if not matched.start and header.start and name.start and _are_different(header.start, name.start):
            self._warn_once(
                path, "the header's start differs from the name's; --name-pattern selects the name's"
            )
        if name.is_triggered or header.guano.get("TE", "1") not in ("", "0", "1", "1.0"):
            self._warn_once(path, "no clock times: a triggered or time-expanded file is not in real time")
        elif start is None:
            self._warn_once(path, "no start time in the name or the header; give --name-pattern")
        else:
            return self._localize(path, start, header.start.tzinfo if header.start else None)
        return None

    def _localize(self, path: Path, start: datetime, header_timezone: tzinfo | None) -> datetime | None:
        zone = start.tzinfo or self._recorder_timezone or header_timezone
        start = start.replace(tzinfo=zone)
        if start.year not in _VALID_YEARS:
            self._warn_once(path, "no start time: the recorder's clock was not set")
        elif zone is None:
            self._warn_once(path, "the start time has no time zone; give --recorder-timezone")
        elif start.utcoffset() != start.replace(fold=1).utcoffset():
            self._warn_once(path, "the start falls in a daylight saving change; give the zone as an offset")
        else:
            return start
        return None

    def _warn_once(self, path: Path, cause: str) -> None:
        if not self._quiet and cause not in self._logged_causes:
            self._logged_causes.add(cause)
            logger.warning("%s (and any file like it): %s", path, cause)


def _are_different(first: datetime, second: datetime) -> bool:
    """Compare wall-clock times. A recorder writes the same one in the name and in the header."""
    return abs((first.replace(tzinfo=None) - second.replace(tzinfo=None)).total_seconds()) > _TOLERANCE_S


def _to_timezone(zone: str | tzinfo | None) -> tzinfo | None:
    return parse_timezone(zone) if isinstance(zone, str) else zone
