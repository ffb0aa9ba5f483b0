"""Decoded samples are at the times that a player shows."""

import random

import pytest
from pytest import approx

from tfsed.audio import read_duration

from .recordings import CLICK_TIMES, CODECS, DURATION_S, decode, write_recording


@pytest.mark.parametrize("suffix", CODECS)
def test_undamaged_file_has_exact_times_and_no_lost_spans(encode, save, suffix):
    path = save(suffix, encode(suffix))
    times, duration, lost_spans = decode(path)
    assert times == approx(CLICK_TIMES, abs=0.05)
    assert times[1] - times[0] == approx(9, abs=0.002)
    assert lost_spans == []
    assert read_duration(path) == approx(duration) == approx(DURATION_S, abs=0.1)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "webm", "ts", "flv"])
def test_timestamp_gap_is_filled_and_is_not_damage(tmp_path, suffix):
    path = write_recording(tmp_path / f"gap.{suffix}", map_time=lambda time: time + 3 * (time > 5))
    assert decode(path) == (approx([1.5, 13.5], abs=0.03), approx(15, abs=0.1), [])


@pytest.mark.parametrize(
    ("suffix", "video_start_s", "expected_delay_s"),
    [
        ("mp4", 0, 2),
        ("mkv", 0, 2),
        ("webm", 0, 2),
        ("ts", 1, 1),
        ("mp4", None, 2),
        ("ts", None, 0),
        ("opus", None, 0),
    ],
)
def test_late_start_counts_from_the_players_zero(tmp_path, suffix, video_start_s, expected_delay_s):
    path = write_recording(
        tmp_path / f"late.{suffix}", map_time=lambda time: time + 2, video_start_s=video_start_s
    )
    times, _, lost_spans = decode(path)
    assert (times, lost_spans) == (approx([time + expected_delay_s for time in CLICK_TIMES], abs=0.03), [])


def test_first_timestamp_from_a_wall_clock_is_zero(tmp_path):
    path = write_recording(tmp_path / "live.mkv", map_time=lambda time: time + 1e6)
    assert decode(path)[0] == approx(CLICK_TIMES, abs=0.03)


def test_jitter_changes_no_samples(tmp_path, encode, save):
    generator = random.Random(0)

    def delay_in_bursts(time):
        return time + 0.8 * (-time % 0.25) + generator.uniform(0, 0.002) if time > 0.5 else time

    path = write_recording(
        tmp_path / "jitter.mkv", map_time=lambda time: min(delay_in_bursts(time), max(time, 11.5))
    )
    assert decode(path) == decode(save("mkv", encode("mkv")))


@pytest.mark.parametrize("speed", [0.99, 1.01])
def test_drifting_clock_is_followed(tmp_path, speed):
    path = write_recording(tmp_path / "drift.mkv", map_time=lambda time: time * speed)
    times, _, lost_spans = decode(path)
    assert (times, lost_spans) == (approx([time * speed for time in CLICK_TIMES], abs=0.045), [])


def test_compressed_timestamps_drop_little_audio(tmp_path):
    path = write_recording(tmp_path / "fast.mkv", map_time=lambda time: time / 2)
    assert decode(path)[1] > DURATION_S - 0.8


@pytest.mark.parametrize("suffix", ["aac", "aiff", "flac", "mp3", "ogg", "opus", "ts", "wav", "webm"])
def test_concatenated_files_follow_each_other(encode, save, suffix):
    path = save(suffix, encode(suffix) * 2)
    times, duration, lost_spans = decode(path)
    assert (times, lost_spans) == (approx([1.5, 10.5, 13.5, 22.5], abs=0.1), [])
    assert read_duration(path) == approx(duration)


@pytest.mark.parametrize(("suffix", "options"), [("mp3", {}), ("wav", {}), ("ogg", {"codec": "libopus"})])
def test_chained_streams_may_change_rate_channels_and_codec(tmp_path, encode, save, suffix, options):
    second = write_recording(tmp_path / f"second.{suffix}", sample_rate=16_000, layout="mono", **options)
    times, _, lost_spans = decode(save(suffix, encode(suffix) + second.read_bytes()))
    assert (times, lost_spans) == (approx([1.5, 10.5, 13.5, 22.5], abs=0.15), [])


def test_huge_gap_stops_the_file_and_is_reported(tmp_path):
    path = write_recording(tmp_path / "jump.mkv", map_time=lambda time: time + 1e8 * (time > 5))
    times, duration, [span] = decode(path)
    assert (times, duration) == (approx([1.5], abs=0.03), approx(5, abs=0.05))
    assert "timestamps jump by 100,000,000 s" in str(span)


def test_clock_jump_in_a_transport_stream_is_a_reset(tmp_path):
    path = write_recording(tmp_path / "jump.ts", map_time=lambda time: time + 20_000 * (time > 5))
    assert decode(path)[::2] == (approx(CLICK_TIMES, abs=0.03), [])
