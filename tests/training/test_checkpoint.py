"""Checkpoints, including one that release 71c55c9 wrote."""

import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from tfsed import TfsedError
from tfsed.model_file.spec import ModelSpec
from tfsed.models import load_model
from tfsed.training import Clips, Sounds, digest, train
from tfsed.training.checkpoint import Checkpoint
from tfsed.training.digest import compute_run_digest

RELEASE_DIRECTORY = Path(__file__).parent / "71c55c9"


@pytest.fixture(scope="module")
def sounds():
    return Sounds.load(RELEASE_DIRECTORY / "sounds", recipe="own")


def test_train_resumes_from_a_released_checkpoint(tmp_path):
    sounds = Sounds.load(RELEASE_DIRECTORY / "sounds")
    checkpoint = shutil.copy(RELEASE_DIRECTORY / "checkpoint.keras", tmp_path)
    steps = []
    settings = {"units": 4, "band_units": 4, "filters": 2}
    model, validation = train(
        sounds, steps=10, checkpoint=checkpoint, on_progress=lambda step, _: steps.append(step), **settings
    )
    assert steps == [8, 9, 10]
    assert int(model.optimizer.iterations) == 4
    assert [(result.label, result.example_count) for result in validation.classes] == [
        ("high", 1),
        ("low", 1),
    ]
    assert all(result.event_count > 10 for result in validation.classes)


def test_digests_of_tagged_and_continued_runs_match_the_release(sounds):
    clips = Clips.load(RELEASE_DIRECTORY / "sounds", preset="crnn-small")
    weights = load_model(RELEASE_DIRECTORY / "checkpoint.keras").get_weights()
    actual = {
        "tags": compute_run_digest([*clips.digest_inputs, 10, 3, {}]),
        "continued": compute_run_digest([*sounds.digest_inputs, 10, 0, {}], weights),
    }
    assert actual == json.loads((RELEASE_DIRECTORY / "digests.json").read_text())


def test_added_spec_field_changes_the_digest_only_when_set(sounds, monkeypatch):
    @dataclass(frozen=True)
    class ExtendedSpec(ModelSpec):
        added_field: int = 0

    monkeypatch.setitem(digest._RECORD_FORMATS, ExtendedSpec, digest._RECORD_FORMATS[ModelSpec])
    extended = ExtendedSpec(**vars(sounds.spec))
    assert compute_run_digest([extended]) == compute_run_digest([sounds.spec])
    assert compute_run_digest([replace(extended, added_field=1)]) != compute_run_digest([sounds.spec])


def test_checkpoint_of_another_run_is_ignored():
    assert Checkpoint(RELEASE_DIRECTORY / "checkpoint.keras", "another digest").load_state() is None


def test_damaged_checkpoint_is_named(tmp_path):
    path = tmp_path / "m.checkpoint.keras"
    path.write_bytes((RELEASE_DIRECTORY / "checkpoint.keras").read_bytes()[:1000])
    with pytest.raises(TfsedError, match=r"m\.checkpoint\.keras is not a checkpoint"):
        Checkpoint(path, "digest").load_state()
