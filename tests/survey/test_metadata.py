import struct
from datetime import timedelta

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from tfsed import Event, TfsedError
from tfsed.audio import read_audio, write_wav
from tfsed.survey import MetadataReader, RecordingMetadata, parse_timestamp, parse_timezone, write_clip
from tfsed.survey.clips import read_clip_score

SERIAL = "24F319055FDF2F5B"


def write_recording(path, *chunks):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_wav(path, np.zeros(801), 8000)
    body = path.read_bytes()[8:]
    for chunk_id, content in chunks:
        body += struct.pack("<4sI", chunk_id, len(content)) + content + b"\0" * (len(content) % 2)
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    return path


def build_comment(zone):
    return f"Recorded at 05:30:00 01/05/2024 {zone}by AudioMoth {SERIAL} at medium gain"


def build_comment_chunk(zone):
    comment = build_comment(zone).encode()
    return b"LIST", b"INFOICMT" + struct.pack("<I", len(comment)) + comment


def read_fields(path, **options):
    start, site = MetadataReader(**options).read(path)
    return start and start.isoformat(), site


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("20240501_053000.WAV", ("2024-05-01T05:30:00+00:00", "")),
        ("20240501_053000_250.flac", ("2024-05-01T05:30:00.250000+00:00", "")),
        (f"{SERIAL}_20240501_053000.WAV", ("2024-05-01T05:30:00+00:00", SERIAL)),
        ("5E90A4D4.WAV", ("2020-04-10T16:54:44+00:00", "")),
        ("NORTH_POND_20240501_053000.wav", ("2024-05-01T05:30:00-05:00", "NORTH_POND")),
        ("SM3__0__20240501_053000.wav", ("2024-05-01T05:30:00-05:00", "SM3")),
        ("SM3_0+1_20240501$053000.wav", ("2024-05-01T05:30:00-05:00", "SM3")),
        ("20240501_053000T.WAV", (None, "")),
        ("19700101_000012.WAV", (None, "")),
        ("20241301_053000.WAV", (None, "")),
        ("20240501_053000_12.50s_0a1b2c3d.wav", (None, "")),
        ("60123456.wav", (None, "")),
    ],
)
def test_read_parses_recorder_names(name, expected):
    assert read_fields(name, recorder_timezone="UTC-5") == expected


def test_start_without_time_zone_is_unknown_and_logged_once(caplog):
    reader = MetadataReader()
    assert [reader.read(f"{site}_20240501_053000.wav") for site in "AB"] == [(None, "A"), (None, "B")]
    assert caplog.text.count("--recorder-timezone") == 1


@pytest.mark.parametrize(
    ("zone", "offset"),
    [("", "+00:00"), ("(UTC) ", "+00:00"), ("(UTC-3:30) ", "-03:30"), ("(UTC+10) ", "+10:00")],
)
def test_audiomoth_header_overrides_utc(tmp_path, zone, offset):
    path = write_recording(tmp_path / "20240501_053000.WAV", build_comment_chunk(zone))
    assert read_fields(path, recorder_timezone="UTC+1") == (f"2024-05-01T05:30:00{offset}", SERIAL)


def test_renamed_file_keeps_header_start_unless_pattern_is_given(tmp_path, caplog):
    path = write_recording(tmp_path / "20240501_054000.WAV", build_comment_chunk("(UTC+2) "))
    assert read_fields(path)[0] == "2024-05-01T05:30:00+02:00"
    assert "differs" in caplog.text
    assert read_fields(path, name_pattern="%Y%m%d_%H%M%S")[0] == "2024-05-01T05:40:00+02:00"


@pytest.mark.parametrize("name", ["a.flac", "a.ogg"])
def test_audiomoth_comment_is_read_from_converted_file(tmp_path, name):
    with soundfile.SoundFile(tmp_path / name, "w", 8000, 1) as file:
        file.comment = build_comment("(UTC+2) ")
        file.write(np.zeros(800))
    assert read_fields(tmp_path / name) == ("2024-05-01T05:30:00+02:00", SERIAL)


