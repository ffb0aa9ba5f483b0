"""How the reader reports audio that a damaged or truncated file has lost."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tfsed.errors import TfsedError

_MAX_LISTED_SPANS = 5


class LostSpan(NamedTuple):
    """A time span that could not be decoded.

    Attributes:
        start: Its start, in seconds.
        end: Its end, in seconds, or None if the file is truncated and its full duration is unknown.
        cause: The cause, where it is other than damage or truncation.
    """

    start: float
    end: float | None
    cause: str = ""

    def __str__(self) -> str:
        end = "the end" if self.end is None else f"{self.end:.2f} s"
        cause = f" ({self.cause})" if self.cause else ""
        return f"from {self.start:.2f} s to {end}{cause}"


class PartialAudioError(TfsedError):
    """Raised after all decodable audio of a damaged or truncated file has been delivered.

    Attributes:
        path: The audio file.
        lost_spans: The spans that could not be decoded, in time order. Those inside the file were
            delivered as silence, so later times are correct.
        partial_result: What the function that raised the error would have returned, computed from
            the decodable audio. None if it is a generator, which has already yielded everything.
    """

    def __init__(self, path: Path, lost_spans: Sequence[LostSpan], partial_result: Any = None) -> None:
        super().__init__(path, lost_spans)  # `args` must match the constructor, for pickling.
        self.path = path
        self.lost_spans = tuple(lost_spans)
        self.partial_result = partial_result

    def __str__(self) -> str:
        spans = ", ".join(map(str, self.lost_spans[:_MAX_LISTED_SPANS]))
        if len(self.lost_spans) > _MAX_LISTED_SPANS:
            spans += f" and in {len(self.lost_spans) - _MAX_LISTED_SPANS} more spans"
        return f"{self.path} is damaged or truncated: audio is missing {spans}"
