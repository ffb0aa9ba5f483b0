import pickle

import pytest

from tfsed import Event, TfsedError

DOG = [Event("dog", 1, 2)]


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("Species,Annotation", "dog,"),
        ("Annotation,Who", ",dog"),
        ("label,class", "dog,Dog"),
        ("species,event_label", "Canis,dog"),
        ("label,annotator", "dog,first"),
        ("kind,Notes,SNR,Peak Freq (Hz),Begin Clock Time", "dog,loud,3.5,900,10:00:00 AM"),
        ("Call type (revised)", "dog"),
    ],
)
def test_unambiguous_label_column_is_found(read_text, headings, cells):
    assert read_text(f"start,end,{headings}\n1,2,{cells}") == {"a": DOG}


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("Species,Annotation", "dog,faint song"),
        ("kind,annotator", "dog,first"),
        ("label,category", "dog,animal"),
        ("site", "dog"),
    ],
)
def test_ambiguous_label_column_must_be_selected(read_text, headings, cells):
    text = f"start,end,{headings}\n1,2,{cells}"
    with pytest.raises(TfsedError, match=r"line 1: .*--label-column.*'start', 'end'") as error:
        read_text(text)
    assert str(pickle.loads(pickle.dumps(error.value))) == str(error.value)
    assert read_text(text, label_column=headings.split(",")[0].upper()) == {"a": DOG}


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("File ID", "b.wav"),
        ("sound.files", "b.wav"),
        ("recording,file", "7,b.wav"),
        ("filename,path", "b.wav,original.wav"),
    ],
)
def test_unambiguous_file_column_is_found(read_text, headings, cells):
    assert read_text(f"start,end,label,{headings}\n1,2,dog,{cells}") == {"b.wav": DOG}


@pytest.mark.parametrize(
    ("headings", "rows"),
    [
        ("File ID", ["x", "y"]),
        ("segment_id", ["x", "y"]),
        ("clip,recording", ["x.wav,long.wav", "y.wav,long.wav"]),
    ],
)
def test_ambiguous_file_column_must_be_selected(read_text, headings, rows):
    text = f"start,end,label,{headings}\n" + "".join(f"1,2,dog,{row}\n" for row in rows)
    with pytest.raises(TfsedError, match=r"line 1: .*--file-column"):
        read_text(text)
    assert read_text(text, file_column=headings.split(",")[0]) == {row.split(",")[0]: DOG for row in rows}


def test_selected_column_must_exist(read_text):
    with pytest.raises(TfsedError, match=r"--label-column .*'Speceis'; found 'start', 'end', 'Species'"):
        read_text("start,end,Species\n1,2,dog", label_column="Speceis")


def test_notes_are_not_labels(read_text, caplog):
    assert read_text("start,end,Notes\n1,2,loud") == {"a": [Event("event", 1, 2)]}
    assert "if 'Notes' holds the labels" in caplog.text
