"""What `tfsed demo` does: generate sounds, train on them, and detect them in a new scene."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from tfsed.annotations import write_events
from tfsed.audio import write_wav
from tfsed.data.synthesis.demo_sounds import RATE, generate_scene, write_clips
from tfsed.events import Event
from tfsed.files import create_directory_atomically
from tfsed.report.plot import plot_detection
from tfsed.runtime.detector import Detector
from tfsed.scoring import match_onsets
from tfsed.training.sounds import Sounds
from tfsed.training.workflow import TrainingResult, train_and_export

DEMO_STEPS = 600
COLLAR_S = 0.2


@dataclass(frozen=True)
class DemoResult:
    """The trained model, and its result on the demo's scene."""

    training: TrainingResult
    reference_events: list[Event]
    detected_events: list[Event]
    match_count: int  # reference events with a detected onset within `COLLAR_S`
    mean_bands: float  # read per frame
    plot_path: Path


def run_demo(
    output_directory: str | os.PathLike | None = None,
    *,
    on_progress: Callable[[int, int], object] = lambda step, step_count: None,
) -> DemoResult:
    """Write generated clips, a scene, a trained model and a plot of its detections.

    Args:
        output_directory: A new or empty directory. The default is the first unused name of `tfsed-demo`,
            `tfsed-demo-2` and so on.
        on_progress: As for `train`.

    Returns:
        The results.
    """
    default_paths = (Path(f"tfsed-demo-{number}" if number > 1 else "tfsed-demo") for number in count(1))
    directory = Path(output_directory or next(path for path in default_paths if not path.exists()))
    scene_path = directory / "scene.wav"
    plot_path = directory / "scene.png"
    rng = np.random.default_rng(0)
    samples, reference_events = generate_scene(rng)
    with create_directory_atomically(directory) as temporary_directory:
        write_clips(temporary_directory / "sounds", rng)
        write_wav(temporary_directory / scene_path.name, samples, RATE)
        write_events(temporary_directory / "events.tsv", {scene_path.name: reference_events})

    sounds = Sounds.load(directory / "sounds")
    training = train_and_export(
        sounds, directory / "demo.tflite", examples=[scene_path], steps=DEMO_STEPS, on_progress=on_progress
    )
    detector = Detector(training.tflite_path)
    frames = detector.scores(scene_path)
    events = detector.events(frames)
    plot_detection(plot_path, scene_path, events, frames, sample_rate=RATE)
    match_count = len(match_onsets(reference_events, events, COLLAR_S))
    return DemoResult(training, reference_events, events, match_count, float(frames.bands.mean()), plot_path)
