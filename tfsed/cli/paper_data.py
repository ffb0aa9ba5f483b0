"""Make the data of the adaptive frequency selection paper: 1,000 recordings in train/ and 200 in test/.

It downloads DCASE 2016 Task 2's office sounds (Grégoire Lafay, IRCCYN; CC BY 3.0), unless you have them.

example:
  tfsed paper-data -o paper/
  tfsed train paper/train --preset hidact -o hidact.tflite
"""

import argparse
from pathlib import Path

from tfsed.cli.sound_options import add_seed_argument
from tfsed.cli.terminal import show_progress, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="a new or empty directory")
    source = parser.add_mutually_exclusive_group().add_argument
    source("--clips", type=Path, metavar="DIR", help="a directory with the 220 isolated clips, at any depth")
    source("--url", metavar="URL", help="another copy of the archive, which must have the same checksum")
    add_seed_argument(parser)


def run(options: argparse.Namespace) -> int:
    from tfsed.data.paper.recordings import RECORDING_COUNTS, write_paper_data

    with show_progress("mixing", sum(RECORDING_COUNTS.values())) as advance:
        write_paper_data(
            options.output,
            clips_directory=options.clips,
            url=options.url,
            seed=options.seed,
            on_recording=lambda: advance(1),
        )
    warn(f"saved train/ and test/ in {options.output}")
    return 0
