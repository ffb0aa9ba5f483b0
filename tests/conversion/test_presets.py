from dataclasses import replace

import keras
import numpy as np
import pytest

from tfsed import Detector, export
from tfsed.conversion.exporter import convert_model
from tfsed.models import build, load_model
from tfsed.models.specs import create_spec

LABELS = "abcdefghijk"
SAMPLES = (np.random.default_rng(0).normal(0, 0.02, 256 * 12) * np.repeat([1, 8, 1], 1024)).astype("float32")
PARAMETER_COUNTS = {
    "hidact": 133_757,
    "act": 133_757,
    "dact": 133_757,
    "sb": 133_628,
    "sbr": 133_628,
    "fb1": 2_628_110,
    "fb3": 2_888_334,
}


def build_untrained(preset, **options):
    spec = create_spec(preset, LABELS, 16_000, overlapping=False, **options)
    return build(preset, spec, steps=2)


@pytest.mark.parametrize("preset", PARAMETER_COUNTS)
def test_each_system_has_its_size_and_runs_in_litert_under_any_budget(preset, tmp_path):
    keras.utils.set_random_seed(0)
    model = build_untrained(preset)
    model.spec = replace(model.spec, block_frames=(1,))  # converts sooner
    model.copy().save(tmp_path / "m.keras")
    model = load_model(tmp_path / "m.keras")
    assert model.count_params() == PARAMETER_COUNTS[preset]
    is_adaptive = preset in ("hidact", "act", "dact")
    if is_adaptive:
        model.cell.gate.bias.assign([-0.7 if preset == "act" else -3.0])
        for head in (model.cell.gate, model.cell.classifier):  # so that it cannot halt on the first band
            head.kernel.assign(0.1 * head.kernel)
    model_file = convert_model(model)

    unlimited, *limited = (
        Detector(model_file, max_bands=budget).scores(SAMPLES, sample_rate=16_000) for budget in (None, 1, 2)
    )
    np.testing.assert_allclose(unlimited.scores, model(SAMPLES[None])[0], atol=1e-3)
    assert (2 < unlimited.bands.mean() < 6) if is_adaptive else (unlimited.bands == 8).all()
    for budget, frames in enumerate(limited, 1):
        assert (frames.bands == budget).all()
        np.testing.assert_allclose(frames.scores.sum(axis=1), 1, atol=1e-5)
    assert not np.allclose(limited[0].scores, limited[1].scores, atol=1e-6)


def test_full_crnn_trains_and_litert_matches_keras(tmp_path):
    model = build_untrained("crnn", clip_s=0.96)
    samples = np.resize(SAMPLES, (2, 12 * 2560)) * [[1], [0]]
    spectra = model.log_mel(samples)
    tags = np.eye(2, len(LABELS))
    assert (round(model.count_params() / 1e5), spectra.shape) == (59, (2, 96, 64))
    model.jit_compile = False  # Compiling takes longer than these steps.
    losses = [
        model.train_on_batch(spectra, {"tags": tags, "scores": np.zeros((2, 12, 1))}, return_dict=True)[
            "loss"
        ]
        for _ in range(3)
    ]
    assert losses[-1] < losses[0]
    export(model, tmp_path / "crnn.tflite")
    frames = Detector(tmp_path / "crnn.tflite").scores(samples[0], sample_rate=32_000)
    np.testing.assert_allclose(frames.scores, model.create_frame_scorer()(spectra)[0], atol=5e-3)
