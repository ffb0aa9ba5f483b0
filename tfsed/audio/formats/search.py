"""Searches a file for the marker at which a demuxer resynchronizes."""

from typing import BinaryIO

_READ_BYTES = 1 << 12


def find_marker(file: BinaryIO, marker: bytes, offset: int) -> int | None:
    """Return the offset of the first `marker` at or after `offset`, or None if there is none."""
    while True:
        file.seek(offset)
        content = file.read(_READ_BYTES)
        if (index := content.find(marker)) >= 0:
            return offset + index
        if len(content) < _READ_BYTES:
            return None
        offset += _READ_BYTES - len(marker)
