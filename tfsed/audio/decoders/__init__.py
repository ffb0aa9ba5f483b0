"""Decoders that continue past damage, each with its container's own notion of time and of integrity."""

from typing import BinaryIO

import av

from tfsed.audio.container import get_demuxer_name
from tfsed.audio.decoders.base import TrackDecoder
from tfsed.audio.decoders.containers import AviDecoder, FlacDecoder, MatroskaDecoder, TransportStreamDecoder
from tfsed.audio.decoders.elementary import ElementaryStreamDecoder

_DECODER_CLASSES: dict[str, type[TrackDecoder]] = {
    **dict.fromkeys(["aac", "ac3", "eac3", "mp3"], ElementaryStreamDecoder),
    "avi": AviDecoder,
    "flac": FlacDecoder,
    "matroska": MatroskaDecoder,
    "mpegts": TransportStreamDecoder,
}


def create_decoder(track: av.AudioStream, file: BinaryIO, size: int) -> TrackDecoder:
    """Create the decoder for a track of the open `file`, which has `size` bytes. Ogg has `OggDecoder`."""
    return _DECODER_CLASSES.get(get_demuxer_name(track.container), TrackDecoder)(track, file, size)