def test_read_parses_song_meter_chunks(tmp_path):
    guano = b"GUANO|Version:1.0\nWA|Song Meter|Prefix:POND\nTimestamp:2025-12-25 05:00:00-3:00\n"
    path = write_recording(tmp_path / "a.wav", (b"junk", b"odd"), (b"guan", guano))
    assert read_fields(path) == ("2025-12-25T05:00:00-03:00", "POND")
    fields = {0: b"\1\0", 4: b"RIDGE\0", 5: b"2025-02-20 17:00:00+11:00"}
    wamd = b"".join(struct.pack("<HI", key, len(value)) + value for key, value in fields.items())
    path = write_recording(tmp_path / "b.wav", (b"wamd", wamd))
    assert read_fields(path, timezone="UTC") == ("2025-02-20T06:00:00+00:00", "RIDGE")


@pytest.mark.parametrize(
    ("pattern", "name", "expected"),
    [
        ("{site}/rec %d.%m.%y %Hh%M", "x/Hill/REC 1.5.24 5h30.mp3", ("2024-05-01T05:30:00+02:00", "Hill")),
        ("*_%Y%m%dT%H%M%S%z.wav", "a_20240501T053000+1000.wav", ("2024-05-01T05:30:00+10:00", "")),
        ("{site}/*/*", "Hill/card 1/20240501_053000.WAV", ("2024-05-01T05:30:00+00:00", "Hill")),
        ("%Y%m%d_%H%M%S", "20240501_053000.wav", ("2024-05-01T05:30:00+02:00", "")),
        ("%Y%m%d_%H%M%S", "20241027_023000.wav", (None, "")),  # This hour occurs twice.
        ("%Y-%m-%d %H", "other.wav", (None, "")),
    ],
)
def test_name_pattern_takes_precedence(pattern, name, expected):
    assert read_fields(name, name_pattern=pattern, recorder_timezone="europe/berlin") == expected


@pytest.mark.parametrize("pattern", ["", "%Y%m%d", "%Y%m%d_%H%m", "{place}", "%Q", "{site}*a*b*c*d*"])
def test_invalid_name_pattern_raises(pattern):
    with pytest.raises(TfsedError, match="name pattern"):
        MetadataReader(name_pattern=pattern)


def test_parse_timezone_accepts_offsets_and_rejects_other_text():
    hours = {"utc": 0, "UTC-5": -5, "+0530": 5.5, "GMT+10": 10, "UTC-0:30": -0.5, "+545": 5.75}
    assert {text: parse_timezone(text).utcoffset(None) / timedelta(hours=1) for text in hours} == hours
    for text in ("UTC+25", "Mars/Olympus", ""):
        with pytest.raises(TfsedError, match="time zone"):
            parse_timezone(text)


def test_event_times_cross_daylight_saving_change():
    metadata = MetadataReader(timezone="Europe/Berlin", site="A").read("20240331_005900.WAV")
    assert metadata.format_columns(Event("owl", 30, 90.25)) == {
        "site": "A",
        "onset_datetime": "2024-03-31T01:59:30.000+01:00",
        "offset_datetime": "2024-03-31T03:00:30.250+02:00",
        "recording_start": "2024-03-31T01:59:00.000+01:00",
    }


def test_clip_keeps_site_time_and_samples(tmp_path):
    metadata = RecordingMetadata(parse_timestamp("2024-05-01T05:30:00+02:00"), "Étang: 1").shift(12.5)
    path = tmp_path / "20240501_053000_12.50s.wav"
    write_clip(path, np.full(801, 0.25), 8000, metadata, score=0.75)
    assert MetadataReader(name_pattern="{site}/%Y%m%d_%H%M%S*").read(path) == metadata
    assert read_clip_score(path) == 0.75
    assert read_audio(path)[0].tolist() == soundfile.read(path)[0].tolist() == [0.25] * 801


@given(st.sampled_from([b"guan", b"wamd", b"LIST", b"ds64"]), st.binary(max_size=40), st.integers(0, 60))
def test_damaged_header_gives_unknown_start(tmp_path_factory, chunk_id, content, cut_bytes):
    path = write_recording(tmp_path_factory.mktemp("damaged") / "a.wav", (chunk_id, content))
    path.write_bytes(path.read_bytes()[: -cut_bytes or None])
    assert MetadataReader().read(path).start is None
