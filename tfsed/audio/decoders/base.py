"""Decodes an audio track past any damage."""

import math
from collections.abc import Iterator
from typing import Any, BinaryIO

import av

from tfsed.audio.container import get_demuxer_name

EXACT_TOLERANCE_S = 0.002
MAX_START_S = 3600.0  # A later first timestamp is a clock reading, and not an offset into the file.
_JITTER_TOLERANCE_S = 0.04
DURATION_TOLERANCE_S = 0.2  # Lossy codecs pad both ends.
_MAX_ENCODER_DELAY_S = 0.3
_RESYNC_BYTES = 1 << 15  # A demuxer searches at least this far before it reports an error.
_DEMUXERS_WITH_TIMESTAMPS = {
    *("asf", "avi", "dhav", "flv", "live_flv", "matroska", "mov", "mpeg", "mpegts", "mxf", "nut", "ogg"),
    *("wtv", "wv"),
}
_DEMUXERS_WITH_STATED_DURATION = {"ape", "au", "flac", "mov", "tta", "wv"}
_DEMUXERS_WITH_CLOCK_JUMPS = {"dhav", "flv", "live_flv", "mpeg", "mpegts"}

TimedFrame = tuple[av.AudioFrame, float | None]


class TrackDecoder:
    """Decodes one audio track. Subclasses add what is particular to a container.

    Attributes:
        tolerance_s: The largest difference between a timestamp and the sample count that is only jitter.
        allows_clock_jumps: Whether timestamps may jump by hours while the audio is continuous.
        has_error: Whether damage has been met since the last call of `pop_damage`.
    """

    def __init__(self, track: av.AudioStream, file: BinaryIO, size: int) -> None:
        self._track = track
        self._container: Any = track.container
        self._codec: Any = track.cctx
        self._extradata = track.cctx.extradata
        self._file = file
        self._size = size
        self._demuxer = get_demuxer_name(self._container)
        self._time_base = float(track.time_base or 0)
        self._last_packet: Any = None  # The last one that decoded.
        self._is_tail_damaged = False
        self.tolerance_s = _JITTER_TOLERANCE_S if self._demuxer in _DEMUXERS_WITH_TIMESTAMPS else math.inf
        self.allows_clock_jumps = self._demuxer in _DEMUXERS_WITH_CLOCK_JUMPS
        self.has_error = False

    def decode_frames(self) -> Iterator[TimedFrame]:
        """Yield every frame that decodes, with its timestamp in seconds, or None if it has none."""
        time_base = self._time_base
        for packet in self._read_packets():
            try:
                frames = self._codec.decode(packet)
            except av.FFmpegError:
                self._reset_codec()
                self.has_error = self._is_tail_damaged = True
                continue
            for frame in frames:
                timestamp = frame.pts
                yield frame, None if timestamp is None else timestamp * time_base
            if packet.size:
                self._last_packet = packet
                self._is_tail_damaged = False
                if packet.is_corrupt:
                    self.has_error = self._is_tail_damaged = True

    def seek(self, time: float) -> bool:
        """Make `decode_frames` continue at or before the timestamp `time`. Return whether it could."""
        if self.allows_clock_jumps:
            return False
        try:
            self._container.seek(round(time / self._time_base), stream=self._track)
        except av.FFmpegError:
            return False
        self._codec.flush_buffers()
        return True

    def pop_damage(self) -> bool:
        """Return whether there is damage before the current frame that no earlier call has reported."""
        has_error = self.has_error
        self.has_error = False
        return has_error

    def get_origin(self, first_time: float) -> float:
        """Return the timestamp that a player shows as 0, given that of the first decoded frame."""
        video_starts = [
            float(stream.start_time * stream.time_base)
            for stream in self._container.streams.video
            if stream.start_time is not None and not stream.disposition & av.stream.Disposition.attached_pic
        ]
        start = min([first_time, *video_starts])
        if self._demuxer not in ("mov", "matroska") or start > MAX_START_S:
            return start
        is_encoder_delay = not (video_starts or self.has_error) and abs(start) <= _MAX_ENCODER_DELAY_S
        return start if is_encoder_delay else 0.0

    def get_stated_end(self) -> float | None:
        """Return the timestamp at which the header says that the track ends, if it says so reliably."""
        if self._demuxer not in _DEMUXERS_WITH_STATED_DURATION or not self._track.duration:
            return None
        start = self._track.start_time if self._demuxer == "mov" else 0
        return ((start or 0) + self._track.duration) * self._time_base

    def is_truncated(self, end_time: float) -> bool:
        """Whether audio is missing after the last frame, which ends at the timestamp `end_time`."""
        last = self._last_packet
        if self._demuxer == "mov" and last is not None and last.pts is not None:
            # An MP4 packet's duration includes any gap after it.
            end_time = max(end_time, (last.pts + last.duration) * self._time_base)
        stated_end = self.get_stated_end()
        return self._is_tail_damaged or (stated_end or 0) > end_time + DURATION_TOLERANCE_S

    def _reset_codec(self) -> None:
        """Invalid bytes can reconfigure the AAC decoder, which then turns every valid frame into silence."""
        if self._codec.name == "aac":
            self._codec = av.CodecContext.create("aac", "r")
            self._codec.extradata = self._extradata
            self._codec.rate = self._track.cctx.rate
            self._codec.layout = self._track.cctx.layout

    def _read_packets(self) -> Iterator[av.Packet]:
        for _ in range(16 + self._size // _RESYNC_BYTES):
            try:
                yield from self._container.demux(self._track)
                return
            except av.FFmpegError as error:
                self.has_error = self._is_tail_damaged = True
                if not isinstance(error, av.InvalidDataError | BlockingIOError):
                    return
