from dataclasses import replace

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

import tfsed
from tfsed.conversion import exporter
from tfsed.model_file.container import ModelFile
from tfsed.models import BandModel


@pytest.mark.parametrize("halting", [False, True])
def test_litert_scores_match_keras(trained, demo_scene, halting):
    frames = tfsed.Detector(trained.path, halting=halting).scores(demo_scene[0], sample_rate=16_000)
    errors = np.abs(frames.scores - trained.keras.copy(halting=halting)(demo_scene[0][None])[0]).max(axis=1)
    assert np.quantile(errors, 0.97 if halting else 1) < 0.01
    assert (frames.bands.mean() < 2) if halting else (frames.bands == 3).all()


def test_file_is_small_and_uses_only_builtin_operators(trained):
    content = trained.path.read_bytes()
    assert len(content) <= 400_000
    assert not any(code.customCode for code in schema.ModelT.InitFromPackedBuf(content, 0).operatorCodes)
    interpreter = Interpreter(str(trained.path))
    names = {"features_1", "features_2", "features_32", "band_0", "band_1", "band_2"}
    assert set(interpreter.get_signature_list()) == names
    features = interpreter.get_signature_runner("features_1")
    result = features(samples=np.zeros((1, 1024), "float32"), state=np.zeros((1, 65), "float32"))
    assert result["features"].shape == (1, 288 + 2 * 160)


def test_short_frames_carry_their_window_across_blocks(trained, tmp_path):
    model = BandModel(replace(trained.keras.spec, frame_samples=128))
    tfsed.export(model, tmp_path / "short.tflite")
    samples = np.random.default_rng(0).normal(0, 0.1, 128 * 35).astype("float32")
    frames = tfsed.Detector(tmp_path / "short.tflite", halting=False).scores(samples, sample_rate=16_000)
    np.testing.assert_allclose(frames.scores, model.copy(halting=False)(samples[None])[0], atol=2e-3)


def test_failed_verification_keeps_the_existing_file(trained, tmp_path, monkeypatch):
    path = tmp_path / "model.tflite"
    path.write_bytes(b"the old model")
    monkeypatch.setattr(exporter, "convert_signatures", lambda _: ModelFile.read(trained.path).graph)
    with pytest.raises(tfsed.TfsedError, match="differ from Keras"):
        tfsed.export(BandModel(trained.keras.spec), path)
    assert path.read_bytes() == b"the old model"
    assert list(tmp_path.iterdir()) == [path]
