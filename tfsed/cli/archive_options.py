"""The options of the commands that read an archive's detections."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from tfsed.cli.metadata_options import add_metadata_arguments, create_metadata_reader

if TYPE_CHECKING:
    from tfsed.survey.archive import Archive


def add_archive_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, metavar="DETECTIONS", help="a table of events, or a directory of saved clips")
    add("--audio", type=Path, metavar="DIR", help="where the recordings are, if they have moved")
    add_metadata_arguments(parser)


def load_archive(options: argparse.Namespace, *, quiet: bool) -> "Archive":
    """Read the archive. With `quiet`, recordings without a known start are not logged."""
    from tfsed.survey.archive import read_archive

    reader = create_metadata_reader(options, quiet=quiet)
    return read_archive(options.source, metadata_reader=reader, audio_directory=options.audio)
