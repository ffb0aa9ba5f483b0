"""Clips that keep their site and time, in a GUANO chunk that other bioacoustics software reads too."""

import math
import os
import struct
from pathlib import Path
from typing import TYPE_CHECKING

from tfsed.files import write_atomically
from tfsed.survey.headers import read_header
from tfsed.survey.timestamps import format_timestamp

if TYPE_CHECKING:
    import numpy as np

    from tfsed.survey.metadata import RecordingMetadata

CLIP_KEY = "tfsed|Clip"  # Marks the metadata as final: a clip's path does not describe its recording.
_SCORE_KEY = "tfsed|Score"


def write_clip(
    path: Path,
    samples: "np.ndarray",
    sample_rate: int,
    metadata: "RecordingMetadata",
    *,
    score: float | None = None,
) -> None:
    """Write a 16-bit mono WAV atomically, with metadata that `MetadataReader` reads back.

    Args:
        path: The destination.
        samples: Shape `(sample_count,)`.
        sample_rate: In Hz.
        metadata: The site, and the time of the clip's first sample: `recording_metadata.shift(onset)`.
        score: The detection's score, which `tfsed review` shows.
    """
    from tfsed.audio import write_wav

    fields = {
        "GUANO|Version": "1.0",
        "Timestamp": format_timestamp(metadata.start),
        "Site Name": metadata.site.replace("\n", " "),
        CLIP_KEY: "1",
        _SCORE_KEY: "" if score is None else f"{score:.4f}",
    }
    chunk = "".join(f"{key}: {value}\n" for key, value in fields.items() if value).encode(errors="replace")
    chunk += b" " * (len(chunk) % 2)
    with write_atomically(Path(path)) as temporary_path:
        write_wav(temporary_path, samples, sample_rate)
        with temporary_path.open("r+b") as file:
            file.seek(0, os.SEEK_END)
            file.write(struct.pack("<4sI", b"guan", len(chunk)) + chunk)
            riff_size = file.tell() - 8
            file.seek(4)
            file.write(struct.pack("<I", riff_size))


def read_clip_score(path: Path) -> float | None:
    """Return the score that `write_clip` stored in `path`, or None."""
    try:
        score = float(read_header(path).guano.get(_SCORE_KEY, ""))
    except ValueError:
        return None
    return score if math.isfinite(score) else None
