"""Score a tfsed model beside YAMNet with a trained head, and plot recall against false alarms.

    python benchmarks/accuracy.py [MODEL.tflite] [--corpus] [--plot recall.png] [--no-yamnet]

It needs the `test` extra, and the data and scene generators in ../shared.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from runs import print_markdown

from tfsed import Detector
from tfsed.annotations import read_events
from tfsed.audio import read_audio
from tfsed.cli.tensorflow_setup import start_tensorflow
from tfsed.model_file.spec import ModelSpec
from tfsed.postprocessing.frame_scores import FrameScores
from tfsed.runtime.class_options import DEFAULT_SENSITIVITY, apply_sensitivity
from tfsed.scoring import evaluate

SHARED = Path(__file__).resolve().parents[2] / "shared"
SAMPLE_RATE = 16_000
NEGATIVE_SUITES = ("quiet", "unknown", "everyday")
GENERATORS = dict.fromkeys(("paper", "field", "quiet", "unknown"), "scenes.py") | {"everyday": "household.py"}
COLUMNS = {
    "`paper` frame F1": ("paper", "frame_macro_f1"),
    "`field` onset F1": ("field", "onset_f1"),
    "`field` segment F1": ("field", "segment_f1"),
    **{f"`{suite}` alarms/h": (suite, "false_alarms_per_hour") for suite in NEGATIVE_SUITES},
    **{f"`{suite}` s/h": (suite, "alarm_seconds_per_hour") for suite in NEGATIVE_SUITES},
}
SENSITIVITIES = (0.005, 0.02, *np.linspace(0.05, 0.95, 19).round(2).tolist())
PHASE_COUNTS = {0.48: 1, 0.096: 5}  # by YAMNet's hop in seconds

SuiteScores = dict[str, dict[str, FrameScores]]  # by suite and file name


class System(NamedTuple):
    """A model's scores on every suite, and the spec that decodes them."""

    name: str
    spec: ModelSpec
    scores: SuiteScores
    is_plotted: bool = True


def score_suites(score_audio: Callable[[np.ndarray], FrameScores], directory: Path) -> SuiteScores:
    """Run a model on each recording in the subdirectories of `directory`."""
    paths = {suite: sorted((directory / suite).glob("*.wav")) for suite in GENERATORS}
    return {suite: {path.name: score_audio(read_audio(path)[0]) for path in paths[suite]} for suite in paths}


def compute_metrics(
    system: System, directory: Path, suite: str, sensitivity: float = DEFAULT_SENSITIVITY
) -> dict:
    """Return the overall metrics of `evaluate`, and `alarm_seconds_per_hour`."""
    spec = apply_sensitivity(system.spec, sensitivity)
    detected = {name: frames.decode(spec) for name, frames in system.scores[suite].items()}
    durations = {name: frames.duration_s for name, frames in system.scores[suite].items()}
    overall = evaluate(read_events(directory / suite / "events.tsv"), detected, durations).overall
    alarm_s = sum(event.offset - event.onset for events in detected.values() for event in events)
    return overall | {"alarm_seconds_per_hour": 3600 * alarm_s / sum(durations.values())}


def score_tfsed(model: Path | None, directory: Path, sensitivity: float = DEFAULT_SENSITIVITY) -> System:
    """Run a model at `sensitivity`. With a verifier, its scores can be decoded only at that or less."""
    detector = Detector(model, sensitivity=sensitivity)
    scores = score_suites(partial(detector.scores, sample_rate=SAMPLE_RATE), directory)
    return System("tfsed", Detector(model).spec, scores)


