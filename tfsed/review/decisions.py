"""The format of the decisions table: one row for each reviewed detection.

A rejected or skipped row leaves `onset`, `offset` and `event_label` empty, so that no program takes it for
an event.
"""

import io
import os
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from tfsed.annotations import ResultRow, read_result_rows
from tfsed.annotations.numbers import parse_score, parse_seconds
from tfsed.annotations.writer import EventWriter
from tfsed.errors import TfsedError
from tfsed.events import Event, get_label_key
from tfsed.survey.archive import locate_audio

_REVIEW_COLUMNS = ("decision", "detected_label", "detected_onset", "detected_offset", "detected_score")
TIME_DECIMALS = 4

DetectionKey = tuple[Path, str, float, float]


class Verdict(StrEnum):
    ACCEPTED = "accepted"
    RELABELED = "relabeled"
    REJECTED = "rejected"
    SKIPPED = "skipped"


class Decision(NamedTuple):
    """The user's verdict on the event `detected` in the recording at `path`."""

    path: Path
    detected: Event
    verdict: Verdict
    corrected: Event | None  # The label and times that the user confirmed. None if rejected or skipped.
    extras: dict[str, str]  # Further columns, including any that the user added.

    @property
    def key(self) -> DetectionKey:
        return get_detection_key(self.path, self.detected)


def get_detection_key(path: Path, event: Event) -> DetectionKey:
    """Return what identifies a detection, both in memory and after it was written to a table."""
    onset = round(event.onset, TIME_DECIMALS)
    return path, get_label_key(event.label), onset, round(event.offset, TIME_DECIMALS)


def create_decision(
    path: Path, detected: Event, verdict: Verdict, corrected: Event | None, extras: dict[str, str]
) -> Decision:
    """Create a consistent decision: the labels alone determine whether it is accepted or relabeled."""
    if verdict in (Verdict.REJECTED, Verdict.SKIPPED):
        return Decision(path, detected, verdict, None, extras)
    corrected = (corrected or detected)._replace(score=detected.score)
    if get_label_key(corrected.label) == get_label_key(detected.label):
        return Decision(path, detected, Verdict.ACCEPTED, corrected._replace(label=detected.label), extras)
    return Decision(path, detected, Verdict.RELABELED, corrected, extras)


def get_default_decisions_path(source: Path) -> Path:
    """Return `found.reviewed.tsv` for `found.tsv`, or `clips.reviewed.tsv` beside the directory `clips`."""
    if source.is_dir():
        return source.resolve().with_name(f"{source.resolve().name}.reviewed.tsv")
    return source.with_suffix(".reviewed.tsv")


def read_decisions(path: Path, audio_directory: str | os.PathLike | None = None) -> list[Decision]:
    """Read a decisions table, also after a spreadsheet has saved it.

    Args:
        path: The table.
        audio_directory: Where to look first for the recordings.

    Returns:
        The decisions, with absolute paths that may not exist. Of two rows for one detection, the last holds.
    """
    rows = read_result_rows(path)
    if rows and (missing_columns := [name for name in _REVIEW_COLUMNS if name not in rows[0].extras]):
        raise TfsedError(
            f"{path} is not a table from `tfsed review`: it has no column {missing_columns[0]!r}"
        )
    paths = locate_audio(dict.fromkeys(row.filename for row in rows), path, audio_directory)
    try:
        decisions = [_parse_row(paths[row.filename], row) for row in rows if row.extras["decision"]]
    except TfsedError as error:
        raise TfsedError(f"{path}: {error}") from None
    return list({decision.key: decision for decision in decisions}.values())


def format_header(extra_columns: Sequence[str]) -> str:
    """Return the first line of a table that has `extra_columns` after the standard ones."""
    text = io.StringIO()
    EventWriter(text, "tsv", extra_columns=[*_REVIEW_COLUMNS, *extra_columns])
    return text.getvalue()


def format_decision(decision: Decision, directory: Path, extra_columns: Sequence[str]) -> str:
    """Return a decision's line, for a table in the resolved `directory`."""
    is_same_drive = decision.path.drive == directory.drive
    name = Path(os.path.relpath(decision.path, directory) if is_same_drive else decision.path).as_posix()
    label, *numbers = decision.detected
    cells = [decision.verdict, label, *(f"{number:.{TIME_DECIMALS}f}" for number in numbers)]
    extras = decision.extras | dict(zip(_REVIEW_COLUMNS, cells, strict=True))
    text = io.StringIO()
    writer = EventWriter(text, "tsv", extra_columns=[*_REVIEW_COLUMNS, *extra_columns])
    header_length = text.tell()
    writer.write(name, [decision.corrected] if decision.corrected else [], lambda _: extras)
    return text.getvalue()[header_length:]


def _parse_row(audio_path: Path, row: ResultRow) -> Decision:
    verdict_text, label, onset_text, offset_text, score_text = (row.extras[name] for name in _REVIEW_COLUMNS)
    try:
        verdict = Verdict(verdict_text.lower().replace("relabelled", "relabeled"))
    except ValueError:
        raise TfsedError(
            f"`decision` must be one of {', '.join(Verdict)}. Received: {verdict_text!r} for {row.filename}"
        ) from None
    onset = parse_seconds(onset_text)
    offset = parse_seconds(offset_text)
    score = parse_score(score_text)
    if not label or onset is None or offset is None or score is None:
        raise TfsedError(f"a row for {row.filename} has an empty or invalid cell in a `detected_` column")
    extras = {name: value for name, value in row.extras.items() if name and name not in _REVIEW_COLUMNS}
    return create_decision(audio_path, Event(label, onset, offset, score), verdict, row.event, extras)
