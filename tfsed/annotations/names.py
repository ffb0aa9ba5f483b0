"""Cleaning the file names and labels in a table, and matching names to recordings."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from tfsed.annotations.errors import RecordingLookupError
from tfsed.annotations.escaping import unescape_cell
from tfsed.audio.discovery import AUDIO_SUFFIXES
from tfsed.errors import TfsedError

# Directory names that say nothing about a recording's class or site.
GENERIC_DIRECTORIES = frozenset(
    {"audio", "audios", "clips", "data", "files", "flac", "recordings", "sounds", "wav", "wavs"}
)
_ABSOLUTE_PATH = re.compile(r"/|[A-Za-z]:/")

_Key = tuple[str, ...]


def is_audio_name(name: str) -> bool:
    stem, dot, extension = name.rpartition(".")
    return bool(stem) and (dot + extension.lower()) in AUDIO_SUFFIXES


def parse_file_name(cell: str) -> str:
    if not cell:
        raise TfsedError("the file name is missing")
    return unescape_cell(cell).replace("\\", "/").removeprefix("./")


def parse_label(cell: str) -> str:
    if "\n" in cell:
        raise TfsedError("the label extends over several lines; check its quotation marks")
    return unicodedata.normalize("NFC", unescape_cell(cell)).replace("\N{NO-BREAK SPACE}", " ")


def format_truncated_list(items: Iterable[object], max_count: int = 5) -> str:
    """Join the first `max_count` items, and count the rest."""
    items = list(items)
    remainder = f" and {len(items) - max_count} more" if len(items) > max_count else ""
    return ", ".join(map(str, items[:max_count])) + remainder


def _split_path(name: str) -> _Key:
    parts = re.split(r"[/\\]", unicodedata.normalize("NFC", name).casefold())
    return tuple(part for part in parts if part not in ("", "."))


def _get_key(name: str) -> _Key:
    *directories, stem = _split_path(name) or ("",)
    while is_audio_name(stem):
        stem = stem.rpartition(".")[0]
    return (*directories, stem)


class _SuffixIndex:
    """Two paths match if one ends with the other. Letter case and extensions only break ties."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_key: dict[_Key, list[str]] = defaultdict(list)
        self._by_suffix: dict[_Key, list[str]] = defaultdict(list)
        for name in sorted(names):
            key = _get_key(name)
            self._by_key[key].append(name)
            for start in range(1, len(key)):
                self._by_suffix[key[start:]].append(name)

    def find(self, name: str, *, is_stem: bool = False, whole_path: bool = False) -> str | None:
        key = _get_key(name)
        matches = self._by_key.get(key, [])
        if not matches and not whole_path:
            shorter_matches = (self._by_key.get(key[start:]) for start in range(1, len(key)))
            matches = self._by_suffix.get(key) or next(filter(None, shorter_matches), [])
        if len(matches) > 1:
            matches = _break_tie(name, matches, is_stem)
        if len(matches) > 1:
            raise RecordingLookupError(f"{name} could be {matches[0]} or {matches[1]}; give more of its path")
        return matches[0] if matches else None


def _break_tie(name: str, matches: list[str], is_stem: bool) -> list[str]:
    """Prefer the matches that agree exactly: in the whole path if possible, else in its last component."""
    for text in (name, name.rpartition("/")[2]):
        same_name = [match for match in matches if _shares_suffix(match, text)]
        same_stem = [match for match in matches if _shares_suffix(match.rpartition(".")[0], text)]
        if exact := (same_stem or same_name) if is_stem else (same_name or same_stem):
            return exact
    return matches


def _shares_suffix(first: str, second: str) -> bool:
    return f"/{first}".endswith(f"/{second}") or f"/{second}".endswith(f"/{first}")


class RecordingIndex:
    """Finds the recording that a label file refers to.

    Args:
        names: The recordings' paths relative to one root, with forward slashes.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(names)
        self._indexes: dict[frozenset[str], _SuffixIndex] = {}

    def find(self, name: str, directory: Sequence[str] = (), *, is_stem: bool = False) -> str | None:
        """Match a name to a recording, and raise a `RecordingLookupError` if it matches several.

        Args:
            name: A name in a table or, with `is_stem`, a label file's name without its suffix.
            directory: The components of the label file's directory, relative to the root. Those that the
                recordings also have must be in the match's path, so that `labels/A/x` finds `audio/A/x`.
            is_stem: Whether `name` is expected to lack the audio extension.

        Returns:
            One of `names`, or None.
        """
        directories = _split_path("/".join(directory))
        index = self._get_index(directories)
        match = index.find("/".join([*directory, name]), is_stem=is_stem, whole_path=True)
        match = match or index.find(name, is_stem=is_stem)
        if match is None and "/" in name:
            match = self._get_index(()).find(name) or self._find_moved(name)
        return match

    def _find_moved(self, name: str) -> str | None:
        """Match an absolute path from another machine by its file name and the directories that remain."""
        if not _ABSOLUTE_PATH.match(name):
            return None
        directories = _split_path(name)[:-1]
        match = self._get_index(directories).find(name.rpartition("/")[2])
        if match is None or set(_split_path(match)[:-1]) - GENERIC_DIRECTORIES - set(directories):
            return None
        return match

    @cached_property
    def _names_by_directory(self) -> dict[str, set[str]]:
        names: dict[str, set[str]] = {}
        for name in self._names:
            for directory in _split_path(name)[:-1]:
                names.setdefault(directory, set()).add(name)
        return names

    def _get_index(self, directories: Sequence[str]) -> _SuffixIndex:
        shared = frozenset(directory for directory in directories if directory in self._names_by_directory)
        if shared not in self._indexes:
            groups = sorted((self._names_by_directory[directory] for directory in shared), key=len)
            self._indexes[shared] = _SuffixIndex(set.intersection(*groups) if groups else self._names)
        return self._indexes[shared]
