import multiprocessing
import pickle
import re
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from tfsed import Detector
from tfsed.audio import read_audio, write_wav
from tfsed.batch import detect_files
from tfsed.batch.task import DetectionTask
from tfsed.cli import terminal

ROOT = Path(__file__).parents[3]
KNOCK = read_audio(ROOT / "export/example.wav")[0]


@pytest.fixture
def archive(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    Path("recordings").mkdir()
    for index in range(12):
        write_wav(f"recordings/{index:02}.wav", np.tile(KNOCK, 1 + index % 4), 16_000)
    return Path("recordings")


@pytest.mark.parametrize("options", [[], ["--tags"], ["--raw", "--max-bands", 1]])
def test_jobs_give_the_same_results_in_the_same_order(command, archive, options):
    (archive / "05.wav").write_text("not audio")
    serial, parallel = (command("detect", archive, "--jobs", jobs, *options) for jobs in (1, 3))
    assert serial == parallel
    assert (serial[0], "05.wav" in serial[2], "knock" in serial[1]) == (1, True, True)


def test_run_resumes_except_for_changed_files_and_options(command, archive, monkeypatch):
    processed, run = [], DetectionTask.run

    def run_until_interrupted(task, recording, *arguments):
        processed.append(recording.stem)
        if processed in (["00", "01", "02", "03"], ["00"] * 2):
            raise KeyboardInterrupt
        return run(task, recording, *arguments)

    monkeypatch.setattr(DetectionTask, "run", run_until_interrupted)
    assert command("detect", archive, "-o", "found.tsv")[0] == 130
    processed[:] = ["00"]
    assert command("detect", archive, "-o", "found.tsv", "--sensitivity", 0.9)[0] == 130, (
        "other options restart the run"
    )
    processed.clear()
    write_wav(archive / "01.wav", np.zeros(100), 16_000)
    with Path(".found.tsv.resume").open("a") as resume_log:
        resume_log.write('["trunca')
    assert command("detect", archive, "-o", "found.tsv")[::2] == (
        0,
        "tfsed: resuming, with 2 of 12 recordings done\n",
    )
    assert processed[:3] == ["01", "03", "04"]
    assert Path("found.tsv").read_text() == command("detect", archive)[1]
    assert sorted(path.name for path in Path().iterdir()) == ["found.tsv", "recordings"]


def test_killed_run_leaves_no_workers_and_resumes(command, archive):
    write_wav("long.wav", np.tile(KNOCK, 100), 16_000)
    for index in range(12, 30):
        (archive / f"{index}.wav").hardlink_to("long.wav")
    arguments = ["detect", str(archive), "-o", "found.tsv", "--jobs", "2"]
    with psutil.Popen([sys.executable, "-m", "tfsed", *arguments]) as process:
        resume_log = Path(".found.tsv.resume")
        while process.poll() is None and not (resume_log.exists() and "03.wav" in resume_log.read_text()):
            time.sleep(0.005)
        workers = process.children()
        process.kill()
    _, remaining = psutil.wait_procs(workers, timeout=5)
    assert workers and all(worker.status() == psutil.STATUS_ZOMBIE for worker in remaining)
    status, _, messages = command(*arguments)
    assert (status, "resuming" in messages, Path("found.tsv").read_text().count("/29.wav")) == (0, True, 100)


def test_detector_pickles_with_its_model_and_options():
    detector = Detector(max_bands=2, sensitivity=0.8)
    restored = pickle.loads(pickle.dumps(detector))
    assert restored.spec == detector.spec
    assert restored.detect(KNOCK, sample_rate=16_000) == detector.detect(KNOCK, sample_rate=16_000) != []


@pytest.mark.parametrize("keyword", ["detect_files", "dask"])
def test_examples_in_the_docs_match_the_command(command, archive, keyword):
    page = (ROOT / "docs/archives.md").read_text(encoding="utf-8")
    [example] = [code for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if keyword in code]
    Path("example.py").write_text(example)
    subprocess.run([sys.executable, "example.py"], check=True, capture_output=True)
    assert Path("found.tsv").read_text() == command("detect", archive)[1]


def test_detect_files_returns_each_result_and_prints_nothing(archive, capsys):
    (archive / "05.wav").write_text("not audio")
    results = detect_files("recordings")
    assert results[archive / "00.wav"].events == Detector().detect(archive / "00.wav") != []
    assert [path.name for path, result in results.items() if result.error] == ["05.wav"]
    assert capsys.readouterr().out == ""


def test_closing_a_run_stops_its_workers(archive):
    def interrupt(recording, result):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        detect_files(archive, jobs=2, on_result=interrupt)
    assert multiprocessing.active_children() == []


def test_progress_in_a_log_is_one_line_a_minute(monkeypatch, capsys):
    clock = SimpleNamespace(monotonic=iter([0, 30, 60, 90, 150]).__next__)
    monkeypatch.setattr(terminal, "time", clock)
    with terminal.show_progress("training", 5) as advance:
        for _ in range(4):
            advance(1)
    assert capsys.readouterr().err.splitlines() == [
        "tfsed: training: 40% after 0:01:00, about 0:01:30 left",
        "tfsed: training: 80% after 0:02:30, about 0:00:38 left",
    ]
