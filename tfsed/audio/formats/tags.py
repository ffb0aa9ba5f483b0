"""Recognizes the ID3, APE and Lyrics3 tags that programs insert into, or append to, any audio file."""

from typing import BinaryIO

_ID3V1_BYTES = 128
_APE_HEADER_BYTES = 32
_MAX_LYRICS_BYTES = 1 << 16


def skip_tags(file: BinaryIO, offset: int) -> int:
    """Return the offset after the tags that start at `offset`, which is `offset` itself if there are none."""
    while size := _read_tag_size(file, offset):
        offset += size
    return offset


def _read_tag_size(file: BinaryIO, offset: int) -> int:
    file.seek(offset)
    header = file.read(_APE_HEADER_BYTES)
    if header.startswith((b"ID3\2", b"ID3\3", b"ID3\4")) and len(header) >= 10:
        body_size = sum(
            (byte & 0x7F) << shift for byte, shift in zip(header[6:10], (21, 14, 7, 0), strict=True)
        )
        has_footer = header[5] & 0x10
        return body_size + (20 if has_footer else 10)
    if header.startswith(b"TAG"):
        return _ID3V1_BYTES
    if header.startswith(b"APETAGEX"):
        return _APE_HEADER_BYTES + int.from_bytes(header[12:16], "little")
    if header.startswith(b"LYRICSBEGIN"):
        lyrics, end_marker, _ = file.read(_MAX_LYRICS_BYTES).partition(b"LYRICS200")
        return len(header) + len(lyrics) + len(end_marker)
    return 0
