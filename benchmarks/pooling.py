"""Tables II and III of the frequency-axis pooling paper: eight pairs of poolings, with three seeds each.

    python benchmarks/pooling.py TRAIN TEST WORK [--preset crnn-small] [--steps 700]

TRAIN holds audio and tags.tsv. TEST holds audio, tags.tsv and events.tsv. WORK keeps each run's model and
metrics, so the same command resumes, and may be started once for each core.
"""

import argparse
import time
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from runs import print_markdown, read_results, run_missing

from tfsed import Detector
from tfsed.annotations import read_labelled_audio, read_tagged_audio
from tfsed.cli.tensorflow_setup import start_tensorflow
from tfsed.presets import list_presets
from tfsed.scoring import evaluate, evaluate_tags

# Tagging F1, segment F1 and error rate on DCASE 2017's evaluation set, by frequency and time pooling.
PUBLISHED_METRICS = {
    ("none", "attention"): (0.492, 0.401, 1.025),
    ("none", "linear_softmax"): (0.495, 0.437, 0.843),
    ("average", "attention"): (0.640, 0.584, 0.680),
    ("average", "linear_softmax"): (0.647, 0.578, 0.663),
    ("attention", "attention"): (0.641, 0.587, 0.667),
    ("attention", "linear_softmax"): (0.638, 0.561, 0.682),
    ("linear_softmax", "attention"): (0.648, 0.593, 0.665),
    ("linear_softmax", "linear_softmax"): (0.647, None, 0.661),
}
METRICS = {"tagging_f1": "Tagging F1", "segment_f1": "Segment F1", "segment_error_rate": "Error rate"}


def train_and_evaluate(options: argparse.Namespace, directory: Path, name: str) -> dict:
    """Train with the poolings and the seed in `name`, and return the metrics on the test set."""
    start_tensorflow()
    from tfsed import export
    from tfsed.training import Clips, train

    frequency_pooling, time_pooling, seed = name.split("-")
    start_time = time.monotonic()
    path = directory / f"{name}.tflite"
    clips = Clips.load(options.train / "tags.tsv", preset=options.preset, cache_directory=directory)
    checkpoint = path.with_suffix(".keras")
    poolings: dict = {"frequency_pooling": frequency_pooling, "time_pooling": time_pooling}
    model, _ = train(clips, steps=options.steps, seed=int(seed), checkpoint=checkpoint, **poolings)
    export(model, path)
    minutes = (time.monotonic() - start_time) / 60
    detector = Detector(path)

    tags = {str(audio): labels for audio, labels in read_tagged_audio(options.test / "tags.tsv").items()}
    events = {str(audio): rows for audio, rows in read_labelled_audio(options.test / "events.tsv").items()}
    frames = {audio: detector.scores(audio) for audio in {*tags, *events}}
    detection = evaluate(events, {audio: detector.events(frames[audio]) for audio in events}).overall
    tagging, _ = evaluate_tags(tags, {audio: frames[audio].tags(detector.spec) for audio in tags})
    return detection | tagging | {"minutes": minutes}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("train", "test", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--preset", choices=list_presets("is_windowed"), default="crnn-small")
    parser.add_argument("--steps", type=int, default=700)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    directory = (
        options.work
        / f"{options.train.resolve().name}-{options.test.resolve().name}-{options.preset}-{options.steps}"
    )
    names = ["-".join([*pair, str(seed)]) for seed, pair in product(range(options.seeds), PUBLISHED_METRICS)]
    run_missing(directory, names, partial(train_and_evaluate, options, directory))

    results = read_results(directory, names)
    rows = []
    for pair, published in PUBLISHED_METRICS.items():
        if runs := [result for name, result in results.items() if tuple(name.split("-")[:2]) == pair]:
            rows.append([*(name.replace("_", " ") for name in pair), str(len(runs))])
            for key, published_value in zip(METRICS, published, strict=True):
                values = [result[key] or 0 for result in runs]
                spread = f" ± {np.std(values, ddof=1):.3f}" if len(values) > 1 else ""
                rows[-1] += [
                    f"{np.mean(values):.3f}{spread}",
                    f"{published_value:.3f}" if published_value else "-",
                ]
    print_markdown(
        [
            "Frequency",
            "Time",
            "Seeds",
            *(heading for name in METRICS.values() for heading in (name, "Paper")),
        ],
        rows,
    )
    print(f"\nA run took {np.median([result['minutes'] for result in results.values()]):.1f} minutes.")


if __name__ == "__main__":
    main()
