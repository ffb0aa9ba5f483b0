"""Figures 1 and 2 of the adaptive frequency selection paper, with `mobile` beside its systems.

    tfsed paper-data -o DATA
    python benchmarks/adaptive.py DATA WORK [--steps 2500] [--recipe paper] [--plots docs]

WORK keeps each system's model and metrics, so the same command resumes. It may run once for each core.
`--recipe paper` is the paper's 100,000 steps at 1e-4.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from runs import print_markdown, read_results, run_missing

from tfsed import Detector
from tfsed.annotations import read_labelled_audio
from tfsed.cli.tensorflow_setup import start_tensorflow
from tfsed.model_file.container import ModelFile
from tfsed.presets import MOBILE, OWN, PAPER, SHORT, get_recipe
from tfsed.profiling.profile import profile
from tfsed.report.timeline import build_timeline

OWN_MOBILE = "mobile-own-recipe"
MOBILE_PONDER_WEIGHT = 0.02  # a third of its default, and nearer to the paper's 0.01
SYSTEMS = ("hidact", "act", "dact", "sb", "sbr", "fb1", "fb3", MOBILE, OWN_MOBILE)


def train_and_profile(options: argparse.Namespace, directory: Path, job: str) -> dict:
    """Train the system that `job` names, unless its file exists, and return its profile."""
    name = job.partition("-on-")[0]
    path = directory / f"{name}.tflite"
    if not path.exists():
        start_tensorflow()
        from tfsed import export
        from tfsed.training import Sounds, train

        preset, recipe, steps = (
            (MOBILE, OWN, None) if name == OWN_MOBILE else (name, options.recipe, options.steps)
        )
        start_time = time.monotonic()
        sounds = Sounds.load(options.data / "train", preset=preset, recipe=recipe)
        settings: dict = {"ponder_weight": MOBILE_PONDER_WEIGHT} if preset == MOBILE else {}
        model, _ = train(sounds, steps=steps, checkpoint=path.with_suffix(".checkpoint.keras"), **settings)
        model.copy().save(path.with_suffix(".keras"))
        export(model, path)
        print(f"{name} took {(time.monotonic() - start_time) / 60:.1f} minutes", flush=True)
    reference = read_labelled_audio(options.test or options.data / "test")
    return profile(ModelFile.read(path), list(reference), reference=reference, raw=True)


def plot_budgets(path: Path, results: dict[str, dict]) -> None:
    """Plot frame F1 against bands and against MACs, for each system and band budget."""
    figure = Figure(figsize=(10, 4), layout="constrained")
    by_bands, by_macs = figure.subplots(1, 2, sharey=True)
    for name, result in results.items():
        bands, macs, f1 = np.transpose(
            [[row["mean_bands"], row["macs_per_second"], row["frame_macro_f1"]] for row in result["budgets"]]
        )
        style = {"marker": "s" if name.startswith(MOBILE) else "o", "markersize": 4, "label": name}
        by_bands.plot(bands, f1, **style)
        by_macs.plot(macs / 1e6, f1, **style)
    by_bands.set(xlabel="bands a frame, on average", ylabel="frame macro F1", ylim=(0, 0.9))
    by_macs.set(xlabel="million MACs a second of audio, with the front end", xscale="log")
    by_bands.grid(alpha=0.3)
    by_macs.grid(alpha=0.3)
    figure.legend(*by_bands.get_legend_handles_labels(), loc="outside right upper")
    figure.savefig(path, dpi=100)


def plot_bands(path: Path, directory: Path, test_directory: Path) -> None:
    """Plot the bands that three systems process, over the first test recording's spectrogram."""
    recording, events = min(read_labelled_audio(test_directory).items())
    figure = Figure(figsize=(10, 6.5), layout="constrained")
    names = ("hidact", MOBILE, OWN_MOBILE)
    for name, panel in zip(names, figure.subplots(len(names), sharex=True), strict=True):
        detector = Detector(directory / f"{name}.tflite")
        frames = detector.scores(recording)
        y_max = detector.spec.bands + 0.2
        loudness = build_timeline(recording, frames, 0.016, None, None).loudness
        extent = (0, frames.duration_s, 0, y_max)
        floor = np.percentile(loudness, 20)
        panel.imshow(loudness.T, "magma", aspect="auto", origin="lower", extent=extent, vmin=floor)
        panel.step(frames.times, frames.bands, "cyan", where="post", linewidth=1)
        arrow_y = 1.04 * y_max
        for label, onset, offset, _ in events:
            panel.annotate(
                "",
                (onset, arrow_y),
                (offset, arrow_y),
                arrowprops={"arrowstyle": "<->"},
                annotation_clip=False,
            )
            panel.text((onset + offset) / 2, 1.02 * arrow_y, label, ha="center", va="bottom")
        panel.set(ylabel=f"{name}\nbands read", yticks=range(1, detector.spec.bands + 1))
    panel.set(xlabel="seconds")
    figure.savefig(path, dpi=90, pil_kwargs={"quality": 88})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("data", type=Path)
    add("work", type=Path)
    add("--recipe", choices=[SHORT, PAPER], default=SHORT)
    add("--steps", type=int, help="the same for all systems (the recipe's own)")
    add("--test", type=Path, metavar="DIR", help="labelled recordings to score on (DATA/test)")
    add("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS, help="those to train now")
    add("--plots", type=Path, metavar="DIR", help="where to draw the figures (in WORK)")
    options = parser.parse_args()
    test_directory = options.test or options.data / "test"
    step_count = options.steps or get_recipe(options.recipe).steps
    directory = options.work / f"{options.data.resolve().name}-{options.recipe}-{step_count}"
    names = {f"{name}-on-{test_directory.resolve().name}": name for name in SYSTEMS}
    selected_jobs = [key for name in options.systems for key in names if names[key] == name]
    run_missing(directory, selected_jobs, partial(train_and_profile, options, directory))

    results = {names[key]: result for key, result in read_results(directory, names).items()}
    rows = [
        [
            f"`{name}`",
            f"{result['parameters']:,}",
            f"{result['budgets'][-1]['frame_macro_f1']:.3f}",
            f"{result['mean_bands']:.2f} of {result['bands']}",
            f"{result['macs_per_second'] / 1e6:.1f}",
            f"{result['all_bands']['frame_macro_f1']:.3f}",
            f"{result['agreement']['frames']:.1%}",
            " ".join(f"{row['frame_macro_f1']:.2f}" for row in result["budgets"]),
        ]
        for name, result in results.items()
    ]
    headings = ["System", "Parameters", "F1", "Bands", "M MACs/s", "F1, no halting", "Frame agreement"]
    print_markdown([*headings, "F1 by budget, from 1"], rows)
    if len(results) == len(SYSTEMS):
        plot_budgets((options.plots or directory) / "budgets.png", results)
        plot_bands((options.plots or directory) / "bands.jpg", directory, test_directory)


if __name__ == "__main__":
    main()
