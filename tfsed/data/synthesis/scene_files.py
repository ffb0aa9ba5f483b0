"""Writing scenes as WAV files with a table of their events."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from tfsed.annotations import write_events
from tfsed.audio import write_wav
from tfsed.data.loader import load_corpus
from tfsed.data.manifest import Manifest
from tfsed.data.synthesis.defaults import choose_frame_samples, choose_mixing, has_overlaps
from tfsed.data.synthesis.mixer import Mixer, Scene, remove_distractors
from tfsed.errors import TfsedError
from tfsed.files import create_directory_atomically

MIN_PEAK = 0.03  # Quieter scenes are amplified, so that they are audible and survive 16-bit quantization.
MAX_PEAK = 0.99
MAX_SCENE_S = 120
MAX_SCENE_COUNT = 1_000_000


def synthesize_scenes(
    manifest: Manifest,
    output_directory: str | os.PathLike,
    *,
    count: int = 20,
    seconds: float = 10.0,
    seed: int = 0,
    on_scene: Callable[[], object] = lambda: None,
) -> None:
    """Mix scenes with the settings that training would choose, and write them, as `tfsed synth` does.

    Args:
        manifest: The audio to mix, from `tfsed.data.manifest.build_manifest`.
        output_directory: A new or empty directory. Nothing is written unless all of it succeeds.
        count: The number of scenes.
        seconds: The duration of each scene.
        seed: The same seed gives the same scenes.
        on_scene: Called after each scene is written.
    """
    if not 1 <= count <= MAX_SCENE_COUNT:
        raise TfsedError(f"`count` must be 1 to {MAX_SCENE_COUNT:,} scenes. Received: count={count}")
    if not 1 <= seconds <= MAX_SCENE_S:
        raise TfsedError(f"`seconds` must be 1 to {MAX_SCENE_S} seconds. Received: seconds={seconds:g}")
    with create_directory_atomically(Path(output_directory)) as directory:
        corpus = load_corpus(manifest)
        mixing = choose_mixing(corpus, choose_frame_samples(corpus), overlapping=has_overlaps(corpus))
        mixer = Mixer(corpus, replace(mixing, scene_s=seconds), seed=seed)
        scenes = (mixer.generate_scene() for _ in range(count))
        write_scenes(directory, scenes, corpus.sample_rate, on_scene=on_scene)


def write_scenes(
    output_directory: Path, scenes: Iterable[Scene], sample_rate: int, *, on_scene: Callable[[], object]
) -> None:
    """Write `scene_0000.wav` and so on, and an `events.tsv` without the distractors.

    Args:
        output_directory: An existing directory.
        scenes: Mono audio with its events. Each is scaled so that its peak is `MIN_PEAK` to `MAX_PEAK`.
        sample_rate: In Hz.
        on_scene: Called after each scene is written.
    """
    events_by_file = {}
    for index, (samples, events) in enumerate(scenes):
        name = f"scene_{index:04d}.wav"
        peak = np.abs(samples).max() + 1e-12
        write_wav(output_directory / name, samples * (np.clip(peak, MIN_PEAK, MAX_PEAK) / peak), sample_rate)
        events_by_file[name] = remove_distractors(events)
        on_scene()
    write_events(output_directory / "events.tsv", events_by_file)
