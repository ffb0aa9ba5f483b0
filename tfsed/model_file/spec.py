"""A model's metadata. `export/README.md` specifies the format."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

FORMAT_VERSION = 3
SINGLE_STAGE_VERSION = 2  # A model with no verifier is written in this format, which older runtimes read.
MAX_CLASSES = 500
MAX_FRAME_S = 0.064

EXTRA_SCORE_COUNT = 2  # in a softmax output, "other sound" and "background" follow the labels


class OutputType(Enum):
    """How a model's scores relate to each other."""

    SOFTMAX = "softmax"  # they sum to 1, so there is one event at a time
    SIGMOID = "sigmoid"  # each class is independent, so events may overlap


class Execution(Enum):
    """How the runtime calls a model."""

    BY_BAND = "by_band"  # one frequency band of one frame in each call, until the model halts
    BY_WINDOW = "by_window"  # `window_frames` frames in each call


# The values of `ModelSpec.kind`, which is how files store the output type and the execution.
EXCLUSIVE = "exclusive"
OVERLAPPING = "overlapping"
WINDOWED = "windowed"
_KINDS = {
    EXCLUSIVE: (OutputType.SOFTMAX, Execution.BY_BAND),
    OVERLAPPING: (OutputType.SIGMOID, Execution.BY_BAND),
    WINDOWED: (OutputType.SIGMOID, Execution.BY_WINDOW),
}


def get_kind(output_type: OutputType, execution: Execution) -> str:
    """Return the value of `ModelSpec.kind` for an output type and an execution."""
    for kind, pair in _KINDS.items():
        if pair == (output_type, execution):
            return kind
    raise ValueError(f"A model that runs by window must have a sigmoid output. Received: {output_type=}")


@dataclass(frozen=True)
class Decoding:
    """The parameters that turn one class's frame scores into events.

    Attributes:
        threshold: The score, from 0 to 1, that an event must exceed.
        max_gap_frames: The longest gap that does not end an event.
        min_frames: The length below which an event is dropped.
        low_threshold: With a sigmoid output, the score that a frame must exceed to be part of an event.
        tag_threshold: With execution by window, the tag score that a window must exceed.
    """

    threshold: float = 0.35
    max_gap_frames: int = 2
    min_frames: int = 1
    low_threshold: float = 0.1
    tag_threshold: float = 0.5

    def __post_init__(self) -> None:
        _check_fractions(self, "threshold", "low_threshold", "tag_threshold")
        _check_minimums(self, max_gap_frames=0, min_frames=1)


@dataclass(frozen=True)
class VerifierSpec:
    """When the verifier runs on a proposed event, and how the two stages' scores combine.

    Attributes:
        window_frames: The number of frames that the verifier takes.
        stride_frames: Windows end only at multiples of this, so that overlapping events share them.
        delay_frames: The minimum age of an open segment at the end of its first window.
        interval_frames: The minimum distance between the ends of an open segment's windows.
        max_windows: The number of windows after which a segment's label and score are final.
        proposal_threshold: The streaming score that a segment must exceed to get a window.
        proposal_exponent: The power of the streaming score, by which the verifier's probability is scaled.
        accept_score: A score above this and above the class's threshold is final at once.
    """

    window_frames: int = 16
    stride_frames: int = 4
    delay_frames: int = 10
    interval_frames: int = 12
    max_windows: int = 3
    proposal_threshold: float = 0.15
    proposal_exponent: float = 0.5
    accept_score: float = 0.7

    def __post_init__(self) -> None:
        _check_minimums(
            self, window_frames=1, stride_frames=1, delay_frames=1, interval_frames=1, max_windows=1
        )
        _check_minimums(self, proposal_exponent=0)
        _check_fractions(self, "proposal_threshold", "accept_score")
        if self.stride_frames > self.window_frames:
            raise ValueError(
                f"`stride_frames` must be at most {self.window_frames}. Received: {self.stride_frames}"
            )


