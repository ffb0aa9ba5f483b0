"""Validates and scales audio, mixes it to mono and resamples it. All audio passes through here."""

from numbers import Real

import numpy as np

from tfsed.audio.downmix import Downmixer
from tfsed.errors import TfsedError

MIN_SAMPLE_RATE = 1_000
MAX_SAMPLE_RATE = 1_536_000
MAX_CHANNELS = 64
_MAX_PEAK = 100.0  # 40 dB over full scale. Anything louder is on an integer scale.
_MAX_ENERGY = _MAX_PEAK**2
_CHECK_BLOCK_SAMPLES = 8192  # Even at full scale, so few samples stay below _MAX_ENERGY.
_MIX_BLOCK_SAMPLES = 1 << 16  # Keeps the working set in the CPU's cache.
_FLOAT32 = np.dtype(np.float32)


def check_sample_rate(rate: object) -> None:
    """Raise `TfsedError` unless `rate` is a supported sample rate in Hz."""
    if not isinstance(rate, Real) or not MIN_SAMPLE_RATE <= float(rate) <= MAX_SAMPLE_RATE:
        raise TfsedError(
            f"the sample rate must be {MIN_SAMPLE_RATE:,} to {MAX_SAMPLE_RATE:,} Hz, not {rate!r}"
        )


class AudioPreprocessor:
    """Converts successive chunks of audio into float32 mono at `target_rate`.

    Chunks are int16, int32 or float (full scale 1), shaped (n,) or (n, channels). NaN and infinite
    samples become 0. The concatenated output does not depend on the chunk boundaries.

    Args:
        source_rate: The input's sample rate in Hz.
        target_rate: The output's sample rate in Hz.
        channel: The index of the only channel to use. By default the channels are mixed.
    """

    def __init__(self, source_rate: float, target_rate: float, *, channel: int | None = None) -> None:
        check_sample_rate(source_rate)
        check_sample_rate(target_rate)
        self._source_rate = int(source_rate)
        self._channel = channel
        self._channel_count = 0  # Set by the first chunk.
        self._downmixer: Downmixer | None = None
        self._resampler = None
        if source_rate != target_rate:
            import soxr

            self._resampler = soxr.ResampleStream(source_rate, target_rate, 1, "float32", quality="MQ")

    def push(self, chunk: np.ndarray) -> np.ndarray:
        """Return the output that is ready, shaped (samples,). It may share memory with `chunk`."""
        if (
            self._channel_count == 1
            and type(chunk) is np.ndarray
            and chunk.dtype is _FLOAT32
            and chunk.ndim == 1
        ):
            mono = _sanitize_samples(chunk)
        else:
            mono = self._to_mono(np.asarray(chunk))
        if self._resampler is None:
            return mono
        return self._resampler.resample_chunk(np.ascontiguousarray(mono))

    def flush(self) -> np.ndarray:
        """End the stream, and return the buffered output."""
        remainder = self._downmixer.flush() if self._downmixer else np.empty(0, np.float32)
        return remainder if self._resampler is None else self._resampler.resample_chunk(remainder, last=True)

    def convert(self, samples: np.ndarray) -> np.ndarray:
        """Convert a whole recording, and end the stream."""
        return np.concatenate([self.push(samples), self.flush()])

    def _to_mono(self, chunk: np.ndarray) -> np.ndarray:
        if chunk.ndim == 1:
            chunk = chunk[:, np.newaxis]
        if chunk.ndim != 2 or not 1 <= chunk.shape[1] <= MAX_CHANNELS:
            raise TfsedError(
                f"audio must be shaped (samples,) or (samples, channels) with up to {MAX_CHANNELS} channels, "
                f"not {chunk.shape}; transpose it if the channels come first"
            )
        if not len(chunk):
            return np.empty(0, np.float32)
        if chunk.shape[1] != self._channel_count:
            self._set_channel_count(chunk.shape[1])
        if self._downmixer is None:
            return _to_float(chunk[:, self._channel or 0])
        mixed_blocks = [
            self._downmixer.push(_to_float(chunk[start : start + _MIX_BLOCK_SAMPLES]))
            for start in range(0, len(chunk), _MIX_BLOCK_SAMPLES)
        ]
        return mixed_blocks[0] if len(mixed_blocks) == 1 else np.concatenate(mixed_blocks)

    def _set_channel_count(self, channels: int) -> None:
        if self._channel_count:
            raise TfsedError(
                f"the audio changed from {self._channel_count} channels to {channels} in mid-stream"
            )
        if self._channel is not None and self._channel not in range(channels):
            raise TfsedError(f"there is no channel {self._channel}: the audio has {channels}, counted from 0")
        self._channel_count = channels
        if self._channel is None and channels > 1:
            self._downmixer = Downmixer(self._source_rate, channels)


def _to_float(samples: np.ndarray) -> np.ndarray:
    if samples.dtype.kind == "f":
        return _sanitize_samples(samples.astype(np.float32, copy=False).ravel()).reshape(samples.shape)
    if samples.dtype.kind != "i" or samples.itemsize not in (2, 4):
        raise TfsedError(f"audio samples must be int16, int32 or float, not {samples.dtype}")
    floats = samples.astype(np.float32)
    floats *= 2.0 ** (1 - 8 * samples.itemsize)
    return floats


def _sanitize_samples(samples: np.ndarray) -> np.ndarray:
    """A small sum of squares rules out NaN, infinity and an integer scale, all in one pass."""
    if len(samples) <= _CHECK_BLOCK_SAMPLES:
        if np.vdot(samples, samples) <= _MAX_ENERGY:  # Unlike dot, it overflows without a warning.
            return samples
    else:
        rows = samples[len(samples) % _CHECK_BLOCK_SAMPLES :].reshape(-1, _CHECK_BLOCK_SAMPLES)
        head = samples[: len(samples) % _CHECK_BLOCK_SAMPLES]
        with np.errstate(over="ignore", invalid="ignore"):
            if head.dot(head) <= _MAX_ENERGY and np.vecdot(rows, rows).max() <= _MAX_ENERGY:
                return samples
    samples = np.nan_to_num(samples, nan=0.0, posinf=0.0, neginf=0.0)
    peak = np.abs(samples).max()
    if peak > _MAX_PEAK:
        raise TfsedError(
            f"float audio must run from -1 to 1, but this reaches {peak:.6g}; "
            "divide it by its full scale (32768 for 16 bits), or pass it as int16 or int32"
        )
    return samples
