"""Where and when recordings were made, and counts of events by site and time."""

from tfsed.survey.clips import write_clip
from tfsed.survey.metadata import CLOCK_COLUMNS, MetadataReader, RecordingMetadata
from tfsed.survey.timestamps import format_timestamp, parse_timestamp, parse_timezone

__all__ = [
    "CLOCK_COLUMNS",
    "MetadataReader",
    "RecordingMetadata",
    "format_timestamp",
    "parse_timestamp",
    "parse_timezone",
    "write_clip",
]
