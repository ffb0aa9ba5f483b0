"""Fit a model's thresholds to your own room, and save the result as a new model.

Record the room while none of the model's sounds occur: every detection counts as a false alarm.
A rate of N an hour requires at least 3 / N hours of audio. Silence and repeated audio do not count.

example:
  tfsed calibrate home.tflite night.wav --false-alarms-per-hour 1 -o home-kitchen.tflite
"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from tfsed.cli.detector_options import add_channel_argument, add_model_argument
from tfsed.cli.terminal import print_table, show_fraction_progress, warn

if TYPE_CHECKING:
    from tfsed.postprocessing.calibration import Calibration


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    add = parser.add_argument
    add("ambience", nargs="+", type=Path, metavar="AMBIENCE", help="a recording of the room, or a directory")
    add("--false-alarms-per-hour", type=float, default=1.0, metavar="N", help="the maximum rate (1)")
    add("-o", "--output", type=Path, metavar="M.tflite", help="the new model (MODEL-calibrated.tflite)")
    add_channel_argument(add)


def run(options: argparse.Namespace) -> int:
    from tfsed.runtime.calibrator import calibrate

    output = options.output or options.model.parent / f"{options.model.stem}-calibrated.tflite"
    with show_fraction_progress("calibrating") as set_progress:
        result = calibrate(
            options.model,
            options.ambience,
            output,
            false_alarms_per_hour=options.false_alarms_per_hour,
            channel=options.channel,
            on_progress=set_progress,
        )
    _print_result(result)
    warn(f"saved {output}")
    return 0


def _print_result(result: "Calibration") -> None:
    from tfsed.runtime.calibrator import format_duration

    classes = zip(result.spec.labels, result.original_spec.decoding, result.spec.decoding, strict=True)
    rows = [
        [
            label,
            f"{old.threshold:.3f}",
            f"{new.threshold:.3f}",
            str(result.alarms_before[label]),
            str(result.alarms_after[label]),
        ]
        for label, old, new in classes
    ]
    print_table(["class", "threshold", "new threshold", "false alarms", "remaining"], rows)
    print(
        f"\nFalse alarms: at most {result.max_per_hour:,.2f} an hour, with 95% confidence "
        f"({result.alarms_after.total()} in {format_duration(result.audio_s)})."
    )
