"""Running a model over recordings under a band budget, and recording its cost and results."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np

from tfsed.events import Event
from tfsed.model_file.container import ModelFile
from tfsed.postprocessing.frame_scores import FrameScores
from tfsed.runtime.detector import Detector
from tfsed.runtime.verifier import VerifierRunner
from tfsed.scoring import evaluate

BACKGROUND = "(background)"


@dataclass(frozen=True)
class InferenceStats:
    """The results of one pass over some recordings."""

    events: dict[str, list[Event]]  # by path
    durations: dict[str, float]  # by path, in seconds
    decisions: np.ndarray  # a row for each frame: its top class, or which thresholds it passes
    band_counts: np.ndarray  # element n is the count of frames that processed n bands
    mean_bands_by_class: dict[str, float]  # within each class's detected events
    cpu_s: float
    verifier_calls: Counter[str]  # by signature; empty for a model with no verifier

    @property
    def mean_bands(self) -> float:
        return float(self.band_counts @ np.arange(len(self.band_counts)) / max(self.band_counts.sum(), 1))

    def compute_metrics(self, reference: Mapping[str, Sequence[Event]]) -> dict[str, float | None]:
        """Score the detected events against reference events, by path."""
        return evaluate(reference, self.events, self.durations).overall


class _CountingVerifier:
    """Forwards to a verifier, and counts the calls of each signature in `call_counts`."""

    def __init__(self, verifier: VerifierRunner, call_counts: Counter[str]) -> None:
        self.frame_bytes = verifier.frame_bytes
        self._verifier = verifier
        self._call_counts = call_counts

    def embed(self, window: bytes) -> np.ndarray:
        self._call_counts["embed"] += 1
        return self._verifier.embed(window)

    def classify(self, embedding: np.ndarray) -> list[float]:
        self._call_counts["verify"] += 1
        return self._verifier.classify(embedding)


class _CountingDetector(Detector):
    """A `Detector` whose `verifier_calls` counts the calls of its verifier's signatures."""

    def __init__(self, model: ModelFile, **options: Any) -> None:
        super().__init__(model, **options)
        self.verifier_calls: Counter[str] = Counter()
        if self._verifier:
            self._verifier = cast(VerifierRunner, _CountingVerifier(self._verifier, self.verifier_calls))


def measure_inference(
    model: ModelFile,
    recordings: Sequence[Path],
    *,
    raw: bool,
    max_bands: int | None = None,
    halting: bool = True,
) -> InferenceStats:
    """Run a model over recordings.

    Args:
        model: The model file.
        recordings: Audio files.
        raw: Whether events are runs of each frame's top class, with no decoding.
        max_bands: As for `Detector`.
        halting: As for `Detector`.

    Returns:
        The events, the bands processed, the verifier's calls and the CPU time.
    """
    detector = _CountingDetector(model, max_bands=max_bands, halting=halting)
    events = {}
    durations = {}
    decisions = []
    cpu_s = 0.0
    band_counts = np.zeros(model.spec.bands + 1, int)
    totals = defaultdict[str, np.ndarray](lambda: np.zeros(2))  # by label: bands and frames
    for recording in recordings:
        start_time = time.process_time()
        frames = detector.scores(recording)  # It does all that `detect` does, including verification.
        cpu_s += time.process_time() - start_time
        detected_events = detector.decode_runs(frames) if raw else detector.events(frames)
        events[str(recording)] = detected_events
        durations[str(recording)] = frames.duration_s
        decisions.append(_compute_decisions(frames))
        band_counts += np.bincount(frames.bands, minlength=len(band_counts))
        is_background = np.ones(len(frames.bands), bool)
        for event in detected_events:
            span = slice(round(event.onset / frames.frame_s), round(event.offset / frames.frame_s))
            totals[event.label] += frames.bands[span].sum(), len(frames.bands[span])
            is_background[span] = False
        totals[BACKGROUND] += frames.bands[is_background].sum(), is_background.sum()
    means = {label: float(bands / count) for label, (bands, count) in sorted(totals.items()) if count}
    all_decisions = np.concatenate(decisions)
    return InferenceStats(
        events, durations, all_decisions, band_counts, means, cpu_s, detector.verifier_calls
    )


def _compute_decisions(frames: FrameScores) -> np.ndarray:
    if not frames.spec.overlapping:
        return frames.scores.argmax(axis=1)[:, None].astype("int16")
    scores = np.tile(frames.scores[:, : len(frames.labels)], 2)
    return np.packbits(scores > frames.spec.halting_thresholds, axis=1)
