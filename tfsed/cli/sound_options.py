"""The options that select training data, for `train` and `synth`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from tfsed.cli.column_options import add_column_arguments

if TYPE_CHECKING:
    from tfsed.data.manifest import Manifest


def add_sound_arguments(parser: argparse.ArgumentParser, *, needs_data: bool = True) -> None:
    """Add DATA, --background, --rooms, the column options and --seed."""
    add = parser.add_argument
    add(
        "data",
        nargs="+" if needs_data else "*",
        type=Path,
        metavar="DATA",
        help="a directory of class directories, a directory of labeled recordings, or a label table",
    )
    for flag, content in (
        ("--background", "ambience, or sounds to ignore"),
        ("--rooms", "impulse responses"),
    ):
        description = f"{content}: a file or a directory; may be repeated"
        add(flag, action="append", type=Path, default=[], metavar="PATH", help=description)
    add_column_arguments(parser)
    add_seed_argument(parser)


def build_manifest_from_options(options: argparse.Namespace) -> "Manifest":
    """List the files that the options of `add_sound_arguments` select."""
    from tfsed.data.manifest import build_manifest

    return build_manifest(
        options.data,
        background=options.background,
        rooms=options.rooms,
        label_column=options.label_column,
        file_column=options.file_column,
    )


def add_seed_argument(parser: argparse.ArgumentParser) -> None:
    """Add --seed."""
    parser.add_argument(
        "--seed", type=_parse_seed, default=0, metavar="N", help="the same seed gives the same result (0)"
    )


def _parse_seed(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**32):
        raise argparse.ArgumentTypeError(f"expected an integer from 0 to {2**32 - 1}, and received {text!r}")
    return int(text)
