"""Splits an ADTS (raw AAC) file into frames. FFmpeg's demuxer does not say which bytes it skips."""

from collections.abc import Iterator
from typing import BinaryIO

from tfsed.audio.formats.search import find_marker
from tfsed.audio.formats.tags import skip_tags

_HEADER_BYTES = 7


def read_adts_frames(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Yield the offset and the bytes of each frame, skipping tags and damage."""
    offset: int | None = skip_tags(file, 0)
    marker = b"\xff"
    is_synchronized = False
    while offset is not None:
        size = _read_frame_size(file, offset)
        # After a search, a header may be a coincidence unless another one follows it.
        if size and (is_synchronized or _read_frame_size(file, offset + size)):
            file.seek(offset)
            frame = file.read(size)
            yield offset, frame
            marker = frame[:2]
            is_synchronized = True
            offset += size
        elif (tags_end := skip_tags(file, offset)) > offset:
            offset = tags_end
        else:
            is_synchronized = False
            offset = find_marker(file, marker, offset + 1)


def _read_frame_size(file: BinaryIO, offset: int) -> int:
    file.seek(offset)
    header = file.read(_HEADER_BYTES)
    if len(header) < _HEADER_BYTES or header[0] != 0xFF or header[1] & 0xF6 != 0xF0:
        return 0
    size = int.from_bytes(header[3:6], "big") >> 5 & 0x1FFF
    return size if size > _HEADER_BYTES else 0
