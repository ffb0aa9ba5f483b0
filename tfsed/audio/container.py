"""Opens an audio file with FFmpeg in such a way that it can reach no other file."""

import errno
import io
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from tfsed.audio.formats.chunks import DataChunk, read_repaired_excerpt
from tfsed.errors import TfsedError

if TYPE_CHECKING:
    import av

# Only demuxers whose audio is inside the file. Those left out include playlists (concat, hls, dash, imf),
# network descriptions (sdp, rtsp), file name patterns (image2) and synthesizer scripts (sbg).
_SELF_CONTAINED_DEMUXERS = (
    "aa,aac,ac3,ac4,act,adx,aea,aiff,amr,amrnb,amrwb,ape,aptx,aptx_hd,asf,au,avi,avr,caf,codec2,dhav,dsf,"
    "dss,dts,dtshd,dv,eac3,epaf,flac,flv,g722,g723_1,g726,g729,gsm,iamf,iff,ilbc,ircam,lc3,live_flv,loas,"
    "matroska,mlp,mmf,mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,nsp,nut,ogg,oma,osq,pvf,qcp,qoa,rm,sbc,"
    "shn,sln,sox,spdif,swf,tak,truehd,tta,voc,vqf,w64,wav,wtv,wv,wve,xwma,"
    "alaw,mulaw,s8,u8,s16be,s16le,s24be,s24le,s32be,s32le,f32be,f32le,f64be,f64le"
)


@dataclass(frozen=True)
class ByteRange:
    """A part of a file that FFmpeg opens as one container.

    Attributes:
        start: The offset of its first byte.
        end: The offset after its last byte.
        demuxer: FFmpeg's name for the format, or None to detect it.
        options: Options for the demuxer.
    """

    start: int
    end: int
    demuxer: str | None = None
    options: dict[str, str] = field(default_factory=dict)


def get_byte_range(file: BinaryIO, chunk: DataChunk) -> ByteRange:
    """Return the range and options with which FFmpeg reads exactly the samples that `chunk` holds."""
    import av

    is_size_correct = chunk.end == chunk.stated_end
    if chunk.is_wav:
        # FFmpeg searches the first packets of PCM for hidden codecs, which costs more than reading them.
        packet_bytes = min(max((chunk.end - chunk.start) >> 8, 1 << 12), 1 << 18)
        options = {"max_probe_packets": "1", "max_size": str(packet_bytes)}
        if is_size_correct:
            return ByteRange(chunk.header_start, chunk.trailer_end, "wav", options)
        return ByteRange(chunk.header_start, chunk.end, "wav", options | {"ignore_length": "1"})
    if not is_size_correct or chunk.is_big_endian_wav:
        # The other demuxers cannot ignore the size, and FFmpeg takes RIFX for little-endian, so these
        # samples are read as headerless PCM.
        excerpt = io.BytesIO(read_repaired_excerpt(file, chunk))
        options = {"format_whitelist": "aiff,caf,w64,wav"}
        with suppress(av.FFmpegError), av.open(excerpt, "r", container_options=options) as container:
            for track in container.streams.audio:
                if track.cctx and track.cctx.name.startswith("pcm_"):
                    options = {"sample_rate": str(track.cctx.rate), "ch_layout": track.cctx.layout.name}
                    demuxer = track.cctx.name.removeprefix("pcm_")
                    if chunk.is_big_endian_wav:
                        demuxer = demuxer.replace("le", "be")
                    if demuxer in av.formats_available:
                        return ByteRange(chunk.start, chunk.end, demuxer, options)
    return ByteRange(chunk.header_start, chunk.trailer_end)


def open_container(path: Path, byte_range: ByteRange | None = None) -> "av.container.InputContainer":
    """Open a file, or a part of it, for demuxing.

    Args:
        path: The file. Its name is never interpreted as a URL or a pattern.
        byte_range: The part to open. The default is the whole file.

    Returns:
        The open container, which the caller closes.

    Raises:
        TfsedError: If the content is not in a supported, self-contained format.
    """
    import av

    url = f"file:{path}"
    options = {"protocol_whitelist": "file,subfile", "format_whitelist": _SELF_CONTAINED_DEMUXERS}
    if byte_range:
        url = f"subfile:{url}"
        options |= {"start": str(byte_range.start), "end": str(byte_range.end), **byte_range.options}
    try:
        return av.open(
            url,
            format=byte_range.demuxer if byte_range else None,
            container_options=options,
        )
    except av.FFmpegError as error:
        if error.errno == errno.EINVAL:
            raise TfsedError(
                f"{path} is not in a supported audio format; playlists and other files that refer to "
                "further files are refused, so pass the audio files themselves"
            ) from None
        raise TfsedError(
            f"{path} is not audio that can be decoded, or its header is missing ({error.strerror})"
        ) from None


def get_audio_track(container: "av.container.InputContainer", path: Path) -> "av.AudioStream":
    """Return the first audio track that has a decoder, or raise a `TfsedError` that names `path`."""
    for track in container.streams.audio:
        if track.cctx and track.cctx.rate and track.cctx.channels:
            return track
    raise TfsedError(f"{path} has no sound track")


def get_demuxer_name(container: "av.container.Container") -> str:
    """Return FFmpeg's short name for the container's format, such as `mov` for MP4."""
    return container.format.name.partition(",")[0]
