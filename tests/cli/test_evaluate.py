import json
from pathlib import Path

import numpy as np
import pytest

from tfsed.annotations import write_events
from tfsed.audio import write_wav
from tfsed.cli.main import main
from tfsed.events import Event

DOG = Event("dog", 1, 2)
CAT = Event("$cat^$", 4, 6)


@pytest.fixture(autouse=True)
def create_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    for name in ("set/a/x.wav", "set/b/x.wav"):
        Path(name).parent.mkdir(parents=True)
        write_wav(name, np.zeros(18_000), 1000)
    write_events("set/events.tsv", {"a/x.wav": [DOG, CAT], "b/x.wav": []})
    write_events("found.csv", {"set/a/x.wav": [DOG, CAT._replace(label="dog", score=0.8)], "set/b/x.wav": []})


def run_with_json(capsys, line):
    assert main(["evaluate", "--json", *line.split()]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("reference", ["set", "set/events.tsv"])
def test_json_has_metrics_confusions_and_errors(capsys, reference):
    result = run_with_json(capsys, f"{reference} found.csv --worst 5")
    assert (result["onset_f1"], result["false_alarms_per_hour"]) == (0.5, 100)
    assert result["classes"]["dog"]["onset_recall"] == 1
    assert result["confusions"]["counts"] == [[0, 1, 0], [0, 1, 0], [0, 0, 0]]
    assert [(m["filename"], m["detected"]["event_label"]) for m in result["worst"]] == [("a/x.wav", "dog")]


def test_table_worst_errors_and_confusion_plot(capsys):
    assert main(["evaluate", "set", "found.csv", "--worst", "1", "--confusions", "c.png"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[3].split()[:4] == ["overall", "2", "2", "0.500"]
    assert lines[-1] == "a/x.wav  4.00-6.00 s  $cat^$ detected as dog (0.80)"
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")


def test_metrics_that_need_durations_are_null_without_audio(capsys):
    write_events("mine.txt", {"": [DOG]})
    write_events("one.tsv", {"door.wav": [DOG]})
    result = run_with_json(capsys, "mine.txt one.tsv")
    assert (result["event_f1"], result["frame_macro_f1"], result["false_alarms_per_hour"]) == (1, None, None)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["y.wav"], "not in the reference: y.wav"),
        (["x.wav"], "could be"),
        (["1/a/x.wav", "2/a/x.wav"], "both"),
    ],
)
def test_names_that_match_no_single_recording_are_rejected(capsys, names, cause):
    write_events("found.tsv", {name: [DOG] for name in names})
    assert main(["evaluate", "set", "found.tsv"]) == 1
    assert cause in capsys.readouterr().err


def test_offset_ratio_option(capsys):
    write_events("short.tsv", {"a/x.wav": [DOG, CAT._replace(offset=5.3)]})
    assert run_with_json(capsys, "set short.tsv")["event_f1"] == 1
    assert run_with_json(capsys, "set short.tsv --offset-ratio 0.2")["event_f1"] == 0.5


def test_column_options_apply_to_the_table_that_has_the_columns(capsys):
    Path("mine.csv").write_text(
        "Take,Start,End,Species,Annotation\nset/a/x,1,2,dog,faint\nset/b/x,1,2,owl,loud"
    )
    assert main(["evaluate", "mine.csv", "found.csv"]) == 1
    assert "--label-column" in capsys.readouterr().err
    result = run_with_json(capsys, "mine.csv found.csv --label-column species --file-column Take")
    assert (result["classes"]["dog"]["onset_recall"], result["classes"]["owl"]["onset_recall"]) == (1, 0)


def test_tags_are_scored_against_events(capsys):
    write_events("tags.tsv", {"a/x.wav": [DOG]}, as_tags=True)
    assert main(["evaluate", "set", "tags.tsv"]) == 0
    output, messages = capsys.readouterr()
    assert output.splitlines()[-1].split() == ["overall", "2", "1", "1.000", "0.500", "0.667"]
    assert "1 of 2 recordings are not in the detections" in messages


def test_confusion_plot_replaces_another_file_only_with_force():
    Path("c.png").write_text("a photo")
    arguments = ["evaluate", "set", "found.csv", "--confusions", "c.png"]
    assert main(arguments) == 1
    assert Path("c.png").read_text() == "a photo"
    assert main([*arguments, "--force"]) == 0
    assert main(arguments) == 0
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")
