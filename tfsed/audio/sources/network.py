"""Audio from an RTSP or HTTP stream, through PyAV."""

import errno
import math
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby, islice
from time import monotonic
from typing import TYPE_CHECKING

from tfsed.audio.sources.pace import PaceEstimator
from tfsed.audio.sources.protocol import AudioChunk, Chunks, SourceUnavailableError
from tfsed.audio.sources.stream_url import StreamUrl
from tfsed.errors import TfsedError

if TYPE_CHECKING:
    import av

TIMEOUT_S = 10.0
_MIN_CHUNK_S = 0.1  # A camera's packets can be as short as 20 ms, and each chunk has a fixed cost.
# Timestamps that jump by less are jitter, and those that jump by more have been reset.
_MIN_GAP_S = 0.25
_MAX_GAP_S = 60.0
# No playlist or session description is among these, since such a format opens other addresses.
_HTTP_FORMATS = "aac,aiff,alaw,asf,au,avi,flac,flv,matroska,mov,mp3,mpeg,mpegts,mpjpeg,mulaw,ogg,wav"


class NetworkStream:
    """One connection to a camera or an audio server. Wrap it in `ReconnectingSource` to survive outages.

    Args:
        url: `rtsp://`, `rtsps://`, `http://` or `https://`, then `[user[:password]@]host[:port][/path]`.
        password: The password of the URL's user. It also replaces `{password}` in the URL.
        name: Added to messages, which never show the URL's path, to tell apart the streams of one host.
        verify_certificate: Whether a TLS server's certificate must be one that the system trusts.
        timeout_s: The longest wait for a connection or for audio, in seconds.
    """

    def __init__(
        self,
        url: str,
        *,
        password: str | None = None,
        name: str | None = None,
        verify_certificate: bool = True,
        timeout_s: float = TIMEOUT_S,
    ) -> None:
        self._url = StreamUrl.parse(url, password)
        self.description = f"{name} ({self._url.origin})" if name else self._url.origin
        self._is_rtsp = self._url.scheme.startswith("rtsp")
        self._verify_certificate = verify_certificate
        self._timeout_s = timeout_s
        self._requests_video = False
        self._pace = PaceEstimator()

    @property
    def is_live(self) -> bool:
        """True for RTSP. An HTTP response is live unless it comes much faster than real time."""
        return self._is_rtsp or self._pace.is_live

    def read_chunks(self, stop: threading.Event) -> Chunks:
        """Connect, and yield the first audio track as float32. See `AudioSource`.

        Only a file that is served over HTTP ends normally. The end of a stream, like any failure that may
        pass, raises `SourceUnavailableError`.
        """
        import av

        is_open = False
        request_time = monotonic()
        try:
            with self._open_container() as container:
                is_open = True
                has_size = bool(container.size and container.size > 0)
                frames = self._decode_frames(container)
                if not has_size:
                    # A decoder that joins a stream fades in, which a detector would take for an onset.
                    frames = islice(frames, 1, None)
                for chunk in self._pace.measure_chunks(_convert_frames(frames)):
                    yield chunk
                    request_time = monotonic()
        except av.FFmpegError as error:
            if monotonic() - request_time >= self._timeout_s:  # FFmpeg has no single error code for this.
                failure: TfsedError = self._create_timeout_error()
                if not is_open:  # Some servers hang in a session without video, so both kinds are tried.
                    self._requests_video = not self._requests_video
            elif is_open:
                failure = SourceUnavailableError(f"{self.description} was interrupted ({error.strerror})")
            else:
                failure = self._convert_open_error(error)
        else:
            if has_size and not self.is_live:
                return
            failure = SourceUnavailableError(f"{self.description} closed the connection")
        try:
            raise failure  # Outside the handler, so it has no link to PyAV's error, which quotes the URL.
        finally:
            del failure  # Its traceback refers to this frame, and the cycle would keep the container alive.

    def _open_container(self) -> "av.container.InputContainer":
        import av

        options = self._get_options()
        if self._is_rtsp and not self._requests_video:
            # Video is requested only from a server that refuses a session without it.
            with suppress(av.HTTPBadRequestError, av.HTTPOtherClientError, av.HTTPServerError):
                audio_options = options | {"allowed_media_types": "audio+data"}
                return av.open(self._url.secret, "r", options=audio_options, timeout=self._timeout_s)
        return av.open(self._url.secret, "r", options=options, timeout=self._timeout_s)

    def _get_options(self) -> dict[str, str]:
        import ssl

        options = {
            "tls_verify": str(int(self._verify_certificate)),
            "analyzeduration": "1000000",  # In microseconds. Detection starts after this.
        }
        if ca_file := ssl.get_default_verify_paths().cafile:  # PyAV's TLS library does not find it.
            options["ca_file"] = ca_file
        if self._is_rtsp:
            return options | {
                "protocol_whitelist": "tcp,tls",
                "format_whitelist": "rtsp,mpegts",
                "rtsp_transport": "tcp",  # UDP loses packets.
            }
        protocols = "https,tls,tcp" if self._url.scheme == "https" else "http,https,tls,tcp"
        return options | {
            "protocol_whitelist": protocols,
            "format_whitelist": _HTTP_FORMATS,
            "ignore_length": "1",  # A live WAV header cannot state the true length.
        }

    def _decode_frames(self, container: "av.container.InputContainer") -> Iterator["av.AudioFrame"]:
        import av

        if not container.streams.audio:
            raise TfsedError(f"{self.description} has no audio track; enable audio in the camera's settings")
        track = next((track for track in container.streams.audio if track.cctx), None)
        if track is None:
            raise TfsedError(f"{self.description} has an unsupported audio codec; choose AAC or G.711")
        last_frame_time = monotonic()
        # All tracks are read, so that the timeout also applies when only the video continues.
        for packet in container.demux():
            try:
                frames = track.decode(packet) if packet.stream_index == track.index else []
            except av.FFmpegError:  # A damaged packet shows as a gap in the timestamps.
                frames = []
            if frames:
                yield from frames
                last_frame_time = monotonic()
            elif monotonic() - last_frame_time > self._timeout_s:
                raise self._create_timeout_error()

    def _create_timeout_error(self) -> SourceUnavailableError:
        return SourceUnavailableError(f"{self.description} sent no audio for {self._timeout_s:g} s")

    def _convert_open_error(self, error: "av.FFmpegError") -> TfsedError:
        import av

        from tfsed.audio.sources.connection_errors import describe_connection_error, diagnose_connection

        if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
            return TfsedError(f"{self.description} refused the login; check the user name and the password")
        if isinstance(error, av.InvalidDataError | av.ArgumentError) and not self._is_rtsp:
            return TfsedError(
                f"{self.description} does not serve a supported audio stream at this path; "
                "playlists and web pages are not followed"
            )
        reason = None
        if isinstance(error, av.HTTPNotFoundError):
            reason = "has no stream at this path (404)"
        elif error.errno == errno.EIO:  # FFmpeg's code for both an unknown host and a TLS failure.
            verify_tls = self._verify_certificate and self._url.scheme.endswith("s")
            reason = diagnose_connection(
                self._url.host, self._url.port, verify_tls=verify_tls, timeout_s=self._timeout_s
            )
        elif isinstance(error, OSError):
            reason = describe_connection_error(error)
        return SourceUnavailableError(
            f"{self.description} {reason or f'cannot be opened ({error.strerror})'}"
        )


