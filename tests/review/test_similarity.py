import os
from pathlib import Path

import numpy as np
import pytest

from tfsed import Detector, TfsedError
from tfsed.audio import find_audio, write_wav
from tfsed.data.synthesis.demo_sounds import generate_scene
from tfsed.review.similarity import SimilaritySearch, find_similar


@pytest.fixture
def run_search(table, tmp_path, tmp_path_factory, embedded_files):
    """Search for the first 1 kHz tone, with a new `SimilaritySearch` on one cache."""
    cache_directory = tmp_path_factory.mktemp("cache")

    def run(**options):
        search = SimilaritySearch(cache_directory=cache_directory)
        example = tmp_path / "pond/20240501_235955.WAV"
        return find_similar(example, [tmp_path], span=(2, 3), count=2, search=search, **options)

    run.cache_directory = cache_directory
    return run


def test_find_similar_ranks_other_examples_first(run_search):
    matches = sorted(run_search())
    assert [match.path.parent.name for match in matches] == ["hill", "pond"]
    assert [match.onset for match in matches] == pytest.approx([3, 12], abs=0.6)


def test_interrupted_search_resumes_from_cache(run_search, embedded_files, tmp_path):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_search(on_recording=interrupt)
    assert len(embedded_files) == 1
    assert run_search() == run_search()
    assert embedded_files == find_audio([tmp_path])


def test_cache_is_invalidated_by_file_damage_or_embedding(run_search, embedded_files, monkeypatch):
    expected = run_search()
    os.utime(embedded_files[0], (0, 0))
    assert (run_search(), len(embedded_files)) == (expected, 3)
    entry = next(run_search.cache_directory.rglob("*.npz"))
    entry.write_bytes(entry.read_bytes()[:300])
    assert (run_search(), len(embedded_files)) == (expected, 4)
    original_embed = Detector.embed

    def embed_differently(*arguments, **options):
        embeddings = original_embed(*arguments, **options)
        embeddings.vectors = embeddings.vectors[:, ::-1]
        return embeddings

    monkeypatch.setattr(Detector, "embed", embed_differently)
    run_search()
    assert len(embedded_files) == 6


def test_unreadable_recording_is_logged_and_skipped(run_search, tmp_path, caplog):
    (tmp_path / "broken.wav").write_text("not audio")
    assert len(run_search()) == 2
    assert "broken.wav" in caplog.text


def test_model_without_verifier_falls_back_on_bundled_model(embedded_files, tmp_path, monkeypatch):
    original_embed = Detector.embed

    def embed(self, *arguments, **options):
        if self.labels != Detector().labels:
            raise TfsedError("the model has no verifier")
        return original_embed(self, *arguments, **options)

    monkeypatch.setattr(Detector, "embed", embed)
    model = Path(__file__).parents[1] / "compatibility/71c55c9/mobile.tflite"
    assert Detector(model).labels != Detector().labels
    directories = {SimilaritySearch(name, cache_directory=tmp_path).cache.directory for name in (model, None)}
    assert len(directories) == 1


def test_bundled_verifier_finds_events_of_example_class(require, tmp_path):
    require(Detector().spec.verifier, "a bundled model with a verifier")
    rng = np.random.default_rng(0)
    events = {}
    for index in range(3):
        samples, events[tmp_path / f"{index}.wav"] = generate_scene(rng)
        write_wav(tmp_path / f"{index}.wav", samples, 16_000)
    search = SimilaritySearch(cache_directory=tmp_path / "cache")
    for example in events[tmp_path / "0.wav"]:
        span = example.onset, example.offset
        matches = find_similar(tmp_path / "0.wav", events, span=span, count=3, search=search)
        nearest = [
            min(events[path], key=lambda event: abs(event.onset - onset)) for path, onset, *_ in matches
        ]
        assert [event.label for event in nearest] == [example.label] * 3
