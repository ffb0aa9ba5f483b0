"""The label tables of one file or directory."""

import logging
import re
from dataclasses import dataclass, field
from pathlib import Path

from tfsed.annotations.columns import ColumnSelection
from tfsed.annotations.errors import NoLabelsError, TagColumnError
from tfsed.annotations.names import format_truncated_list
from tfsed.annotations.parser import read_table
from tfsed.annotations.tables import EventTable, TagTable
from tfsed.audio.discovery import walk_files
from tfsed.errors import TfsedError

logger = logging.getLogger(__name__)

_TABLE_SUFFIXES = {".tsv", ".csv", ".txt", ".jsonl"}
_UNSUPPORTED_SUFFIXES = {".xlsx", ".xls", ".ods", ".numbers", ".textgrid", ".eaf", ".jams", ".json"}
_IGNORED_STEM = re.compile(
    r"read[ _]?me|(\w+_)?licen[cs]e|copying|credits|BirdNET_(analysis_params|SelectionTable\.list)",
    re.IGNORECASE,
)
_MAIN_TABLE_STEM = "events"


@dataclass
class LabelSet:
    """Everything that one pass over a label file or a directory found.

    Attributes:
        path: The file or directory.
        root: The directory that the recordings are in or below.
        event_tables: The tables of strong labels.
        tag_tables: The tables of weak labels.
        skipped: For each other file that could have been a table, why it is not used.
    """

    path: Path
    root: Path
    event_tables: list[EventTable] = field(default_factory=list)
    tag_tables: list[TagTable] = field(default_factory=list)
    skipped: dict[Path, TfsedError] = field(default_factory=dict)
    _is_logged: bool = False

    @property
    def is_directory(self) -> bool:
        return self.path == self.root

    @property
    def has_events(self) -> bool:
        """Whether there are strong labels. In a directory, empty text files alone are none."""
        return any(table.rows or not self.is_directory for table in self.event_tables)

    def get_directory_parts(self, table: EventTable | TagTable) -> tuple[str, ...]:
        return table.path.parent.relative_to(self.root).parts

    def use_event_tables(self) -> list[EventTable]:
        """Return the tables of strong labels, and log the other files. Raise if there are none."""
        if not self.event_tables:
            if self.tag_tables:
                path = self.tag_tables[0].path
                raise NoLabelsError(f"{path}: this table labels whole clips, and has no onsets and offsets")
            raise NoLabelsError(f"{self.path} holds no labels with onsets and offsets{self.format_reason()}")
        self.log_skipped([table.path for table in self.tag_tables])
        return self.event_tables

    def use_tag_table(self, candidates: list[TagTable] | None = None) -> TagTable:
        """Return the one table of weak labels among `candidates` (default: all), and log the other files."""
        candidates = self.tag_tables if candidates is None else candidates
        if len(candidates) > 1:
            paths = format_truncated_list(table.path for table in candidates)
            raise TfsedError(f"{self.path} holds several tables of tags ({paths}); name those to use")
        if not candidates:
            raise NoLabelsError(f"{self.path} holds no table of tags{self.format_reason()}")
        self.log_skipped([table.path for table in self.tag_tables if table is not candidates[0]])
        return candidates[0]

    def format_reason(self) -> str:
        """Return why the first skipped file is not used, in parentheses, or ''."""
        return f" ({next(iter(self.skipped.values()))})" if self.skipped else ""

    def log_skipped(self, unused_tables: list[Path]) -> None:
        if not self._is_logged and (paths := sorted([*self.skipped, *unused_tables])):
            self._is_logged = True
            names = format_truncated_list(path.relative_to(self.root) for path in paths)
            logger.warning("%s: not used as labels: %s", self.path, names)

    def _add_table(self, table: EventTable | TagTable) -> None:
        if isinstance(table, EventTable):
            self.event_tables.append(table)
        else:
            self.tag_tables.append(table)


def read_label_set(path: Path, selection: ColumnSelection) -> LabelSet:
    """Parse a label file, or each label file below a directory. A faulty table raises a `TfsedError`."""
    if not path.is_dir():
        label_set = LabelSet(path, path.parent)
        label_set._add_table(read_table(path, selection))
        return label_set
    label_set = LabelSet(path, path)
    files = sorted(file for file in walk_files(path) if not _IGNORED_STEM.fullmatch(file.stem))
    tables = [file for file in files if file.suffix.lower() in _TABLE_SUFFIXES]
    # A table named `events` is the only one of its directory, which may also hold results.
    main_directories = {file.parent for file in tables if file.stem.lower() == _MAIN_TABLE_STEM}
    for file in tables:
        is_main_table = file.stem.lower() == _MAIN_TABLE_STEM
        if file.parent in main_directories and not is_main_table:
            label_set.skipped[file] = TfsedError(f"{file} is beside a table named {_MAIN_TABLE_STEM}")
            continue
        try:
            label_set._add_table(read_table(file, selection))
        except (NoLabelsError, TagColumnError) as error:
            if is_main_table:
                raise TfsedError(str(error)) from None
            label_set.skipped[file] = error
    for file in files:
        if file.suffix.lower() in _UNSUPPORTED_SUFFIXES:
            label_set.skipped[file] = TfsedError(f"{file} is not a supported format; save it as CSV")
    return label_set
