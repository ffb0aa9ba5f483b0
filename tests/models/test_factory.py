import logging
from dataclasses import replace

import numpy as np
import pytest
from keras import ops

from tfsed import Detector, TfsedError
from tfsed.conversion.exporter import convert_model
from tfsed.models import BandModel, Signature, build, change_bound, continued, load_model
from tfsed.models.optimizers import create_optimizer
from tfsed.models.specs import create_spec
from tfsed.presets import MOBILE, PRESETS, RECIPES, FrontEnd
from tfsed.runtime.signatures import load_signatures

SMALL = {"units": 8, "band_units": 8, "filters": 4}


class ExtendedModel(BandModel):
    def compute_extra_outputs(self, spectra):
        return {"spectra": spectra[0]}

    def define_signatures(self):
        return super().define_signatures() | {
            "double": Signature(lambda x: {"y": ops.multiply(x, 2)}, {"x": 3})
        }


def build_untrained(preset, labels="ab", steps=2, **settings):
    return build(preset, create_spec(preset, labels, 16_000, overlapping=False), steps=steps, **settings)


@pytest.mark.parametrize("preset", [MOBILE, "hidact", "fb3", "crnn", "crnn-small"])
def test_continued_copies_the_backbone_by_name(preset):
    start = build_untrained(preset)
    assert len({weight.path for weight in start.weights}) == len(start.weights)
    model = continued(start, create_spec(preset, "abc", 16_000, overlapping=False), steps=2)
    assert len(model.backbone_weights) == len(start.weights) - 2
    for actual, expected in zip(model.backbone_weights, start.backbone_weights, strict=True):
        np.testing.assert_array_equal(actual, expected)


def test_continued_refuses_another_sample_rate():
    with pytest.raises(TfsedError, match=r"`spec.sample_rate` must be the model's, 16000. Received: 8000"):
        continued(
            build_untrained(MOBILE, **SMALL), create_spec(MOBILE, "ab", 8_000, overlapping=False), steps=2
        )


def test_new_preset_needs_only_a_row_and_a_class(monkeypatch):
    row = replace(
        PRESETS[MOBILE],
        model_class=f"{__name__}:ExtendedModel",
        settings=SMALL,
        front_end=FrontEnd(spectra_per_frame=2, mel_bins=32),
    )
    monkeypatch.setitem(PRESETS, "extended", row)
    model = build_untrained("extended").copy()
    model.spec = replace(model.spec, block_frames=(1,))
    model_file = convert_model(model)

    signatures = load_signatures(model_file.graph)
    samples = np.random.default_rng(0).normal(0, 0.1, 1024).astype("float32")
    features = signatures["features_1"]
    features.inputs["samples"][:] = samples.data
    features.invoke()
    np.testing.assert_allclose(features.outputs["spectra"], np.ravel(model.log_mel(samples[None])), atol=1e-3)
    assert (len(features.outputs["spectra"]), len(signatures["double"].outputs["y"])) == (2 * 32, 3)
    assert len(Detector(model_file).scores(samples, sample_rate=16_000).scores) == 1


def test_change_bound_refuses_a_cell_with_no_bound():
    assert change_bound(build_untrained(MOBILE, **SMALL), "paper").cell.bound == "paper"
    with pytest.raises(TfsedError, match="mobile, hidact, dact"):
        change_bound(build_untrained("act"), "paper")


@pytest.mark.parametrize("recipe", ["own", "short"])
def test_schedule_decays_and_then_stays_above_zero(recipe):
    config = RECIPES[recipe].optimizer
    optimizer = create_optimizer(config, steps=100)
    rates = []
    for step in (4, 99, 100, 10_000):
        optimizer.iterations.assign(step)
        rates.append(float(optimizer.learning_rate) / config.learning_rate)
    assert rates == pytest.approx([1, 0, 0.05, 0.05], abs=0.005)


def test_fit_past_the_schedule_trains_and_warns(caplog, tmp_path):
    model = build_untrained(MOBILE, steps=1, **SMALL)
    model.jit_compile = False
    data = np.random.default_rng(0).normal(0, 0.1, (2, 2048)), np.zeros((2, 2), "int32")
    with caplog.at_level(logging.WARNING, "tfsed"):
        model.fit(*data, verbose=0)
        assert not caplog.messages
        kernel = model.cell.classifier.kernel.numpy()
        model.fit(*data, verbose=0)
    assert "has run 2 steps, but the model was built with steps=1" in caplog.text
    assert not np.array_equal(model.cell.classifier.kernel, kernel)

    model.save(tmp_path / "model.keras")
    loaded = load_model(tmp_path / "model.keras", with_optimizer=True)
    assert float(loaded.optimizer.learning_rate) == pytest.approx(0.05 * 8e-3)
