import io
import json
import shutil
from datetime import date

import numpy as np
import pytest

from tfsed import Event, TfsedError
from tfsed.annotations import write_events
from tfsed.audio import write_wav
from tfsed.survey import CLOCK_COLUMNS, MetadataReader, heat_map, write_clip
from tfsed.survey.archive import read_archive
from tfsed.survey.summary import summarize

EVENTS = {
    "pond/20240501_235930.WAV": [
        Event("owl", 10, 11, 0.9),
        Event("Owl", 40, 41, 0.4),
        Event("=frog", 50, 51),
    ],
    "pond/20240502_003000.WAV": [],
    "hill/undated.wav": [Event("owl", 1, 2)],
}


@pytest.fixture
def table(tmp_path):
    """Three recordings of 72 s, which is 0.02 hours. The first runs past midnight."""
    for name in EVENTS:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_wav(tmp_path / name, np.zeros(72_000), 1000)
    write_events(tmp_path / "found.tsv", EVENTS)
    return tmp_path / "found.tsv"


def format_summary(archive, **options):
    text = io.StringIO()
    summarize(archive, **options).write(text, ",")
    return text.getvalue().splitlines()


def test_summarize_splits_recordings_at_hours_and_lists_zero_counts(table):
    archive = read_archive(table, metadata_reader=MetadataReader(name_pattern="{site}/*"))
    assert format_summary(archive) == [
        "site,day,hour,timezone,event_label,events,hours_recorded,events_per_hour",
        "hill,,,,'=frog,0,0.0200,0.00",
        "hill,,,,owl,1,0.0200,50.00",
        "pond,2024-05-01,23,UTC,'=frog,0,0.0083,0.00",
        "pond,2024-05-01,23,UTC,owl,1,0.0083,120.00",
        "pond,2024-05-02,0,UTC,'=frog,1,0.0317,31.58",
        "pond,2024-05-02,0,UTC,owl,1,0.0317,31.58",
    ]


def test_summarize_converts_time_zone_and_filters(table):
    archive = read_archive(table, metadata_reader=MetadataReader(timezone="Asia/Kolkata"))
    assert format_summary(archive, by=["hour"], labels=["OWL"], min_score=0.5) == [
        "hour,timezone,events,hours_recorded,events_per_hour",
        "5,Asia/Kolkata,1,0.0200,50.00",
        "6,Asia/Kolkata,0,0.0200,0.00",
        ",,1,0.0200,50.00",
    ]


def test_table_clock_columns_are_used_without_audio(table, tmp_path, caplog):
    reader = MetadataReader(name_pattern="{site}/%Y%m%d_%H%M%S", recorder_timezone="UTC+2")
    write_events(
        table,
        EVENTS,
        extra_columns=CLOCK_COLUMNS,
        get_extras=lambda name, event: reader.read(tmp_path / name).format_columns(event),
    )
    shutil.rmtree(tmp_path / "pond")
    assert format_summary(read_archive(table), by=["site", "day"])[2:] == [
        "pond,2024-05-01,UTC+02:00,1,,",
        "pond,2024-05-02,UTC+02:00,2,,",
    ]
    assert "--audio" in caplog.text


def test_read_archive_finds_audio_from_working_or_given_directory(
    table, tmp_path, tmp_path_factory, monkeypatch
):
    moved_table = shutil.move(table, tmp_path_factory.mktemp("results") / "found.tsv")
    expected = [tmp_path / name for name in EVENTS]
    assert [item.path for item in read_archive(moved_table, audio_directory=tmp_path).recordings] == expected
    monkeypatch.chdir(tmp_path)
    assert [item.path for item in read_archive(moved_table).recordings] == expected


def test_clips_are_counted_at_their_own_time_without_hours(tmp_path):
    (tmp_path / "a%2Fb").mkdir()
    metadata = MetadataReader(site="pond").read("20240501_235930.WAV").shift(40)
    write_clip(tmp_path / "a%2Fb" / "20240501_235930_40.00s.wav", np.zeros(1000), 1000, metadata)
    assert format_summary(read_archive(tmp_path))[1:] == ["pond,2024-05-02,0,UTC,a/b,1,,"]


def test_live_log_is_counted_by_clock_time(tmp_path):
    event = {
        "state": "end",
        "onset": 500,
        "offset": 501,
        "event_label": "dog",
        "score": 0.9,
        "source": "yard",
    }
    times = ["2024-05-01T23:59:59.000+02:00", "2024-05-03T08:00:00.000+02:00"]
    (tmp_path / "log.jsonl").write_text(
        "".join(json.dumps(event | {"onset_clock": time}) + "\n" for time in times)
    )
    assert format_summary(read_archive(tmp_path / "log.jsonl"))[1:] == [
        "yard,2024-05-01,23,UTC+02:00,dog,1,,",
        "yard,2024-05-03,8,UTC+02:00,dog,1,,",
    ]


def test_heat_map_shows_rates_and_masks_unrecorded_hours(table, tmp_path, monkeypatch):
    figures = []
    monkeypatch.setattr(heat_map, "save_figure", lambda figure, path: figures.append(figure))
    summary = summarize(read_archive(table), by=["day", "hour"])
    assert min(period.day or date.max for period in summary.recorded_s) == date(2024, 5, 1)
    heat_map.plot_heat_map(tmp_path / "map.png", summary)
    rates, hours = (axes.images[0].get_array() for axes in figures[0].axes[:2])
    assert rates.count() == 2
    assert (rates[23, 0], rates[0, 1]) == pytest.approx((120, 2 * 3600 / 114))
    assert hours.sum() == pytest.approx(0.04)


def test_summarize_rejects_unknown_dimension(table):
    with pytest.raises(TfsedError, match="class, site, day, hour"):
        summarize(read_archive(table), by=["week"])
