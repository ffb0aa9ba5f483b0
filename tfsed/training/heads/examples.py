"""Turning labeled scenes into examples for the two heads."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tfsed.data.synthesis.mixer import DISTRACTOR_LABEL
from tfsed.events import Event
from tfsed.layers.band_features import SPECTRA_PER_FRAME
from tfsed.layers.verifier import EMBEDDING_SIZE, WINDOW_SPECTRA
from tfsed.model_file.spec import ModelSpec
from tfsed.training.heads.features import FeatureExtractor, cut_window

UNKNOWN = -1.0  # a target that gives no loss
WINDOW_FRAMES = WINDOW_SPECTRA // SPECTRA_PER_FRAME
BACKGROUND_WINDOW_PROBABILITY = 0.4  # for each scene
LATE_START_PROBABILITY = 0.2  # that a proposal misses the start of a long event
# Until the moving average has settled, ambience looks like a sound that starts the recording. Such background
# frames do not train the streaming head, so it proposes both, and the verifier decides.
WARMUP_FRAMES = 8


class Examples(NamedTuple):
    """The inputs and targets of one head.

    Attributes:
        inputs: Shape `(examples, size)`: states or embeddings.
        targets: Shape `(examples, classes + 1)`. Each label's target is followed by whether there is any
            foreground sound. A target is from 0 to 1, or `UNKNOWN`.
    """

    inputs: np.ndarray
    targets: np.ndarray

    def select_rows(self, rows: np.ndarray) -> "Examples":
        return Examples(self.inputs[rows], self.targets[rows])


class HeadExamples(NamedTuple):
    """The examples of the streaming stage's head and of the verifier's."""

    states: Examples
    embeddings: Examples


class Annotation(NamedTuple):
    """What is known of a scene.

    Attributes:
        events: Sounds that are present. The label `DISTRACTOR_LABEL` marks one of no class.
        rejections: Spans that do not have their label's class, but may have another.
        is_complete: Whether the rest of the scene is background. If not, it gives no examples.
    """

    events: Sequence[Event]
    rejections: Sequence[Event] = ()
    is_complete: bool = True


def concatenate_examples(parts: Sequence[HeadExamples]) -> HeadExamples:
    """Join the examples of several sets of scenes."""
    heads = zip(*parts, strict=True)
    return HeadExamples(*(Examples(*map(np.concatenate, zip(*head, strict=True))) for head in heads))


def get_frame_span(event: Event, spec: ModelSpec, frame_count: int) -> tuple[int, int]:
    """Return an event's first frame, and the frame after its last. Every event has at least one."""
    start = min(max(round(event.onset / spec.frame_s), 0), frame_count - 1)
    return start, min(max(round(event.offset / spec.frame_s), start + 1), frame_count)


def collect_examples(
    extractor: FeatureExtractor, scenes: Iterable[tuple[np.ndarray, Annotation]], spec: ModelSpec, seed: int
) -> HeadExamples:
    """Run the frozen stages on scenes, and label the results.

    Args:
        extractor: Runs the stages.
        scenes: At least one scene's samples, all of one length, and what is known of it.
        spec: Gives the labels and the output type.
        seed: Selects the windows.

    Returns:
        The state of each frame that has a known target, and the mean embeddings that the verifier's head
        would get for each sound, and for some of the background.
    """
    rng = np.random.default_rng(seed)
    states = []
    state_targets = []
    windows: list[np.ndarray] = []
    window_ranges = []
    window_targets = []
    for features, annotation in extractor.extract_features(scenes):
        frame_count = len(features.states)
        targets = _compute_frame_targets(annotation, spec, frame_count)
        is_known = (targets != UNKNOWN).any(axis=1)
        is_known[:WARMUP_FRAMES] &= targets[:WARMUP_FRAMES, -1] != 0
        states.append(features.states[is_known].astype(np.float16))
        state_targets.append(targets[is_known])
        spans = [
            get_frame_span(event, spec, frame_count) for event in (*annotation.events, *annotation.rejections)
        ]
        background_frames = np.flatnonzero(targets[:, -1] == 0)
        if len(background_frames) and rng.random() < BACKGROUND_WINDOW_PROBABILITY:
            start = int(rng.choice(background_frames))
            if not targets[max(start - 10, 0) : start + 12, :-1].any():
                spans.append((start, start + 3))
        for start, end in spans:
            if end - start > WINDOW_FRAMES and rng.random() < LATE_START_PROBABILITY:
                start = int(rng.integers(start, end - WINDOW_FRAMES // 2))
            if start > frame_count - 4:  # The scene ends before the sound is audible.
                continue
            first_window = len(windows)
            for window_end in extractor.draw_window_ends(start, end, frame_count):
                windows.append(cut_window(features.spectra, window_end))
                window_ranges.append(slice(first_window, len(windows)))
                window_targets.append(_pool_targets(targets, start, end, window_end, spec.overlapping))
    embeddings = extractor.embed_windows(windows) if windows else np.empty((0, EMBEDDING_SIZE))
    means = np.reshape([embeddings[rows].mean(axis=0) for rows in window_ranges], (-1, EMBEDDING_SIZE))
    return HeadExamples(
        Examples(np.concatenate(states), np.concatenate(state_targets)),
        Examples(
            means.astype(np.float16), np.array(window_targets, np.float16).reshape(-1, len(spec.labels) + 1)
        ),
    )


def _compute_frame_targets(annotation: Annotation, spec: ModelSpec, frame_count: int) -> np.ndarray:
    targets = np.full(
        (frame_count, len(spec.labels) + 1), 0 if annotation.is_complete else UNKNOWN, np.float16
    )
    for event in annotation.rejections:
        targets[slice(*get_frame_span(event, spec, frame_count)), spec.labels.index(event.label)] = 0
    for event in annotation.events:
        frames = slice(*get_frame_span(event, spec, frame_count))
        targets[frames, -1] = 1
        if event.label != DISTRACTOR_LABEL:
            targets[frames, spec.labels.index(event.label)] = 1
    return targets


def _pool_targets(
    targets: np.ndarray, start: int, end: int, window_end: int, overlapping: bool
) -> np.ndarray:
    """A class is present if it covers half of the span so far, and unknown if it only touches a window."""
    span = targets[start : min(end, window_end)]
    pooled = np.where((span == 1).mean(axis=0) >= 0.5, 1, np.where((span == UNKNOWN).all(axis=0), UNKNOWN, 0))
    if overlapping:
        is_in_windows = (targets[max(min(start - 6, window_end - WINDOW_FRAMES), 0) : window_end] == 1).any(
            axis=0
        )
        pooled = np.where(is_in_windows & (pooled == 0), UNKNOWN, pooled)
    return pooled
