"""Run each snippet of docs/python.md, with only its step counts lowered."""

import re
import shutil
from pathlib import Path

import av
import numpy as np
import pytest
import soxr

import tfsed
from tfsed.audio import read_audio, write_wav

ROOT = Path(__file__).parents[2]
SNIPPETS = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL)
SAMPLE_RATE = 48_000


def write_m4a(path, samples):
    frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
    frame.sample_rate = SAMPLE_RATE
    with av.open(path, "w") as container:
        stream = container.add_stream("aac", rate=SAMPLE_RATE, layout="mono")
        container.mux(stream.encode(frame) + stream.encode(None))


@pytest.mark.parametrize("index", range(len(SNIPPETS)))
def test_snippet_runs(index, demo_clips, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example, example_rate = read_audio(ROOT / "export" / "example.wav")
    samples = soxr.resample(example, example_rate, SAMPLE_RATE)
    write_m4a("door.m4a", samples)
    write_wav(Path("room.wav"), np.random.default_rng(0).normal(0, 0.003, 20 * 16_000), 16_000)
    shutil.copytree(demo_clips, "sounds")
    rows = [f"{path}\t{path.parent.name}\n" for path in sorted(Path("sounds").glob("*/*.wav"))]
    Path("tags.tsv").write_text("filename\tevent_labels\n" + "".join(rows))
    if 'Detector("home.tflite")' in SNIPPETS[index]:
        shutil.copy(ROOT / "tfsed" / "bundled" / "office.tflite", "home.tflite")
    models_before = set(Path().glob("*.tflite"))

    namespace = {"tfsed": tfsed, "samples": samples, "chunks": np.array_split(samples, 7)}
    exec(re.sub(r"\b(steps|steps_per_epoch)=[\d_]+", r"\1=3", SNIPPETS[index]), namespace)

    exported = set(Path().glob("*.tflite")) - models_before
    assert len(exported) == SNIPPETS[index].count("tfsed.export(")
    for path in exported:
        assert len(tfsed.Detector(path).scores("door.m4a").scores) > 0
    if "events" in namespace:
        assert [event.label for event in namespace["events"]] == ["knock"]
