import numpy as np
import pytest

from tfsed import Event, TfsedError
from tfsed.annotations import parser, read_tagged_audio, read_tags, write_events
from tfsed.annotations.cells import read_sheet
from tfsed.audio import write_wav
from tfsed.data.manifest import build_manifest

EXPECTED_TAGS = {"a.wav": ["cat", "dog"], "b.wav": [], "c.wav": ["dog"]}


@pytest.mark.parametrize(
    "text",
    [
        "filename\tevent_labels\na.wav\tdog,cat\nb.wav\t\nc.wav\tdog\n",
        'My clips\n\nFile Name;Labels\r\na.wav;"dog; cat"\r\n;\r\nb.wav\r\nc.wav;dog\r\n',
        "filename,tags\na.wav,dog, cat\nb.wav,NA\nc.wav,dog",
        "label,id,file\ndog,1,a.wav\ncat,2,a.wav\n,3,b.wav\ndog,4,./c.wav",
        "filename,labels\na.wav,\"['dog', 'cat']\"\nb.wav,[]\nc.wav,['dog']",
        "File ID,animal\na.wav,dog|cat\nb.wav,\nc.wav,dog",
        "a.wav dog,cat\nb.wav\nc.wav dog",
        "a.wav,dog,cat\nb.wav,\nc.wav,dog",
        '{"filename": "a.wav", "event_labels": ["dog", "cat"]}\n{"filename": "b.wav"}\n'
        '{"filename": "c.wav", "event_labels": ["dog"]}',
    ],
)
def test_read_tags_accepts_table_variants(tmp_path, text):
    (path := tmp_path / "tags.csv").write_text(text, newline="")
    assert read_tags(path) == EXPECTED_TAGS


@pytest.mark.parametrize("extension", ["tsv", "csv", "jsonl"])
def test_written_tags_read_back(tmp_path, extension):
    table = {
        "a.wav": ["=1+1", "Air horn, truck horn", 'it\'s; "it"'],
        "b.wav": [],
        "c.wav": ["Fire, big"],
        "d.wav": ["1", "2", "3"],
        "e.wav": ["-", "NA", "none"],
        "f.wav": ["['x']"],
        "g.wav": ["a", "b;=1", "c\u200b"],
    }
    events = {name: [Event(label, 0, 0) for label in labels] for name, labels in table.items()}
    write_events(path := tmp_path / f"tags.{extension}", events, as_tags=True)
    assert read_tags(path) == table


def test_published_weak_tables(shared_data):
    desed = read_tags(shared_data / "labels/desed/weak.tsv")
    assert (len(desed), len(set().union(*desed.values()))) == (1578, 10)
    assert desed["YKK227gPpRn4_30.000_40.000.wav"] == ["Alarm_bell_ringing", "Speech"]
    for part, clip_count in (("testing", 488), ("evaluation", 1103)):
        path = shared_data / f"labels/dcase2017/groundtruth_weak_label_{part}_set.csv"
        labels = set().union(*read_tags(path).values())
        assert (len(read_tags(path)), len(labels)) == (clip_count, 17)
        assert "Fire engine, fire truck (siren)" in labels


def test_tagged_directory_reports_missing_audio(tmp_path):
    (tmp_path / "audio").mkdir()
    (table := tmp_path / "weak.tsv").write_text(
        "filename\tevent_labels\na.wav\tDog,cat\nb.wav\t\nc.wav\tdog\n"
    )
    write_wav(tmp_path / "audio/b.wav", np.zeros(100), 16_000)
    with pytest.raises(TfsedError, match=r"2 of 3 recordings are missing: a\.wav, c\.wav"):
        read_tagged_audio(table)
    for name in ("a.wav", "Yc.wav"):
        write_wav(tmp_path / "audio" / name, np.zeros(100), 16_000)
    assert [tags for _, tags in build_manifest(tmp_path).files] == [{"Dog", "cat"}, set(), {"Dog"}]


def test_list_that_overflows_into_another_column_is_rejected(tmp_path):
    (path := tmp_path / "tags.csv").write_text("filename,labels,notes\na.wav,dog,cat,loud\n")
    with pytest.raises(TfsedError, match="line 2: there are more cells"):
        read_tags(path)


def test_manifest_parses_a_table_of_tags_once(create_files, monkeypatch):
    root = create_files(["audio/a.wav"], {"metadata/weak.csv": "name,kind,habitat\na.wav,dog,farm"})
    paths = []
    monkeypatch.setattr(parser, "read_sheet", lambda path: paths.append(path) or read_sheet(path))
    assert build_manifest(root, label_column="kind").files == [(root / "audio/a.wav", {"dog"})]
    assert paths == [root / "metadata/weak.csv"]


def test_read_tags_takes_the_labels_of_events(tmp_path):
    write_events(tmp_path / "a.tsv", {"a.wav": [Event("dog", 0, 1), Event("dog", 2, 3)], "b.wav": []})
    assert read_tags(tmp_path / "a.tsv") == {"a.wav": ["dog"], "b.wav": []}