def score_yamnet(options: argparse.Namespace, directory: Path) -> Iterator[System]:
    """As in `tfsed train`: fit, set thresholds on the validation set, and then train on that set too."""
    start_tensorflow()
    import keras
    from yamnet_head import YamnetHead, limit_false_alarms, load_office_sounds

    from tfsed.presets import OWN, get_recipe
    from tfsed.training.validation import tune_spec

    keras.utils.set_random_seed(0)
    sounds = load_office_sounds(SHARED / "data", with_corpus=options.corpus)
    training_set, validation_set = sounds.split()
    head = YamnetHead(SHARED / "data/yamnet/yamnet.tflite", sounds.spec)
    final_scene_count = int(get_recipe(OWN).final_share * options.yamnet_scenes)
    head.fit(training_set, scene_count=options.yamnet_scenes - final_scene_count, epochs=8, seed=0)

    scorers = {hop: partial(head.score_audio, phase_count=PHASE_COUNTS[hop]) for hop in options.yamnet_hops}
    specs = {}
    for hop_s, score_audio in scorers.items():
        spec, _ = tune_spec(head.spec, score_audio, validation_set.corpus, validation_set.mixing, seed=0)
        backgrounds = [score_audio(clip.samples) for clip in validation_set.corpus.backgrounds]
        specs[hop_s] = {"best F1": spec} | {
            f"{budget:g} alarms/h": limit_false_alarms(spec, backgrounds, budget)
            for budget in options.false_alarms_per_hour
        }

    head.fit(sounds, scene_count=final_scene_count, epochs=5, seed=1)
    for hop_s, score_audio in scorers.items():
        scores = score_suites(score_audio, directory)
        for index, (criterion, spec) in enumerate(specs[hop_s].items()):
            yield System(f"YAMNet, {hop_s:g} s hop, {criterion}", spec, scores, is_plotted=index == 0)


def plot_recall(path: Path, systems: list[System], directory: Path) -> None:
    """Plot onset recall on `field` against false alarms on each suite with no events, over sensitivity."""
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    axes = figure.subplots(1, len(NEGATIVE_SUITES), sharey=True)
    for system in systems:
        sweeps = {
            suite: [compute_metrics(system, directory, suite, value) for value in SENSITIVITIES]
            for suite in ("field", *NEGATIVE_SUITES)
        }
        recalls = [metrics["onset_recall"] for metrics in sweeps["field"]]
        marked = [SENSITIVITIES.index(DEFAULT_SENSITIVITY)]
        for suite, panel in zip(NEGATIVE_SUITES, axes, strict=True):
            rates = [metrics["false_alarms_per_hour"] for metrics in sweeps[suite]]
            panel.plot(rates, recalls, "-o", markevery=marked, label=system.name)
    for suite, panel in zip(NEGATIVE_SUITES, axes, strict=True):
        panel.set_xscale("symlog", linthresh=5)
        panel.set(xlabel=f"false alarms per hour on {suite}", xlim=(-0.3, 1000), ylim=(0, 1))
        panel.grid(alpha=0.3)
    axes[0].set_ylabel("onset recall on field")
    axes[0].legend(title="dots: default sensitivity", loc="lower right")
    figure.savefig(path, dpi=100)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("model", nargs="?", type=Path, help="a model of the office classes (the bundled one)")
    add("--plot", type=Path, metavar="PNG")
    add("--suites", type=Path, metavar="DIR", help="keep the generated suites here, and reuse them")
    add("--no-yamnet", action="store_true")
    add("--corpus", action="store_true", help="train YAMNet's head against the corpus, instead of ESC-10")
    add("--yamnet-scenes", type=int, default=36_000, metavar="N", help="scenes to train the head on (36000)")
    add("--yamnet-hops", type=float, nargs="+", choices=PHASE_COUNTS, default=list(PHASE_COUNTS))
    add(
        "--false-alarms-per-hour",
        type=float,
        nargs="*",
        default=[5.0, 20.0],
        metavar="N",
        help="rates on the validation backgrounds, each of which adds a row for YAMNet (5 20)",
    )
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = options.suites or Path(temporary_directory)
        for suite, script in GENERATORS.items():
            if not (directory / suite / "events.tsv").exists():
                command = [sys.executable, SHARED / "yardstick" / script, suite, directory / suite]
                subprocess.run(command, check=True)
        peers = [] if options.no_yamnet else list(score_yamnet(options, directory))
        rows = []
        for system in [score_tfsed(options.model, directory), *peers]:
            metrics = {suite: compute_metrics(system, directory, suite) for suite in GENERATORS}
            values = [metrics[suite][key] or 0 for suite, key in COLUMNS.values()]
            rows.append([system.name, *(f"{value:.{3 if value < 1 else 0}f}" for value in values)])
        print_markdown(["", *COLUMNS], rows)
        if options.plot:
            most_sensitive = score_tfsed(options.model, directory, max(SENSITIVITIES))
            plot_recall(
                options.plot, [most_sensitive, *(peer for peer in peers if peer.is_plotted)], directory
            )


if __name__ == "__main__":
    main()
