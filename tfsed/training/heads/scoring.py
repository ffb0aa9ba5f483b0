"""Running both stages in Keras on validation audio, which saves converting the model twice."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tfsed.events import Event
from tfsed.layers.band_features import SPECTRA_PER_FRAME
from tfsed.layers.verifier import WINDOW_SPECTRA
from tfsed.model_file.spec import ModelSpec
from tfsed.models.two_stage import MEL_BINS, TwoStageModel
from tfsed.postprocessing.verified_decoder import VerifiedDecoder
from tfsed.training.heads.features import FeatureExtractor

MAX_BATCH_SAMPLES = 1 << 23
BLOCK_FRAMES = 256


class StreamingOutput(NamedTuple):
    """One recording's float32 spectra `(2 * frames, 64)` and frame scores `(frames, score_count)`."""

    spectra: np.ndarray
    scores: np.ndarray


class TwoStageScorer:
    """Gives the events that the exported model would give. It is also their `Verifier`.

    Args:
        model: A trained model. Its weights must not change while this is in use.
        extractor: Runs the verifier's backbone.
    """

    frame_bytes = 4 * SPECTRA_PER_FRAME * MEL_BINS

    def __init__(self, model: TwoStageModel, extractor: FeatureExtractor) -> None:
        self._frame_samples = model.spec.frame_samples
        self._extractor = extractor
        self._model = model
        network = keras.Model(model.input, [model.get_layer("log_mel").output, model.output])
        self._run_streaming = tf.function(network.call, [tf.TensorSpec((None, None))])
        self._embeddings: dict[int, np.ndarray] = {}
        self._pending_windows: dict[int, bytes] = {}
        self._probabilities: dict[bytes, list[float]] = {}
        self._pending_embeddings: dict[bytes, np.ndarray] = {}

    def score_recordings(self, recordings: Sequence[np.ndarray]) -> list[StreamingOutput]:
        """Run the streaming stage on mono recordings of any lengths, in batches."""
        outputs: dict[int, StreamingOutput] = {}
        order = sorted(range(len(recordings)), key=lambda index: -len(recordings[index]))
        while order:
            length = max(len(recordings[order[0]]), self._frame_samples)
            batch_size = max(MAX_BATCH_SAMPLES // length, 1)
            indices, order = order[:batch_size], order[batch_size:]
            padded = [np.pad(recordings[index], (0, length - len(recordings[index]))) for index in indices]
            spectra, scores = map(np.asarray, self._run_streaming(np.array(padded, np.float32)))
            for row, index in enumerate(indices):
                frame_count = len(recordings[index]) // self._frame_samples
                outputs[index] = StreamingOutput(
                    spectra[row, : SPECTRA_PER_FRAME * frame_count], scores[row, :frame_count]
                )
        return [outputs[index] for index in range(len(recordings))]

    def decode_events(self, outputs: Sequence[StreamingOutput], spec: ModelSpec) -> list[list[Event]]:
        """Decode each recording with `spec`.

        The verifier is slow to call for one window, so passes repeat until one has asked for nothing new,
        and what a pass asked for is computed in one batch.
        """
        while True:
            events = [self._decode_recording(output, spec) for output in outputs]
            if self._pending_windows:
                windows = np.frombuffer(b"".join(self._pending_windows.values()), np.float32)
                embeddings = self._extractor.embed_windows(windows.reshape(-1, WINDOW_SPECTRA, MEL_BINS))
                self._embeddings.update(zip(self._pending_windows, embeddings, strict=True))
            elif self._pending_embeddings:
                probabilities = self._model.verifier_head(np.array(list(self._pending_embeddings.values())))
                self._probabilities.update(
                    zip(self._pending_embeddings, np.asarray(probabilities).tolist(), strict=True)
                )
            else:
                return events
            self._pending_windows.clear()
            self._pending_embeddings.clear()

    def embed(self, window: bytes) -> Any:
        if (key := hash(window)) not in self._embeddings:
            self._pending_windows[key] = window
        return self._embeddings.get(key, np.zeros(1))

    def classify(self, embedding: np.ndarray) -> list[float]:
        if (key := embedding.tobytes()) not in self._probabilities:
            self._pending_embeddings[key] = embedding
        return self._probabilities.get(key) or [0.0] * len(self._model.spec.labels)

    def _decode_recording(self, output: StreamingOutput, spec: ModelSpec) -> list[Event]:
        spectra = bytearray()
        decoder = VerifiedDecoder(spec, self, spectra, spec.labels)
        events = []
        for start in range(0, len(output.scores), BLOCK_FRAMES):
            spectra += output.spectra[SPECTRA_PER_FRAME * start :][
                : SPECTRA_PER_FRAME * BLOCK_FRAMES
            ].tobytes()
            events += decoder.push(output.scores[start : start + BLOCK_FRAMES].tobytes())
        return events + decoder.close()
