"""A recording's spectrogram, scores and band counts, on one grid of columns."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tfsed.audio import AudioFile, read_mono_blocks
from tfsed.report.spectrogram import compute_spectrogram

if TYPE_CHECKING:
    from tfsed.postprocessing.frame_scores import FrameScores


class Timeline(NamedTuple):
    """The fields of a `Spectrogram`, and the detector's output for the same columns."""

    column_s: float
    loudness: np.ndarray
    frequency_ticks: list[tuple[float, str]]
    scores: np.ndarray  # (column_count, class_count), the maximum in each column.
    bands: np.ndarray  # (column_count,), the mean number of bands per frame.


def build_timeline(
    audio_path: Path, frames: "FrameScores", column_s: float, sample_rate: int | None, channel: int | None
) -> Timeline:
    """Reduce a recording and its frame scores to columns for drawing.

    Args:
        audio_path: The recording.
        frames: Its scores, from `Detector.scores`.
        column_s: The minimum duration of a column, in seconds.
        sample_rate: The rate to resample to, in Hz, or None for the file's own.
        channel: The channel to show, or None for a mix.

    Returns:
        The timeline.
    """
    with AudioFile(audio_path, allow_partial=True) as audio:
        rate = sample_rate or audio.sample_rate
        spectrogram = compute_spectrogram(read_mono_blocks(audio, rate, channel=channel), rate, column_s)
    return Timeline(*spectrogram, *_pool_frames(frames, spectrogram.column_s, len(spectrogram.loudness)))


def _pool_frames(frames: "FrameScores", column_s: float, column_count: int) -> tuple[np.ndarray, np.ndarray]:
    class_count = len(frames.labels)
    frame_count = len(frames.scores)
    if not frame_count:
        return np.zeros((column_count, class_count)), np.zeros(column_count)
    first_frames = (np.arange(column_count) * column_s / frames.frame_s + 1e-6).astype(int)
    first_frames = np.minimum(first_frames, frame_count - 1)
    frames_per_column = np.maximum(np.diff(first_frames, append=frame_count), 1)
    bands = np.add.reduceat(frames.bands, first_frames, dtype=float) / frames_per_column
    return np.maximum.reduceat(frames.scores[:, :class_count], first_frames), bands
