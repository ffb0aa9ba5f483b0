"""Decodes streams that have no container: MP3, ADTS and AC-3."""

import math
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import av

from tfsed.audio.container import get_audio_track, open_container
from tfsed.audio.decoders.base import DURATION_TOLERANCE_S, TimedFrame, TrackDecoder
from tfsed.audio.formats.adts import read_adts_frames
from tfsed.audio.formats.mp3 import get_frame_size, has_variable_rate_header
from tfsed.audio.formats.tags import skip_tags

_MAX_FRAME_BYTES = 1 << 12
_PADDING_BYTES = 2
_MIN_MP3_BYTE_RATE = 900
_MAX_MP3_BYTE_RATE = 44_000


class ElementaryStreamDecoder(TrackDecoder):
    """MP3, ADTS and AC-3 have no timestamps. The duration of lost bytes follows from the mean bit rate."""

    def __init__(self, track: av.AudioStream, file: BinaryIO, size: int) -> None:
        super().__init__(track, file, size)
        self._decoded_end: int | None = None  # The offset after the last frame that decoded.
        self._previous_size = 0  # Of the packet before the last one.
        self._skip_until_s = 0.0
        self._stated_bit_rate = track.cctx.bit_rate or 0

    def decode_frames(self) -> Iterator[TimedFrame]:
        decoded_s = lost_s = frame_s = 0.0
        decoded_bytes = last_size = 0
        is_mp3 = self._demuxer == "mp3"
        for offset, packet in self._locate_packets():
            size = packet.size
            if self._decoded_end is None:
                self._decoded_end = offset
            lost_bytes = self._count_lost_bytes(offset) if offset > self._decoded_end else 0
            # FFmpeg joins any bytes that are not a frame to the start of the next MP3 frame.
            if lost_bytes < 0 or (is_mp3 and size and memoryview(packet)[0] != 0xFF):
                continue
            try:
                # The first frames are always decoded, as the encoder's delay is removed from them.
                is_skipped = decoded_s > 1 and decoded_s + lost_s < self._skip_until_s
                frames = [] if is_skipped else self._codec.decode(packet)
            except av.FFmpegError:
                self._reset_codec()
                continue
            if lost_bytes:
                lost_s += lost_bytes / (self._estimate_lost_byte_rate(decoded_bytes, decoded_s) or math.inf)
                self.has_error = True
            for frame in frames:
                frame_s = frame.samples / frame.rate
                yield frame, decoded_s + lost_s
                decoded_s += frame_s
            if is_skipped and size:
                decoded_s += packet.duration * self._time_base if packet.duration else frame_s
            if size:
                self._previous_size = last_size
                last_size = size
                self._last_packet = packet
                self._decoded_end = max(offset, self._decoded_end) + size
                decoded_bytes += size

    def seek(self, time: float) -> bool:
        self._skip_until_s = time  # FFmpeg's own seeking would not count lost bytes.
        return True

    def get_origin(self, first_time: float) -> float:
        return 0.0

    def get_stated_end(self) -> float | None:
        duration = (self._track.duration or 0) * self._time_base
        # A duration that FFmpeg estimated from the bit rate always fits the file's size.
        return duration if duration * self._stated_bit_rate / 8 > 1.01 * self._size else None

    def is_truncated(self, end_time: float) -> bool:
        if self._last_packet is None or self._decoded_end is None:
            return True
        if self._is_frame_truncated(bytes(self._last_packet)):
            return True
        if (self._track.duration or 0) * self._time_base > end_time + DURATION_TOLERANCE_S and (
            self.get_stated_end() or self._count_lost_bytes(self._size) > _MAX_FRAME_BYTES
        ):
            return True
        self._file.seek(self._decoded_end)
        return self._file.read(1) == bytes(self._last_packet)[:1]  # The start of one more frame.

    def _is_frame_truncated(self, frame: bytes) -> bool:
        """The MPEG and AC-3 decoders accept an incomplete frame."""
        if self._codec.name.startswith(("ac3", "eac3", "mp1", "mp2")):  # Their frames have one size.
            return len(frame) + _PADDING_BYTES < self._previous_size
        return self._demuxer == "mp3" and len(frame) < get_frame_size(frame, self._track.cctx.rate)

    def _estimate_lost_byte_rate(self, decoded_bytes: int, decoded_s: float) -> float:
        """Return the bytes per second of a lost span, given the totals of the frames before it."""
        if self._exact_lost_byte_rate:
            return self._exact_lost_byte_rate
        stated_rate = self._stated_bit_rate / 8
        measured_rate = decoded_bytes / decoded_s if decoded_s > 1 else stated_rate
        is_constant = self._demuxer != "aac" and math.isclose(measured_rate, stated_rate, rel_tol=0.03)
        return stated_rate if is_constant else measured_rate

    @cached_property
    def _exact_lost_byte_rate(self) -> float | None:
        """The rate at which all lost bytes together make up the duration that a VBR header states."""
        if self._demuxer != "mp3" or self.get_stated_end() or not has_variable_rate_header(self._file):
            return None
        path = Path(self._file.name)
        lost_bytes = pending_bytes = 0
        with open_container(path) as container:
            track = get_audio_track(container, path)
            lost_duration = (track.start_time or 0) + (track.duration or 0)
            for packet in container.demux(track):
                if packet.size and packet.size == get_frame_size(bytes(packet), track.cctx.rate):
                    lost_duration -= packet.duration or 0
                    lost_bytes += pending_bytes  # Bytes after the last frame are tags.
                    pending_bytes = 0
                else:
                    pending_bytes += packet.size
        rate = lost_bytes / (lost_duration * self._time_base) if lost_duration > 0 else 0
        return rate if _MIN_MP3_BYTE_RATE <= rate <= _MAX_MP3_BYTE_RATE else None

    def _locate_packets(self) -> Iterator[tuple[int, av.Packet]]:
        if self._demuxer == "aac":
            return ((offset, av.Packet(frame)) for offset, frame in read_adts_frames(self._file))
        return ((packet.pos or self._decoded_end or 0, packet) for packet in self._read_packets())

    def _count_lost_bytes(self, offset: int) -> int:
        """Count the bytes from the last decoded frame to `offset`. It is negative inside a tag."""
        start = self._decoded_end or 0
        tags_end = skip_tags(self._file, start)
        if tags_end > start and 0 <= offset - tags_end <= _MAX_FRAME_BYTES:
            return 0  # The frame that FFmpeg joined to the tag, which is usually an encoder's header.
        return offset - tags_end
