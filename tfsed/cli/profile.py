"""Show what a model costs on your audio: multiply-accumulates (MACs), bands, time and memory.

If AUDIO has labels, it adds the accuracy and the cost of each --max-bands budget.

example:
  tfsed profile home.tflite recordings/
"""

import argparse
import json
from pathlib import Path
from typing import Any

from tfsed.cli.detector_options import add_model_argument
from tfsed.cli.terminal import format_number, print_table, show_fraction_progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    add = parser.add_argument
    add(
        "audio",
        type=Path,
        metavar="AUDIO",
        help="a recording, a directory of them, or a label file beside them",
    )
    add("--raw", action="store_true", help="score runs of each frame's top class, as `detect --raw` gives")
    timing = parser.add_mutually_exclusive_group().add_argument
    timing("--benchmark-tool", type=Path, metavar="PATH", help="a native benchmark_model (litert-benchmark)")
    timing("--no-timing", action="store_true", help="do not time each signature")
    add("--json", action="store_true", help="print JSON instead of tables")


def run(options: argparse.Namespace) -> int:
    from tfsed.profiling.profile import profile_file

    with show_fraction_progress("profiling") as set_progress:
        result = profile_file(
            options.model,
            options.audio,
            raw=options.raw,
            timing=not options.no_timing,
            benchmark_tool=options.benchmark_tool,
            on_progress=set_progress,
        )
    if options.json:
        print(json.dumps(result))
    else:
        _print_cost(result)
        if "budgets" in result:
            _print_budgets(result)
    return 0


def _print_cost(result: dict[str, Any]) -> None:
    print(
        f"{result['parameters']:,} parameters.\n"
        f"{result['macs_per_second'] / 1e6:.3g} M MACs a second of audio, "
        f"of which the front end takes {result['front_end_macs_per_second'] / 1e6:.3g} M.\n"
        f"{result['mean_bands']:.2f} of {result['bands']} bands a frame. Real-time factor "
        f"{result['real_time_factor']:.2g}, with decoding. "
        f"Peak memory {format_number(result['peak_memory_mb'], 0)} MB.\n"
    )
    rows = []
    for name, signature in result["signatures"].items():
        rows.append(
            [
                name,
                f"{signature['macs']:,}",
                format_number(signature["calls_per_second"], 2),
                format_number(signature.get("microseconds"), 1),
            ]
        )
        rows += [
            [f"  {operator.lower()}", f"{macs:,}", "", ""]
            for operator, macs in signature["operators"].items()
        ]
    print_table(["signature", "MACs", "calls a second", "µs a call"], rows)
    print()
    print_table(
        ["detected", "bands"],
        [[label, format_number(mean, 2)] for label, mean in result["mean_bands_by_class"].items()],
    )


def _print_budgets(result: dict[str, Any]) -> None:
    from tfsed.profiling.profile import ACCURACY_METRICS

    budgets = {str(budget["max_bands"]): budget for budget in result["budgets"]}
    budgets["no halting"] = result["all_bands"]
    rows = [
        [
            name,
            format_number(budget["mean_bands"], 2),
            format_number(budget["macs_per_second"] / 1e6, 2),
            f"{budget['real_time_factor']:.2g}",
            *(format_number(budget[key]) for key in ACCURACY_METRICS),
        ]
        for name, budget in budgets.items()
    ]
    print()
    print_table(["max bands", "bands", "M MACs/s", "real-time factor", *ACCURACY_METRICS.values()], rows)
    frames, events = result["agreement"].values()
    print(
        f"\nHalted and all-band runs agree on {frames:.1%} of frames. "
        f"The F1 between their events is {format_number(events)}."
    )
