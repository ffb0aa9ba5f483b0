"""Measure what 100 review decisions and one retraining do to a model's false tags and recall.

    python benchmarks/reviewed.py SUITE OUTPUT_DIRECTORY

SUITE is the yardstick's `few-shot`. Its reference tags decide on the least certain detections in the
even-numbered scenes. Both models are scored on the odd-numbered scenes.
"""

import csv
import subprocess
import sys
from pathlib import Path
from statistics import mean

from runs import print_markdown

from tfsed import Detector, Event
from tfsed.review.decisions import Verdict, create_decision, format_decision, format_header

DECISION_COUNT = 100

Tags = dict[Path, set[str]]
Detections = dict[Path, list[Event]]


def read_tags(directory: Path, column: str) -> Tags:
    with (directory / "tags.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return {directory / row["filename"]: set(row[column].split(",")) - {""} for row in rows}


def train_and_detect(suite: Path, model_path: Path, paths: list[Path], *options: str | Path) -> Detections:
    """Train with default settings, unless `model_path` exists."""
    if not model_path.exists():
        arguments = [suite / "train", "--background", suite / "room.wav", "-o", model_path, *options]
        subprocess.run([sys.executable, "-m", "tfsed", "train", *arguments], check=True)
    detector = Detector(model_path)
    return {path: detector.detect(path) for path in paths}


def write_decisions(table: Path, detections: Detections, positives: Tags, ignored: Tags) -> None:
    """Accept a detection of a scene's class, and reject any other. Skip classes that a scene ignores."""
    queue = [(e, path) for path, events in detections.items() for e in events if e.label not in ignored[path]]
    queue = sorted(queue, key=lambda item: item[0].score)[:DECISION_COUNT]
    verdicts = [Verdict.ACCEPTED if e.label in positives[path] else Verdict.REJECTED for e, path in queue]
    lines = [
        format_decision(create_decision(path, event, verdict, None, {}), table.parent, [])
        for (event, path), verdict in zip(queue, verdicts, strict=True)
    ]
    table.write_text(format_header([]) + "".join(lines), encoding="utf-8")
    print(f"{len(verdicts)} decisions, {verdicts.count(Verdict.REJECTED)} of them rejections")


def score_tags(detections: Detections, positives: Tags, ignored: Tags) -> list[str]:
    """Return the false tags in 100 scenes, and the mean of the classes' recalls."""
    tags = {path: {event.label for event in events} - ignored[path] for path, events in detections.items()}
    false_count = sum(len(tags[path] - positives[path]) for path in tags)
    labels = set().union(*(positives[path] for path in tags))
    recall = mean(mean(label in tags[path] for path in tags if label in positives[path]) for label in labels)
    return [f"{100 * false_count / len(tags):.2f}", f"{recall:.3f}"]


def main(suite: Path, output_directory: Path) -> None:
    output_directory.mkdir(parents=True, exist_ok=True)
    positives, ignored = (read_tags(suite / "test", column) for column in ("event_labels", "ignored_labels"))
    paths = sorted(positives)
    table = output_directory / "reviewed.tsv"
    before = train_and_detect(suite, output_directory / "before.tflite", paths)
    write_decisions(table, {path: before[path] for path in paths[::2]}, positives, ignored)
    after = train_and_detect(suite, output_directory / "after.tflite", paths[1::2], "--reviewed", table)
    rows = [
        ["Before", *score_tags({path: before[path] for path in after}, positives, ignored)],
        ["After", *score_tags(after, positives, ignored)],
    ]
    print_markdown(["", "False tags in 100 scenes", "Recall"], rows)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
