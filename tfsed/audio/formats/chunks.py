"""Locates the samples in WAV, RF64, Wave64, AIFF and CAF files, whatever sizes their headers state.

A recorder writes the sizes when it closes the file, so after a crash they are zero, stale or too large.
"""

import re
from functools import partial
from typing import BinaryIO, Literal, NamedTuple

from tfsed.audio.formats.tags import skip_tags

_MAX_CHUNK_COUNT = 1000
_MAX_TRAILER_BYTES = 1 << 20
_MAX_PADDING_BYTES = 1 << 12
_EXCERPT_BYTES = 1 << 13
_SIZE_TOLERANCE_BYTES = 44  # Some writers count the header as part of the data.
_CHUNK_ID = re.compile(rb"[\w ]{4}")
_METADATA_ID = re.compile(
    rb"LIST|list|[iI][dD]3[ \2\3\4]|guan|wamd|cue |bext|iXML|axml|_PMX|smpl|JUNK|junk|PAD |FLLR|PEAK|fact"
    rb"|COMM|COMT|MARK|INST|ANNO|NAME|AUTH|APPL|pakt|info|free|APETAGEX|TAG"
)


class _Layout(NamedTuple):
    file_header_bytes: int
    id_bytes: int
    size_bytes: int
    byte_order: Literal["little", "big"]
    alignment: int
    data_id: bytes = b"data"
    data_header_bytes: int = 0  # Between the data chunk's size field and its first sample.
    size_includes_header: bool = False


_RIFF = _Layout(12, 4, 4, "little", 2)
_LAYOUTS = {
    b"RIFF": _RIFF,
    b"RF64": _RIFF,
    b"BW64": _RIFF,
    b"RIFX": _Layout(12, 4, 4, "big", 2),
    b"riff": _Layout(40, 16, 8, "little", 8, size_includes_header=True),
    b"FORM": _Layout(12, 4, 4, "big", 2, b"SSND", data_header_bytes=8),
    b"caff": _Layout(8, 4, 8, "big", 1, data_header_bytes=4),
}


class DataChunk(NamedTuple):
    """The byte offsets of one recording. A file holds several if files were concatenated.

    Attributes:
        layout: How the format encodes its chunks.
        header_start: The first byte of the recording's header.
        body_start: The offset after the data chunk's size field.
        start: The first byte of the samples.
        end: The offset after the samples that are present.
        stated_end: The same according to the header, or None if the header holds a placeholder.
        trailer_end: The offset after the metadata that follows the samples.
    """

    layout: _Layout
    header_start: int
    body_start: int
    start: int
    end: int
    stated_end: int | None
    trailer_end: int

    @property
    def is_wav(self) -> bool:
        """Whether the format is little-endian WAV or RF64."""
        return self.layout == _RIFF

    @property
    def is_big_endian_wav(self) -> bool:
        """Whether the format is RIFX."""
        return self.layout == _LAYOUTS[b"RIFX"]

    @property
    def missing_bytes(self) -> int:
        """The number of sample bytes that the header states and the file lacks."""
        missing = (self.stated_end or 0) - self.end
        return missing if missing > _SIZE_TOLERANCE_BYTES else 0


def find_data_chunks(file: BinaryIO, file_size: int) -> list[DataChunk]:
    """Return the recordings in a chunked file, in order. The list is empty for any other format."""
    chunks: list[DataChunk] = []
    offset = skip_tags(file, 0)
    while offset < file_size and (layout := _read_layout(file, offset)):
        chunk = _ChunkParser(file, file_size, layout).find_data(offset)
        if chunk is None:
            break
        chunks.append(chunk)
        offset = chunk.trailer_end
    return chunks


def read_repaired_excerpt(file: BinaryIO, chunk: DataChunk) -> bytes:
    """Return a short file: the recording's header, with a valid size, and its first samples."""
    layout = chunk.layout
    file.seek(chunk.header_start)
    header = file.read(chunk.body_start - layout.size_bytes - chunk.header_start)
    file.seek(chunk.body_start)
    body = file.read(_EXCERPT_BYTES)
    size = len(body) + (layout.id_bytes + layout.size_bytes if layout.size_includes_header else 0)
    return header + size.to_bytes(layout.size_bytes, layout.byte_order) + body


def _read_layout(file: BinaryIO, offset: int) -> _Layout | None:
    file.seek(offset)
    header = file.read(12)
    if header[:4] in (b"riff", b"caff") or header[8:] in (b"WAVE", b"AIFF", b"AIFC"):
        return _LAYOUTS.get(header[:4])
    return None


