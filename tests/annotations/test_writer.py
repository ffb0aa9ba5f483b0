import csv
import json
import os
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfsed import Event, TfsedError
from tfsed.annotations import (
    FORMATS,
    ResultRow,
    read_events,
    read_labelled_audio,
    read_result_rows,
    read_tags,
    write_events,
)

TABLE_FORMATS = ["tsv", "csv", "jsonl"]
TEXTS = st.text("ab1 ,;|\t\n\"'=-@#[é鳥\udce9", min_size=1, max_size=8)
LABELS = (
    (TEXTS | st.sampled_from(["\\", '"a"', '"a, b"', "none", "nocall", "'=1"])).map(str.strip).filter(bool)
)


@settings(max_examples=200)
@given(st.sampled_from(list(FORMATS)), TEXTS, st.lists(LABELS, max_size=3))
def test_written_events_read_back(tmp_path_factory, format, stem, labels):
    path = tmp_path_factory.getbasetemp() / f"written{FORMATS[format]}"
    name = f"{stem}.wav"
    score = 1.0 if format == "audacity" else 0.75
    events = [Event(label, index + 0.125, index + 1000.5, score) for index, label in enumerate(labels)]
    write_events(path, {name: events})
    has_name = format in TABLE_FORMATS or (format == "raven" and events)
    assert read_events(path) == {name if has_name else "written": events}


@given(st.sampled_from(TABLE_FORMATS), st.lists(LABELS, max_size=3, unique=True))
def test_written_tags_read_back(tmp_path_factory, format, labels):
    path = tmp_path_factory.getbasetemp() / f"tags.{format}"
    write_events(path, {"a.wav": [Event(label, 0, 0) for label in labels]}, as_tags=True)
    assert read_tags(path) == {"a.wav": sorted(labels)}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not allow these file names")
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("stem", [os.fsdecode(b"caf\xe9"), "a\\b", " x;=1\n"])
def test_unusual_file_name_leads_back_to_its_audio(create_files, format, stem):
    root = create_files(["plain.wav"], {})
    audio_path = (root / "plain.wav").rename(root / f"{stem}.wav")
    write_events(path := root / f"{stem}{FORMATS[format]}", {audio_path.name: [Event("dog", 0, 1)]})
    assert path.read_bytes().decode()
    assert read_labelled_audio(root) == {audio_path: [Event("dog", 0, 1)]}


@given(st.sampled_from(["tsv", "csv", "raven"]), TEXTS, TEXTS)
def test_no_cell_is_a_formula_under_any_separator(tmp_path_factory, format, name, label):
    path = tmp_path_factory.getbasetemp() / f"formulas{FORMATS[format]}"
    options = (
        {} if format == "raven" else {"extra_columns": ["site"], "get_extras": lambda *_: {"site": label}}
    )
    write_events(path, {f"{name};=1.wav": [Event(f"{label};=1+1,@x", 0, 1)]}, **options)
    lines = path.read_text(encoding="utf-8").splitlines()
    assert len(lines) == 2
    for separator in "\t,;|":
        cells = [*next(csv.reader(lines[1:], delimiter=separator)), *lines[1].split(separator)]
        assert not any(cell.lstrip(' "').startswith(("=", "+", "-", "@")) for cell in cells)


def test_escaped_name_remains_a_path(tmp_path):
    write_events(tmp_path / "a.tsv", {"-a.wav": [Event("=1+1", 0, 1)], "b.wav": []})
    rows = (tmp_path / "a.tsv").read_text().splitlines()
    assert rows[1:] == ["./-a.wav\t0.0000\t1.0000\t'=1+1\t1.0000", "b.wav\t\t\t\t"]


@pytest.mark.parametrize("label", ['12" pipe', '"yes"', "-5 dB", "horn, truck"])
def test_audacity_labels_are_written_verbatim(tmp_path, label):
    write_events(tmp_path / "a.txt", {"a.wav": [Event(label, 1, 2)]})
    assert (tmp_path / "a.txt").read_text() == f"1.0000\t2.0000\t{label}\n"


def test_audacity_holds_one_recording(tmp_path):
    with pytest.raises(TfsedError, match="one recording"):
        write_events(tmp_path / "a.txt", {"a.wav": [], "b.wav": []})


@pytest.mark.parametrize("format", TABLE_FORMATS)
def test_extra_columns_read_back(tmp_path, format):
    def get_extras(name, event):
        return {"site": "=north; -1", "onset_datetime": event and f"2024-05-01T06:00:0{event.onset}+02:00"}

    path = tmp_path / f"found.{format}"
    table = {"a.wav": [Event("dog", 1, 2, 0.5)], "b.wav": []}
    write_events(path, table, extra_columns=["site", "onset_datetime"], get_extras=get_extras)
    assert read_events(path) == table
    assert read_result_rows(path) == [
        ResultRow("a.wav", table["a.wav"][0], get_extras("a.wav", table["a.wav"][0])),
        ResultRow("b.wav", None, {"site": "=north; -1", "onset_datetime": ""}),
    ]
    write_events(path, {"b.wav": []}, extra_columns=["site"], get_extras=get_extras)
    assert read_events(path) == {"b.wav": []}
    write_events(path, table, as_tags=True, extra_columns=["site"], get_extras=get_extras)
    assert read_tags(path) == {"a.wav": ["dog"], "b.wav": []}


def test_json_lines_hold_labels_verbatim(tmp_path):
    write_events(tmp_path / "a.jsonl", {"-a.wav": [Event("=1;=2", 0, 1)]})
    fields = json.loads((tmp_path / "a.jsonl").read_text())
    assert (fields["filename"], fields["event_label"]) == ("-a.wav", "=1;=2")


def test_raven_rejects_extra_columns(tmp_path):
    with pytest.raises(TfsedError, match="cannot hold extra columns"):
        write_events(tmp_path / "a.selections.txt", {"a.wav": []}, extra_columns=["site"])
    assert not list(tmp_path.iterdir())
