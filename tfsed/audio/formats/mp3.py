"""Reads the headers of MPEG audio layer III frames (ISO 11172-3 and 13818-3)."""

from typing import BinaryIO

from tfsed.audio.formats.tags import skip_tags

_MPEG1_KILOBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG2_KILOBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)


def get_frame_size(frame: bytes, sample_rate: int) -> int:
    """Return the bytes that the header of a layer III frame states, or 0 if `frame` starts with none."""
    if len(frame) < 4 or frame[0] != 0xFF or frame[1] & 0b1110_0110 != 0b1110_0010:
        return 0
    is_mpeg1 = frame[1] & 0b1000
    kilobits = (_MPEG1_KILOBITS if is_mpeg1 else _MPEG2_KILOBITS)[frame[2] >> 4]
    padding = frame[2] >> 1 & 1
    return (144_000 if is_mpeg1 else 72_000) * kilobits // sample_rate + padding


def has_variable_rate_header(file: BinaryIO) -> bool:
    """Return whether the first frame is a Xing or VBRI header, which states the exact duration."""
    file.seek(skip_tags(file, 0))
    first_bytes = file.read(40)
    return b"Xing" in first_bytes or b"VBRI" in first_bytes
