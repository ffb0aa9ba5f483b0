import pytest

from tfsed.annotations import has_labels, locate_recordings, read_events, read_labelled_audio
from tfsed.data.manifest import build_manifest
from tfsed.errors import TfsedError
from tfsed.events import Event

HEADER = "filename\tonset\toffset\tevent_label\n"
DOG = [Event("dog", 0.5, 1)]


@pytest.mark.parametrize("table", ["events.tsv", "mine.csv"])
def test_event_table_is_found_among_other_files(create_files, table):
    texts = {
        table: HEADER + "C:\\Users\\me\\A.WAV\t0.5\t1\tdog\nb\t\t\t\n",
        "tags.tsv": "filename\tevent_labels\na.wav\tdog\n",
        "README.txt": "Recorded in May.",
    }
    root = create_files(["a.wav", "audio/b.wav"], texts)
    expected = {root / "a.wav": DOG, root / "audio/b.wav": []}
    assert has_labels(root)
    assert read_labelled_audio(root) == read_labelled_audio(root / table) == expected


def test_sidecar_files(create_files):
    raven = "Selection\tBegin Time (s)\tEnd Time (s)\tSpecies\n1\t0.5\t1\tdog\n"
    texts = {"a/x.txt": "0.5\t1\tdog", "b/x.txt": "", "y.Table.1.selections.txt": raven}
    root = create_files(["a/x.wav", "b/x.wav", "y.wav"], texts)
    assert read_labelled_audio(root) == {root / "a/x.wav": DOG, root / "b/x.wav": [], root / "y.wav": DOG}
    assert read_labelled_audio(root / "a/x.txt") == {root / "a/x.wav": DOG}
    assert read_events(root) == {"a/x": DOG, "b/x": [], "y": DOG}


def test_class_directories_have_no_labels(create_files):
    texts = {"README.txt": "Clips.", "credits.csv": "file,fold,take,author\nx.wav,1,2,me", "dog/x.txt": ""}
    assert not has_labels(create_files(["dog/x.wav"], texts))


def test_offset_is_clipped_within_rounding_error(create_files):
    root = create_files(["a.wav"], {"a.txt": "1\t2.04\tdog"})
    assert read_labelled_audio(root) == {root / "a.wav": [Event("dog", 1, 2)]}


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (
            {"t.tsv": HEADER + "a.wav\t0\t1\tdog\na.wav\t1\t2.5\tdog"},
            "t.tsv, line 3: .* past the end of a.wav",
        ),
        ({"t.tsv": HEADER + "a.wav\t0\t1\tdog\nc.wav\nd.wav"}, "2 of 3 recordings are missing: c.wav, d.wav"),
        ({"t.tsv": HEADER + "a.wav\t0\t1\tdog", "a.txt": "0\t1\tcat"}, "a.wav is labeled twice"),
        ({"t.tsv": HEADER + "a.wav\t2\t1\tdog"}, "line 2: the offset"),
        ({"a.csv": "0,1,dog", "t.csv": 'filename,onset,offset,label\nb.wav,0,1,"dog'}, "t.csv, line 2"),
        ({"a.csv": "0,1,dog", "t.csv": "Datei;Anfang;Ende;Art\nb.wav;0;1;dog"}, "t.csv, line 1"),
        ({"a.csv": "0,1,dog", "t.csv": "b.wav,0,5,1,5,dog"}, "t.csv, line 1"),
        ({"a.csv": "0,1,dog", "t.jsonl": '{"onset": 0, "offset"'}, "t.jsonl, line 1"),
        ({"a.csv": "0,1,dog", "t.csv": "PK\0\0"}, "t.csv is not a text file"),
        ({"a.csv": "0,1,dog", "t.txt": "\0".join("b.wav,0,1,dog")}, "t.txt is not a text file"),
        ({"a.csv": "0,1,dog", "t.txt": "\t1.2\tdog"}, "t.txt, line 1"),
        ({"t.tsv": HEADER + "a.wav\t0\t1\tdog", "b.txt": "0 to 1: dog"}, "b.txt, line 1"),
        ({"a.txt": "0\t1\tdog"}, "no label file for 1 .*b.wav"),
    ],
)
def test_invalid_labels_error_names_the_cause(create_files, texts, message):
    root = create_files(["a.wav", "b.wav"], texts)
    assert has_labels(root)
    with pytest.raises(TfsedError, match=message):
        read_labelled_audio(root)


def test_published_data_sets(shared_data):
    assert len(read_labelled_audio(shared_data / "birdsong" / "test")) == 43
    assert not has_labels(shared_data / "esc10")


