from pathlib import Path

import numpy as np

from tfsed.review import ranking
from tfsed.review.embedding_cache import WindowEmbeddings, normalize_vectors


def test_ranker_finds_events_in_archive_larger_than_shortlist(monkeypatch):
    monkeypatch.setattr(ranking, "_MIN_SHORTLIST_SIZE", 10)
    rng = np.random.default_rng(0)
    query = normalize_vectors(rng.standard_normal(32, np.float32))
    ranker = ranking.Ranker(query, 4, 1.0)
    for index in range(5):
        vectors = rng.standard_normal((400, 32), np.float32)
        vectors[40 * index + 38 : 40 * index + 43] += 8 * query
        embeddings = WindowEmbeddings(0.25 * np.arange(400), normalize_vectors(vectors))
        ranker.add_recording(Path(str(index)), embeddings, [(30, 31)])
    assert sorted((match.path.name, round(match.onset)) for match in ranker.rank()) == [
        ("0", 10),
        ("1", 20),
        ("3", 40),
        ("4", 50),
    ]


def test_ranker_accepts_single_window():
    query = np.array([1, 0], np.float32)
    ranker = ranking.Ranker(query, 5, 1.0)
    assert ranker.rank() == []
    ranker.add_recording(Path("a"), WindowEmbeddings(np.zeros(1), query[np.newaxis]), [])
    assert [round(match.similarity, 3) for match in ranker.rank()] == [1]
