"""Atomic writing of files and directories."""

import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tfsed.errors import TfsedError

_DESCRIPTOR_PATH = re.compile(r"/dev/std(out|err)|/(dev|proc/\w+)/fd/\d+")


def is_stream(path: Path) -> bool:
    """Return whether `path` is a FIFO, a device or an open descriptor, which is written to, not replaced."""
    if _DESCRIPTOR_PATH.fullmatch(path.as_posix()):
        return True
    return path.exists() and not (path.is_file() or path.is_dir())


def check_writable(path: Path) -> None:
    """Raise `TfsedError` if a file cannot be written at `path`. Call it before any long work."""
    if path.is_dir():
        raise TfsedError(f"cannot write {path}: it is a directory")
    if not path.parent.is_dir():
        raise TfsedError(f"cannot write {path}: the directory {path.parent} does not exist")
    if path.exists() and not os.access(path, os.W_OK):
        raise TfsedError(f"cannot write {path}: it is read-only")
    if not is_stream(path) and not os.access(path.resolve().parent, os.W_OK):
        raise TfsedError(f"cannot write {path}: its directory is missing or read-only")


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Write a file completely or not at all.

    Args:
        path: The destination. An existing file keeps its permissions and, where allowed, its owner.
            A symbolic link is followed. A stream (see `is_stream`) receives the content at the end.

    Yields:
        A temporary path with the same name, which replaces `path` if the block succeeds.
    """
    check_writable(path)
    is_streamed = is_stream(path)
    target = path if is_streamed else path.resolve()
    try:
        with tempfile.TemporaryDirectory(
            prefix=".tfsed-", dir=None if is_streamed else target.parent
        ) as directory:
            temporary_path = Path(directory, target.name)
            yield temporary_path
            if is_streamed:
                with temporary_path.open("rb") as source, target.open("ab") as stream:
                    shutil.copyfileobj(source, stream)
            else:
                _copy_permissions(target, temporary_path)
                temporary_path.replace(target)
    except OSError as error:
        if error.strerror and (error.filename is None or ".tfsed-" in str(error.filename)):
            error.filename = str(path)  # A full disk names no file, or only the temporary one.
        raise


def _copy_permissions(source: Path, destination: Path) -> None:
    if not source.exists():
        return
    status = source.stat()
    if hasattr(os, "chown"):
        with suppress(OSError):  # A user may choose only among their own groups, and only root the owner.
            os.chown(destination, -1, status.st_gid)
            os.chown(destination, status.st_uid, -1)
    with suppress(OSError):  # FAT has no permissions.
        destination.chmod(stat.S_IMODE(status.st_mode))


@contextmanager
def create_directory_atomically(path: Path) -> Iterator[Path]:
    """Fill a directory completely or not at all.

    Args:
        path: A new or empty directory.

    Yields:
        A temporary directory, whose entries move to `path` if the block succeeds.
    """
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise TfsedError(f"{path} exists already; name a new or empty directory")
    parent = path if path.exists() else path.parent
    if not parent.is_dir():
        raise TfsedError(f"cannot write {path}: the directory {parent} does not exist")
    with tempfile.TemporaryDirectory(prefix=".tfsed-", dir=parent) as temporary_directory:
        yield Path(temporary_directory)
        path.mkdir(exist_ok=True)
        for entry in list(Path(temporary_directory).iterdir()):
            entry.rename(path / entry.name)
