import pytest

from tfsed import Event, TfsedError
from tfsed.annotations import read_labelled_audio

BIRDNET_HEADINGS = (
    "Low Freq (Hz)|High Freq (Hz)|Common Name|Species Code|Confidence|Begin Path|File Offset (s)"
)


def format_table(headings, *rows):
    """Build a selection table from the cells after `Channel`, which are separated by bars."""
    lines = [f"Selection|View|Channel|Begin Time (s)|End Time (s)|{headings}"]
    lines += [f"{number}|Spectrogram 1|1|{row}" for number, row in enumerate(rows, 1)]
    return "\n".join(lines).replace("|", "\t")


def test_file_offset_gives_the_time_in_each_file(read_text):
    text = format_table("Begin File|File Offset (s)|Species", "600.5|601.25|b.wav|0.5|dog")
    assert read_text(text) == {"b.wav": [Event("dog", 0.5, 1.25)]}


def test_selection_continues_in_the_next_file(create_files):
    text = format_table("Begin File|File Offset (s)|Species", "1.5|2.6|a.wav|1.5|dog", "3|3.5|b.wav|1|cat")
    root = create_files(["a.wav", "b.wav"], {"table.txt": text})
    assert read_labelled_audio(root) == {
        root / "a.wav": [Event("dog", 1.5, 2)],
        root / "b.wav": [Event("dog", 0, 0.6), Event("cat", 1, 1.5)],
    }


def test_selection_continues_in_its_end_file(create_files):
    text = format_table("Begin File|End File|File Offset (s)|Species", "1.5|2.6|a.wav|b.wav|1.5|dog")
    root = create_files(["a.wav", "b.wav"], {"table.txt": text})
    assert read_labelled_audio(root) == {
        root / "a.wav": [Event("dog", 1.5, 2)],
        root / "b.wav": [Event("dog", 0, 0.6)],
    }


@pytest.mark.parametrize(
    ("headings", "rows", "message"),
    [
        ("Begin File", ["0|1|a.wav", "2|2.01|b.wav"], r"line 3: .*`File Offset \(s\)`"),
        ("File Offset (s)", ["0|1|0", "2.5|3|0.5"], "line 3: .*`Begin File`"),
        ("Begin File|File Offset (s)", ["1.5|2.6|a.wav|1.5"], "line 2: .*`End File`"),
        ("Begin File|File Offset (s)", ["0|1|a.wav|"], "line 2: the file offset"),
    ],
)
def test_file_sequence_error_names_the_missing_measurement(create_files, headings, rows, message):
    with pytest.raises(TfsedError, match=message):
        read_labelled_audio(create_files(["a.wav", "b.wav"], {"a.txt": format_table(headings, *rows)}))


def test_concatenated_tables_keep_their_times_and_selections(read_text):
    tables = [
        format_table("Begin File|Species", "1|2|a.wav|dog", "5|6|a.wav|dog"),
        format_table("Begin File|Species", "1|2|a.wav|cat", "3|4|b.wav|dog"),
    ]
    assert read_text("\n".join(tables)) == {
        "a.wav": [Event("dog", 1, 2), Event("dog", 5, 6), Event("cat", 1, 2)],
        "b.wav": [Event("dog", 3, 4)],
    }


def test_measurements_are_not_labels(read_text):
    text = format_table(
        "Begin File|Begin Path|End File|Begin Date|File Offset (s)", "1|2|a.wav|D:\\a.wav|a.wav|2024/5/1|1"
    )
    assert read_text(text) == {"D:/a.wav": [Event("event", 1, 2)]}


def test_frequency_contours_are_not_labels(read_text):
    text = format_table("Peak Freq Contour (Hz)|PFC Num Inf Pts|Who", "1|2|100;200;300|3|dog")
    assert read_text(text) == {"a": [Event("dog", 1, 2)]}


def test_birdnet_combined_table(create_files):
    rows = [
        "1|4|0|15000|Wren|wren1|0.9|a.wav|1",
        "2|5|0|15000|nocall|nocall|1.0|b.wav|0",
        "4|7|0|15000|Jay|jay1|0.5|c.wav|0",
    ]
    root = create_files(
        ["a.wav", "b.wav", "c.wav"], {"BirdNET_SelectionTable.txt": format_table(BIRDNET_HEADINGS, *rows)}
    )
    assert read_labelled_audio(root) == {
        root / "a.wav": [Event("Wren", 1, 2, 0.9)],
        root / "b.wav": [],
        root / "c.wav": [Event("Jay", 0, 2, 0.5)],
    }


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (
            "results.csv",
            "Start (s),End (s),Scientific name,Common name,Confidence\n1.0,4.0,Troglodytes,Wren,0.9",
        ),
        ("results.txt", "1.0\t4.0\tWren\t0.9"),
        (
            "results.kaleidoscope.csv",
            "INDIR,FOLDER,IN FILE,OFFSET,DURATION,scientific_name,common_name,confidence\n"
            "/data,site,a.wav,1.0,3.0,Troglodytes,Wren,0.9",
        ),
    ],
)
def test_other_birdnet_formats(create_files, suffix, text):
    root = create_files(["site/a.wav"], {f"output/a.BirdNET.{suffix}": text})
    assert read_labelled_audio(root) == {root / "site/a.wav": [Event("Wren", 1, 2, 0.9)]}


def test_nocall_is_a_class_outside_birdnet(read_text):
    assert read_text(format_table("Species", "1|2|nocall")) == {"a": [Event("nocall", 1, 2)]}
