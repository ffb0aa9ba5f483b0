"""Durable storage of decisions."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from tfsed.errors import TfsedError
from tfsed.files import check_writable, write_atomically
from tfsed.review.decisions import Decision, DetectionKey, format_decision, format_header, read_decisions

_DEFAULT_EXTRA_COLUMNS = ("origin", "site", "onset_datetime")
_LOCK_TIMEOUT_S = 10


class DecisionStore:
    """A decisions table that is complete on disk at every moment. It is not thread-safe.

    Each change replaces the file atomically. Changes by another server or a spreadsheet are read first.

    Args:
        path: The `.tsv` file, which is created by the first decision.
        audio_directory: Where to look first for the recordings.
    """

    def __init__(self, path: Path, audio_directory: str | os.PathLike | None = None) -> None:
        if path.suffix.lower() != ".tsv":
            raise TfsedError(f"the decisions table must end in .tsv. Received: {path}")
        check_writable(path)
        self.path = path.resolve()
        self.decisions: dict[DetectionKey, Decision] = {}
        self._audio_directory = audio_directory
        self._extra_columns = list(_DEFAULT_EXTRA_COLUMNS)
        self._lines: dict[DetectionKey, str] = {}
        self._file_version: tuple[int, ...] | None = None
        self._lock = FileLock(self.path.with_name(f".{self.path.name}.lock"), timeout=_LOCK_TIMEOUT_S)

    def refresh(self) -> bool:
        """Read the file if it changed on disk, and return whether it did."""
        version = self._get_file_version()
        if version == self._file_version:
            return False
        decisions = read_decisions(self.path, self._audio_directory) if version else []
        stored_columns = decisions[0].extras if decisions else ()
        self._extra_columns = list(dict.fromkeys([*_DEFAULT_EXTRA_COLUMNS, *stored_columns]))
        self.decisions = {decision.key: decision for decision in decisions}
        self._lines = {key: self._format_decision(decision) for key, decision in self.decisions.items()}
        self._file_version = version
        return True

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Exclude other processes. Call `refresh` and then `save` inside."""
        with self._lock:
            yield

    def save(self, key: DetectionKey, decision: Decision | None) -> None:
        """Store a decision, or delete it if None. If this raises, nothing has changed."""
        lines = self._lines.copy()
        if decision:
            lines[key] = self._format_decision(decision)
        else:
            lines.pop(key, None)
        header = format_header(self._extra_columns)
        with write_atomically(self.path) as temporary_path, temporary_path.open("wb") as file:
            file.write("".join([header, *lines.values()]).encode())
            file.flush()
            os.fsync(file.fileno())
        _sync_directory(self.path.parent)
        self._lines = lines
        self._file_version = self._get_file_version()
        if decision:
            self.decisions[key] = decision
        else:
            self.decisions.pop(key, None)

    def _format_decision(self, decision: Decision) -> str:
        return format_decision(decision, self.path.parent, self._extra_columns)

    def _get_file_version(self) -> tuple[int, ...] | None:
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns


def _sync_directory(directory: Path) -> None:
    """Make a rename survive a power failure. Windows cannot open a directory."""
    if os.name == "posix":
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
