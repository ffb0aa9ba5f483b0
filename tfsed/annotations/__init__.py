"""Label files and result tables: DCASE, CSV, JSON lines, Audacity, Raven and BirdNET."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tfsed.annotations.escaping import escape_cell
from tfsed.annotations.writer import FORMATS, EventWriter, get_format, write_events

if TYPE_CHECKING:
    from tfsed.annotations.reader import (
        ResultRow,
        has_labels,
        read_events,
        read_labelled_audio,
        read_result_rows,
        read_tagged_audio,
        read_tags,
    )
    from tfsed.annotations.recordings import locate_recordings

__all__ = [
    "FORMATS",
    "EventWriter",
    "ResultRow",
    "escape_cell",
    "get_format",
    "has_labels",
    "locate_recordings",
    "read_events",
    "read_labelled_audio",
    "read_result_rows",
    "read_tagged_audio",
    "read_tags",
    "write_events",
]


def __getattr__(name: str) -> Any:
    """Import the readers on first use, so that a command that only writes starts sooner."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module_name = "recordings" if name == "locate_recordings" else "reader"
    return getattr(import_module(f"{__name__}.{module_name}"), name)