def _convert_frames(frames: Iterable["av.AudioFrame"]) -> Iterator[AudioChunk]:
    """Join decoded frames into chunks of interleaved float32, with jumps in their timestamps as gaps."""
    import av

    expected_time_s = math.inf
    for (_, _, sample_rate), group in groupby(frames, lambda f: (f.format.name, f.layout.name, f.rate)):
        converter = av.AudioResampler("flt", threads=1)
        fifo = av.AudioFifo()
        gap_s = 0.0
        for frame in group:
            if frame.time is not None:
                if _MIN_GAP_S < frame.time - expected_time_s < _MAX_GAP_S:
                    yield from _drain_fifo(fifo, converter, gap_s)
                    gap_s = frame.time - expected_time_s
                expected_time_s = frame.time + frame.samples / sample_rate
            frame.pts = None
            fifo.write(frame)
            if fifo.samples >= _MIN_CHUNK_S * sample_rate:
                yield from _drain_fifo(fifo, converter, gap_s)
                gap_s = 0.0
        yield from _drain_fifo(fifo, converter, gap_s)


def _drain_fifo(fifo: "av.AudioFifo", converter: "av.AudioResampler", gap_s: float) -> Iterator[AudioChunk]:
    if joined := fifo.read():
        (frame,) = converter.resample(joined)  # The rate does not change, so nothing is buffered.
        yield AudioChunk(frame.to_ndarray().reshape(frame.samples, -1), frame.rate, gap_s)
