"""Listing a user's labeled recordings, from class directories, label files or tables of tags."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from tfsed.annotations.columns import ColumnSelection
from tfsed.annotations.errors import TagColumnError
from tfsed.annotations.label_set import LabelSet, read_label_set
from tfsed.annotations.names import GENERIC_DIRECTORIES, format_truncated_list
from tfsed.annotations.recordings import locate_events, locate_tags
from tfsed.annotations.tables import TagTable
from tfsed.audio import find_audio
from tfsed.audio.discovery import is_audio, is_system_file, walk_files
from tfsed.errors import TfsedError
from tfsed.events import Event, LabelNormalizer, get_label_key
from tfsed.model_file.spec import MAX_CLASSES

Paths = str | os.PathLike | Iterable[str | os.PathLike]
Labels = str | list[Event] | frozenset[str]  # A clip's one class, a recording's events, or its tags.


class Manifest(NamedTuple):
    """The audio files of a data set, before any is decoded.

    Attributes:
        files: Each labeled recording with its labels.
        backgrounds: Recordings without events.
        rooms: Room impulse responses.
    """

    files: list[tuple[Path, Labels]]
    backgrounds: list[Path]
    rooms: list[Path]

    @property
    def labels(self) -> tuple[str, ...]:
        """The sorted class names."""
        return tuple(sorted({label for _, labels in self.files for label in get_label_names(labels)}))

    @property
    def has_tags(self) -> bool:
        """Whether any recording has weak labels."""
        return any(isinstance(labels, frozenset) for _, labels in self.files)

    def respell_labels(self, spellings: Iterable[str]) -> "Manifest":
        """Return a copy that spells each label as `spellings` does, if they differ only in letter case."""
        return self._replace(files=_normalize_labels(self.files, spellings))


def build_manifest(
    data: Paths,
    *,
    background: Paths = (),
    rooms: Paths = (),
    label_column: str | None = None,
    file_column: str | None = None,
) -> Manifest:
    """List the recordings of a data set, and read their labels.

    Args:
        data: One or more of: a directory of class directories, a directory of recordings with label files,
            and a label table.
        background: Files or directories of audio without events.
        rooms: Files or directories of room impulse responses.
        label_column: The heading of the column with the labels, where that is ambiguous.
        file_column: The heading of the column with the file names, where that is ambiguous.

    Returns:
        The manifest, in which labels that differ only in letter case have one spelling.
    """
    background_paths = _to_paths(background)
    room_paths = _to_paths(rooms)
    background_files = find_audio(background_paths)
    room_files = find_audio(room_paths)
    excluded = {path.resolve() for path in background_paths + room_paths}
    selection = ColumnSelection(label_column, file_column)
    files = [item for path in _to_paths(data) for item in _list_labeled_files(path, selection, excluded)]
    selection.check_matched()
    manifest = Manifest(_normalize_labels(files), background_files, room_files)
    if _to_paths(data) and not 0 < len(manifest.labels) <= MAX_CLASSES:
        raise TfsedError(f"expected 1 to {MAX_CLASSES} classes, and found {len(manifest.labels)}")
    if overlap := {path.resolve() for path, _ in files} & {path.resolve() for path in background_files}:
        raise TfsedError(
            f"these are both training data and background: {format_truncated_list(sorted(overlap))}"
        )
    return manifest


def get_label_names(labels: Labels) -> frozenset[str]:
    """Return the class names in one recording's labels."""
    if isinstance(labels, list):
        return frozenset(event.label for event in labels)
    return frozenset([labels]) if isinstance(labels, str) else labels


def _to_paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))


def _list_labeled_files(
    data: Path, selection: ColumnSelection, excluded: set[Path]
) -> list[tuple[Path, Labels]]:
    if data.is_file() and is_audio(data):
        raise TfsedError(
            f"{data} is one recording; give its label file, or a directory with a subdirectory for each class"
        )
    label_set = read_label_set(data, selection)
    if label_set.has_events:
        return list(locate_events(label_set)[0].items())
    entries = sorted(data.iterdir()) if data.is_dir() else []
    entries = [
        entry for entry in entries if not is_system_file(entry.name) and entry.resolve() not in excluded
    ]
    if tables := _find_tag_tables(label_set, [entry for entry in entries if entry.is_dir()]):
        tags = locate_tags(label_set, label_set.use_tag_table(tables))
        return [(path, frozenset(labels)) for path, labels in tags.items()]
    return _list_class_directories(label_set, entries)


def _find_tag_tables(label_set: LabelSet, directories: list[Path]) -> list[TagTable]:
    """Return the tables of tags that label the data, as opposed to describing its class directories."""
    directory_keys = {get_label_key(directory.name) for directory in directories}

    def labels_data(path: Path, values: Iterable[str]) -> bool:
        if directory_keys & set(map(get_label_key, values)):
            return False
        if path.parent == label_set.root:
            return True
        directory = label_set.root / path.relative_to(label_set.root).parts[0]
        return directory in directories and not any(map(is_audio, walk_files(directory)))

    tables = [
        table
        for table in label_set.tag_tables
        if labels_data(table.path, {label for labels in table.tags.values() for label in labels})
    ]
    for path, error in label_set.skipped.items():
        if not tables and isinstance(error, TagColumnError) and labels_data(path, error.values):
            raise error
    return tables


def _list_class_directories(label_set: LabelSet, entries: list[Path]) -> list[tuple[Path, Labels]]:
    data = label_set.path
    directories = [entry for entry in entries if entry.is_dir()]
    if unlabeled := [entry.name for entry in entries if entry.is_file() and is_audio(entry)]:
        raise TfsedError(
            f"{data} holds recordings with no class ({format_truncated_list(unlabeled)}); put each in a "
            "subdirectory named after its class, or add a table of their tags, or of onsets and offsets"
            f"{label_set.format_reason()}"
        )
    has_only_generic_names = all(
        directory.name.casefold() in GENERIC_DIRECTORIES for directory in directories
    )
    if not directories or (has_only_generic_names and label_set.skipped):
        raise TfsedError(
            f"{data} holds no classes; it needs a label table, or one subdirectory of clips for each class"
            f"{label_set.format_reason()}"
        )
    label_set.log_skipped([table.path for table in label_set.tag_tables])
    return [(path, directory.name) for directory in directories for path in find_audio([directory])]


def _normalize_labels(
    files: list[tuple[Path, Labels]], spellings: Iterable[str] = ()
) -> list[tuple[Path, Labels]]:
    normalizer = LabelNormalizer()
    normalizer.update({label: normalizer[label] for label in spellings})  # The first spelling is kept.

    def normalize(labels: Labels) -> Labels:
        if isinstance(labels, list):
            return normalizer.normalize_events(labels)
        if isinstance(labels, str):
            return normalizer[labels]
        return frozenset(normalizer[tag] for tag in sorted(labels))

    return [(path, normalize(labels)) for path, labels in files]
