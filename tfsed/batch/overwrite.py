"""Decides whether an output may replace an existing file, so that no work of the user's is lost.

An edit to a table leaves no trace in its form, so each output's checksum is recorded in the user's
state directory. A file without a record is judged by its content.
"""

import logging
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tfsed.audio.discovery import is_audio
from tfsed.errors import TfsedError
from tfsed.files import check_writable, is_stream, write_atomically

BACKUP_SUFFIX = ".tfsed-backup"
_logger = logging.getLogger(__name__)


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path], *, force: bool = False) -> None:
    """Raise `TfsedError` unless every output can be written without loss. Call it before any long work.

    Args:
        outputs: The files to write. None is skipped.
        inputs: The files that the command reads. These are never replaced, nor is a recording or a model.
        force: Whether to allow replacing any other file.
    """
    paths = [path for path in outputs if path]
    for path in paths:
        check_writable(path)
    paths = [path for path in paths if not is_stream(path)]
    if len({path.resolve() for path in paths}) < len(paths):
        raise TfsedError("two outputs have the same name")
    existing_inputs = [path for path in inputs if path.exists()] if any(map(Path.exists, paths)) else []
    for path in paths:
        if path.exists() and any(map(path.samefile, existing_inputs)):
            raise TfsedError(f"will not write over the input {path}; choose another name")
        for name in (path, path.resolve()):
            if is_audio(name) or name.suffix.lower() in (".tflite", ".keras"):
                raise TfsedError(
                    f"will not write results to {name}, which is named like a recording or a model"
                )
        if not force:
            check_replaceable(path)


def has_content(path: Path) -> bool:
    """Return whether writing to `path` would replace any bytes."""
    return path.is_file() and not is_stream(path) and path.stat().st_size > 0


def check_replaceable(path: Path) -> None:
    """Raise `TfsedError` if `path` holds anything but an unedited output of tfsed."""
    if not has_content(path):
        return
    from tfsed.batch.recognition import is_report_or_plot, is_result_table

    recorded_checksum = _read_record(path)
    if recorded_checksum is None:
        if is_report_or_plot(path) or is_result_table(path):
            return
        reason = "is not recognizably a tfsed result"
    elif recorded_checksum == _compute_checksum(path):
        return
    else:
        reason = "has changed since tfsed wrote it"
    raise TfsedError(f"{path} exists and {reason}; choose another name, or replace it with --force")


@contextmanager
def protect_output(path: Path, *, force: bool = False) -> Iterator[None]:
    """Check `path` before the block writes it, and record its checksum afterwards.

    A table that is recognized only by its form may be an edited copy, so it is kept as a backup.

    Args:
        path: The file that the block writes.
        force: Whether to replace it unchecked, and with no backup.
    """
    from tfsed.batch.recognition import is_report_or_plot

    backup_path = None
    if not force:
        check_replaceable(path)
        if has_content(path) and _read_record(path) is None and not is_report_or_plot(path):
            backup_path = path.with_name(path.name + BACKUP_SUFFIX)
            with write_atomically(backup_path) as temporary_path:
                shutil.copy(path, temporary_path)
    yield
    if backup_path and _compute_checksum(path) == _compute_checksum(backup_path):
        backup_path.unlink()
    elif backup_path:
        _logger.info("the earlier %s is kept as %s", path, backup_path.name)
    if has_content(path):
        with suppress(OSError, RuntimeError):  # The home directory may be read-only or unknown.
            record_path = _get_record_path(path)
            record_path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            record_path.write_text(_compute_checksum(path), "ascii")


def _get_record_path(path: Path) -> Path:
    import hashlib  # Loading OpenSSL would slow every run that only prints.

    state_directory = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
    return state_directory / "tfsed/outputs" / hashlib.sha256(bytes(path.resolve())).hexdigest()


def _read_record(path: Path) -> str | None:
    with suppress(OSError, RuntimeError):
        return _get_record_path(path).read_text("ascii", errors="replace") or None
    return None


def _compute_checksum(path: Path) -> str:
    import hashlib

    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
