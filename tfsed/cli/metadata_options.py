"""The options that say where and when recordings were made."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tfsed.survey import MetadataReader

_OPTION_NAMES = ("name_pattern", "recorder_timezone", "timezone", "site")


def add_metadata_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "clock time and site", "AudioMoth, Song Meter and GUANO files need none of these options."
    ).add_argument
    add("--name-pattern", metavar="PATTERN", help="the end of each path, as in '{site}/%%Y%%m%%d_%%H%%M%%S'")
    add("--recorder-timezone", metavar="ZONE", help="the zone of times that state none, as in UTC-5")
    add("--timezone", metavar="ZONE", help="convert times to this zone, as in Europe/Berlin")
    add("--site", metavar="NAME", help="the site of every recording")


def has_metadata_options(options: argparse.Namespace) -> bool:
    """Return whether the user gave any option of `add_metadata_arguments`."""
    return any(getattr(options, name) is not None for name in _OPTION_NAMES)


def create_metadata_reader(options: argparse.Namespace, *, quiet: bool = False) -> "MetadataReader":
    """Validate the options of `add_metadata_arguments`, and return a reader that applies them."""
    from tfsed.survey import MetadataReader

    return MetadataReader(quiet=quiet, **{name: getattr(options, name) for name in _OPTION_NAMES})
