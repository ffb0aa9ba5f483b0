"""Downloading DCASE 2016 Task 2's isolated clips."""

import logging
import zipfile
from pathlib import Path, PurePosixPath

from tfsed.errors import TfsedError

ARCHIVE_URL = "https://archive.org/download/dcase2016_task2_train_dev/dcase2016_task2_train_dev.zip"
ARCHIVE_HASH = "md5:4e1b5e8887159193e8624dec801eb9e7"
CLIP_DIRECTORY = "dcase2016_task2_train"

logger = logging.getLogger(__name__)


def download_clips(output_directory: Path, *, url: str | None = None) -> None:
    """Download the archive, verify its checksum, and extract the isolated clips.

    Args:
        output_directory: An existing directory, which receives the archive and the WAV files.
        url: A mirror of `ARCHIVE_URL`.
    """
    import pooch  # The `train` extra has it. Local clips do not need it.

    url = url or ARCHIVE_URL
    logger.info("downloading %s", url)
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        archive_path = pooch.retrieve(url, ARCHIVE_HASH, fname="archive.zip", path=output_directory)
    except (OSError, ValueError) as error:
        raise TfsedError(f"cannot download {url} ({error}); if you have the clips, give --clips") from None
    with zipfile.ZipFile(archive_path) as archive:
        for entry in map(PurePosixPath, archive.namelist()):
            if entry.parent.name == CLIP_DIRECTORY and entry.suffix == ".wav":
                (output_directory / entry.name).write_bytes(archive.read(str(entry)))
