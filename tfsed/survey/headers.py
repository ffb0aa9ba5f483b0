"""The start time and site that recorders store inside their files."""

import re
import struct
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from tfsed.errors import TfsedError
from tfsed.survey.timestamps import parse_timestamp, parse_timezone

_METADATA_CHUNK_IDS = (b"guan", b"wamd", b"LIST")
_MAX_CHUNK_COUNT = 256
_MAX_CHUNK_BYTES = 1 << 20
_WAMD_PREFIX_ID = 4
_WAMD_START_ID = 5
_AUDIOMOTH_TIME = re.compile(r"Recorded at ([\d:.]{8,12}) (\d\d)/(\d\d)/(\d{4})(?: \((UTC[-+:\d ]*)\))? ")
_AUDIOMOTH_SERIAL = re.compile(r"AudioMoth ([0-9A-F]{16})")


class Header(NamedTuple):
    """A file's embedded metadata. `start` is naive if the file states no UTC offset."""

    start: datetime | None
    recorder_name: str
    guano: dict[str, str]


def read_header(path: Path) -> Header:
    """Read GUANO, a Song Meter's `wamd` chunk and an AudioMoth's comment, in that order of precedence.

    Args:
        path: A recording. A file that is missing, damaged or of another format has an empty header.

    Returns:
        The fields that the file states.
    """
    chunks = _read_metadata_chunks(path)
    guano = _parse_guano(chunks.get(b"guan", b""))
    wamd = dict(_parse_wamd(chunks.get(b"wamd", b"")))
    is_converted = path.suffix.lower() != ".wav" and path.is_file()
    comment = _read_tags(path) if is_converted else chunks.get(b"LIST", b"").decode("latin-1")
    serial = _AUDIOMOTH_SERIAL.search(comment)
    starts = [
        parse_timestamp(guano.get("Timestamp", "")),
        parse_timestamp(wamd.get(_WAMD_START_ID, "")),
        _parse_audiomoth_start(comment),
    ]
    known_starts = sorted(filter(None, starts), key=lambda start: start.tzinfo is None)
    names = [guano.get("WA|Song Meter|Prefix"), wamd.get(_WAMD_PREFIX_ID), guano.get("Serial")]
    recorder_name = next(filter(None, names), serial[1] if serial else "")
    return Header(known_starts[0] if known_starts else None, recorder_name, guano)


def _read_metadata_chunks(path: Path) -> dict[bytes, bytes]:
    """Seek from chunk to chunk, since recorders put metadata before or after the samples."""
    chunks: dict[bytes, bytes] = {}
    if not path.is_file():
        return chunks
    try:
        with path.open("rb") as file:
            if not file.read(12).startswith((b"RIFF", b"RF64")):
                return chunks
            rf64_data_size = None
            for _ in range(_MAX_CHUNK_COUNT):
                chunk_id, size = struct.unpack("<4sI", file.read(8))
                position = file.tell()
                if chunk_id == b"ds64":
                    rf64_data_size = struct.unpack("<8xQ", file.read(16))[0]
                elif chunk_id == b"data":
                    size = rf64_data_size or size
                elif chunk_id in _METADATA_CHUNK_IDS and size <= _MAX_CHUNK_BYTES:
                    chunks[chunk_id] = chunks.get(chunk_id, b"") + file.read(size)
                file.seek(position + size)
                if size % 2 and file.peek(1)[:1] == b"\0":  # Some writers omit the padding byte.
                    file.read(1)
    except (struct.error, OSError, ValueError):
        pass  # The end of the file, or damage, which the audio decoder reports.
    return chunks


def _read_tags(path: Path) -> str:
    """Converters carry an AudioMoth's comment over to the tags of other formats."""
    from tfsed.audio.container import open_container

    try:
        with open_container(path) as container:
            tags = [container.metadata, *(stream.metadata for stream in container.streams.audio)]
            return " ".join(value for fields in tags for value in fields.values())
    except (TfsedError, UnicodeError):
        return ""


def _parse_guano(chunk: bytes) -> dict[str, str]:
    lines = chunk.decode(errors="replace").replace("\0", "").split("\n")
    return {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}


def _parse_wamd(chunk: bytes) -> Iterator[tuple[int, str]]:
    position = 0
    while position + 6 <= len(chunk):
        field_id, size = struct.unpack_from("<HI", chunk, position)
        position += 6
        yield field_id, chunk[position : position + size].decode(errors="replace").strip("\0 ")
        position += size


def _parse_audiomoth_start(comment: str) -> datetime | None:
    """The first firmware states no time zone, and uses UTC."""
    match = _AUDIOMOTH_TIME.search(comment)
    if not match:
        return None
    time, day, month, year, zone = match.groups()
    start = parse_timestamp(f"{year}-{month}-{day}T{time}")
    try:
        return start and start.replace(tzinfo=parse_timezone(zone or "UTC"))
    except TfsedError:
        return start
