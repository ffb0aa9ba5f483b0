"""The recordings of the paper's section 3.1, mixed from 16 training and 4 test clips of each class."""

import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tfsed.annotations.names import format_truncated_list
from tfsed.audio import find_audio, read_audio
from tfsed.data.paper.download import download_clips
from tfsed.data.synthesis.scene_files import write_scenes
from tfsed.data.synthesis.signals import choose_random, db_to_amplitude, normalize_rms
from tfsed.errors import TfsedError
from tfsed.events import Event
from tfsed.files import create_directory_atomically

SAMPLE_RATE = 16_000
RECORDING_S = 10
RECORDING_COUNTS = {"train": 1000, "test": 200}
CLIPS_PER_CLASS = 20
TEST_CLIPS = frozenset(Path(__file__).with_name("test_clips.txt").read_text(encoding="ascii").split())
# The paper specifies neither of these.
LEVEL_DBFS = -34
GAP_S = (0.2, 1.5)

LabeledClip = tuple[str, np.ndarray]


def write_paper_data(
    output_directory: str | os.PathLike,
    *,
    clips_directory: str | os.PathLike | None = None,
    url: str | None = None,
    seed: int = 0,
    on_recording: Callable[[], object] = lambda: None,
) -> None:
    """Write the paper's data set, as `tfsed paper-data` does.

    Args:
        output_directory: A new or empty directory. It receives `train/` and `test/`, each with WAV files
            and an `events.tsv`. Nothing is written unless all of it succeeds.
        clips_directory: Contains the 220 isolated clips, at any depth. By default they are downloaded.
        url: A mirror of the archive, with the same checksum.
        seed: The same seed gives the same recordings.
        on_recording: Called after each recording is written.
    """
    with create_directory_atomically(Path(output_directory)) as directory:
        with tempfile.TemporaryDirectory(dir=directory) as download_directory:
            if not clips_directory:
                download_clips(Path(download_directory), url=url)
            clips_by_split = _read_clips(Path(clips_directory or download_directory))
        rng = np.random.default_rng(seed)
        for split, count in RECORDING_COUNTS.items():
            (directory / split).mkdir()
            recordings = (_mix_recording(rng, clips_by_split[split]) for _ in range(count))
            write_scenes(directory / split, recordings, SAMPLE_RATE, on_scene=on_recording)


def _read_clips(directory: Path) -> dict[str, list[LabeledClip]]:
    """Return the clips of `train` and of `test`, from files that are named like `cough012.wav`."""
    labels = {label.lower(): label for label in (name.rstrip("0123456789") for name in TEST_CLIPS)}
    files: dict[str, tuple[str, Path]] = {}
    for path in find_audio([directory]):
        if (match := re.fullmatch(r"([a-z]+)(\d+)", path.stem.lower())) and match[1] in labels:
            label = labels[match[1]]
            files[label + match[2]] = (label, path)
    counts = Counter(label for label, _ in files.values())
    wrong_counts = [
        f"{counts[label]} of {label}" for label in sorted(labels.values()) if counts[label] != CLIPS_PER_CLASS
    ]
    if problems := wrong_counts or [f"no {name}" for name in sorted(TEST_CLIPS - files.keys())]:
        raise TfsedError(
            f"expected DCASE 2016 Task 2's {CLIPS_PER_CLASS} clips of each class in {directory}, "
            f"and found {format_truncated_list(problems)}"
        )
    clips_by_split: dict[str, list[LabeledClip]] = {split: [] for split in RECORDING_COUNTS}
    for name, (label, path) in sorted(files.items()):
        samples, _ = read_audio(path, SAMPLE_RATE)
        clips_by_split["test" if name in TEST_CLIPS else "train"].append((label, samples))
    return clips_by_split


def _mix_recording(rng: np.random.Generator, clips: list[LabeledClip]) -> tuple[np.ndarray, list[Event]]:
    """Add clips in sequence to Gaussian noise, each at an SNR of 0 dB over its own duration."""
    samples = rng.standard_normal(RECORDING_S * SAMPLE_RATE)
    events: list[Event] = []
    end = 0
    while True:
        label, clip = choose_random(rng, clips)
        start = end + int(rng.uniform(*GAP_S) * SAMPLE_RATE)
        end = start + len(clip)
        if end > len(samples):
            return samples * db_to_amplitude(LEVEL_DBFS), events
        samples[start:end] += normalize_rms(clip)
        events.append(Event(label, start / SAMPLE_RATE, end / SAMPLE_RATE))
