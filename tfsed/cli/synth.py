"""Mix clips into labeled scenes, as training does: WAV files and an events.tsv, in a new directory.

example:
  tfsed synth sounds/ --background kitchen.wav --count 20 -o scenes/
"""

import argparse
from pathlib import Path

from tfsed.cli.sound_options import add_sound_arguments, build_manifest_from_options
from tfsed.cli.terminal import show_progress, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_sound_arguments(parser)
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="a new or empty directory")
    add("--count", type=int, default=20, metavar="N", help="the number of scenes (20)")
    add("--seconds", type=float, default=10.0, metavar="S", help="the duration of each scene (10)")


def run(options: argparse.Namespace) -> int:
    from tfsed.data.synthesis.scene_files import synthesize_scenes

    with show_progress("mixing", options.count) as advance:
        synthesize_scenes(
            build_manifest_from_options(options),
            options.output,
            count=options.count,
            seconds=options.seconds,
            seed=options.seed,
            on_scene=lambda: advance(1),
        )
    warn(f"saved {options.count} scenes and events.tsv in {options.output}")
    return 0