@pytest.mark.parametrize(
    ("audio_pattern", "label_pattern"),
    [
        ("audio/{}/x.wav", "selections/{}/x.Table.1.selections.txt"),
        ("raw/2024/{}/x.wav", "work/raven/{}/x.txt"),
        ("{}/audio/x.wav", "{}/labels/x.txt"),
        ("{}/x.wav", "labels/{}/x.BirdNET.results.txt"),
    ],
)
def test_mirrored_trees_pair_by_subdirectory(create_files, audio_pattern, label_pattern):
    sites = ["north", "south"]
    root = create_files(
        list(map(audio_pattern.format, sites)), {label_pattern.format(s): f"0\t1\t{s}" for s in sites}
    )
    assert read_labelled_audio(root) == {root / audio_pattern.format(s): [Event(s, 0, 1)] for s in sites}


def test_mirrored_tables_pair_by_subdirectory(create_files):
    texts = {f"labels/{site}/all.tsv": f"{HEADER}x.wav\t0\t1\t{site}" for site in "AB"}
    root = create_files(["audio/A/x.wav", "audio/B/x.wav"], texts)
    assert read_labelled_audio(root) == {root / f"audio/{site}/x.wav": [Event(site, 0, 1)] for site in "AB"}


def test_labels_do_not_pair_with_another_site(create_files):
    root = create_files(["audio/A/y.wav", "audio/B/x.wav"], {"labels/A/x.txt": "0\t1\tdog"})
    with pytest.raises(TfsedError, match="missing: x"):
        read_labelled_audio(root)


def test_absolute_paths_from_another_machine(create_files):
    root = create_files(["audio/A/x.wav", "audio/B/x.wav", "audio/y.wav"], {})
    names = ["D:/survey/A/x.wav", "/mnt/survey/y.WAV", "D:/survey/C/y2.wav"]
    assert locate_recordings(names, root) == {
        names[0]: root / "audio/A/x.wav",
        names[1]: root / "audio/y.wav",
    }


@pytest.mark.parametrize(
    "label_names",
    [
        {"a.wav.wav": "a.wav.txt"},
        {"a.wav": "a.txt", "a.wav.wav": "a.wav.txt"},
        {"a.wav": "a.wav.txt", "a.wave": "a.wave.txt"},
        {"a.b.wav": "a.b.txt", "a_label.wav": "a_label.txt", "a.wav": "a.txt"},
    ],
)
def test_sidecar_names_with_several_extensions(create_files, label_names):
    root = create_files(label_names, {label: f"0\t1\t{audio}" for audio, label in label_names.items()})
    assert read_labelled_audio(root) == {root / audio: [Event(audio, 0, 1)] for audio in label_names}


def test_unused_files_are_logged(create_files, caplog):
    texts = {
        "a.txt": "0.5\t1\tdog",
        "weather.csv": "day,sky\nMonday,clear",
        "old.xlsx": "",
        "README.txt": "1 2",
    }
    root = create_files(["a.wav"], texts)
    assert read_labelled_audio(root) == {root / "a.wav": DOG}
    assert caplog.messages == [f"{root}: not used as labels: old.xlsx, weather.csv"]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (
            {"t.csv": "filename,onset,offset,kind,annotator\na.wav,0,1,dog,x"},
            "'kind', 'annotator'.*--label-column",
        ),
        ({"t.csv": "filename,kind,habitat\na.wav,dog,farm"}, "'kind', 'habitat'.*--label-column"),
        ({"labels.xlsx": ""}, "labels.xlsx is not a supported format"),
    ],
)
def test_manifest_does_not_take_the_audio_directory_for_a_class(create_files, texts, message):
    with pytest.raises(TfsedError, match=message):
        build_manifest(create_files(["audio/a.wav"], texts))


@pytest.mark.parametrize(
    "table",
    [
        "file,fold,take,author\nx.wav,1,2,me",
        "path,url\ndog/x.wav,https://example.org/x",
        "file,kind,breed\nx.wav,dog,pug",
        "day,temperature,humidity\n1,12.5,80",
        "DATE,TIME,LAT,,LON,,POWER(V),TEMP(C),MIC0 TYPE\n2020-Jan-01,10:00:00,42.1,N,71.2,w,5.9,12.25,IN",
        'Recorded from start to end.\nMay 3 2024, with the "small recorder.\nSee x.wav, y.wav',
        "filename,fold,target,category\nx.wav,1,0,dog",
    ],
)
def test_manifest_uses_class_directories_beside_metadata(create_files, table):
    root = create_files(["cat/y.wav", "dog/x.wav"], {"meta.csv": table})
    assert build_manifest(root).files == [(root / "cat/y.wav", "cat"), (root / "dog/x.wav", "dog")]


def test_review_decisions_are_not_labels(create_files):
    decisions = HEADER.replace("\n", "\tdecision\tdetected_label\n") + "a.wav\t0\t1\tcat\taccepted\tcat"
    root = create_files(["a.wav"], {"a.txt": "0.5\t1\tdog", "found.reviewed.tsv": decisions})
    assert read_labelled_audio(root) == {root / "a.wav": DOG}
    with pytest.raises(TfsedError, match="--reviewed"):
        build_manifest(root / "found.reviewed.tsv")
