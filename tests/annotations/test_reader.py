import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfsed.annotations import read_events
from tfsed.errors import TfsedError
from tfsed.events import Event

TABLE = "filename\tonset\toffset\tevent_label\na.wav\t0.5\t1.25\tdog\na.wav\t62\t63.5\tcafé\nb.wav\t\t\t\n"
EVENTS = [Event("dog", 0.5, 1.25), Event("café", 62, 63.5)]
RAVEN = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tWho\n"
    "1\tWaveform 1\t1\t0.5\t1.25\t0\t900\t\n1\tSpectrogram 1\t1\t0.5\t1.25\t0\t900\tdog\n"
    "2\tWaveform 1\t1\t62\t63.5\t0\t900\tcafé\n2\tSpectrogram 1\t1\t62\t63.5\t0\t900\tcafé\n"
)
AUDACITY = "0.5\t1.25\tdog\n\\\t100.0\t900.0\n62\t63.5\tcafé\n"


def use_decimal_commas(text):
    return text.replace(".5", ",5").replace(".25", ",25").replace(".0", ",0")


@pytest.mark.parametrize(
    "convert",
    [
        lambda text: text,
        lambda text: text.replace("\t", ","),
        lambda text: text.replace("\t", ", "),
        lambda text: use_decimal_commas(text),
        lambda text: use_decimal_commas(text).replace("\t", ";"),
        lambda text: "sep=;\n" + text.replace("\t", ";"),
        lambda text: "Garden, 3 May\n\n" + text.replace("\n", "\t\t\n\t\t\t\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("63.5", "\uff16\uff13\uff0e\uff15"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("cp1252"),
        lambda text: text.replace("é", "e\u0301"),
        lambda text: text.replace("63.5", "1:03.5").replace("62", "00:01:02"),
        lambda text: "\n".join(",".join(f'"{c}"' for c in row.split("\t")) for row in text.splitlines()),
    ],
)
def test_read_events_accepts_spreadsheet_export(read_text, convert):
    assert read_text(convert(TABLE)) == {"a.wav": EVENTS, "b.wav": []}
    assert read_text(convert(TABLE.partition("\n")[2])) == {"a.wav": EVENTS, "b.wav": []}
    assert read_text(convert(RAVEN)) == read_text(convert(AUDACITY)) == {"a": EVENTS}


@pytest.mark.parametrize(
    "text",
    [
        "Class,END (s),Notes,Start Time\ndog,1.25,loud,0.5\ncafé,63.5,,62",
        "start_ms,duration_ms,label\n500,750,dog\n62000,1500,café",
        "0.5 1.25 dog\n62   63.5 café",
        'start_ms,end_ms,label\n500,"1,250.0",dog\n62000,63500,café',
        "start;end;label\n0,500;1,250;dog\n62,000;63,500;café",
        'start,end,label,notes\n0.5,1.25,dog,"loud,\nand near"\n62,63.5,café,',
        "start,end,label,confidence\n0.5,1.25,dog,high\n62,63.5,café,low",
        "\t0.5\t1.25\tdog\n\t62\t63.5\tcafé",
        '# May\n{"onset": 0.5, "offset": 1.25, "label": "dog", "state": "NY"}\n'
        '{"onset": 62, "offset": 63.5, "label": "café"}',
    ],
)
def test_read_events_accepts_other_headings_and_units(read_text, text):
    assert read_text(text) == {"a": EVENTS}


def test_audacity_labels_may_hold_quotes_or_no_text(read_text):
    assert read_text('1\t2\t"odd\n3\t4\t12" gong')["a"] == [Event('"odd', 1, 2), Event('12" gong', 3, 4)]
    assert read_text('1\t2\t"yes"\n3\t4\t"Horn, truck"')["a"] == [
        Event('"yes"', 1, 2),
        Event("Horn, truck", 3, 4),
    ]
    assert read_text("1\t2\t\n3\t4\n")["a"] == [Event("event", 1, 2), Event("event", 3, 4)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace("63.5", "61"), "a.txt, line 3: the offset 61 is before the onset 62"),
        (TABLE.replace("62", "soon"), "line 3: the onset .* 'soon'"),
        (TABLE.replace("0.5", "-0.5"), "line 2: the onset"),
        (TABLE.replace("0.5", "nan"), "line 2: the onset"),
        (TABLE.replace("dog", ""), "line 2: the label is missing"),
        (TABLE.replace("a.wav\t62", "\t62"), "line 3: the file name is missing"),
        (TABLE.replace("63.5", "63,100"), "line 3: '63,100' is ambiguous"),
        (use_decimal_commas(TABLE).replace("\t", ","), "line 2: there are more cells"),
        ("0.5\tx\tdog\n1\t2\tdog", "line 1: the offset"),
        (TABLE + "c.wav 1 2 dog", "line 5: expected separate columns"),
        (
            '{"onset": 1, "offset": 2}\n{"onset": 3, "offset": 4, "label": "x"}',
            "line 1: the label is missing",
        ),
        ("\t3.2\tdog\n6.9\t7.6\tcat", "line 1: the onset"),
        ("\t\tdog\n6.9\t7.6\tcat", "line 1: the onset"),
        ("1 2 dog\n6.9\t7.6\tcat", "line 1: expected separate columns"),
        ("a.wav\t1\t2\tdog\n" + TABLE, "line 1: this row is above the header"),
        (TABLE.replace("dog", '"dog'), "line 2: .*quotation marks"),
        ('onset,offset,label,notes\n1,2,dog,"loud\n3,4,cat,soft"', "line 2: a quoted cell extends"),
        ('onset (ms),offset (ms),label\n500,900,dog\n"1,200","1,950",dog', "line 3: '1,200' is ambiguous"),
        ("onset (ms);offset (ms);label\n1.200;1.950;dog", "line 2: '1.200' is ambiguous"),
        ('onset,offset,label\n"1,200","1,950",dog', "line 2: '1,200' is ambiguous"),
        ("onset\tduration\tlabel\n900\t1,200\tdog", "line 2: '1,200' is ambiguous"),
        ("onset,offset,label,score\n1,2,dog,0.5\n3,4,dog,O.7", "line 3: the score must be a number"),
        ("filename,onset,label\na.wav,1.5,dog", "line 1: expected the columns"),
        ("filename,t0,t1,label\na.wav,1,2,dog", "line 1: expected the columns"),
        ('[{"onset": 1, "offset": 2}]', "line 1: expected one JSON object"),
        ("file,t0,label,t1\na.wav,1,dog,2", "line 1: expected the columns"),
        ("file,time,label\na.wav,1.5,dog", "line 1: expected the columns"),
        ("file,range,label\na.wav,1-2,dog", "line 1: expected the columns"),
        ("a.wav,1-2,dog", "line 1: cannot tell times from labels"),
        ("a.wav,dog,1,2", "line 1: cannot tell whether 'dog' is a label"),
        ("dog\t1\t2", "line 1: cannot tell whether 'dog' is a label"),
        ("0,5,1,25,dog", "cannot tell which numbers"),
        ("Datei;Anfang;Dauer;Art\na.wav;1;2;dog", "expected the columns"),
        ("start (samples),end (samples),label\n1,2,dog", "must be in seconds"),
        ("filename\tevent_labels\na.wav\tdog,cat", "labels whole clips"),
        (b"PK\x03\x04\0\0\x81", "not a text file"),
    ],
)
def test_invalid_table_error_names_the_cause(read_text, text, message):
    with pytest.raises(TfsedError, match=message):
        read_text(text)


