"""Levels, random draws and transforms of mono float32 signals, each of shape (samples,)."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")
FAST_FFT_SIZES = sorted(
    2**twos * 3**threes * 5**fives for twos in range(2, 26) for threes in range(5) for fives in range(4)
)
EQ_POINTS = 8  # evenly spaced in log frequency over EQ_OCTAVES below the Nyquist frequency
EQ_OCTAVES = 7


def db_to_amplitude(decibels: float) -> float:
    """Convert decibels to an amplitude ratio."""
    return float(10 ** (decibels / 20))


def compute_rms(samples: np.ndarray) -> float:
    """Return the root mean square plus 1e-12, so that it is safe as a divisor."""
    energy = np.einsum("i,i", samples, samples)  # `dot` would start BLAS threads, which busy-wait.
    return float(np.sqrt(energy / max(len(samples), 1))) + 1e-12


def normalize_rms(samples: np.ndarray) -> np.ndarray:
    """Return a float32 copy with an RMS of 1."""
    return (samples / compute_rms(samples)).astype(np.float32, copy=False)


def choose_random(rng: np.random.Generator, items: Sequence[Item]) -> Item:
    """Return one of `items`, with uniform probability."""
    return items[int(rng.integers(len(items)))]


def draw_log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """Return a number from `low` to `high` whose logarithm is uniform."""
    return float(low * (high / low) ** rng.random())


def get_fast_fft_size(min_size: float) -> int:
    """Return the smallest of `FAST_FFT_SIZES` that is at least `min_size`."""
    return FAST_FFT_SIZES[bisect_left(FAST_FFT_SIZES, min_size)]


def generate_random_eq(
    rng: np.random.Generator, bin_count: int, *, spread_db: float, tilt_db: float = 0
) -> np.ndarray:
    """Generate a smooth random equalizer curve.

    Args:
        rng: The source of randomness.
        bin_count: The number of linear frequency bins from 0 to the Nyquist frequency.
        spread_db: The standard deviation of the gain at each of `EQ_POINTS` frequencies.
        tilt_db: A slope to add, in dB per octave.

    Returns:
        Amplitude gains, shape (bin_count,).
    """
    octaves = np.linspace(-EQ_OCTAVES, 0, EQ_POINTS)
    curve_db = spread_db * rng.standard_normal(EQ_POINTS) + tilt_db * octaves
    coarse_gains = 10 ** (np.interp(np.log2(np.arange(1, 1025) / 1024), octaves, curve_db) / 20)
    return np.repeat(coarse_gains.astype(np.float32), -(-bin_count // 1024))[:bin_count]


def apply_speed_eq_reverb(
    rng: np.random.Generator,
    samples: np.ndarray,
    *,
    speed: float,
    eq_db: float,
    impulse_response: np.ndarray | None = None,
) -> tuple[np.ndarray, float]:
    """Resample, equalize and reverberate a signal in one FFT. The level is not preserved.

    Args:
        rng: The source of randomness.
        samples: The signal.
        speed: The playback speed. Above 1, the result is shorter and higher in pitch.
        eq_db: The standard deviation of the random equalizer's gains.
        impulse_response: A room to convolve with. It lengthens the result by its own length.

    Returns:
        The signal, and the exact factor by which its times were multiplied, which is about 1 / `speed`.
    """
    tail_length = 0 if impulse_response is None else len(impulse_response)
    input_size = get_fast_fft_size(len(samples) + tail_length * speed)
    output_size = get_fast_fft_size(input_size / speed)
    time_scale = output_size / input_size
    spectrum = np.fft.rfft(samples, input_size, norm="ortho")[: output_size // 2 + 1]
    spectrum *= generate_random_eq(rng, len(spectrum), spread_db=eq_db, tilt_db=rng.normal(0, eq_db / 4))
    if impulse_response is not None:
        spectrum *= np.fft.rfft(impulse_response, output_size, norm="ortho")[: len(spectrum)]
    output_length = max(1, round(len(samples) * time_scale)) + tail_length
    return np.fft.irfft(spectrum, output_size)[:output_length], time_scale


def splice_sounds(rng: np.random.Generator, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Cross-fade a random head of `first` into a random tail of `second`, both at an RMS of 1."""
    head = normalize_rms(first)[: int(rng.uniform(0.3, 1) * len(first)) + 1]
    tail = normalize_rms(second)[int(rng.uniform(0, 0.7) * len(second)) :]
    overlap = int(rng.uniform(0.1, 0.9) * min(len(head), len(tail))) + 1
    fade = np.linspace(0, 1, overlap, dtype=np.float32)
    middle = head[-overlap:] * np.sqrt(1 - fade) + tail[:overlap] * np.sqrt(fade)
    return np.concatenate([head[:-overlap], middle, tail[overlap:]])


def blend_sounds(
    rng: np.random.Generator, first: np.ndarray, second: np.ndarray, sample_rate: int
) -> np.ndarray:
    """Add `second` to `first`, at 0 to 10 dB below it. The result has the length of `first`."""
    if rng.random() < 0.5:
        second = time_stretch(rng, second, len(first), sample_rate)
    second = second[: len(first)]
    mixed = normalize_rms(first)
    mixed[: len(second)] += normalize_rms(second) * db_to_amplitude(rng.uniform(-10, 0))
    return mixed


def time_stretch(rng: np.random.Generator, samples: np.ndarray, length: int, sample_rate: int) -> np.ndarray:
    """Change a signal's duration at constant pitch, by overlap-add.

    Args:
        rng: Draws the hop size, from 20 to 50 ms.
        samples: The signal.
        length: The number of samples to return.
        sample_rate: In Hz.

    Returns:
        The signal, shape (length,).
    """
    hop = int(rng.uniform(0.02, 0.05) * sample_rate)
    grain_count = length // hop + 2
    starts = np.minimum(np.arange(grain_count) * hop * len(samples) // length, len(samples))
    grains = np.lib.stride_tricks.sliding_window_view(np.pad(samples, hop), 2 * hop)[starts]
    grains *= np.sin(np.linspace(0, np.pi, 2 * hop, dtype=np.float32))
    return (grains[:-1, hop:] + grains[1:, :hop]).ravel()[:length]
