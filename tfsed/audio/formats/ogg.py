"""Finds the chained streams and the damaged pages of an Ogg file (RFC 3533)."""

import struct
import zlib
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

from tfsed.audio.formats.search import find_marker
from tfsed.audio.formats.tags import skip_tags

_PAGE_HEADER = struct.Struct("<4sxBqIIIB")
_FIRST_PAGE_FLAG = 2
_LAST_PAGE_FLAG = 4
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


@dataclass
class OggLink:
    """One of the streams that follow each other in a chained file.

    Attributes:
        start: The offset of its first page.
        end: The offset after its last byte.
        damage_offsets: Where pages are invalid or missing, in ascending order and relative to `start`.
    """

    start: int
    end: int
    damage_offsets: list[int] = field(default_factory=list)


class _Page(NamedTuple):
    flags: int
    granule_position: int
    serial_number: int
    sequence_number: int
    size: int


def scan_links(file: BinaryIO, file_size: int) -> list[OggLink]:
    """Verify every page's checksum and sequence number, and return the file's links in order."""
    links = [OggLink(0, file_size)]
    previous_pages: dict[int, _Page] = {}
    previous_flags = _FIRST_PAGE_FLAG
    offset = skip_tags(file, 0)
    while offset < file_size:
        link = links[-1]
        page = _read_page(file, offset)
        if page is None:
            tags_end = skip_tags(file, offset)
            if tags_end == offset and not previous_flags & _LAST_PAGE_FLAG:
                link.damage_offsets.append(offset - link.start)
            offset = find_marker(file, b"OggS", max(tags_end, offset + 1)) or file_size
            continue
        if page.flags & _FIRST_PAGE_FLAG and not previous_flags & _FIRST_PAGE_FLAG:
            link.end = offset
            links.append(OggLink(offset, file_size))
            previous_pages.clear()
        previous = previous_pages.get(page.serial_number)
        # A capture of a live stream skips from its header pages, at position 0, to a later page.
        if previous and previous.granule_position and page.sequence_number > previous.sequence_number + 1:
            link.damage_offsets.append(offset - link.start)
        previous_pages[page.serial_number] = page
        previous_flags = page.flags
        offset += page.size
    return links


def _read_page(file: BinaryIO, offset: int) -> _Page | None:
    file.seek(offset)
    header = file.read(_PAGE_HEADER.size)
    if len(header) < _PAGE_HEADER.size or not header.startswith(b"OggS"):
        return None
    _, flags, granule_position, serial_number, sequence_number, checksum, count = _PAGE_HEADER.unpack(header)
    segment_sizes = file.read(count)
    content = b"".join([header[:22], bytes(4), header[26:], segment_sizes, file.read(sum(segment_sizes))])
    if _compute_checksum(content) != checksum:
        return None
    return _Page(flags, granule_position, serial_number, sequence_number, len(content))


def _compute_checksum(content: bytes) -> int:
    """Ogg's CRC-32 is zlib's with the bit order reversed, and with no initial or final inversion."""
    reflected = zlib.crc32(content.translate(_REVERSED_BITS), 0xFFFF_FFFF) ^ 0xFFFF_FFFF
    return int.from_bytes(reflected.to_bytes(4, "little").translate(_REVERSED_BITS), "big")
