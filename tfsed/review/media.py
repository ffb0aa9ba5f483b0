"""The audio and the spectrogram of an event with its context."""

import io
import wave
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfsed.audio.excerpts import MAX_CLIP_S, read_excerpt
from tfsed.audio.writer import to_pcm16
from tfsed.report.spectrogram import ROW_COUNT, compute_spectrogram, normalize_peak

_MAX_COLUMN_COUNT = 1500


class Media(NamedTuple):
    """An excerpt from `start_s` of its recording. Times are in seconds."""

    start_s: float
    duration_s: float
    wav: bytes
    loudness: bytes  # `row_count` values for each column of `column_s`, low frequencies first.
    row_count: int
    column_s: float
    frequency_ticks: list[tuple[float, str]]


def render_media(
    path: Path, onset: float, offset: float, *, context_s: float, max_sample_rate: int, channel: int | None
) -> Media:
    """Read an event with its context, and amplify it for playback.

    Args:
        path: The recording.
        onset: The event's start, in seconds.
        offset: Its end, in seconds. At most `MAX_CLIP_S` of the event is read.
        context_s: The seconds to add on each side.
        max_sample_rate: A recording with a higher rate is resampled to this, in Hz.
        channel: The channel to read, or None for a mix.

    Returns:
        The excerpt as a WAV file and as a spectrogram.
    """
    start_s = max(onset - context_s, 0.0)
    end_s = min(offset, onset + MAX_CLIP_S) + context_s
    samples, rate = read_excerpt(path, start_s, end_s, max_sample_rate=max_sample_rate, channel=channel)
    samples = normalize_peak(samples)
    duration_s = len(samples) / rate
    column_s, loudness, ticks = compute_spectrogram([samples], rate, duration_s / _MAX_COLUMN_COUNT)
    content = io.BytesIO()
    with wave.open(content, "wb") as wav:
        wav.setparams((1, 2, rate, len(samples), "NONE", ""))
        wav.writeframes(to_pcm16(samples).tobytes())
    levels = np.rint(255 * loudness).astype(np.uint8).tobytes()
    return Media(start_s, duration_s, content.getvalue(), levels, ROW_COUNT, column_s, ticks)
