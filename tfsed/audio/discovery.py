"""Finds the recordings in a user's files and directories."""

import math
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from tfsed.errors import TfsedError

_AUDIO_NAMES = (
    "aac ac3 aif aifc aiff amr ape au bwf caf flac m4a m4b mka mp2 mp3 oga ogg opus rf64 w64 wav wave wma wv"
)
_VIDEO_NAMES = "3g2 3gp 3gpp avi flv m2ts m4v mkv mov mp4 mpeg mpg mts ogv ts webm wmv"
AUDIO_SUFFIXES = frozenset(f".{name}" for name in f"{_AUDIO_NAMES} {_VIDEO_NAMES}".split())
_SYSTEM_PREFIXES = (
    ".",
    "~$",
    "__MACOSX",
    "@eaDir",
    "$RECYCLE.BIN",
    "System Volume Information",
    "lost+recordings_by_absolute_path",
)


def is_system_file(name: str) -> bool:
    """Return whether a file or directory name is hidden, or belongs to an operating system."""
    return name.startswith(_SYSTEM_PREFIXES)


def walk_files(directory: Path, *, skip_unreadable: bool = False) -> Iterator[Path]:
    """Yield every file below `directory`, except system files. Symbolic links are followed once.

    Args:
        directory: The root of the search.
        skip_unreadable: Whether to skip a directory that cannot be listed, instead of raising `TfsedError`.
    """

    def raise_error(error: OSError) -> None:
        raise TfsedError(f"cannot read the directory {error.filename}: {error.strerror}")

    visited = set()
    for parent, subdirectories, names in os.walk(
        directory, onerror=None if skip_unreadable else raise_error, followlinks=True
    ):
        real_path = os.path.realpath(parent)
        if real_path in visited:  # A symbolic link to a directory that has been searched.
            subdirectories.clear()
            continue
        visited.add(real_path)
        subdirectories[:] = sorted(name for name in subdirectories if not is_system_file(name))
        yield from (Path(parent, name) for name in names if not is_system_file(name))


def is_audio(path: Path) -> bool:
    """Return whether `path` has the suffix of an audio or video file, in any letter case."""
    return path.suffix.lower() in AUDIO_SUFFIXES


def select_evenly(paths: list[Path], max_count: int) -> list[Path]:
    """Return at most `max_count` of `paths`, evenly spaced."""
    return paths[:: max(math.ceil(len(paths) / max_count), 1)]


def find_audio(paths: Iterable[Path]) -> list[Path]:
    """List the recordings that `paths` name.

    Args:
        paths: Files, which are taken whatever their suffix, and directories, which are searched.

    Returns:
        The files in the given order, each directory's in sorted order, without duplicates.

    Raises:
        TfsedError: If a path does not exist, or a directory holds no recording.
    """
    recordings_by_absolute_path: dict[Path, Path] = {}
    for path in map(Path, paths):
        if not path.exists():
            if re.match(
                r"[a-z]{3,}:/", path.as_posix(), re.IGNORECASE
            ):  # It is not quoted, as it may have a password.
                raise TfsedError(
                    "expected a file or a directory, and received a URL; `tfsed listen` reads streams"
                )
            raise TfsedError(f"{path} does not exist")
        recordings = sorted(filter(is_audio, walk_files(path))) if path.is_dir() else [path]
        if not recordings:
            raise TfsedError(f"{path} holds no audio files (such as .wav, .flac, .mp3 or .m4a)")
        for recording in recordings:
            recordings_by_absolute_path.setdefault(recording.absolute(), recording)
    return list(recordings_by_absolute_path.values())
