"""Assigning roles to the columns of a table."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tfsed.annotations.cells import MAX_PREAMBLE_ROWS, Row
from tfsed.annotations.errors import LineError
from tfsed.annotations.headings import FREE_TEXT_HEADINGS, find_role_columns, parse_heading
from tfsed.annotations.names import is_audio_name
from tfsed.annotations.numbers import is_missing, is_time
from tfsed.errors import TfsedError
from tfsed.events import get_label_key

logger = logging.getLogger(__name__)

_OPTIONS = {"label": "--label-column", "filename": "--file-column"}
_CONTENTS = {"label": "labels", "filename": "file names"}
_STANDARD_HEADINGS = {"label": ("eventlabel", "eventlabels"), "filename": ("filename",)}
_FILE_LIKE_HEADING = re.compile(
    r"(?<!pro)file|(recording|rec|clip|audio|wav|video|segment|track|yt|item)(id|name|no|number|path|s)$"
)


@dataclass
class ColumnSelection:
    """The headings that a user selected for all tables of one call.

    A table that lacks a selected heading is read without it, so that a reference and results with different
    headings can be read together. `check_matched` then rejects a heading that no table had.
    """

    label_column: str | None = None
    file_column: str | None = None
    _matched_roles: set[str] = field(default_factory=set)
    _seen_headings: dict[str, None] = field(default_factory=dict)

    def get_heading(self, role: str) -> str | None:
        return self.label_column if role == "label" else self.file_column

    def find_column(self, header: Sequence[str], role: str) -> int | None:
        """Return the index of the column selected for `role`, or None."""
        heading = self.get_heading(role)
        if heading is None:
            return None
        if heading in header:
            return header.index(heading)
        headings = list(map(parse_heading, header))
        selected = parse_heading(heading)
        return headings.index(selected) if selected.name and selected in headings else None

    def record_header(self, header: Sequence[str]) -> None:
        self._seen_headings |= dict.fromkeys(filter(None, header))
        self._matched_roles |= {role for role in _OPTIONS if self.find_column(header, role) is not None}

    def check_matched(self) -> None:
        for role, option in _OPTIONS.items():
            if self.get_heading(role) is not None and role not in self._matched_roles:
                headings = _format_headings(list(self._seen_headings)) or "no table with a header"
                raise TfsedError(
                    f"{option} must name a column of a label table. Received: {self.get_heading(role)!r}; "
                    f"found {headings}"
                )


class ColumnResolver:
    """Finds the file and label columns of a table with a header, from its headings and its cells.

    Args:
        path: The file, for messages.
        header_row: The header and its line number.
        rows: The rows that can have a label, padded to the header's length.
        selection: The user's selection, which takes precedence.
        assigned: The indices of the columns that have other roles.
    """

    def __init__(
        self, path: Path, header_row: Row, rows: list[Row], selection: ColumnSelection, assigned: set[int]
    ) -> None:
        self._path = path
        self._line, self._header = header_row
        self._headings = list(map(parse_heading, self._header))
        self._rows = rows
        self._selection = selection
        selection.record_header(self._header)
        selected = {selection.find_column(self._header, role) for role in _OPTIONS}
        self._unassigned = [i for i in range(len(self._header)) if i not in assigned | selected]

    def find_file_column(self) -> int | None:
        """Return None if the table is about one recording, which it does not name."""
        if (index := self._selection.find_column(self._header, "filename")) is not None:
            return index
        candidates = self._find_known_columns("filename")
        if not candidates:
            candidates = [i for i in self._unassigned if self._holds_audio_names(i)]
        if not candidates:
            self._check_no_recording_ids()
        candidates = [i for i in candidates if self._holds_audio_names(i)] or candidates
        return self._choose_column("filename", candidates)

    def find_label_column(self) -> int | None:
        """Return None if no column has labels. Call it after `find_file_column`."""
        if (index := self._selection.find_column(self._header, "label")) is not None:
            return index
        known = self._find_known_columns("label")
        candidates = [i for i in known if self._has_values(i) and not self._holds_audio_names(i)]
        is_standard = bool(known) and self._is_standard("label", known[0])
        if not candidates and not is_standard:  # Raven's users name their annotation columns freely.
            candidates = list(filter(self._may_hold_labels, self._unassigned))
            if (
                len(candidates) == 1
                and self._header[candidates[0]]
                and self._headings[candidates[0]].is_metadata
            ):
                message = f"cannot tell whether {self._header[candidates[0]]!r} holds the labels"
                raise self._create_error("label", message)
        if not candidates and not known:
            self._report_free_text()
        return self._choose_column("label", candidates or known[:1])

    def has_only_metadata(self) -> bool:
        """Whether no column was selected for the labels, and none is likely to hold them."""
        is_selected = self._selection.find_column(self._header, "label") is not None
        return not is_selected and all(self._headings[index].is_metadata for index in self._unassigned)

    def _find_known_columns(self, role: str) -> list[int]:
        return [i for i in find_role_columns(self._header, role) if i in self._unassigned]

    def _choose_column(self, role: str, candidates: list[int]) -> int | None:
        if not candidates:
            return None
        first = candidates[0]
        is_standard = self._is_standard(role, first)
        for other in candidates[1:]:
            is_duplicate = self._headings[other] == self._headings[first]
            if (is_duplicate or not is_standard) and not self._columns_agree(role, first, other):
                choices = _format_headings([self._header[i] for i in sorted(candidates)])
                raise self._create_error(role, f"cannot tell which of {choices} holds the {_CONTENTS[role]}")
        selected = self._selection.get_heading(role)
        if selected is not None and not is_standard:
            logger.warning("%s has no column %r; using %r", self._path, selected, self._header[first])
        self._unassigned.remove(first)
        return first

    def _is_standard(self, role: str, index: int) -> bool:
        return self._headings[index].name in _STANDARD_HEADINGS[role]

    def _columns_agree(self, role: str, first: int, second: int) -> bool:
        def get_key(cell: str) -> str:
            return get_label_key(cell) if role == "label" else re.split(r"[/\\]", cell)[-1]

        pairs = {(cells[first], cells[second]) for _, cells in self._rows}
        return all(get_key(a) == get_key(b) for a, b in pairs)

    def _iterate_values(self, index: int) -> Iterator[str]:
        return (cells[index] for _, cells in self._rows if not is_missing(cells[index]))

    def _has_values(self, index: int) -> bool:
        return any(self._iterate_values(index))

    def _holds_audio_names(self, index: int) -> bool:
        values = [cells[index] for _, cells in self._rows[:MAX_PREAMBLE_ROWS] if cells[index]]
        return 2 * sum(map(is_audio_name, values)) > len(values)

    def _may_hold_labels(self, index: int) -> bool:
        heading = self._headings[index]
        is_unnamed = not heading.name and index > 0  # An unnamed first column numbers the rows.
        if (heading.is_bookkeeping and not is_unnamed) or self._holds_audio_names(index):
            return False
        values = set(self._iterate_values(index))
        if not all(map(is_time, values)):
            return True
        # Numbers are measurements, unless they could be class indices.
        return bool(values) and not heading.unit and all(map(str.isdecimal, values))

    def _check_no_recording_ids(self) -> None:
        """Ignoring a column that tells recordings apart would merge their events."""
        for index in self._unassigned:
            heading = self._headings[index]
            is_file_like = _FILE_LIKE_HEADING.search(heading.name) and not heading.unit
            if is_file_like and len(set(self._iterate_values(index))) > 1:
                message = f"cannot tell whether {self._header[index]!r} holds the file names"
                raise self._create_error("filename", message)

    def _report_free_text(self) -> None:
        for index in self._unassigned:
            if self._headings[index].name in FREE_TEXT_HEADINGS and self._has_values(index):
                message = "%s has no label column; if %r holds the labels, select it with --label-column"
                logger.warning(message, self._path, self._header[index])

    def _create_error(self, role: str, message: str) -> LineError:
        option = _OPTIONS[role]
        return LineError(
            self._path,
            self._line,
            f"{message}; select a column with {option} (`{option[2:].replace('-', '_')}` in Python). "
            f"The columns are {_format_headings(self._header)}",
        )


def pad_rows(rows: list[Row], width: int) -> list[Row]:
    """Append empty cells to the rows that have fewer than `width`."""
    return [row if len(row[1]) >= width else (row[0], row[1] + [""] * (width - len(row[1]))) for row in rows]


def _format_headings(headings: Sequence[str], max_count: int = 40) -> str:
    return ", ".join(repr(heading[:60]) for heading in headings[:max_count] if heading)
