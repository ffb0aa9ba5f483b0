"""Detection on audio that arrives in chunks."""

from collections.abc import Callable

import numpy as np

from tfsed.audio import AudioPreprocessor
from tfsed.errors import TfsedError
from tfsed.events import Event, select_events
from tfsed.model_file.spec import ModelSpec
from tfsed.postprocessing.decoder import create_decoder, extend_final_events
from tfsed.postprocessing.verified_decoder import VerifiedDecoder, Verifier
from tfsed.runtime.runner import SCORE_BYTES, PackedFrames, Runner


class Stream:
    """The detection state of one audio source. Create one with `Detector.stream`."""

    def __init__(
        self,
        runner: Runner,
        verifier: Verifier | None,
        spec: ModelSpec,
        labels: tuple[str, ...],
        *,
        sample_rate: float,
        channel: int | None,
        on_frames: Callable[[PackedFrames], object] | None = None,
    ) -> None:
        self._runner = runner
        self._state = runner.create_state()
        self._spec = spec
        self._label_indices = {label: spec.labels.index(label) for label in labels}
        self._preprocessor = AudioPreprocessor(sample_rate, spec.sample_rate, channel=channel)
        self._decoder = (
            VerifiedDecoder(spec, verifier, self._state.spectra, labels) if verifier else create_decoder(spec)
        )
        self._on_frames = on_frames
        self._sample_count = 0
        self._recent_scores: bytes | bytearray = bytes(SCORE_BYTES * spec.score_count)
        self._is_flushed = False

    def push(self, chunk: np.ndarray) -> list[Event]:
        """Process the next chunk of audio.

        Args:
            chunk: Shape `(samples,)` or `(samples, channels)`, of any length: int16, int32, or float
                from -1 to 1.

        Returns:
            The events that have ended, with times in seconds from the start of the stream.
        """
        if self._is_flushed:
            raise TfsedError("this stream has been flushed; start another with Detector.stream")
        return self.push_preprocessed(self._preprocessor.push(chunk))

    def flush(self) -> list[Event]:
        """End the stream.

        Returns:
            The events that `push` has not returned yet. A second call returns none.
        """
        if self._is_flushed:
            return []
        self._is_flushed = True
        events = self.push_preprocessed(self._preprocessor.flush())
        events += self._decode_frames(self._runner.finish(self._state))
        events += select_events(self._decoder.close(), self._label_indices)
        spec = self._spec
        last_frame_end_s = self._sample_count // spec.frame_samples * spec.frame_s
        return extend_final_events(events, last_frame_end_s, self.duration_s)

    @property
    def duration_s(self) -> float:
        """The seconds of audio that have been processed."""
        return self._sample_count / self._spec.sample_rate

    @property
    def active(self) -> list[Event]:
        """The events in progress. With a verifier they are final; without, later audio may cancel them."""
        return select_events(self._decoder.active, self._label_indices)

    @property
    def scores(self) -> dict[str, float]:
        """Each selected class's score in the latest frame, from 0 to 1."""
        scores = np.frombuffer(self._recent_scores, np.float32)[-self._spec.score_count :].tolist()
        return {label: scores[index] for label, index in self._label_indices.items()}

    def push_preprocessed(self, samples: np.ndarray) -> list[Event]:
        """Like `push`, for an `AudioPreprocessor`'s output: float32 mono at the model's sample rate."""
        self._sample_count += len(samples)
        return self._decode_frames(self._runner.run(samples, self._state))

    def _decode_frames(self, frames: PackedFrames) -> list[Event]:
        scores = frames[0]
        if not scores:
            return []
        if self._on_frames:
            self._on_frames(frames)
        self._recent_scores = scores
        events = self._decoder.push(scores)
        return select_events(events, self._label_indices) if events else events
