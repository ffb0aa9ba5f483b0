"""The report that ends a training run."""

from tfsed.cli.terminal import format_number, print_table, sanitize_text, warn
from tfsed.model_file.spec import Execution, ModelSpec
from tfsed.training.heads.negatives import SOUNDS_PER_HOUR
from tfsed.training.tag_validation import TagValidation
from tfsed.training.validation import ClassResult, Validation
from tfsed.training.workflow import TrainingResult

MIN_RECOMMENDED_EXAMPLES = 10
MIN_GOOD_F1 = 0.6
NO_VALIDATION = "No recording could be held out, so the model is untested and its thresholds are not tuned."
TAG_HEADINGS = {"tagging_precision": "precision", "tagging_recall": "recall", "tagging_f1": "tagging F1"}
EVENT_HEADINGS = ["onset F1", "missed", "confused", "mostly with"]
CLASS_HEADINGS = ["class", "held out", "threshold"]


def print_training_result(result: TrainingResult) -> None:
    """Print the validation metrics, the classes that need more data, and the files that were saved."""
    if isinstance(result.validation, TagValidation):
        f1_by_label = _print_tag_metrics(result.validation, result.model.spec)
    else:
        f1_by_label = _print_event_metrics(result.validation, result.model.spec)
    weak_labels = [
        label
        for label, count in result.example_counts.items()
        if count < MIN_RECOMMENDED_EXAMPLES or f1_by_label.get(label, 1) < MIN_GOOD_F1
    ]
    if weak_labels:
        print(f"More clips would help most for: {sanitize_text(', '.join(weak_labels))}.")
    if result.backup_paths:
        warn(f"kept the previous model as {' and '.join(map(str, result.backup_paths))}")
    size_kb = result.tflite_path.stat().st_size / 1000
    warn(f"saved {result.tflite_path} ({size_kb:.0f} kB) and {result.keras_path}")


def _print_tag_metrics(validation: TagValidation, spec: ModelSpec) -> dict[str, float]:
    """Return the tagging F1 of each class that has validation clips."""
    rows = []
    f1_by_label = {}
    for label, decoding in zip(spec.labels, spec.decoding, strict=True):
        metrics = validation.classes.get(label, {})
        threshold = decoding.tag_threshold if spec.execution is Execution.BY_WINDOW else decoding.threshold
        values = [metrics.get("reference_tags", 0), threshold, *map(metrics.get, TAG_HEADINGS)]
        rows.append([label, *(format_number(value, 2) for value in values)])
        if metrics.get("reference_tags"):
            f1_by_label[label] = metrics["tagging_f1"] or 0.0
    print_table([*CLASS_HEADINGS, *TAG_HEADINGS.values()], rows)
    print()
    tagging_f1 = format_number(validation.overall.get("tagging_f1"), 2)
    summary = f"On {validation.clip_count} held-out clips: tagging F1 {tagging_f1}"
    if not f1_by_label:
        print(NO_VALIDATION)
    elif validation.segment_f1 is None:
        print(f"{summary}. Tags cannot show how good the onsets and offsets are.")
    else:
        print(f"{summary}, segment F1 {validation.segment_f1:.2f}.")
    return f1_by_label


def _print_event_metrics(validation: Validation, spec: ModelSpec) -> dict[str, float]:
    """Return the onset F1 of each class that has validation events."""
    rules = dict(zip(spec.labels, spec.decoding, strict=True))
    negative_rates = [
        result.negative_rate for result in validation.classes if result.negative_rate is not None
    ]
    rows = [_format_row(result, rules[result.label].threshold) for result in validation.classes]
    print_table(
        CLASS_HEADINGS + EVENT_HEADINGS + ["false alarms/h" if negative_rates else "false alarms"], rows
    )
    print()
    if any(result.event_count for result in validation.classes):
        print(
            f"On {sum(result.example_count for result in validation.classes)} held-out examples: onset F1 "
            f"{validation.onset_f1:.2f} (within {validation.collar_s:.2g} s), "
            f"segment F1 {validation.segment_f1:.2f}."
        )
    elif not validation.review_errors:
        print(
            "No clip could be held out, so how much the model finds is untested."
            if negative_rates
            else NO_VALIDATION
        )
    if negative_rates:
        print(
            f"False alarms on the shipped negatives: about {sum(negative_rates):.1f} in an hour of ambience "
            f"with {SOUNDS_PER_HOUR} other sounds."
        )
        for result in validation.classes:
            if result.similar_sounds:
                print(sanitize_text(f"  {result.label} is confused with: {', '.join(result.similar_sounds)}"))
    if validation.false_alarm_audio_s:
        audio = "held-out recordings" if validation.audio_is_recorded else "generated noise"
        print(
            f"False alarms: at most {validation.max_false_alarms_per_hour:.0f} an hour, with 95% confidence "
            f"({validation.false_alarms} in {validation.false_alarm_audio_s / 60:.1f} minutes of {audio})."
        )
    if not validation.audio_is_recorded:
        print("A real room may be harder: give two minutes or more of yours as --background.")
    if errors := validation.review_errors:
        print(
            f"Errors on {errors.decision_count} held-out decisions: {errors.errors_before} before, "
            f"{errors.errors_after} after."
        )
    return {result.label: result.onset_f1 for result in validation.classes if result.event_count}


def _format_row(result: ClassResult, threshold: float) -> list[str]:
    metrics = ["-"] * 3
    if result.event_count:
        rates = (count / result.event_count for count in (result.missed_count, result.confused_count))
        metrics = [f"{result.onset_f1:.2f}", *(f"{rate:.0%}" for rate in rates)]
    return [
        result.label,
        str(result.example_count),
        f"{threshold:.2f}",
        *metrics,
        result.confused_with or "-",
        str(result.false_alarms) if result.negative_rate is None else f"{result.negative_rate:.1f}",
    ]