@pytest.mark.parametrize(
    ("name", "recording_count", "event_count"),
    [
        ("audacity/spinetail.txt", 1, 18),
        ("raven/Recording_1_Segment_01.Table.1.selections.txt", 1, 0),
        ("raven/Recording_1_Segment_02.Table.1.selections.txt", 1, 6),
        ("desed/validation.tsv", 1168, 4224),
        ("dcase2017/groundtruth_strong_label_testing_set.csv", 488, 688),
    ],
)
def test_published_label_files(shared_data, name, recording_count, event_count):
    table = read_events(shared_data / "labels" / name)
    assert (len(table), sum(map(len, table.values()))) == (recording_count, event_count)


@pytest.mark.parametrize("name", ["desed/weak.tsv", "dcase2017/groundtruth_weak_label_testing_set.csv"])
def test_read_events_rejects_published_weak_labels(shared_data, name):
    with pytest.raises(TfsedError, match="labels whole clips"):
        read_events(shared_data / "labels" / name)


@settings(max_examples=200)
@given(st.sampled_from([TABLE, RAVEN, AUDACITY, '{"onset": 1, "offset": 2, "label": "x"}\n']), st.data())
def test_corrupted_file_gives_valid_events_or_a_one_line_error(read_text, text, data):
    content = bytearray(text.encode())
    insertions = st.binary(max_size=3) | st.text('\t\n,;"-.:e9{[ ', max_size=4).map(str.encode)
    for _ in range(data.draw(st.integers(1, 4))):
        index = data.draw(st.integers(0, len(content)))
        content[index : index + data.draw(st.integers(0, 5))] = data.draw(insertions)
    try:
        table = read_text(bytes(content))
    except TfsedError as error:
        assert "a.txt" in str(error)
        assert "\n" not in str(error)
    else:
        assert all(e.label and 0 <= e.onset <= e.offset for events in table.values() for e in events)


@pytest.mark.parametrize("label", ["悲耻得狼悲耻", "Tür", "двери", "🔔"])
def test_utf_8_is_not_decoded_as_another_encoding(tmp_path, label):
    rows = "".join(f"a.wav,{n},{n}.5,{label if n == 1 else 'speech'}\n" for n in range(16))
    (tmp_path / "a.csv").write_bytes(f"filename,onset,offset,event_label\n{rows}".encode())
    assert read_events(tmp_path / "a.csv")["a.wav"][1].label == label


def test_space_separated_label_keeps_all_its_words(read_text):
    assert read_text("1 2 dog bark\n3 4 a long ring")["a"] == [
        Event("dog bark", 1, 2),
        Event("a long ring", 3, 4),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_empty_file_has_no_events_and_logs_nothing(read_text, caplog, encoding):
    assert read_text("".encode(encoding)) == {"a": []}
    assert not caplog.records
