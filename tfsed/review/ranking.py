"""Ranking windows against a query: a shortlist in one pass over an archive, and then a finer reranking."""

import heapq
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfsed.review.embedding_cache import WindowEmbeddings, normalize_vectors

_MIN_SHORTLIST_SIZE = 2000
_SMOOTHING_S = 0.6  # A window is averaged with those that start within this time of it.
_MIN_SEPARATION_S = 2.0  # Closer windows are usually the same event.
_MAX_SAMPLES_PER_RECORDING = 256
_WHITENING_EXPONENT = 0.25  # 0.5 would whiten fully.
_EXPANSION_COUNT = 3

Span = tuple[float, float]


class Match(NamedTuple):
    """A window of the recording at `path`. Times are in seconds, and `similarity` is a cosine."""

    path: Path
    onset: float
    offset: float
    similarity: float


class Ranker:
    """Collects the windows that are most like a query, in memory that does not grow with the archive.

    Args:
        query: A unit vector of shape `(embedding_size,)`.
        count: The maximum number of matches.
        window_s: The duration of a window, in seconds.
    """

    def __init__(self, query: np.ndarray, count: int, window_s: float) -> None:
        self._query = query
        self._count = count
        self._window_s = window_s
        self._shortlist: list[tuple[float, Path, float, bytes]] = []  # A heap, least similar first.
        self._shortlist_size = max(_MIN_SHORTLIST_SIZE, 2 * count)
        self._sample_count = 0
        self._sum = np.zeros(len(query))
        self._outer_sum = np.zeros((len(query), len(query)))

    def add_recording(self, path: Path, embeddings: WindowEmbeddings, excluded_spans: Iterable[Span]) -> None:
        """Consider a recording's windows, except those that overlap `excluded_spans`, in seconds."""
        times, vectors = embeddings
        samples = vectors[:: len(vectors) // _MAX_SAMPLES_PER_RECORDING + 1]
        self._sample_count += len(samples)
        self._sum += samples.sum(axis=0)
        self._outer_sum += samples.T @ samples
        vectors = _smooth_vectors(times, vectors)
        similarities = vectors @ self._query
        for onset, offset in excluded_spans:
            is_excluded = (times - _SMOOTHING_S < offset) & (times + self._window_s + _SMOOTHING_S > onset)
            similarities[is_excluded] = -np.inf
        for index in _iterate_peaks(times, similarities):
            entry = float(similarities[index]), path, float(times[index]), vectors[index].tobytes()
            if len(self._shortlist) < self._shortlist_size:
                heapq.heappush(self._shortlist, entry)
            elif heapq.heappushpop(self._shortlist, entry) is entry:
                break

    def rank(self) -> list[Match]:
        """Return the best matches, most similar first.

        Whitening discounts what the whole archive shares, such as its ambience. The query is then expanded
        with its best matches, which were recorded in the same conditions as the rest.
        """
        if not self._shortlist:
            return []
        _, paths, onsets, packed_vectors = zip(*sorted(self._shortlist, reverse=True), strict=True)
        vectors = np.frombuffer(b"".join(packed_vectors), np.float32).reshape(len(paths), -1)
        whitened = self._whiten(np.vstack([self._query, vectors]))
        query = whitened[0]
        candidates = whitened[1:]
        best_candidates = candidates[np.argsort(-candidates @ query)[:_EXPANSION_COUNT]]
        similarities = candidates @ normalize_vectors(query + best_candidates.mean(axis=0))
        return [
            Match(paths[index], onsets[index], onsets[index] + self._window_s, float(similarities[index]))
            for index in np.argsort(-similarities, kind="stable")[: self._count]
        ]

    def _whiten(self, vectors: np.ndarray) -> np.ndarray:
        """The statistics are shrunk, so that a small archive changes the vectors little."""
        size = len(self._query)
        mean = self._sum / self._sample_count
        variances, axes = np.linalg.eigh(self._outer_sum / self._sample_count - np.outer(mean, mean))
        weight = self._sample_count / (self._sample_count + size)
        scales = (weight * variances + variances.mean() + (1 - weight) / size) ** -_WHITENING_EXPONENT
        return normalize_vectors((vectors - weight * mean) @ (axes * scales))


def _smooth_vectors(times: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    sums = vectors.copy()
    for shift in range(1, np.searchsorted(times, times[0] + _SMOOTHING_S)):
        sums[shift:] += vectors[:-shift]
        sums[:-shift] += vectors[shift:]
    return normalize_vectors(sums)


def _iterate_peaks(times: np.ndarray, similarities: np.ndarray) -> Iterator[int]:
    """Yield window indices, most similar first, suppressing the neighbors of each."""
    is_available = np.isfinite(similarities)
    for index in np.argsort(-similarities, kind="stable"):
        if is_available[index]:
            yield index
            first, end = np.searchsorted(times, times[index] + np.array([-1, 1]) * _MIN_SEPARATION_S)
            is_available[first:end] = False
