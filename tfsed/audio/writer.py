"""Writes WAV files."""

import wave
from pathlib import Path

import numpy as np

from tfsed.audio.preprocessor import AudioPreprocessor
from tfsed.files import write_atomically


def to_pcm16(samples: np.ndarray) -> np.ndarray:
    """Convert floats from -1 to 1 to 16-bit integers of the same shape. Larger values are clipped."""
    return np.rint(samples * 32768).clip(-32768, 32767).astype("<i2")


def write_wav(path: Path | str, samples: np.ndarray, sample_rate: int) -> None:
    """Write a 16-bit mono WAV file atomically.

    Args:
        path: The destination.
        samples: int16, int32 or float, shaped (samples,) or (samples, channels). Channels are mixed.
        sample_rate: Their rate in Hz.
    """
    mono = AudioPreprocessor(sample_rate, sample_rate).convert(samples)
    with (
        write_atomically(Path(path)) as temporary_path,
        temporary_path.open("wb") as file,
        wave.open(file, "wb") as wav,
    ):
        wav.setparams((1, 2, sample_rate, len(mono), "NONE", ""))
        wav.writeframes(to_pcm16(mono).tobytes())
