import json
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

from tfsed import Detector
from tfsed.annotations import write_events
from tfsed.audio import write_wav
from tfsed.runtime.verifier import VerifierRunner

CONFORMANCE = Path(__file__).parents[2] / "export" / "conformance"

# A mock of the native tools, for which band K takes 7.K microseconds and other signatures 1,250.
MOCK_TOOL = """
import sys
from ai_edge_litert.interpreter import Interpreter
flags = dict(argument[2:].split("=", 1) for argument in sys.argv[1:])
assert flags.keys() == {"graph", "signature_to_run_for", "num_runs", "num_threads"}
name = flags["signature_to_run_for"]
mean_us = 7 + int(name[-1]) / 10 if name.startswith("band") else 1250
inputs = Interpreter(flags["graph"]).get_signature_runner(name).get_input_details()
input_bytes = sum(4 * tensor["shape"].prod() for tensor in inputs.values())
"""
# The formats of BenchmarkLoggingListener, in tensorflow/lite/tools/benchmark/benchmark_model.cc and in
# litert/tools/benchmark_litert_model.h. Throughput is input MiB a second, from benchmark_model.h.
TENSORFLOW_LITE_REPORT = """
print(f"INFO: Inference timings in us: Init: 900, First inference: 80, Warmup (avg): 9, "
      f"Inference (avg): {mean_us:g}", file=sys.stderr)
"""
LITERT_REPORT = """
print("INFO: Warmup (avg):         0.03 ms (50 runs)", file=sys.stderr)
print(f"INFO: Inference (avg):      {mean_us / 1000:.2f} ms (100 runs)", file=sys.stderr)
print(f"INFO: Throughput:           {input_bytes * 1e6 / mean_us / 2**20:.2f} MB/s", file=sys.stderr)
"""


def write_tool(path, script):
    path.write_text(f"#!{sys.executable}\n{script}")
    path.chmod(0o755)
    return path


@pytest.fixture
def scene(tmp_path, demo_scene):
    write_wav(tmp_path / "scene.wav", demo_scene[0], 16_000)
    write_events(tmp_path / "events.tsv", {"scene.wav": demo_scene[1]})
    return tmp_path


def test_profile_totals_match_the_signatures(command, trained, scene):
    result = json.loads(command("profile", trained.path, scene, "--json", "--no-timing")[1])
    bands = Detector(trained.path).scores(scene / "scene.wav").bands
    macs = {name: signature["macs"] for name, signature in result["signatures"].items()}
    frame_macs = macs["features_32"] / 32 + sum(macs[f"band_{k}"] * (bands > k).mean() for k in range(3))
    assert (result["mean_bands"], result["macs_per_second"]) == pytest.approx(
        (bands.mean(), frame_macs / 0.064)
    )
    assert result["parameters"] == trained.keras.count_params()
    gru, classifier, gate, margin = 96 * 3 * 96, 96 * 5, 96, 2
    assert result["signatures"]["band_0"]["operators"]["FULLY_CONNECTED"] == gru + classifier + gate + margin
    assert set(result["mean_bands_by_class"]) == {"(background)", "knock", "ring", "whistle"}
    costs = [budget["macs_per_second"] for budget in [*result["budgets"], result["all_bands"]]]
    assert costs == sorted(costs) and costs[2] == result["macs_per_second"] < costs[3]
    assert (result["budgets"][0]["mean_bands"], result["budgets"][2]["onset_f1"]) == (1, 1)
    assert 0.9 < result["agreement"]["frames"] <= 1


@pytest.mark.parametrize("name", ["verified_exclusive", "verified_overlapping"])
def test_profile_counts_the_verifier_calls_of_detect(command, name):
    model = CONFORMANCE / f"{name}.tflite"
    audio = CONFORMANCE / "verified_scene.wav"
    with (
        patch.object(VerifierRunner, "embed", autospec=True, side_effect=VerifierRunner.embed) as embed,
        patch.object(
            VerifierRunner, "classify", autospec=True, side_effect=VerifierRunner.classify
        ) as verify,
    ):
        assert Detector(model).detect(audio)
    result = json.loads(command("profile", model, audio, "--json", "--no-timing")[1])
    signatures = result["signatures"]
    counts = [signatures[key]["calls_per_second"] * result["audio_s"] for key in ("embed", "verify")]
    assert counts == pytest.approx([embed.call_count, verify.call_count])
    costs = {key: value["macs"] * value["calls_per_second"] for key, value in signatures.items()}
    assert min(costs["embed"], costs["verify"]) > 0
    assert result["macs_per_second"] == pytest.approx(sum(costs.values()))


def test_litert_benchmark_times_each_signature(command, scene):
    result = json.loads(command("profile", "office", scene / "scene.wav", "--json")[1])
    assert "budgets" not in result
    assert {"features_32", "band_0"} <= result["signatures"].keys()
    assert all(signature["microseconds"] > 0 for signature in result["signatures"].values())


@pytest.mark.parametrize("report", [TENSORFLOW_LITE_REPORT, LITERT_REPORT], ids=["tflite", "litert"])
def test_native_tool_times_are_printed_in_microseconds(command, scene, report):
    tool = write_tool(scene / "benchmark_model", MOCK_TOOL + report)
    lines = command("profile", "office", scene, "--benchmark-tool", tool)[1].splitlines()
    times = {line.split()[0]: line.split()[-1] for line in lines if line}
    actual = [times[name] for name in ("band_0", "band_1", "band_2", "features_32")]
    assert actual == ["7.0", "7.1", "7.2", "1250.0"]
    assert lines[-1].startswith("Halted and all-band runs agree on")


@pytest.mark.parametrize(
    ("script", "message"),
    [("exit('no such flag')", "failed (no such flag)"), ("print('done')", "printed no inference time")],
)
def test_native_tool_failure_is_reported(refusal, scene, script, message):
    tool = write_tool(scene / "benchmark_model", script)
    assert message in refusal("profile", "office", scene / "scene.wav", "--benchmark-tool", tool)
