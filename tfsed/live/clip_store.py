"""A directory of clips from live audio, with a cap on its size."""

import hashlib
import math
import os
import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tfsed.errors import TfsedError
from tfsed.events import Event

if TYPE_CHECKING:
    import sqlite3

DEFAULT_MAX_MB = 500.0
INDEX_NAME = ".tfsed-listen.sqlite"
_FILL_AFTER_EVICTION = 0.9  # Evicting in batches keeps the scan of the directory rare.
_MAX_HEADER_BYTES = 4096


class ClipStore:
    """Saves `directory/LABEL/NAME_DATE_TIME_ID.wav`, and deletes its oldest clips to stay within a cap.

    An index in the directory records each clip's path and hash. Only a file that still has both counts as the
    store's own, so a clip that was moved, renamed or edited is never deleted, nor is any other file. Nor is a
    clip that has a decision from `tfsed review`. Threads and processes may share a directory.

    Args:
        directory: It is created if it does not exist.
        max_mb: The cap on the total size of the store's own clips, in units of 1,000,000 bytes.
    """

    def __init__(self, directory: str | os.PathLike, max_mb: float = DEFAULT_MAX_MB) -> None:
        if not 0 < max_mb < math.inf:
            raise TfsedError(f"the cap on saved clips must be a positive number of MB. Received: {max_mb}")
        self.directory = Path(directory)
        self._max_bytes = round(max_mb * 1e6)
        with self._lock_index():  # Fails now, and not at the first event, if the directory is not writable.
            pass

    def add_clip(
        self, samples: np.ndarray, sample_rate: int, event: Event, name: str, start_time: datetime
    ) -> Path:
        """Save a clip, after making room for it.

        Args:
            samples: int16, shaped (n,).
            sample_rate: In Hz.
            event: Its label names the subdirectory, and its score is stored in the clip.
            name: The source's name, which is stored as the clip's site.
            start_time: The aware time of the first sample.

        Returns:
            The clip's path.
        """
        from tfsed.batch.clips import escape_file_name
        from tfsed.survey import RecordingMetadata, write_clip

        file_name = f"{escape_file_name(name)}_{start_time:%Y%m%d_%H%M%S}_{secrets.token_hex(4)}.wav"
        relative_path = Path(escape_file_name(event.label), file_name)
        path = self.directory / relative_path
        max_size = samples.nbytes + _MAX_HEADER_BYTES
        if max_size > self._max_bytes:
            raise TfsedError(
                f"a clip of {max_size / 1e6:.2f} MB exceeds the cap of {self._max_bytes / 1e6:g} MB"
            )
        with self._lock_index() as index:
            if index.execute("SELECT total(size) FROM clips").fetchone()[0] + max_size > self._max_bytes:
                self._evict_clips(index, _FILL_AFTER_EVICTION * self._max_bytes - max_size)
            path.parent.mkdir(exist_ok=True)
            write_clip(path, samples, sample_rate, RecordingMetadata(start_time, name), score=event.score)
            try:
                row = (relative_path.as_posix(), path.stat().st_size, _hash_file(path))
                index.execute("INSERT INTO clips VALUES (?, ?, ?)", row)
                index.commit()
            except Exception:
                path.unlink()  # A clip that is not in the index would escape the cap.
                raise
        return path

    def _evict_clips(self, index: "sqlite3.Connection", target_bytes: float) -> None:
        """Keep the newest clips that fit in `target_bytes`, and forget those that the user has taken over."""
        reviewed_paths = self._read_reviewed_paths()
        total_bytes = 0
        rows = index.execute("SELECT rowid, path, size, sha256 FROM clips ORDER BY rowid DESC").fetchall()
        for row_id, relative_path, size, digest in rows:
            path = self.directory / relative_path
            is_unchanged = path.is_file() and not path.is_symlink() and path.stat().st_size == size
            if is_unchanged and not (reviewed_paths and path.resolve() in reviewed_paths):
                total_bytes += size
                if total_bytes <= target_bytes:
                    continue
                if _hash_file(path) == digest:
                    path.unlink()
            index.execute("DELETE FROM clips WHERE rowid = ?", [row_id])

    def _read_reviewed_paths(self) -> set[Path]:
        from tfsed.review.decisions import Verdict, get_default_decisions_path, read_decisions

        table_path = get_default_decisions_path(self.directory)
        decisions = read_decisions(table_path) if table_path.exists() else []
        return {decision.path.resolve() for decision in decisions if decision.verdict is not Verdict.SKIPPED}

    @contextmanager
    def _lock_index(self) -> Iterator["sqlite3.Connection"]:
        """Yield the index in a write transaction. It is reopened, since users may empty the directory."""
        import sqlite3

        try:
            self.directory.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.directory / INDEX_NAME)) as index, index:
                index.execute("BEGIN IMMEDIATE")
                index.execute("CREATE TABLE IF NOT EXISTS clips (path TEXT, size INTEGER, sha256 TEXT)")
                yield index
        except OSError as error:
            raise TfsedError(f"cannot save clips in {self.directory}: {error.strerror}") from None
        except sqlite3.Error as error:
            raise TfsedError(f"cannot save clips in {self.directory}: {INDEX_NAME}: {error}") from None


def _hash_file(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
