"""Describe a model file: its classes, thresholds, timing and credits.

example:
  tfsed info home.tflite
"""

import argparse
import json
from pathlib import Path

from tfsed.bundled import resolve_model_path
from tfsed.cli.terminal import print_table, sanitize_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        nargs="?",
        type=Path,
        metavar="MODEL",
        help="a .tflite, or the name of a bundled model (office)",
    )
    parser.add_argument("--json", action="store_true", help="print the file's metadata")


def run(options: argparse.Namespace) -> int:
    from tfsed.model_file.container import ModelFile
    from tfsed.model_file.spec import Execution

    path = resolve_model_path(options.model)
    model = ModelFile.read(path)
    if options.json:
        print(json.dumps(model.metadata, indent=2))
        return 0
    spec = model.spec
    frame_ms = 1000 * spec.frame_s
    execution = f"up to {spec.bands} bands a frame"
    output_type = "one event at a time"
    threshold_names = ["threshold"]
    if spec.overlapping:
        output_type = "events may overlap"
        threshold_names.append("low_threshold")
    if spec.execution is Execution.BY_WINDOW:
        execution = f"{spec.window_frames * spec.frame_s:.3g} s windows"
        threshold_names.append("tag_threshold")
    print(
        f"{sanitize_text(path.name)}: {path.stat().st_size / 1000:.0f} kB, {spec.sample_rate} Hz, "
        f"{frame_ms:.3g} ms frames, {execution}, {output_type}\n"
    )
    headings = ["class", *(name.replace("_", " ") for name in threshold_names), "max gap", "min duration"]
    rows = [
        [
            label,
            *(f"{getattr(rule, name):.3f}" for name in threshold_names),
            *(f"{frame_count * frame_ms:.0f} ms" for frame_count in (rule.max_gap_frames, rule.min_frames)),
        ]
        for label, rule in zip(spec.labels, spec.decoding, strict=True)
    ]
    print_table(headings, rows)
    if spec.credits:
        print("", *map(sanitize_text, spec.credits.splitlines()), sep="\n")
    return 0
