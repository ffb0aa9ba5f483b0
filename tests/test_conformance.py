import json
import runpy
import shutil
from pathlib import Path

import pytest

DIRECTORY = Path(__file__).parents[1] / "export" / "conformance"
script = runpy.run_path(str(DIRECTORY / "check.py"))
check_model = script["check_model"]


@pytest.mark.parametrize("name", ["exclusive", "overlapping", "verified_exclusive", "verified_overlapping"])
def test_python_runtime_conforms(name):
    model = DIRECTORY / f"{name}.tflite"
    assert model in script["MODELS"]
    assert check_model(model) < script["TOLERANCE"]


@pytest.mark.parametrize(
    ("name", "keys", "change", "message"),
    [
        ("exclusive", ("runs", -1, "bands", 20), 1, "band counts"),
        ("exclusive", ("runs", 0, "scores", 20, 0), 2e-4, "scores"),
        ("exclusive", ("runs", 0, "events", -1, "offset"), 1e-3, "events"),
        ("exclusive", ("decoder", "events", 0, "label"), "s", "labels"),
        ("verified_exclusive", ("runs", 0, "events", 0, "score"), 2e-4, "events"),
        ("verified_exclusive", ("selections", 0, "labels"), ["ring"], "labels"),
        ("verified_exclusive", ("decoder", "events", 0, "score"), 2e-4, "events"),
        ("verified_overlapping", ("decoder", "variants", -1, "embed_count"), 1, "embed count"),
    ],
)
def test_check_model_detects_one_changed_value(tmp_path, name, keys, change, message):
    container = expected = json.loads((DIRECTORY / f"{name}.json").read_text())
    for file_name in (f"{name}.tflite", expected["audio"]):
        shutil.copy(DIRECTORY / file_name, tmp_path)
    for key in keys[:-1]:
        container = container[key]
    container[keys[-1]] += change
    (tmp_path / f"{name}.json").write_text(json.dumps(expected))
    with pytest.raises(AssertionError, match=message):
        check_model(tmp_path / f"{name}.tflite")
