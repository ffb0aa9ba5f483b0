"""Rejecting training data in which the same audio has contradictory labels."""

from collections.abc import Mapping
from pathlib import Path

from tfsed.data.manifest import Manifest
from tfsed.errors import TfsedError


def check_one_class_per_clip(manifest: Manifest, fingerprints: Mapping[Path, str]) -> None:
    """Raise a `TfsedError` if a clip of a class directory is also in another class or in the background.

    Label files are not checked, since they can give one recording several classes.

    Args:
        manifest: The training data.
        fingerprints: `compute_fingerprint` of each of the manifest's files and backgrounds.
    """
    class_clips = [(path, f"class {label!r}") for path, label in manifest.files if isinstance(label, str)]
    backgrounds = [(path, "background") for path in manifest.backgrounds]
    first_uses: dict[str, tuple[Path, str]] = {}
    conflicts = []
    for path, role in class_clips + backgrounds:
        first_path, first_role = first_uses.setdefault(fingerprints[path], (path, role))
        if role != first_role:
            conflicts.append(f"{first_path} ({first_role}) and {path} ({role}) contain the same audio")
    if conflicts:
        others = f" ({len(conflicts)} such pairs in all)" if len(conflicts) > 1 else ""
        raise TfsedError(f"{conflicts[0]}{others}; a clip can have only one class, so remove the wrong copy")
