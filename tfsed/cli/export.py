"""Convert a .keras model from tfsed to a .tflite, which is verified against Keras before it is saved.

It reports how quantization changed the size, the time and the labels.

examples:
  tfsed export home.keras -o home.tflite
  tfsed export home.keras --quantize int8 --audio recordings/ -o small.tflite
"""

import argparse
from pathlib import Path

from tfsed.cli.terminal import print_table, warn
from tfsed.presets import BOUNDS, FLOAT16, QUANTIZATIONS

MAX_RECORDINGS = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="M.keras", help="a model that tfsed trained")
    add("-o", "--output", type=Path, metavar="M.tflite", help="the file to write (beside the .keras)")
    add("--quantize", choices=QUANTIZATIONS, default=FLOAT16, help=f"how to store the weights ({FLOAT16})")
    add(
        "--audio",
        nargs="+",
        type=Path,
        default=[],
        metavar="PATH",
        help="recordings to verify on; int8 needs some",
    )
    add("--bound", choices=BOUNDS, help="HiDACT's halting bound (the model's own)")


def run(options: argparse.Namespace) -> int:
    from tfsed.audio.discovery import find_audio, select_evenly
    from tfsed.cli.tensorflow_setup import start_tensorflow
    from tfsed.model_file.output import check_model_output

    examples = select_evenly(find_audio(options.audio), MAX_RECORDINGS)
    start_tensorflow()
    from tfsed.conversion import export
    from tfsed.models import change_bound, load_model

    model = load_model(options.model)
    output = options.output or options.model.with_suffix(".tflite")
    check_model_output(output)
    if options.bound:
        model = change_bound(model, options.bound)
    comparison = export(model, output, quantize=options.quantize, examples=examples)
    names = ("float32", options.quantize)
    rows = [
        [name, f"{size / 1000:.0f}", f"{time:.0f}"]
        for name, size, time in zip(names, comparison.sizes, comparison.times, strict=True)
    ]
    print_table(["", "kB", "CPU µs a second"], rows)
    audio = (
        "your audio and generated sounds" if examples else "generated sounds; give --audio to try your own"
    )
    print(f"\nLabels changed in {comparison.changed_labels:.2%} of {comparison.frames:,} frames of {audio}.")
    warn(f"saved {output}")
    return 0
