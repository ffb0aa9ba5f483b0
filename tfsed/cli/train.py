"""Train a model on your own sounds, and save it as a .tflite with a .keras beside it.

By default it fits two small heads on the pretrained stages. A longer run that is interrupted resumes
when you repeat the command. Model files that it replaces are kept as
M.backup.tflite and M.backup.keras.

examples:
  tfsed train sounds/ --background kitchen.wav -o kitchen.tflite
  tfsed train my-sounds/ --from home -o my-home.tflite
  tfsed train sounds/ --reviewed found.reviewed.tsv -o better.tflite
  tfsed train tags.tsv --preset crnn-small -o street.tflite
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from tfsed.cli.sound_options import add_sound_arguments, build_manifest_from_options
from tfsed.cli.terminal import show_progress
from tfsed.presets import (
    BOUNDS,
    DEFAULT_FALSE_ALARMS_PER_HOUR,
    FREQUENCY_POOLINGS,
    MOBILE,
    PRESETS,
    RECIPES,
    TIME_POOLINGS,
)

NETWORK_SETTINGS = ("frequency_pooling", "time_pooling", "bound")

ProgressCallback = Callable[[int, int], None]  # takes the completed count and the total


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_sound_arguments(parser, needs_data=False)
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, metavar="M.tflite", help="the model to write")
    add("--steps", type=int, metavar="N", help="the number of batches (follows the data)")
    add(
        "--from",
        dest="start",
        type=Path,
        metavar="M.keras",
        help="continue from a model; `home` keeps its classes",
    )
    add("--forget", action="store_true", help="with --from, drop the classes that DATA has no examples of")
    add("--reviewed", type=Path, metavar="TABLE", help="also train on the decisions from `tfsed review`")
    add(
        "--false-alarms-per-hour",
        type=float,
        metavar="N",
        help=f"the budget that sets the thresholds ({DEFAULT_FALSE_ALARMS_PER_HOUR:g})",
    )
    add("--credits", metavar="TEXT", help="an attribution for the recordings, to store in the model")
    add = parser.add_argument_group("the network").add_argument
    add("--preset", choices=PRESETS, help=f"({MOBILE})")
    add(
        "--overlap",
        action=argparse.BooleanOptionalAction,
        help="report events that overlap (follows the data)",
    )
    add("--frequency-pooling", choices=FREQUENCY_POOLINGS, help="(linear_softmax in a CRNN, none in mobile)")
    add("--time-pooling", choices=TIME_POOLINGS, help="from frames to a clip's tags (linear_softmax)")
    add(
        "--recipe",
        choices=RECIPES,
        help="pretrained fits only heads; own also trains the streaming stage; short and paper follow the "
        "HiDACT paper (pretrained)",
    )
    add("--bound", choices=BOUNDS, help="HiDACT's rule for halting (exact)")


def run(options: argparse.Namespace) -> int:
    from tfsed.cli.tensorflow_setup import start_tensorflow

    manifest = build_manifest_from_options(options)
    start_tensorflow()
    from tfsed.cli.validation_table import print_training_result
    from tfsed.training import train_from_manifest

    with show_training_progress() as (on_load_progress, on_progress):
        result = train_from_manifest(
            manifest,
            options.output,
            preset=options.preset,
            recipe=options.recipe,
            overlapping=options.overlap,
            start=options.start,
            forget=options.forget,
            reviewed=options.reviewed,
            false_alarms_per_hour=options.false_alarms_per_hour,
            credits=options.credits,
            steps=options.steps,
            seed=options.seed,
            on_load_progress=on_load_progress,
            on_progress=on_progress,
            **{name: value for name in NETWORK_SETTINGS if (value := getattr(options, name))},
        )
    print_training_result(result)
    return 0


@contextmanager
def show_training_progress() -> Iterator[tuple[ProgressCallback, ProgressCallback]]:
    """Yield the progress callbacks for loading and for training. Each gets its own bar."""
    advance_by_title: dict[str, Callable[[float], object]] = {}
    displayed_count = 0

    def set_progress(title: str, completed_count: int, total: int) -> None:
        nonlocal displayed_count
        if title not in advance_by_title:
            bars.close()
            advance_by_title[title] = bars.enter_context(show_progress(title, total))
            displayed_count = 0
        advance_by_title[title](completed_count - displayed_count)
        displayed_count = completed_count

    def set_training_progress(step: int, step_count: int) -> None:
        if sys.stderr.isatty():  # Otherwise `train` logs its own lines, which include the loss.
            set_progress("training", step, step_count)

    with ExitStack() as bars:
        yield partial(set_progress, "reading"), set_training_progress
