"""Score detected events against reference labels, overall and by class.

Each argument is a label file in any format that tfsed reads, or a directory of them. If either is a
table of clip tags, only tagging is scored. False alarms an hour, frame macro F1 and PSDS need the
recordings, beside or below the reference.

example:
  tfsed detect recordings/ -o found.tsv
  tfsed evaluate recordings/ found.tsv --worst 10 --confusions confusions.png
"""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from tfsed.cli.column_options import add_column_arguments
from tfsed.cli.terminal import format_number, print_table, sanitize_text
from tfsed.errors import TfsedError

if TYPE_CHECKING:
    from tfsed.scoring import DetectionError, Evaluation, TagEvaluation
    from tfsed.scoring.metrics import Metrics

_HEADINGS = {
    "reference_events": "events",
    "detected_events": "detected",
    "onset_f1": "onset F1",
    "event_f1": "event F1",
    "segment_f1": "segment F1",
    "segment_error_rate": "error rate",
    "frame_f1": "frame F1",
    "tagging_f1": "tag F1",
    "psds1": "PSDS1",
    "psds2": "PSDS2",
    "false_alarms_per_hour": "false/h",
}
_TAG_HEADINGS = {
    "reference_tags": "tags",
    "detected_tags": "detected",
    "tagging_precision": "precision",
    "tagging_recall": "recall",
    "tagging_f1": "tag F1",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("reference", type=Path, metavar="REFERENCE", help="the reference labels")
    add("detected", type=Path, metavar="DETECTED", help="a model's detections")
    add("--collar", type=float, default=0.2, metavar="S", help="the onset tolerance in seconds (0.2)")
    add(
        "--offset-ratio",
        type=float,
        default=0.5,
        metavar="R",
        help="event F1's offset tolerance, as a fraction of the reference event's duration "
        "(0.5, as in sed_eval; DCASE Task 4 uses 0.2)",
    )
    add("--segment", type=float, default=1.0, metavar="S", help="the segment duration in seconds (1)")
    add("--worst", type=int, default=0, metavar="N", help="list the N longest and most confident errors")
    add("--confusions", type=Path, metavar="PNG", help="plot the confusion matrix")
    add("--force", action="store_true", help="replace a --confusions file that is not an unedited tfsed plot")
    add("--json", action="store_true", help="print JSON instead of a table")
    add_column_arguments(parser)


def run(options: argparse.Namespace) -> int:
    from tfsed.batch.overwrite import check_outputs
    from tfsed.scoring import TagEvaluation, evaluate_files

    check_outputs([options.confusions], [options.reference, options.detected], force=options.force)
    result = evaluate_files(
        options.reference,
        options.detected,
        collar_s=options.collar,
        segment_s=options.segment,
        offset_ratio=options.offset_ratio,
        label_column=options.label_column,
        file_column=options.file_column,
    )
    if isinstance(result, TagEvaluation):
        _print_tag_evaluation(result, options)
    else:
        _print_evaluation(result, options)
    return 0


def _print_tag_evaluation(result: "TagEvaluation", options: argparse.Namespace) -> None:
    if options.worst or options.confusions:
        raise TfsedError("--worst and --confusions need onsets and offsets, which clip tags do not have")
    if options.json:
        print(json.dumps(result.overall | {"classes": result.classes}))
    else:
        _print_metrics(_TAG_HEADINGS, result.classes, result.overall)


def _print_evaluation(result: "Evaluation", options: argparse.Namespace) -> None:
    if options.confusions:
        from tfsed.batch.overwrite import protect_output
        from tfsed.report.plot import plot_confusions

        with protect_output(options.confusions, force=options.force):
            plot_confusions(options.confusions, result.labels, result.confusions)
    worst = result.mistakes[: max(options.worst, 0)]
    if options.json:
        _print_json(result, worst)
        return
    _print_metrics(_HEADINGS, result.classes, result.overall | {"frame_f1": result.overall["frame_macro_f1"]})
    if worst:
        print("\nworst errors")
    for error in worst:
        print(sanitize_text(_format_error(error)))


def _print_json(result: "Evaluation", worst: list["DetectionError"]) -> None:
    from tfsed.annotations.writer import event_to_dict

    errors = [
        {
            "filename": name,
            "reference": reference and event_to_dict(reference),
            "detected": detected and event_to_dict(detected),
        }
        for name, reference, detected in worst
    ]
    confusions = {"labels": [*result.labels, None], "counts": result.confusions.tolist()}
    print(json.dumps(result.overall | {"classes": result.classes, "confusions": confusions, "worst": errors}))


def _print_metrics(headings: dict[str, str], classes: dict[str, "Metrics"], overall: "Metrics") -> None:
    rows = [
        [name, *(format_number(metrics[key]) for key in headings)]
        for name, metrics in [*classes.items(), ("overall", overall)]
    ]
    print_table(["class", *headings.values()], rows)


def _format_error(error: "DetectionError") -> str:
    label = error.reference.label if error.reference else "background"
    outcome = (
        f"detected as {error.detected.label} ({error.detected.score:.2f})" if error.detected else "missed"
    )
    return f"{error.recording}  {error.event.onset:.2f}-{error.event.offset:.2f} s  {label} {outcome}"