@dataclass(frozen=True)
class ModelSpec:
    """All that a runtime needs besides the graph.

    Attributes:
        labels: The class names.
        sample_rate: The input's sample rate in Hz.
        frame_samples: The number of samples from one frame to the next.
        bands: The number of frequency bands.
        decoding: The decoding parameters of each label.
        block_frames: Each N for which the graph has a `features_N` signature.
        background_threshold: With a softmax output, the background score below which a frame is active.
        switch_evidence: With a softmax output, the sum of scores that each side of a label change needs
            for it to split an event.
        credits: The attribution of the training data.
        kind: The stored form of `output_type` and `execution`; see `get_kind`.
        window_frames: With execution by window, the number of frames in a window.
        context_frames: The number of frames at each end of a window that serve only as context.
        verifier: The settings of the second stage, if the model has one.
    """

    labels: tuple[str, ...]
    sample_rate: int
    frame_samples: int
    bands: int
    decoding: tuple[Decoding, ...]
    block_frames: tuple[int, ...] = (1, 2, 32)
    background_threshold: float = 0.45
    switch_evidence: float = 8.0
    credits: str = ""
    kind: str = EXCLUSIVE
    window_frames: int = 0
    context_frames: int = 0
    verifier: VerifierSpec | None = None

    def __post_init__(self) -> None:
        label_count = len(self.labels)
        if not 1 <= label_count <= MAX_CLASSES:
            raise ValueError(f"`labels` must have 1 to {MAX_CLASSES} names. Received: {label_count}")
        if len(set(self.labels)) != label_count:
            raise ValueError(f"`labels` must be distinct. Received: labels={self.labels!r:.200}")
        if len(self.decoding) != label_count:
            raise ValueError(
                f"`decoding` must have {label_count} entries, one a label. Received: {len(self.decoding)}"
            )
        _check_minimums(self, sample_rate=1, frame_samples=1, bands=1)
        if min(self.block_frames, default=0) != 1:
            raise ValueError(f"The smallest of `block_frames` must be 1. Received: {self.block_frames!r:.40}")
        if self.kind not in _KINDS:
            raise ValueError(f"`kind` must be one of {', '.join(_KINDS)}. Received: kind={self.kind!r:.40}")
        if self.execution is Execution.BY_WINDOW:
            _check_minimums(self, context_frames=0, window_frames=2 * self.context_frames + 1)
            if self.verifier:
                raise ValueError(f"A model with a `verifier` must run by band. Received: kind={self.kind!r}")

    @property
    def frame_s(self) -> float:
        """The duration of a frame in seconds."""
        return self.frame_samples / self.sample_rate

    @property
    def output_type(self) -> OutputType:
        """Whether the scores come from a softmax or from sigmoids."""
        return _KINDS[self.kind][0]

    @property
    def execution(self) -> Execution:
        """Whether the model runs by band or by window."""
        return _KINDS[self.kind][1]

    @property
    def overlapping(self) -> bool:
        """Whether events may overlap."""
        return self.output_type is OutputType.SIGMOID

    @property
    def score_count(self) -> int:
        """The number of scores in a frame; `FrameScores` gives their order."""
        if self.output_type is OutputType.SOFTMAX:
            return len(self.labels) + EXTRA_SCORE_COUNT
        return 2 * len(self.labels) if self.execution is Execution.BY_WINDOW else len(self.labels)

    @property
    def halting_thresholds(self) -> list[float]:
        """Each label's `threshold`, followed by each label's `low_threshold`.

        With a verifier, its `proposal_threshold` replaces each `threshold`.
        """
        high = [
            self.verifier.proposal_threshold if self.verifier else rule.threshold for rule in self.decoding
        ]
        return high + [rule.low_threshold for rule in self.decoding]

    def with_decoding(self, name: str, values: Iterable[Any]) -> "ModelSpec":
        """Return a copy in which the `Decoding` field `name` has new `values`, one for each label."""
        pairs = zip(self.decoding, values, strict=True)
        return replace(self, decoding=tuple(replace(rule, **{name: value}) for rule, value in pairs))

    def with_thresholds(self, thresholds: Iterable[float]) -> "ModelSpec":
        """Return a copy with a new `threshold` for each label."""
        return self.with_decoding("threshold", map(float, thresholds))


def get_max_frame_samples(sample_rate: int, seconds: float = MAX_FRAME_S) -> int:
    """Return the largest power of two that lasts at most `seconds` and `MAX_FRAME_S`, but at least 128."""
    return max(128, 1 << max(int(min(seconds, MAX_FRAME_S) * sample_rate), 1).bit_length() - 1)


def _check_fractions(instance: object, *names: str) -> None:
    for name in names:
        if not 0 <= (value := getattr(instance, name)) <= 1:
            raise ValueError(f"`{name}` must be from 0 to 1. Received: {name}={value}")


def _check_minimums(instance: object, **minimums: int) -> None:
    for name, minimum in minimums.items():
        if (value := getattr(instance, name)) < minimum:
            raise ValueError(f"`{name}` must be at least {minimum}. Received: {name}={value}")
