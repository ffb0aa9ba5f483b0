import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from tfsed.models import build, continued, load_model
from tfsed.models.specs import create_spec

RELOAD = """
import sys, keras, numpy, tfsed.models
model = keras.saving.load_model(sys.argv[1])
numpy.save(sys.argv[3], model(numpy.load(sys.argv[2])))
print(model.spec)
"""


def test_keras_file_loads_in_a_new_process(trained, demo_scene, tmp_path):
    paths = [tmp_path / name for name in ("model.keras", "in.npy", "out.npy")]
    trained.keras.save(paths[0])
    np.save(paths[1], samples := demo_scene[0][None, :32_000])
    process = subprocess.run(
        [sys.executable, "-c", RELOAD, *paths], capture_output=True, text=True, check=True
    )
    assert process.stdout.strip() == str(trained.keras.spec)
    np.testing.assert_allclose(np.load(paths[2]), trained.keras(samples), atol=1e-5)


def test_continued_maps_head_columns_to_new_class_indices(trained):
    start = load_model(trained.path.with_suffix(".keras"))
    extended = continued(start, replace(start.spec, labels=("a new one", "Knock", "whistle")), steps=10)
    assert extended.spec.decoding[1:] == start.spec.decoding[::2]
    old, new = (model.cell.classifier.get_weights()[0] for model in (start, extended))
    np.testing.assert_array_equal(new[:, 1:], old[:, [0, 2, 3, 4]])
    np.testing.assert_array_equal(extended.cell.from_state.kernel, start.cell.from_state.kernel)


@pytest.mark.parametrize(
    ("preset", "settings"), [("mobile", {"time_pooling": "attention", "halting": False}), ("crnn-small", {})]
)
def test_weakly_supervised_model_saves_and_continues_with_another_class(preset, settings, tmp_path):
    spec, extended_spec = (create_spec(preset, labels, 16_000, overlapping=True) for labels in ("bc", "abc"))
    build(preset, spec, steps=2, **settings).copy().save(tmp_path / "m.keras")
    start = load_model(tmp_path / "m.keras")
    spectra = np.random.default_rng(0).normal(-8, 2, (1, 16, 64))
    old, new = (
        m(spectra)["scores"] for m in (start, continued(start, extended_spec, steps=2, from_tags=True))
    )
    np.testing.assert_allclose(new[..., 1:], old, atol=1e-5)
