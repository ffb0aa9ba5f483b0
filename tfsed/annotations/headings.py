"""Recognizing column headings, and the rows at which a table starts."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from tfsed.annotations.numbers import is_time

# Normalized headings by role. The first of each is the one that tfsed writes.
ROLE_HEADINGS = {
    role: tuple(names.split())
    for role, names in {
        "filename": "filename beginpath beginfile file filepath path audiofilename audiofile audio recording "
        "soundfile wav fname clip infile",
        "onset": "onset onsettime begintime starttime start begin from",
        "offset": "offset offsettime endtime end stoptime stop to",
        "duration": "duration deltatime length",
        "label": "eventlabel eventlabels label annotation class classname species commonname event category "
        "sound labels tag tags calltype",
        "score": "score confidence probability",
        "selection": "selection",
        "file_offset": "fileoffset",
        "end_file": "endpath endfile",
        "directory": "folder",
    }.items()
}
FREE_TEXT_HEADINGS = frozenset({"note", "notes", "comment", "comments", "description", "remarks"})
_BOOKKEEPING = "view channel id index no number row unnamed0 date time datetime timestamp folder indir"
_BOOKKEEPING_HEADINGS = FREE_TEXT_HEADINGS | {"", *_BOOKKEEPING.split()}
_BOOKKEEPING_SUFFIXES = ("clock", "clocktime", "begindate", "enddate", "datetime", "beginhour")
_METADATA = (
    "annotator observer author user reviewer title url license licence credit source site location recorder "
    "device lat lon latitude longitude year month day week hour fold take split recordingstart"
)
_METADATA_HEADINGS = frozenset(_METADATA.split())
_METADATA_SUFFIXES = ("freq", "frequency", "rate")
_UNIT = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]$|[ _](s|secs?|seconds|ms|msec|milliseconds|min|minutes)$")
_MAX_HEADING_LENGTH = 100


class Heading(NamedTuple):
    """A heading in lower case, without spaces or punctuation, and its unit: `("begintime", "s")`."""

    name: str
    unit: str

    @property
    def is_bookkeeping(self) -> bool:
        """Whether the column is never taken for the labels, and does not make them ambiguous."""
        is_known = self.name in _BOOKKEEPING_HEADINGS or self.name.endswith(_BOOKKEEPING_SUFFIXES)
        return is_known or self.name.startswith("pfc") or "hz" in self.unit  # Raven's frequency contours.

    @property
    def is_metadata(self) -> bool:
        """Whether the column is unlikely to hold labels or event times."""
        return (
            self.is_bookkeeping or self.name in _METADATA_HEADINGS or self.name.endswith(_METADATA_SUFFIXES)
        )


@lru_cache(maxsize=1024)
def parse_heading(cell: str) -> Heading:
    text = unicodedata.normalize("NFKC", cell[:_MAX_HEADING_LENGTH]).casefold().strip()
    match = _UNIT.search(text)
    name = text[: match.start()] if match else text
    unit = (match[1] or match[2] or "").strip() if match else ""
    return Heading(re.sub(r"[\W_]", "", name), unit)


def find_role_columns(header: Sequence[str], role: str) -> list[int]:
    """Return the indices of the columns whose headings name `role`, in the order of `ROLE_HEADINGS`."""
    known = ROLE_HEADINGS[role]
    names = [parse_heading(cell).name for cell in header]
    return sorted((i for i, name in enumerate(names) if name in known), key=lambda i: known.index(names[i]))


def has_headings(header: Sequence[str], *names: str) -> bool:
    return set(names) <= {parse_heading(cell).name for cell in header}


def is_kaleidoscope_header(cells: Sequence[str]) -> bool:
    """In this layout, which BirdNET also writes, `OFFSET` is the onset."""
    return has_headings(cells, "infile", "offset", "duration")


def is_event_header(cells: Sequence[str]) -> bool:
    has_end = find_role_columns(cells, "offset") or find_role_columns(cells, "duration")
    return bool(has_end and (find_role_columns(cells, "onset") or is_kaleidoscope_header(cells)))


def is_tag_header(cells: Sequence[str]) -> bool:
    has_roles = find_role_columns(cells, "filename") and find_role_columns(cells, "label")
    return bool(has_roles) and not any(map(is_time, cells))


def find_onset_column(cells: Sequence[str]) -> int | None:
    """In a row without a header, return the index of the first of two adjacent times."""
    indices = range(min(3, len(cells) - 1))
    return next((i for i in indices if is_time(cells[i]) and is_time(cells[i + 1])), None)
