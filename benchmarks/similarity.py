"""Measure how many of the 10 best-matching scenes have the class of a single example clip.

    python benchmarks/similarity.py SUITE [--model MODEL]

SUITE has `train/CLASS/*.wav`, which are the examples, and `test/tags.tsv` with the columns `filename`,
`event_labels` and `ignored_labels`. A scene that ignores the example's class is not ranked.
"""

import argparse
import csv
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

from tfsed.review.similarity import SimilaritySearch

SCENE_COUNT = 10
MATCH_COUNT = 50  # A scene can match more than once.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--model")
    options = parser.parse_args()
    with (options.suite / "test/tags.tsv").open(newline="") as file:
        rows = {options.suite / "test" / row["filename"]: row for row in csv.DictReader(file, delimiter="\t")}
    correct_counts = defaultdict(list)
    with tempfile.TemporaryDirectory() as cache_directory:
        search = SimilaritySearch(options.model, cache_directory=cache_directory)
        for clip in sorted(options.suite.glob("train/*/*.wav")):
            label = clip.parent.name
            matches = search.find_matches(search.embed_example(clip), list(rows), count=MATCH_COUNT)
            scenes = [rows[path] for path in dict.fromkeys(match.path for match in matches)]
            scenes = [row for row in scenes if label not in row["ignored_labels"].split(",")][:SCENE_COUNT]
            correct_counts[label].append(sum(label in row["event_labels"].split(",") for row in scenes))
    for label, counts in correct_counts.items():
        print(f"{label:20} {mean(counts):4.1f}  {counts}")
    all_counts = [count for counts in correct_counts.values() for count in counts]
    print(
        f"mean of {len(all_counts)} examples: {mean(all_counts):.2f} of {SCENE_COUNT}, in {len(rows)} scenes"
    )


if __name__ == "__main__":
    main()
