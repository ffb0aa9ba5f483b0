"""Ranking an archive's windows by their similarity to an example."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from tfsed.audio import AudioFile, find_audio
from tfsed.audio.excerpts import MAX_CLIP_S, read_excerpt
from tfsed.errors import TfsedError
from tfsed.model_file.container import ModelFile
from tfsed.review.embedding_cache import EmbeddingCache, WindowEmbeddings, normalize_vectors
from tfsed.review.ranking import Match, Ranker, Span
from tfsed.runtime.detector import Detector

DEFAULT_MATCH_COUNT = 20
MAX_MATCH_COUNT = 10_000
_LEAD_S = 0.19  # The verifier's first window starts this long before an onset.
_MAX_SAMPLE_RATE = 48_000

logger = logging.getLogger(__name__)


class SimilaritySearch:
    """Finds sounds like an example, by the embedding of a model's verifier.

    Args:
        model: A `.tflite` or a bundled model's name. For None, or a model without a verifier, the default
            bundled model is used.
        cache_directory: Where embeddings are cached. By default it is in the user's cache directory.
        channel: The channel of the recordings to search, or None for a mix.
    """

    def __init__(
        self,
        model: str | os.PathLike | ModelFile | None = None,
        *,
        cache_directory: str | os.PathLike | None = None,
        channel: int | None = None,
    ) -> None:
        self._channel = channel
        detector = Detector(model)
        try:
            self.cache = EmbeddingCache(detector, cache_directory, channel=channel)
        except TfsedError:
            if model is None:
                raise
            logger.info("the model has no verifier, so the search uses the bundled model's")
            self.cache = EmbeddingCache(Detector(), cache_directory, channel=channel)

    def embed_example(self, path: str | os.PathLike, span: Span | None = None) -> np.ndarray:
        """Embed an example.

        Args:
            path: A clip, whose channels are mixed, or with `span` one of the recordings.
            span: The example's onset and offset in seconds. At most `MAX_CLIP_S` of it is used.

        Returns:
            A unit vector of shape `(embedding_size,)`: the mean of its windows, weighted by amplitude.
        """
        onset, offset = span or (0.0, MAX_CLIP_S)
        if not 0 <= onset <= offset < np.inf:
            raise TfsedError(f"`span` must satisfy 0 <= onset <= offset. Received: span={span}")
        start_s = max(onset - _LEAD_S, 0.0)
        end_s = min(max(offset, start_s + self.cache.window_s), start_s + MAX_CLIP_S)
        channel = self._channel if span else None
        samples, rate = read_excerpt(
            Path(path), start_s, end_s, max_sample_rate=_MAX_SAMPLE_RATE, channel=channel
        )
        if not samples.any():
            raise TfsedError(f"the example in {path} is silent")
        times, vectors = self.cache.embed_samples(samples, rate)
        window_samples = round(self.cache.window_s * rate)
        amplitudes = [np.linalg.norm(samples[round(time * rate) :][:window_samples]) for time in times]
        return normalize_vectors(np.array(amplitudes, np.float32) @ vectors)

    def find_matches(
        self,
        example: np.ndarray,
        recordings: Sequence[Path],
        *,
        count: int = DEFAULT_MATCH_COUNT,
        get_excluded_spans: Callable[[Path], Iterable[Span]] = lambda path: (),
        on_recording: Callable[[], object] = lambda: None,
    ) -> list[Match]:
        """Rank the recordings' windows. A recording that cannot be read is logged and skipped.

        Args:
            example: From `embed_example`.
            recordings: The files to search.
            count: The maximum number of matches.
            get_excluded_spans: Returns the spans of a recording, in seconds, that no match may overlap.
            on_recording: Called after each recording, to report progress. It may raise to cancel.

        Returns:
            The matches, most similar first. Those in one recording start at least 2 s apart.
        """
        if not 1 <= count <= MAX_MATCH_COUNT:
            raise TfsedError(f"`count` must be from 1 to {MAX_MATCH_COUNT}. Received: count={count}")
        ranker = Ranker(example, count, self.cache.window_s)
        for path, embeddings in self._iterate_embeddings(recordings, on_recording):
            ranker.add_recording(path, embeddings, get_excluded_spans(path))
        return list(map(_clip_to_recording, ranker.rank()))

    def _iterate_embeddings(
        self, recordings: Sequence[Path], on_recording: Callable[[], object]
    ) -> Iterator[tuple[Path, WindowEmbeddings]]:
        errors = []
        for path in recordings:
            try:
                if not path.is_file():
                    raise TfsedError(f"{path} does not exist")
                yield path, self.cache.load(path)
            except TfsedError as error:
                errors.append(error)
                if len(errors) == len(recordings):
                    raise
                logger.warning("%s", error)
            on_recording()


def find_similar(
    example: str | os.PathLike,
    paths: Iterable[str | os.PathLike],
    *,
    span: Span | None = None,
    count: int = DEFAULT_MATCH_COUNT,
    search: SimilaritySearch | None = None,
    on_recording: Callable[[], object] = lambda: None,
) -> list[Match]:
    """Find the sounds that are most like an example. The example itself is not a match.

    Args:
        example: A clip, or with `span` a recording.
        paths: Recordings, or directories of them.
        span: The example's onset and offset, in seconds.
        count: The maximum number of matches.
        search: The model, cache and channel to use, if not the defaults.
        on_recording: Called after each recording, to report progress.

    Returns:
        The matches, most similar first.
    """
    search = search or SimilaritySearch()
    vectors = search.embed_example(example, span)
    return search.find_matches(
        vectors,
        find_audio(map(Path, paths)),
        count=count,
        get_excluded_spans=lambda path: [span or (0, np.inf)] if path.samefile(example) else [],
        on_recording=on_recording,
    )


def _clip_to_recording(match: Match) -> Match:
    """The only window of a short recording is padded."""
    with AudioFile(match.path) as audio:
        duration = audio.duration or 0.0
    return match._replace(offset=duration) if match.onset < duration < match.offset else match
