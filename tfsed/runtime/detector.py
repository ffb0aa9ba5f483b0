"""The entry point for running a model."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from tfsed.audio import AudioFile, AudioPreprocessor, PartialAudioError, read_mono_blocks
from tfsed.errors import TfsedError
from tfsed.events import Event, select_events, sort_events
from tfsed.model_file.container import ModelFile
from tfsed.model_file.spec import Execution, ModelSpec
from tfsed.postprocessing.frame_scores import FrameScores
from tfsed.runtime.band_runner import BandRunner
from tfsed.runtime.class_options import (
    DEFAULT_SENSITIVITY,
    apply_sensitivity,
    apply_thresholds,
    select_labels,
)
from tfsed.runtime.runner import PackedFrames, Runner
from tfsed.runtime.signatures import Signatures, load_signatures
from tfsed.runtime.stream import Stream
from tfsed.runtime.verifier import Embeddings, VerifierRunner, WindowEmbedder
from tfsed.runtime.window_runner import WindowRunner

Source = str | os.PathLike | np.ndarray
ProgressCallback = Callable[[float], object]
_Result = TypeVar("_Result")
_ARRAY_BLOCK_FRAMES = 256  # bounds the working memory for a long array


class Detector:
    """Detects events in files, arrays and streams. Threads may share one, and it pickles with its model.

    Args:
        path: A tfsed `.tflite`, or the name of a bundled model. The default is `office`.
        max_bands: The maximum number of frequency bands to process in a frame. None means all.
        halting: Whether to skip a frame's remaining bands once its label is certain.
        sensitivity: From 0 to 1. Higher values give more events and more false alarms; 0.5 uses the
            model's own thresholds.
        labels: The classes to report, in any letter case. None means all. Their events are the same as
            without a selection.
        thresholds: The score, from 0 to 1, that a class's events and tags must exceed, by class name.
            `sensitivity` does not change these.

    Attributes:
        labels: The classes that are reported, in the model's order and spelling.
        sample_rate: The model's sample rate in Hz. Other rates are resampled.
        spec: The model's `ModelSpec`, with all of its classes and the thresholds in effect.

    Raises:
        TfsedError: If the file is not a valid model, a class is unknown, or a value is out of range.
    """

    def __init__(
        self,
        path: str | os.PathLike | ModelFile | None = None,
        *,
        max_bands: int | None = None,
        halting: bool = True,
        sensitivity: float = DEFAULT_SENSITIVITY,
        labels: Iterable[str] | None = None,
        thresholds: Mapping[str, float] | None = None,
    ) -> None:
        if max_bands is not None and max_bands < 1:
            raise TfsedError(f"`max_bands` must be at least 1. Received: max_bands={max_bands}")
        model = path if isinstance(path, ModelFile) else ModelFile.read(path)
        self.spec = apply_thresholds(apply_sensitivity(model.spec, sensitivity), thresholds or {})
        self.labels = select_labels(self.spec, labels)
        self.sample_rate = self.spec.sample_rate
        self._model = replace(model, spec=self.spec)
        self._options: dict = {"max_bands": max_bands, "halting": halting}
        try:
            signatures = load_signatures(model.graph)
            self._runner = create_runner(self.spec, signatures, **self._options)
            self._verifier = VerifierRunner(self.spec, signatures) if self.spec.verifier else None
        except (IndexError, KeyError, RuntimeError, ValueError) as error:
            raise TfsedError(f"the model's graph does not match its metadata ({error})") from error

    def __reduce__(self) -> tuple:
        return partial(type(self), labels=self.labels, **self._options), (self._model,)

    def detect(
        self,
        source: Source,
        *,
        sample_rate: float | None = None,
        channel: int | None = None,
        on_progress: ProgressCallback | None = None,
    ) -> list[Event]:
        """Detect the events in a recording. Memory does not grow with its length.

        Args:
            source: The path of an audio or video file, or an array of shape `(samples,)` or
                `(samples, channels)`: int16, int32, or float from -1 to 1.
            sample_rate: The array's sample rate in Hz. Omit it for a file.
            channel: The index of the only channel to use. None mixes all channels.
            on_progress: Called with the fraction of `source` that is done, from 0 to 1, if its length
                is known.

        Returns:
            The events, sorted by onset, with times in seconds.

        Raises:
            TfsedError: If the audio cannot be read. If only a part of a file is lost, it is a
                `PartialAudioError`, whose `partial_result` is the return value for the rest.
        """
        stream = self.stream(sample_rate=self.sample_rate)
        events: list[Event] = []
        return _consume_blocks(
            self._read_blocks(source, sample_rate, channel, on_progress),
            lambda block: events.extend(stream.push_preprocessed(block)),
            lambda: sort_events(events + stream.flush()),
        )

    def tags(
        self,
        source: Source,
        *,
        sample_rate: float | None = None,
        channel: int | None = None,
        on_progress: ProgressCallback | None = None,
    ) -> dict[str, float]:
        """Find which classes occur anywhere in a recording. Arguments and errors are those of `detect`.

        Returns:
            A score from 0 to 1 for each class that occurs, highest first.
        """

        def select_tags(frames: FrameScores) -> dict[str, float]:
            return {label: score for label, score in frames.tags(self.spec).items() if label in self.labels}

        try:
            frames = self.scores(source, sample_rate=sample_rate, channel=channel, on_progress=on_progress)
        except PartialAudioError as error:
            error.partial_result = select_tags(error.partial_result)
            raise
        return select_tags(frames)

    def scores(
        self,
        source: Source,
        *,
        sample_rate: float | None = None,
        channel: int | None = None,
        on_progress: ProgressCallback | None = None,
    ) -> FrameScores:
        """Compute the scores of every frame. Arguments and errors are those of `detect`.

        Returns:
            The scores of all the model's classes, whichever are selected, and each frame's band count.
        """
        scores = bytearray()
        band_counts = bytearray()
        events: list[Event] = []

        def append_frames(frames: PackedFrames) -> None:
            scores.extend(frames[0])
            band_counts.extend(frames[1])

        def build_result() -> FrameScores:
            events.extend(stream.flush())
            table = np.frombuffer(scores, np.float32).reshape(-1, self.spec.score_count)
            verified_events = sort_events(events) if self._verifier else None
            return FrameScores(
                table, np.frombuffer(band_counts, np.uint8), self.spec, stream.duration_s, verified_events
            )

        stream = self._create_stream(sample_rate=self.sample_rate, channel=None, on_frames=append_frames)
        blocks = self._read_blocks(source, sample_rate, channel, on_progress)
        return _consume_blocks(
            blocks, lambda block: events.extend(stream.push_preprocessed(block)), build_result
        )

    def embed(
        self,
        source: Source,
        *,
        sample_rate: float | None = None,
        channel: int | None = None,
        on_progress: ProgressCallback | None = None,
    ) -> Embeddings:
        """Compute the verifier's embedding of each window. Arguments and errors are those of `detect`.

        Returns:
            A vector for each window of 1.024 s, at a hop of 0.256 s. Shorter audio gives one vector.

        Raises:
            TfsedError: If the model has no verifier.
        """
        if self._verifier is None:
            raise TfsedError("`embed` needs a model with a verifier, such as the bundled ones")
        state = self._runner.create_state()
        embedder = WindowEmbedder(self.spec, self._verifier, state.spectra)

        def process_block(block: np.ndarray) -> None:
            self._runner.run(block, state)
            embedder.consume_spectra()

        blocks = self._read_blocks(source, sample_rate, channel, on_progress)
        return _consume_blocks(blocks, process_block, embedder.build_result)

    def events(self, frames: FrameScores) -> list[Event]:
        """Decode frame scores into events.

        Args:
            frames: The result of `scores`.

        Returns:
            What `detect` returns for the same audio.
        """
        return select_events(frames.decode(self.spec), self.labels)

    def decode_runs(self, frames: FrameScores) -> list[Event]:
        """Decode frame scores with no smoothing and no thresholds.

        Args:
            frames: The result of `scores`.

        Returns:
            `frames.runs()`, for the selected classes.
        """
        return select_events(frames.runs(), self.labels)

    def stream(self, *, sample_rate: float, channel: int | None = None) -> Stream:
        """Start detection on audio that arrives in chunks.

        Args:
            sample_rate: The chunks' sample rate in Hz.
            channel: The index of the only channel to use. None mixes all channels.

        Returns:
            A stream with its own state. Any chunking gives the events that `detect` gives.
        """
        return self._create_stream(sample_rate=sample_rate, channel=channel)

    def _create_stream(self, **options: Any) -> Stream:
        return Stream(self._runner, self._verifier, self.spec, self.labels, **options)

    def _read_blocks(
        self,
        source: Source,
        sample_rate: float | None,
        channel: int | None,
        on_progress: ProgressCallback | None,
    ) -> Iterator[np.ndarray]:
        """Yield `source` as float32 mono blocks at the model's sample rate."""
        if isinstance(source, str | os.PathLike):
            with AudioFile(Path(source)) as audio:
                if sample_rate not in (None, audio.sample_rate):
                    raise TfsedError(
                        f"{source} is at {audio.sample_rate} Hz; omit `sample_rate` for a file. "
                        f"Received: sample_rate={sample_rate}"
                    )
                sample_count = 0
                for block in read_mono_blocks(audio, self.sample_rate, channel=channel):
                    yield block
                    sample_count += len(block)
                    if on_progress and audio.duration:
                        on_progress(min(sample_count / self.sample_rate / audio.duration, 1.0))
            return
        if sample_rate is None:
            raise TfsedError("an array needs `sample_rate`, as in detect(samples, sample_rate=16_000)")
        preprocessor = AudioPreprocessor(sample_rate, self.sample_rate, channel=channel)
        samples = np.atleast_1d(source)
        block_size = _ARRAY_BLOCK_FRAMES * self.spec.frame_samples
        for start in range(0, len(samples), block_size):
            yield preprocessor.push(samples[start : start + block_size])
            if on_progress:
                on_progress(min((start + block_size) / len(samples), 1.0))
        yield preprocessor.flush()


def create_runner(
    spec: ModelSpec, signatures: Signatures, *, max_bands: int | None = None, halting: bool = True
) -> Runner:
    """Create the runner for `spec.execution`. `max_bands` and `halting` are as in `Detector`."""
    if spec.execution is Execution.BY_WINDOW:
        return WindowRunner(spec, signatures)
    return BandRunner(spec, signatures, max_bands=max_bands, halting=halting)


def _consume_blocks(
    blocks: Iterable[np.ndarray],
    process_block: Callable[[np.ndarray], object],
    build_result: Callable[[], _Result],
) -> _Result:
    """Process all blocks. The result for a damaged file is attached to its error."""
    try:
        for block in blocks:
            process_block(block)
    except PartialAudioError as error:
        error.partial_result = build_result()
        raise
    return build_result()
