import csv

import numpy as np
import pytest

from tfsed import TfsedError
from tfsed.models.two_stage import PRETRAINED_WEIGHTS
from tfsed.training.heads.negatives import Negatives
from tfsed.training.pretraining import fitting
from tfsed.training.pretraining.clips import SourceClip
from tfsed.training.pretraining.recipe import pretrain, read_corpus


@pytest.fixture
def corpus(shared_data, tmp_path):
    """Two events and two clips of ambience for each split."""
    with (shared_data / "corpus" / "manifest.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    lines = ["filename,label,kind,group"]
    for split in [(kind, is_validation) for kind in ("event", "ambience") for is_validation in (False, True)]:
        selected = [
            r for r in rows if (r["kind"], SourceClip(None, "", "", r["group"]).is_validation) == split
        ]
        lines += [
            f"{shared_data}/corpus/{r['filename']},{r['label']},{r['kind']},{r['group']}"
            for r in selected[:2]
        ]
    (tmp_path / "manifest.csv").write_text("\n".join(lines))
    return tmp_path


def test_pretraining_resumes_and_writes_files_like_the_bundled_ones(corpus, shared_data, monkeypatch):
    output_directory = corpus / "output"
    arguments = (corpus, shared_data / "yamnet" / "yamnet.tflite", output_directory)
    sizes = {"verifier_steps": 4, "streaming_steps": 2, "batch_size": 8}
    steps = []

    def record_epoch(_, name, step, *rest):
        steps.append((name, step))
        if steps == [("distillation", 2), ("distillation", 4)]:
            raise KeyboardInterrupt

    monkeypatch.setattr(fitting.logger, "info", record_epoch)
    with pytest.raises(KeyboardInterrupt):
        pretrain(*arguments, **sizes)
    pretrain(*arguments, **sizes)
    assert steps[2:] == [("distillation", 4), ("streaming", 2)]
    with np.load(output_directory / "pretrained.npz") as actual, np.load(PRETRAINED_WEIGHTS) as expected:
        assert {name: actual[name].shape for name in actual} == {
            name: expected[name].shape for name in expected
        }
    negatives = Negatives.load(output_directory / "negatives.npz")
    assert set(negatives.is_validation) == {False, True}
    assert negatives.states.shape[1:] == Negatives.load().states.shape[1:]


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("filename,label\na.wav,dog\n", "line 2: expected the columns"),
        ("filename,label,kind,group\n", "too few groups"),
    ],
)
def test_invalid_manifest_is_named(tmp_path, content, expected_message):
    (tmp_path / "manifest.csv").write_text(content)
    with pytest.raises(TfsedError, match=expected_message):
        read_corpus(tmp_path)


def test_teacher_must_be_yamnet(tmp_path):
    with pytest.raises(TfsedError, match="must be YAMNet's"):
        pretrain(tmp_path, PRETRAINED_WEIGHTS.with_name("office.tflite"), tmp_path)
