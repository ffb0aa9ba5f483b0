"""Generate sounds, train on them, detect them in a new scene, and plot the result. It needs no data.

example:
  tfsed demo
"""

import argparse
from pathlib import Path

from tfsed.cli.terminal import print_table, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, metavar="DIR", help="a new or empty directory (tfsed-demo)"
    )


def run(options: argparse.Namespace) -> int:
    from tfsed.cli.tensorflow_setup import start_tensorflow
    from tfsed.cli.train import show_training_progress

    start_tensorflow()
    from tfsed.cli.validation_table import print_training_result
    from tfsed.training.demo import run_demo

    with show_training_progress() as (_, on_progress):
        result = run_demo(options.output, on_progress=on_progress)
    print_training_result(result.training)
    print()
    rows = [[label, *(f"{value:.2f}" for value in values)] for label, *values in result.detected_events]
    print_table(["detected", "onset", "offset", "score"], rows)
    print(
        f"\nIt found {result.match_count} of the {len(result.reference_events)} sounds in a new scene, "
        f"reading {result.mean_bands:.1f} of {result.training.model.spec.bands} bands a frame."
    )
    warn(f"see {result.plot_path}")
    return 0
