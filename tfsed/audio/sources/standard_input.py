"""Audio from a pipe or a redirected file.

The WAV header is parsed here because FFmpeg's demuxer withholds the first 64 kB of a pipe, which is 2 s at
16 kHz, and loading it would add over 20 MB to the process.
"""

import os
import stat
import struct
import threading
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tfsed.audio.preprocessor import MAX_CHANNELS, check_sample_rate
from tfsed.audio.sources.pace import PaceEstimator
from tfsed.audio.sources.protocol import AudioChunk, Chunks
from tfsed.errors import TfsedError

_MAX_CHUNK_S = 1.0
_MAX_HEADER_CHUNK_BYTES = 1 << 20
_ARECORD_MAX_BYTES = 1 << 31
_WAV_DTYPES = {(1, 16): "<i2", (1, 32): "<i4", (3, 32): "<f4"}  # By format tag and bit depth.
_EXTENSIBLE_FORMAT_TAG = 0xFFFE
_METADATA_IDS = (b"LIST", b"id3 ", b"ID3 ", b"bext", b"cue ", b"smpl", b"iXML", b"guan", b"wamd", b"JUNK")
_OTHER_CONTAINERS = (b"OggS", b"fLaC", b"ID3\x03", b"ID3\x04", b"FORM", b"caff", b".snd", b"\x1aE\xdf\xa3")
_CONVERSION_HINT = "pipe it through `ffmpeg -i - -f wav -`"


class _PcmFormat(NamedTuple):
    sample_rate: int
    channel_count: int
    dtype: np.dtype
    data_bytes: int | None = None  # As the header states it.


class StandardInput:
    """WAV, or raw 16-bit little-endian PCM, from a file descriptor.

    Args:
        sample_rate: Of raw PCM, in Hz. A WAV header overrides it.
        channel_count: Of raw PCM. The default is 1.
        descriptor: The file descriptor to read.
    """

    description = "standard input"

    def __init__(
        self, sample_rate: int | None = None, channel_count: int | None = None, *, descriptor: int = 0
    ) -> None:
        self._sample_rate = sample_rate
        self._channel_count = channel_count or 1
        self._descriptor = descriptor
        self._is_file = stat.S_ISREG(os.fstat(descriptor).st_mode)
        self._pace = PaceEstimator()

    @property
    def is_live(self) -> bool:
        """False for a file, and for a pipe that delivers much faster than real time."""
        return not self._is_file and self._pace.is_live

    def read_chunks(self, stop: threading.Event) -> Chunks:
        """Yield samples as soon as they arrive, up to 1 s at a time. See `AudioSource`."""
        prefix = self._read_bytes(4)
        if not prefix:
            raise TfsedError("standard input ended before any audio came")
        if prefix in _OTHER_CONTAINERS:
            raise TfsedError(f"standard input is neither WAV nor raw PCM; {_CONVERSION_HINT}")
        if prefix in (b"RIFF", b"RF64"):
            prefix = b""
            pcm = self._read_wav_header()
        elif self._sample_rate is None:
            raise TfsedError(
                "standard input has no WAV header, so give its --rate, and its --channels if not 1"
            )
        else:
            pcm = _PcmFormat(self._sample_rate, self._channel_count, np.dtype("<i2"))
        check_sample_rate(pcm.sample_rate)
        if not 1 <= pcm.channel_count <= MAX_CHANNELS:
            raise TfsedError(f"audio must have 1 to {MAX_CHANNELS} channels. Received: {pcm.channel_count}")
        yield from self._pace.measure_chunks(self._read_samples(pcm, prefix))

    def _read_samples(self, pcm: _PcmFormat, pending: bytes) -> Iterator[AudioChunk]:
        frame_bytes = pcm.channel_count * pcm.dtype.itemsize
        for data in self._read_data(pcm, frame_bytes * round(_MAX_CHUNK_S * pcm.sample_rate)):
            pending += data
            if byte_count := len(pending) // frame_bytes * frame_bytes:
                samples = np.frombuffer(pending[:byte_count], pcm.dtype).reshape(-1, pcm.channel_count)
                yield AudioChunk(samples, pcm.sample_rate)
                pending = pending[byte_count:]

    def _read_data(self, pcm: _PcmFormat, max_bytes: int) -> Iterator[bytes]:
        """Read past the stated size, which a live writer cannot know, unless metadata starts there."""
        if pcm.data_bytes:
            remaining_bytes = pcm.data_bytes
            while remaining_bytes and (data := os.read(self._descriptor, min(max_bytes, remaining_bytes))):
                remaining_bytes -= len(data)
                yield data
            if remaining_bytes:
                return
            data = self._read_bytes(4)
            if not data and pcm.data_bytes == _ARECORD_MAX_BYTES and not self._is_file:
                raise TfsedError(
                    "standard input ended at 2 GiB, where arecord stops writing WAV; "
                    f"run arecord with `-t raw -f S16_LE`, and listen with `--rate {pcm.sample_rate}`"
                )
            if data in _METADATA_IDS:
                while os.read(self._descriptor, max_bytes):  # The writer must not get a broken pipe.
                    pass
                return
            yield data
        while data := os.read(self._descriptor, max_bytes):
            yield data

    def _read_bytes(self, byte_count: int) -> bytes:
        """Read `byte_count` bytes, or fewer at the end of the input."""
        content = b""
        while len(content) < byte_count and (data := os.read(self._descriptor, byte_count - len(content))):
            content += data
        return content

    def _read_wav_header(self) -> _PcmFormat:
        """Read from after the RIFF signature up to the first sample."""
        self._read_bytes(8)
        format_chunk = b""
        while len(chunk_header := self._read_bytes(8)) == 8 and chunk_header[:4] != b"data":
            size = int.from_bytes(chunk_header[4:], "little")
            if size > _MAX_HEADER_CHUNK_BYTES:
                break
            body = self._read_bytes(size + size % 2)
            if chunk_header[:4] == b"fmt ":
                format_chunk = body
        if chunk_header[:4] != b"data" or len(format_chunk) < 16:
            raise TfsedError("the WAV header on standard input is damaged or truncated")
        tag, channel_count, sample_rate, _, _, bit_depth = struct.unpack_from("<HHIIHH", format_chunk)
        if tag == _EXTENSIBLE_FORMAT_TAG:
            tag = int.from_bytes(format_chunk[24:26], "little")
        if (tag, bit_depth) not in _WAV_DTYPES:
            raise TfsedError(
                f"WAV on standard input must be 16-bit or 32-bit PCM, not {bit_depth}-bit with format tag "
                f"{tag}; {_CONVERSION_HINT}"
            )
        data_bytes = int.from_bytes(chunk_header[4:], "little")
        return _PcmFormat(sample_rate, channel_count, np.dtype(_WAV_DTYPES[tag, bit_depth]), data_bytes)
