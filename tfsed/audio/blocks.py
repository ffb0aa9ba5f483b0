"""Converts a codec's frames to large NumPy blocks of one sample format, layout and rate."""

from collections.abc import Iterable, Iterator
from typing import Any

import av
import numpy as np

BLOCK_SAMPLES = 1 << 16
_MIN_UNBUFFERED_SAMPLES = 1 << 15
LOSSY_SAMPLE_FORMAT = "fltp"  # What FFmpeg decodes MP3, AAC, Vorbis, Opus, AC-3 and WMA to.
_MAX_LOSSY_PEAK = 99.0  # Only a damaged frame decodes to more.
_DTYPES = {"s16": "i2", "s32": "i4", "flt": "f4"}


class BlockAssembler:
    """Gives blocks in the format of `track`, even if later frames have another rate or layout.

    Args:
        track: The track whose frames come first.
        start_s: The seconds to drop from the start.
    """

    def __init__(self, track: av.AudioStream, start_s: float = 0.0) -> None:
        packed_format = track.cctx.format.packed.name if track.cctx.format else "flt"
        self._format = packed_format if packed_format in _DTYPES else "flt"
        self._is_lossy = bool(track.cctx.format and track.cctx.format.name == LOSSY_SAMPLE_FORMAT)
        self._layout = track.cctx.layout
        self._sample_rate = track.cctx.rate
        self._channel_count = track.cctx.channels
        self._samples_to_drop = round(start_s * self._sample_rate)
        self._reset()

    def assemble(self, items: Iterable[av.AudioFrame | float]) -> Iterator[np.ndarray]:
        """Yield blocks shaped (samples, channels) for the output of `FrameAligner.align`."""
        for item in items:
            if type(item) is float:
                yield from self.flush()
                yield from self._shift(round(item * self._sample_rate))
                continue
            frame: Any = item
            frame.pts = None
            sample_count = frame.samples
            if (
                sample_count >= _MIN_UNBUFFERED_SAMPLES
                and not self._buffered_count
                and self._has_output_format(frame)
            ):
                yield self._to_array(frame)  # Large PCM packets need no copy.
                continue
            try:
                self._fifo.write(frame)
            except ValueError:  # The frame's format, layout or rate differs from that of the earlier ones.
                yield from self.flush()
                self._fifo.write(frame)
            self._buffered_count += sample_count
            if self._buffered_count >= BLOCK_SAMPLES:
                yield from self._drain_fifo()

    def flush(self) -> Iterator[np.ndarray]:
        """Yield the samples that are still buffered."""
        yield from self._drain_fifo()
        yield from map(self._to_array, self._resampler.resample(None))
        self._reset()

    def _reset(self) -> None:
        self._fifo = av.AudioFifo()
        self._buffered_count = 0
        self._resampler = av.AudioResampler(self._format, self._layout, self._sample_rate)

    def _shift(self, sample_count: int) -> Iterator[np.ndarray]:
        sample_count -= self._samples_to_drop
        self._samples_to_drop = max(-sample_count, 0)
        for start in range(0, sample_count, BLOCK_SAMPLES):
            shape = (min(BLOCK_SAMPLES, sample_count - start), self._channel_count)
            yield np.zeros(shape, _DTYPES[self._format])

    def _has_output_format(self, frame: av.AudioFrame) -> bool:
        sample_format = frame.format.packed if self._channel_count == 1 else frame.format
        actual = (sample_format.name, frame.rate, frame.layout.nb_channels)
        return actual == (self._format, self._sample_rate, self._channel_count)

    def _drain_fifo(self) -> Iterator[np.ndarray]:
        self._buffered_count = 0
        if self._fifo.samples and (frame := self._fifo.read()):
            frames = [frame] if self._has_output_format(frame) else self._resampler.resample(frame)
            yield from map(self._to_array, frames)

    def _to_array(self, frame: av.AudioFrame) -> np.ndarray:
        plane: Any = frame.planes[0]  # A buffer, which its type stub does not say.
        values = np.frombuffer(plane, _DTYPES[self._format], frame.samples * self._channel_count)
        if self._is_lossy and not _is_in_range(values):
            values = np.where(np.abs(values) <= _MAX_LOSSY_PEAK, values, np.float32(0))
        drop_count = min(self._samples_to_drop, frame.samples)
        self._samples_to_drop -= drop_count
        return values.reshape(-1, self._channel_count)[drop_count:]


def _is_in_range(values: np.ndarray) -> bool:
    """A small sum of squares rules out a large sample in one pass."""
    return bool(np.vdot(values, values) <= _MAX_LOSSY_PEAK**2 or np.abs(values).max() <= _MAX_LOSSY_PEAK)
