"""How damage and truncation show in FLAC, Ogg, Matroska, MPEG-TS and AVI."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import av

from tfsed.audio.decoders.base import EXACT_TOLERANCE_S, MAX_START_S, TimedFrame, TrackDecoder
from tfsed.audio.formats.matroska import MatroskaScanner


class FlacDecoder(TrackDecoder):
    """FLAC frames are numbered from 0 and have checksums, so every gap is damage."""

    def __init__(self, track: av.AudioStream, file: BinaryIO, size: int) -> None:
        super().__init__(track, file, size)
        track.cctx.options = {"err_detect": "crccheck+explode"}
        self.tolerance_s = EXACT_TOLERANCE_S

    def pop_damage(self) -> bool:
        super().pop_damage()
        return True

    def get_origin(self, first_time: float) -> float:
        return 0.0 if first_time < (self.get_stated_end() or 0) else first_time

    def is_truncated(self, end_time: float) -> bool:
        stated_end = self.get_stated_end()
        if stated_end is None or end_time > stated_end + EXACT_TOLERANCE_S:
            return self._is_tail_damaged
        return stated_end > end_time + EXACT_TOLERANCE_S


class OggDecoder(TrackDecoder):
    """FFmpeg drops invalid Ogg pages without a report, so their `damage_offsets` come from a scan."""

    def __init__(
        self, track: av.AudioStream, file: BinaryIO, size: int, damage_offsets: Sequence[int]
    ) -> None:
        super().__init__(track, file, size)
        self._damage_offsets = deque(damage_offsets)
        self._page_offset: int | None = None
        self._page_after_damage: int | None = -1

    def decode_frames(self) -> Iterator[TimedFrame]:
        # FFmpeg times a page's packets from the end of the page before it. After damage that page is
        # missing, so the frames are timed backwards from the page that follows.
        held_frames: list[av.AudioFrame] = []
        for frame, time in super().decode_frames():
            if self._page_offset == self._page_after_damage:
                held_frames.append(frame)
                continue
            if held_frames:
                yield from _time_backwards(held_frames, time)
                held_frames = []
            yield frame, time
        end = (self._track.start_time or 0) + (self._track.duration or 0)
        yield from _time_backwards(held_frames, end * self._time_base if self._track.duration else None)

    def get_origin(self, first_time: float) -> float:
        return 0.0 if self.has_error and first_time <= MAX_START_S else super().get_origin(first_time)

    def is_truncated(self, end_time: float) -> bool:
        return bool(self._damage_offsets)

    def _read_packets(self) -> Iterator[av.Packet]:
        offsets = self._damage_offsets
        for packet in super()._read_packets():
            self._page_offset = packet.pos
            while offsets and offsets[0] <= (self._page_offset or 0):
                offsets.popleft()
                self.has_error = True
                self._page_after_damage = self._page_offset
            yield packet


def _time_backwards(frames: Sequence[av.AudioFrame], end_time: float | None) -> Iterator[TimedFrame]:
    remaining_s = sum(frame.samples / frame.rate for frame in frames)
    for frame in frames:
        yield frame, None if end_time is None else end_time - remaining_s
        remaining_s -= frame.samples / frame.rate


class MatroskaDecoder(TrackDecoder):
    """FFmpeg skips to the next valid cluster without a report, so the bytes in each gap are checked."""

    def __init__(self, track: av.AudioStream, file: BinaryIO, size: int) -> None:
        super().__init__(track, file, size)
        self._scanner = MatroskaScanner(file, size)
        self._packet: Any = None

    def pop_damage(self) -> bool:
        return super().pop_damage() | self._has_damage_before(self._packet.pos or 0)

    def get_origin(self, first_time: float) -> float:
        self.has_error = self.pop_damage()
        return super().get_origin(first_time)

    def is_truncated(self, end_time: float) -> bool:
        return self._is_tail_damaged or self._has_damage_before(self._size)

    def _has_damage_before(self, offset: int) -> bool:
        last_offset = 0 if self._last_packet is None else self._last_packet.pos or 0
        return self._scanner.has_damage(last_offset, offset)

    def _read_packets(self) -> Iterator[av.Packet]:
        for self._packet in super()._read_packets():
            yield self._packet


class TransportStreamDecoder(TrackDecoder):
    """An MPEG transport stream consists of packets of one size, and may begin in the middle of a frame."""

    def get_origin(self, first_time: float) -> float:
        self.has_error = False
        return super().get_origin(first_time)

    def is_truncated(self, end_time: float) -> bool:
        return self._is_tail_damaged or all(self._size % packet_bytes for packet_bytes in (188, 192, 204))


class AviDecoder(TrackDecoder):
    """FFmpeg scales an AVI file's duration to the bytes that are present, which hides a truncation."""

    def is_truncated(self, end_time: float) -> bool:
        self._file.seek(4)
        stated_size = int.from_bytes(self._file.read(4), "little")
        return self._is_tail_damaged or self._size < stated_size < 0xFFFF_FFFF
