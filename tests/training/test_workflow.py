"""The files that a training run replaces. A released model stands in for the training itself."""

import shutil
import stat
from pathlib import Path

import pytest

from tfsed import Detector, TfsedError
from tfsed.models import load_model
from tfsed.training import Clips, Sounds, train_and_export, workflow

RELEASE_DIRECTORY = Path(__file__).parent / "71c55c9"


@pytest.fixture
def sounds(monkeypatch):
    model = load_model(RELEASE_DIRECTORY / "checkpoint.keras")
    monkeypatch.setattr(workflow, "train", lambda data, **options: (model, None))
    return Sounds.load(RELEASE_DIRECTORY / "sounds")


@pytest.fixture
def existing_files(tmp_path):
    for name in ("m.tflite", "m.keras", "m.backup.tflite", "m.backup.keras"):
        (tmp_path / name).write_text(name)
    return read_directory(tmp_path)


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_replaced_model_files_become_the_only_backup(sounds, existing_files, tmp_path):
    (tmp_path / "m.keras").chmod(0o600)
    result = train_and_export(sounds, tmp_path / "m.tflite")
    assert read_directory(tmp_path).keys() == existing_files.keys()
    backups = {path.name: path.read_text() for path in result.backup_paths}
    assert backups == {"m.backup.tflite": "m.tflite", "m.backup.keras": "m.keras"}
    assert stat.S_IMODE((tmp_path / "m.backup.keras").stat().st_mode) == 0o600
    assert Detector(result.tflite_path).labels == load_model(result.keras_path).spec.labels == ("high", "low")


def test_failed_export_changes_no_file(sounds, existing_files, tmp_path):
    with pytest.raises(TfsedError, match=r"missing\.wav"):
        train_and_export(sounds, tmp_path / "m.tflite", examples=[tmp_path / "missing.wav"])
    assert read_directory(tmp_path) == existing_files


def test_clips_rejects_a_clip_in_two_classes(tmp_path):
    directory = shutil.copytree(RELEASE_DIRECTORY / "sounds", tmp_path / "sounds")
    shutil.copy(directory / "high" / "0.wav", directory / "low" / "renamed.wav")
    with pytest.raises(TfsedError, match=r"renamed.wav \(class 'low'\) contain the same audio"):
        Clips.load(directory, preset="crnn-small")


@pytest.mark.parametrize("data_class", [Sounds, Clips])
def test_load_reads_the_selected_columns(data_class, tmp_path):
    for label in ("high", "low"):
        shutil.copy(RELEASE_DIRECTORY / "sounds" / label / "0.wav", tmp_path / f"{label}.wav")
    rows = ["take,onset,offset,label,pitch", "high.wav,0,0.1,tone,up", "low.wav,0,0.1,tone,down"]
    (tmp_path / "table.csv").write_text("\n".join(rows))
    data = data_class.load(tmp_path / "table.csv", label_column="pitch", file_column="take")
    assert data.example_counts == {"down": 1, "up": 1}
