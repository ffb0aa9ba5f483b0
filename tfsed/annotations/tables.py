"""The result of parsing one label file."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tfsed.events import Event

_LABEL_FILE_SUFFIX = re.compile(
    r"((\.Table\.\d+)?\.selections|[._ -]labels?"
    r"|\.BirdNET(\.selection\.table|\.results(\.r|\.kaleidoscope)?)?)?\.\w+$",
    re.IGNORECASE,
)


class EventRow(NamedTuple):
    """`filename` is '' if the table has no file column. `event` is None if the row only lists a recording."""

    line: int
    filename: str
    event: Event | None
    cells: list[str]


@dataclass
class EventTable:
    """Strong labels: events with onsets and offsets.

    Attributes:
        path: The label file.
        rows: The rows, in file order.
        extra_columns: The indices of the columns that have no role, by heading.
        end_files: By line, the recording in which a Raven selection ends, where its start time is unknown.
        has_padded_windows: Whether an event may end long after the audio, as BirdNET's last window does.
    """

    path: Path
    rows: list[EventRow]
    extra_columns: dict[str, int] = field(default_factory=dict)
    end_files: dict[int, str] = field(default_factory=dict)
    has_padded_windows: bool = False

    @property
    def recording_stem(self) -> str:
        """The name of the recording that the file is named after."""
        return _LABEL_FILE_SUFFIX.sub("", self.path.name)

    def group_by_recording(self) -> dict[str, list[EventRow]]:
        """Return the rows with events by file name. A table that names no recording has the key ''."""
        groups: dict[str, list[EventRow]] = {}
        for row in self.rows:
            group = groups.setdefault(row.filename, [])
            if row.event:
                group.append(row)
        return groups or {"": []}


class TagTable(NamedTuple):
    """Weak labels: the sorted labels of each recording, without times."""

    path: Path
    tags: dict[str, list[str]]
