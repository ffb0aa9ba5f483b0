"""Invoking the second stage's signatures."""

import threading
from typing import NamedTuple

import numpy as np

from tfsed.model_file.spec import ModelSpec
from tfsed.postprocessing.verified_decoder import SILENT_BIN
from tfsed.runtime.signatures import Signatures


class Embeddings(NamedTuple):
    """The verifier's description of each window of a recording. Compare vectors by their cosine.

    Attributes:
        times: Shape `(windows,)`: each window's start in seconds.
        vectors: Shape `(windows, size)`, float32.
        window_s: The duration of a window in seconds.
    """

    times: np.ndarray
    vectors: np.ndarray
    window_s: float


class VerifierRunner:
    """A `Verifier` that invokes a graph's `embed` and `verify` signatures. Thread-safe."""

    def __init__(self, spec: ModelSpec, signatures: Signatures) -> None:
        assert spec.verifier is not None
        self._embed = signatures["embed"]
        self._verify = signatures["verify"]
        self._window = self._embed.inputs["spectra"].cast("B")
        self._embedding = np.asarray(self._verify.inputs["embedding"])
        self._scores = np.asarray(self._verify.outputs["scores"])
        self._lock = threading.Lock()
        self.frame_bytes = signatures["features_1"].outputs["spectra"].nbytes
        self.embedding_size = len(self._embed.outputs["embedding"])
        if len(self._window) != spec.verifier.window_frames * self.frame_bytes:
            raise ValueError("its verifier has a different window length")
        if len(self._verify.outputs["scores"]) != len(spec.labels):
            raise ValueError("its verifier has a different number of classes")

    def embed(self, window: bytes | bytearray) -> np.ndarray:
        with self._lock:
            self._window[:] = window
            self._embed.invoke()
            return np.array(self._embed.outputs["embedding"])

    def classify(self, embedding: np.ndarray) -> list[float]:
        with self._lock:
            self._embedding[:] = embedding
            self._verify.invoke()
            return self._scores.tolist()


class WindowEmbedder:
    """Embeds every window of one recording, at the verifier's stride.

    Args:
        spec: A spec that has a `verifier`.
        verifier: Its runner.
        spectra: The caller appends each frame's spectra to it, and `consume_spectra` deletes the used ones.
    """

    def __init__(self, spec: ModelSpec, verifier: VerifierRunner, spectra: bytearray) -> None:
        assert spec.verifier is not None
        self._verifier = verifier
        self._spectra = spectra
        self._window_bytes = spec.verifier.window_frames * verifier.frame_bytes
        self._stride_bytes = spec.verifier.stride_frames * verifier.frame_bytes
        self._window_s = spec.verifier.window_frames * spec.frame_s
        self._stride_s = spec.verifier.stride_frames * spec.frame_s
        self._vectors = bytearray()

    def consume_spectra(self) -> None:
        """Embed each window that is complete."""
        while len(self._spectra) >= self._window_bytes:
            self._vectors += self._verifier.embed(self._spectra[: self._window_bytes]).data
            del self._spectra[: self._stride_bytes]

    def build_result(self) -> Embeddings:
        """Return all embeddings. Audio that is shorter than a window gives one, with silence after it."""
        if not self._vectors:
            self._spectra += np.full(
                (self._window_bytes - len(self._spectra)) // 4, SILENT_BIN, np.float32
            ).data
            self.consume_spectra()
        vectors = np.frombuffer(self._vectors, np.float32).reshape(-1, self._verifier.embedding_size)
        return Embeddings(np.arange(len(vectors)) * self._stride_s, vectors, self._window_s)
