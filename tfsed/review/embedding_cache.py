"""Recordings' embeddings, cached on disk."""

import hashlib
import os
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import platformdirs

from tfsed.audio import PartialAudioError
from tfsed.files import write_atomically
from tfsed.runtime.detector import Detector
from tfsed.runtime.verifier import Embeddings

_PROBE_SAMPLE_RATE = 16_000


class WindowEmbeddings(NamedTuple):
    times: np.ndarray  # (window_count,), each window's start in seconds.
    vectors: np.ndarray  # (window_count, embedding_size) float32, of unit length.


class EmbeddingCache:
    """Computes each recording's embeddings once. Each is one file, so an interrupted run resumes.

    A model is identified by its embedding of a fixed signal, so that models which differ only in their
    classes or thresholds share a cache. A recording is identified by its path, size and modification time.

    Args:
        detector: A `Detector` whose model has a verifier. Any other raises `TfsedError`.
        directory: The cache. By default it is in the user's cache directory.
        channel: The channel to embed, or None for a mix.
    """

    def __init__(
        self, detector: Detector, directory: str | os.PathLike | None = None, *, channel: int | None = None
    ) -> None:
        self._detector = detector
        self._channel = channel
        times = np.arange(2 * _PROBE_SAMPLE_RATE) / _PROBE_SAMPLE_RATE
        chirp = (0.3 * np.sin(2 * np.pi * 1900 * times**2)).astype(np.float32)
        probe = detector.embed(chirp, sample_rate=_PROBE_SAMPLE_RATE)
        self.window_s = float(probe.window_s)
        fingerprint = hashlib.sha256(probe.times.tobytes() + probe.vectors.tobytes()).hexdigest()[:16]
        root = Path(directory) if directory else platformdirs.user_cache_path("tfsed") / "embeddings"
        self.directory = root / fingerprint

    def embed_samples(self, samples: np.ndarray, sample_rate: int) -> WindowEmbeddings:
        """Return the embeddings of samples of shape `(sample_count,)`, without caching them."""
        embeddings = self._detector.embed(samples, sample_rate=sample_rate)
        return WindowEmbeddings(embeddings.times, normalize_vectors(embeddings.vectors))

    def load(self, path: Path) -> WindowEmbeddings:
        """Return a recording's embeddings, computing and storing them if needed."""
        name = hashlib.sha256(os.fsencode(f"{path.resolve()}\0{self._channel}")).hexdigest()[:32]
        cache_path = self.directory / f"{name}.npz"
        status = path.stat()
        version = [status.st_size, status.st_mtime_ns]
        try:
            with cache_path.open("rb") as file, np.load(file) as stored:
                if stored["version"].tolist() == version:
                    return WindowEmbeddings(stored["times"], stored["vectors"].astype(np.float32))
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
            pass  # A missing or damaged entry is computed again.
        embeddings = self._embed_file(path)
        vectors = normalize_vectors(embeddings.vectors).astype(np.float16)
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        with write_atomically(cache_path) as temporary_path:
            np.savez(temporary_path, version=version, times=embeddings.times, vectors=vectors)
        return WindowEmbeddings(embeddings.times, vectors.astype(np.float32))

    def _embed_file(self, path: Path) -> Embeddings:
        try:
            return self._detector.embed(path, channel=self._channel)
        except PartialAudioError as error:
            if error.partial_result is None:
                raise
            return error.partial_result


def normalize_vectors(vectors: np.ndarray) -> np.ndarray:
    """Scale the last axis to unit length. A zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
