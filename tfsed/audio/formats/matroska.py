"""Finds damage in a Matroska or WebM file (RFC 9559), to tell lost clusters from pauses in recording."""

from typing import BinaryIO

from tfsed.audio.formats.search import find_marker

_SEGMENT = b"\x18\x53\x80\x67"
_CLUSTER = b"\x1f\x43\xb6\x75"
# Timestamp, SimpleBlock, BlockGroup, Position, PrevSize, Void and CRC-32. Top-level IDs have four bytes.
_SHORT_IDS = b"\xe7\xa3\xa0\xa7\xab\xec\xbf"


class MatroskaScanner:
    """Walks the element headers on demand. Calls must ask about ascending byte ranges."""

    def __init__(self, file: BinaryIO, file_size: int) -> None:
        self._file = file
        self._file_size = file_size
        self._offset = 0
        self._segment_end: int | None = None
        self._has_passed_clusters = False
        self._has_seen_cluster = False

    def has_damage(self, start: int, end: int) -> bool:
        """Whether an element between the byte offsets `start` and `end` is invalid or truncated."""
        is_damaged = False
        while self._offset < min(end, self._segment_end or end, self._file_size):
            if not self._skip_element(start):
                next_cluster = find_marker(self._file, _CLUSTER, self._offset + 1)
                self._offset = next_cluster or self._file_size
                is_damaged |= self._offset > start and bool(next_cluster or not self._has_passed_clusters)
        is_truncated = end >= self._file_size and (self._segment_end or 0) > self._file_size
        return is_damaged or (is_truncated and not self._has_passed_clusters)

    def _skip_element(self, start: int) -> bool:
        """Advance over one element, or into it if it may contain `start`. Return whether it is valid."""
        self._file.seek(self._offset)
        header = self._file.read(12).ljust(12, b"\0")
        id_length = 9 - header[0].bit_length()
        if (id_length != 4 and header[0] not in _SHORT_IDS) or not header[id_length]:
            return False
        element_id = header[:id_length]
        size_length = 9 - header[id_length].bit_length()
        unknown_size = (1 << 7 * size_length) - 1
        size = int.from_bytes(header[id_length : id_length + size_length], "big") & unknown_size
        body = self._offset + id_length + size_length
        if element_id == _SEGMENT:
            self._segment_end = body + size if 0 < size < unknown_size else None
            self._offset = body
            return True
        self._has_seen_cluster |= element_id == _CLUSTER
        if id_length == 4:
            self._has_passed_clusters = self._has_seen_cluster and element_id != _CLUSTER
        if element_id == _CLUSTER and (size == unknown_size or body + size > start):
            self._offset = body
            return True
        if body + size > self._file_size:
            return False
        self._offset = body + size
        return True
