"""A saved model with a verifier must load, and export to the events of the `.tflite` that it first gave."""

import json
from pathlib import Path

import numpy as np

import tfsed
from tfsed.model_file.container import ModelFile

KERAS_MODEL = Path(__file__).parent / "format3" / "verified_exclusive.keras"
CONFORMANCE_DIRECTORY = Path(__file__).parents[2] / "export" / "conformance"


def test_keras_model_with_verifier_exports_the_same_events(tmp_path):
    results = json.loads((CONFORMANCE_DIRECTORY / "verified_exclusive.json").read_text())
    expected = [tfsed.Event(**event) for event in results["runs"][-1]["events"]]
    tfsed.export(tfsed.models.load_model(KERAS_MODEL), tmp_path / "model.tflite")
    detector = tfsed.Detector(tmp_path / "model.tflite")
    actual = detector.detect(CONFORMANCE_DIRECTORY / results["audio"])
    assert detector.spec == ModelFile.read(CONFORMANCE_DIRECTORY / "verified_exclusive.tflite").spec
    assert {event.label for event in expected} == set(detector.labels)
    assert [event.label for event in actual] == [event.label for event in expected]
    np.testing.assert_allclose([event[1:] for event in actual], [event[1:] for event in expected], atol=1e-2)
