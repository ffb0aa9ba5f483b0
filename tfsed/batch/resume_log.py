"""Records the recordings that a run has finished, so that it can resume after it is killed."""

import hashlib
import json
import pickle
from contextlib import suppress
from pathlib import Path
from typing import Self

from tfsed.batch.task import DetectionTask
from tfsed.events import Event


class ResumeLog:
    """A hidden file with one JSON line for each finished recording. It is deleted when the run succeeds.

    A line is valid only for the same model and options, and while its recording is unchanged.

    Args:
        output: The run's output file, beside which the log lies, or its output directory.
        task: The run's model and options.
    """

    def __init__(self, output: Path, task: DetectionTask) -> None:
        self.path = (
            output / ".tfsed-resume" if output.is_dir() else output.with_name(f".{output.name}.resume")
        )
        self._task_digest = hashlib.blake2s(pickle.dumps(task), digest_size=8).hexdigest()
        self._events_by_key: dict[str, list[Event]] = {}

    def __enter__(self) -> Self:
        self.path.touch(0o600)  # The output may be private.
        self._file = self.path.open("a+", encoding="ascii", errors="replace", buffering=1)
        self._file.seek(0)
        for line in self._file:
            with suppress(TypeError, ValueError):  # A kill may have truncated a line.
                key, rows = json.loads(line)
                self._events_by_key[key] = [Event(*row) for row in rows]
        self._file.write("\n")
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        self._file.close()
        if error_type is None:
            self.path.unlink(missing_ok=True)

    def get_events(self, recording: Path) -> list[Event] | None:
        """Return the events that an earlier run found in `recording`, or None if it must be processed."""
        return self._events_by_key.get(self._compute_key(recording)) if self._events_by_key else None

    def add_events(self, recording: Path, events: list[Event]) -> None:
        """Record that `recording` is finished."""
        if key := self._compute_key(recording):
            self._file.write(json.dumps([key, events]) + "\n")

    def _compute_key(self, recording: Path) -> str:
        with suppress(OSError):
            status = recording.stat()
            return f"{self._task_digest} {status.st_size} {status.st_mtime_ns} {recording.absolute()}"
        return ""
