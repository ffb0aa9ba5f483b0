"""Write this directory's files. Run it with the release that the directory is named after.

Each model is tiny, and is trained on generated sounds.
`NAME.json` has the events in `export/conformance/scene.wav`. `hidact` is too briefly trained to give any,
so `hidact.npy` has its frame scores.
"""

import json
import tempfile
from pathlib import Path

import keras
import numpy as np
from tfsed.synthesis.demo_sounds import write_clips

import tfsed

OUTPUT_DIRECTORY = Path(__file__).parent
SCENE = Path(tfsed.__file__).parents[1] / "export" / "conformance" / "scene.wav"
SMALL = {"units": 16, "band_units": 12, "filters": 4}


def write_model(name, data, step_count, **settings):
    keras.utils.set_random_seed(0)
    model = tfsed.models.build(data.preset, data.spec, steps=step_count, **settings)
    model.fit(data.dataset(batch_size=8), steps_per_epoch=step_count, shuffle=False, verbose=0)
    path = OUTPUT_DIRECTORY / f"{name}.tflite"
    model.copy().save(path.with_suffix(".keras"))
    tfsed.export(model, path)
    detector = tfsed.Detector(path, sensitivity=0.8)
    if name == "hidact":
        np.save(path.with_suffix(".npy"), detector.scores(SCENE).scores)
    else:
        path.with_suffix(".json").write_text(json.dumps(detector.detect(SCENE)) + "\n")


with tempfile.TemporaryDirectory() as directory:
    write_clips(Path(directory), np.random.default_rng(0))
    Sounds, Clips = tfsed.training.Sounds, tfsed.training.Clips
    write_model("mobile", Sounds.load(directory), 900, **SMALL)
    write_model("mobile-overlap", Sounds.load(directory, overlapping=True), 900, **SMALL)
    write_model("mobile-weak", Clips.load(directory), 600, time_pooling="attention", **SMALL)
    write_model("crnn-small", Clips.load(directory, preset="crnn-small"), 300, channels=[4, 8, 8, 8], units=8)
    write_model("hidact", Sounds.load(directory, preset="hidact"), 120)
