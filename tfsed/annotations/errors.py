"""Errors in reading labels, by how a caller can recover from them."""

from collections.abc import Iterable
from pathlib import Path

from tfsed.errors import TfsedError


class NoLabelsError(TfsedError):
    """A file or directory that shows no sign of holding labels, such as a README."""


class RecordingLookupError(TfsedError):
    """A name in a label file that matches no recording, or several."""


class TagColumnError(TfsedError):
    """A table of clips whose label column is ambiguous. `values` holds the text of its cells."""

    def __init__(self, message: str, values: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.values = frozenset(values)


class LineError(TfsedError):
    """A fault at a line of a label file."""

    def __init__(self, path: Path, line: int, message: str) -> None:
        super().__init__(f"{path}, line {line}: {message}")
        self._arguments = (path, line, message)

    def __reduce__(self) -> tuple:
        return type(self), self._arguments
