"""Decodes an audio file, or a video's sound track, in blocks."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from tfsed.audio.container import ByteRange, get_audio_track, get_byte_range, get_demuxer_name, open_container
from tfsed.audio.damage import LostSpan, PartialAudioError
from tfsed.audio.formats.chunks import find_data_chunks
from tfsed.audio.preprocessor import AudioPreprocessor
from tfsed.errors import TfsedError

if TYPE_CHECKING:
    import av

    from tfsed.audio.alignment import FrameAligner


class AudioFile:
    """An open recording, for use in a `with` statement.

    Args:
        path: An audio or video file.
        allow_partial: Whether `blocks` ends normally for a damaged or truncated file. By default it
            raises `PartialAudioError` after the last block.

    Attributes:
        path: The file.
        sample_rate: The sample rate in Hz.
        channels: The number of channels.
        duration: An estimate of the duration in seconds, or None. See `exact_duration`.
        lost_spans: The spans that could not be decoded. It is complete once `blocks` has ended.

    Raises:
        TfsedError: If the file is missing, has no audio, or refers to other files as a playlist does.
    """

    def __init__(self, path: Path | str, *, allow_partial: bool = False) -> None:
        self.path = Path(path)
        self.lost_spans: list[LostSpan] = []
        self._allow_partial = allow_partial
        if not self.path.is_file():
            raise TfsedError(f"{path} {'is not a file' if self.path.exists() else 'does not exist'}")
        self._size = self.path.stat().st_size
        if not self._size:
            raise TfsedError(f"{path} is empty")
        with ExitStack() as resources:
            try:
                self._file = resources.enter_context(self.path.open("rb"))
                self._chunks = find_data_chunks(self._file, self._size)
            except OSError as error:
                raise TfsedError(f"{path} cannot be read ({error.strerror})") from None
            byte_range = get_byte_range(self._file, self._chunks[0]) if self._chunks else None
            self._container = resources.enter_context(open_container(self.path, byte_range))
            self._track = get_audio_track(self._container, self.path)
            self._resources = resources.pop_all()
        self.sample_rate: int = self._track.cctx.rate
        self.channels: int = self._track.cctx.channels
        self.duration = self._estimate_duration()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def blocks(self, start_s: float = 0.0) -> Iterator[np.ndarray]:
        """Decode the file. Call it only once.

        The samples follow the container's timestamps: a late start, a gap and a damaged span are silence.

        Args:
            start_s: The time of the first sample to yield. Where the format allows, the audio before
                it is not decoded.

        Yields:
            Arrays shaped (samples, channels), all of one dtype: int16, int32 or float32.

        Raises:
            PartialAudioError: After the last block, if audio was lost and `allow_partial` is false.
            TfsedError: If the file is damaged and none of it decodes.
        """
        import av

        from tfsed.audio.alignment import FrameAligner, TimestampJumpError
        from tfsed.audio.blocks import BlockAssembler

        aligner = FrameAligner()
        assembler = BlockAssembler(self._track, start_s)
        self.lost_spans = aligner.lost_spans
        try:
            yield from assembler.assemble(self._align_frames(aligner, start_s))
            yield from assembler.flush()
        except TimestampJumpError as error:
            yield from assembler.flush()
            self.lost_spans.append(LostSpan(aligner.position_s, None, str(error)))
        except (av.FFmpegError, OSError) as error:
            self.lost_spans.append(LostSpan(aligner.position_s, None, error.strerror or ""))
        if self.lost_spans and not aligner.decoded_s:
            cause = self.lost_spans[-1].cause or "none of its audio decodes"
            raise TfsedError(f"{self.path} is damaged or truncated: {cause}")
        if self.lost_spans and not self._allow_partial:
            raise PartialAudioError(self.path, self.lost_spans)

    def exact_duration(self) -> float:
        """Return the seconds that `blocks` yields. Unless the header is reliable, this consumes the file."""
        if self.duration and self._is_duration_exact():
            return self.duration
        sample_count = 0
        with suppress(PartialAudioError):
            for block in self.blocks():
                sample_count += len(block)
        return sample_count / self.sample_rate

    def _estimate_duration(self) -> float | None:
        if self._chunks and not self._has_regular_chunk() and self._track.cctx.bit_rate:
            return 8 * sum(chunk.end - chunk.start for chunk in self._chunks) / self._track.cctx.bit_rate
        if self._track.duration and self._track.time_base:
            return float(self._track.duration * self._track.time_base)
        return self._container.duration / 1e6 if self._container.duration else None

    def _has_regular_chunk(self) -> bool:
        return (
            len(self._chunks) == 1
            and self._chunks[0].start < self._chunks[0].end == self._chunks[0].stated_end
        )

    def _is_duration_exact(self) -> bool:
        if get_demuxer_name(self._container) != "flac":
            return self._has_regular_chunk()
        import av

        # The header is right if the last frame ends where it says.
        with open_container(self.path) as container, suppress(av.FFmpegError):
            track = get_audio_track(container, self.path)
            container.seek(track.duration or 0, stream=track)
            packets = (packet for packet in container.demux(track) if packet.size)
            last = next(packets, None)
            if last is not None and last.pts is not None and next(packets, None) is None:
                return last.pts + (last.duration or 0) == track.duration
        return False

    def _align_frames(self, aligner: "FrameAligner", start_s: float) -> Iterator["av.AudioFrame | float"]:
        from tfsed.audio.decoders import create_decoder

        if self._chunks:
            yield from self._align_chunks(aligner, start_s if len(self._chunks) == 1 else 0.0)
        elif get_demuxer_name(self._container) == "ogg":
            yield from self._align_ogg_links(aligner, start_s)
        else:
            decoder = create_decoder(self._track, self._file, self._size)
            yield from aligner.align(decoder, start_s)
            aligner.check_end(decoder)

    def _align_chunks(self, aligner: "FrameAligner", start_s: float) -> Iterator["av.AudioFrame | float"]:
        from tfsed.audio.decoders.base import TrackDecoder

        for index, chunk in enumerate(self._chunks):
            chunk_start_s = aligner.position_s
            with ExitStack() as resources:
                track = (
                    self._open_track(get_byte_range(self._file, chunk), resources) if index else self._track
                )
                if track is None:
                    aligner.add_lost_span(None)
                    continue
                if chunk.end > chunk.start:
                    yield from aligner.align(TrackDecoder(track, self._file, self._size), start_s)
            if chunk.missing_bytes:
                seconds_per_byte = (aligner.position_s - chunk_start_s) / max(chunk.end - chunk.start, 1)
                aligner.add_lost_span(aligner.position_s + chunk.missing_bytes * seconds_per_byte)

    def _align_ogg_links(self, aligner: "FrameAligner", start_s: float) -> Iterator["av.AudioFrame | float"]:
        from tfsed.audio.decoders.containers import OggDecoder
        from tfsed.audio.formats.ogg import scan_links

        links = scan_links(self._file, self._size)
        for link in links:
            with ExitStack() as resources:
                track = (
                    self._open_track(ByteRange(link.start, link.end), resources) if links[1:] else self._track
                )
                if track is None:
                    aligner.add_lost_span(None)
                    continue
                decoder = OggDecoder(track, self._file, link.end - link.start, link.damage_offsets)
                yield from aligner.align(decoder, 0.0 if links[1:] else start_s)
                aligner.check_end(decoder)

    def _open_track(self, byte_range: ByteRange, resources: ExitStack) -> "av.AudioStream | None":
        with suppress(TfsedError):
            return get_audio_track(resources.enter_context(open_container(self.path, byte_range)), self.path)
        return None


def add_path_to_error(path: Path, error: Exception) -> TfsedError:
    """Return `error` as a `TfsedError` whose message starts with `path`."""
    if isinstance(error, PartialAudioError):
        return error
    return TfsedError(str(error) if str(error).startswith(str(path)) else f"{path}: {error}")


def read_mono_blocks(
    audio: AudioFile, sample_rate: int | None = None, *, channel: int | None = None, start_s: float = 0.0
) -> Iterator[np.ndarray]:
    """Decode a recording as mono. Every error names the file.

    Args:
        audio: The open recording.
        sample_rate: The output rate in Hz. The default is the recording's own.
        channel: The index of the channel to read. By default the channels are mixed.
        start_s: The time of the first sample.

    Yields:
        float32 arrays shaped (samples,), with full scale at 1.

    Raises:
        PartialAudioError: As `AudioFile.blocks` does, after all samples have been yielded.
    """
    try:
        preprocessor = AudioPreprocessor(audio.sample_rate, sample_rate or audio.sample_rate, channel=channel)
        try:
            yield from map(preprocessor.push, audio.blocks(start_s))
        except PartialAudioError:
            yield preprocessor.flush()
            raise
        yield preprocessor.flush()
    except TfsedError as error:
        raise add_path_to_error(audio.path, error) from None


def read_audio(
    path: Path | str, sample_rate: int | None = None, *, allow_partial: bool = False
) -> tuple[np.ndarray, int]:
    """Decode a whole recording as mono.

    Args:
        path: An audio or video file.
        sample_rate: The output rate in Hz. The default is the recording's own.
        allow_partial: Whether to return what decodes from a damaged or truncated file.

    Returns:
        float32 samples shaped (samples,), with full scale at 1, and their rate in Hz.

    Raises:
        PartialAudioError: If audio was lost and `allow_partial` is false. Its `partial_result` is set.
    """
    with AudioFile(path, allow_partial=True) as audio:
        result = np.concatenate(list(read_mono_blocks(audio, sample_rate))), sample_rate or audio.sample_rate
    if audio.lost_spans and not allow_partial:
        raise PartialAudioError(audio.path, audio.lost_spans, result)
    return result


def read_duration(path: Path | str) -> float:
    """Return the seconds of audio that a file holds, including its gaps, whatever its header says."""
    with AudioFile(path) as audio:
        return audio.exact_duration()
