"""Spectrograms for display, computed block by block."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

ROW_COUNT = 96
_HOP_S = 0.008
_DYNAMIC_RANGE_DB = 70
_KNEE_HZ = 700  # Rows are spaced linearly below this frequency and logarithmically above it, as mels are.
_TICK_FREQUENCIES_HZ = (500, 1000, 2000, 4000, 8000, 16000)
_MAX_TICK_HEIGHT = 0.97


class Spectrogram(NamedTuple):
    """A column covers `column_s` seconds and holds their maxima, so that short sounds stay visible."""

    column_s: float
    loudness: np.ndarray  # (column_count, ROW_COUNT) from 0 to 1, low frequencies first.
    frequency_ticks: list[tuple[float, str]]  # Heights from 0 to 1, with their frequencies in kHz.


def compute_spectrogram(blocks: Iterable[np.ndarray], sample_rate: int, min_column_s: float) -> Spectrogram:
    """Compute a spectrogram with a mel-like frequency axis, scaled to its own peak.

    Args:
        blocks: Consecutive float32 arrays of shape `(sample_count,)`.
        sample_rate: In Hz.
        min_column_s: The minimum duration of a column, in seconds.

    Returns:
        The spectrogram, with at least one column.
    """
    hop_samples = round(_HOP_S * sample_rate)
    hops_per_column = max(1, math.ceil(min_column_s * sample_rate / hop_samples))
    axis_length = math.log1p(sample_rate / 2 / _KNEE_HZ)
    row_frequencies = _KNEE_HZ * np.expm1(np.linspace(0, axis_length, ROW_COUNT, endpoint=False))
    first_bins = np.rint(row_frequencies * 4 * hop_samples / sample_rate).astype(int)
    columns = _max_pool(_compute_spectra(blocks, hop_samples), hops_per_column, 2 * hop_samples + 1)
    magnitudes = np.concatenate([np.maximum.reduceat(block, first_bins, axis=1) for block in columns])
    decibels = 20 * np.log10(magnitudes + 1e-9)
    loudness = np.clip(1 + (decibels - decibels.max(initial=-20)) / _DYNAMIC_RANGE_DB, 0, 1)
    ticks = [(math.log1p(hz / _KNEE_HZ) / axis_length, f"{hz / 1000:g}") for hz in _TICK_FREQUENCIES_HZ]
    visible_ticks = [(height, text) for height, text in ticks if height < _MAX_TICK_HEIGHT]
    return Spectrogram(hops_per_column * hop_samples / sample_rate, loudness, visible_ticks)


def normalize_peak(samples: np.ndarray) -> np.ndarray:
    """Scale `samples` to a peak of 0.7 for playback, with at most 30 dB of gain."""
    return samples * np.float32(0.7 / max(np.abs(samples).max(initial=0), 0.022))


def _compute_spectra(blocks: Iterable[np.ndarray], hop_samples: int) -> Iterator[np.ndarray]:
    """Yield magnitudes of shape `(hop_count, bin_count)`. A window is four hops long, centered on its hop."""
    window = (np.hanning(4 * hop_samples) * np.sqrt(4 * hop_samples)).astype(np.float32)
    buffer = np.zeros((len(window) - hop_samples) // 2, np.float32)
    for block in blocks:
        buffer = np.concatenate([buffer, block])
        if len(buffer) >= len(window):
            windows = sliding_window_view(buffer, len(window))[::hop_samples]
            yield np.abs(np.fft.rfft(windows * window, norm="ortho"))  # The default norm computes in float64.
            buffer = buffer[len(windows) * hop_samples :]


def _max_pool(spectra: Iterable[np.ndarray], pool_size: int, bin_count: int) -> Iterator[np.ndarray]:
    buffer = np.empty((0, bin_count), np.float32)
    for block in spectra:
        buffer = np.concatenate([buffer, block])
        end = len(buffer) // pool_size * pool_size
        yield buffer[:end].reshape(-1, pool_size, bin_count).max(axis=1)
        buffer = buffer[end:]
    yield buffer.max(axis=0, keepdims=True, initial=0)