def _is_placeholder(size: int) -> bool:
    """Whether this is a size that programs write when they cannot seek back: about 2^31, 2^32 or 2^63."""
    return (
        0x7F00_0000 <= size <= 0x7F00_0008
        or size >= 1 << 62
        or any(abs(size - limit) <= 1 << 16 for limit in (1 << 31, 1 << 32))
    )


class _ChunkParser:
    def __init__(self, file: BinaryIO, file_size: int, layout: _Layout) -> None:
        self._file = file
        self._file_size = file_size
        self._layout = layout
        self._header_bytes = layout.id_bytes + layout.size_bytes

    def find_data(self, header_start: int) -> DataChunk | None:
        offset = header_start + self._layout.file_header_bytes
        rf64_size = None
        for _ in range(_MAX_CHUNK_COUNT):
            header = self._read_chunk_header(offset)
            if header is None:
                break
            chunk_id, size = header
            body = offset + self._header_bytes
            if chunk_id == self._layout.data_id:
                return self._measure_data(header_start, body, size if rf64_size is None else rf64_size)
            if chunk_id == b"ds64":
                rf64_size = int.from_bytes(self._read(body + 8, 8), "little")
            offset = body + size + -size % self._layout.alignment
        return None

    def _measure_data(self, header_start: int, body: int, size: int) -> DataChunk:
        start = body + self._layout.data_header_bytes
        if self._layout.data_id == b"SSND":
            start += int.from_bytes(self._read(body, 4), "big")
        stated_end = max(body + size, start)
        create_chunk = partial(DataChunk, self._layout, header_start, body, start)
        if stated_end <= self._file_size:
            padded_end = min(stated_end + -size % self._layout.alignment, self._file_size)
            for trailer_start in (padded_end, stated_end):  # Some writers omit the padding.
                trailer_end = self._skip_metadata(trailer_start)
                if self._is_boundary(trailer_end):
                    return create_chunk(stated_end, stated_end, trailer_end)
                if trailer_end > trailer_start and _METADATA_ID.match(self._read(trailer_start, 8)):
                    return create_chunk(stated_end, stated_end, self._file_size)
        end = max(self._find_trailer(start), start)
        return create_chunk(end, None if _is_placeholder(size) else stated_end, self._file_size)

    def _find_trailer(self, data_start: int) -> int:
        """Return the offset of the metadata at the end of the file, or the file size if there is none."""
        tail_start = max(data_start, self._file_size - _MAX_TRAILER_BYTES)
        matches = _METADATA_ID.finditer(self._read(tail_start, _MAX_TRAILER_BYTES))
        for _, match in zip(range(_MAX_CHUNK_COUNT), matches, strict=False):
            if self._skip_metadata(tail_start + match.start(), allow_truncated=False) == self._file_size:
                return tail_start + match.start()
        return self._file_size

    def _skip_metadata(self, offset: int, *, allow_truncated: bool = True) -> int:
        """Return the offset after the well-formed chunks and tags that start at `offset`."""
        for _ in range(_MAX_CHUNK_COUNT):
            offset = skip_tags(self._file, offset)
            header = self._read_chunk_header(offset)
            if header is None or _read_layout(self._file, offset):
                break
            chunk_id, size = header
            end = offset + self._header_bytes + size
            if end > self._file_size:
                return self._file_size if allow_truncated and _METADATA_ID.match(chunk_id) else offset
            offset = min(end + -size % self._layout.alignment, self._file_size)
        return offset

    def _is_boundary(self, offset: int) -> bool:
        """Whether `offset` is followed by another recording, or by nothing but padding."""
        remaining = self._file_size - offset
        if remaining < self._header_bytes or _read_layout(self._file, offset):
            return True
        return remaining <= _MAX_PADDING_BYTES and not any(self._read(offset, remaining))

    def _read_chunk_header(self, offset: int) -> tuple[bytes, int] | None:
        if offset + self._header_bytes > self._file_size:
            return None
        header = self._read(offset, self._header_bytes)
        if not _CHUNK_ID.match(header):
            return None
        size = int.from_bytes(header[self._layout.id_bytes :], self._layout.byte_order)
        if self._layout.size_includes_header:
            size = max(size - self._header_bytes, 0)
        return header[:4], size

    def _read(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(size)
