import shutil
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import soundfile

from tfsed.audio.sources import AudioChunk
from tfsed.data.manifest import build_manifest, get_label_names
from tfsed.errors import TfsedError
from tfsed.events import Event
from tfsed.live import ClipStore, EventMessage, Listener, listen
from tfsed.live.audio_queue import TimedChunk
from tfsed.live.clip_recorder import ClipRecorder
from tfsed.review import decisions
from tfsed.survey import MetadataReader
from tfsed.survey.archive import read_archive

START = datetime(2026, 5, 3, 9, 15, tzinfo=UTC)


def read_clips(directory):
    """Return each clip's class, metadata and samples, in order of clock time."""
    clips = [
        (path.parent.name, MetadataReader().read(path), soundfile.read(path, dtype="int16")[0])
        for path in directory.glob("*/*.wav")
    ]
    return sorted(clips, key=lambda clip: clip[1].start)


def test_each_event_is_saved_with_context_name_and_clock_time(start_listen, scene, events, tmp_path):
    running = start_listen("-", "--rate", 16_000, "--name", "front/door", "--save-clips", tmp_path / "clips")
    running.write_input(scene)
    status, lines, messages = running.close_input()
    assert (status, messages) == (0, "")
    clips = {
        samples.tobytes(): (label, metadata) for label, metadata, samples in read_clips(tmp_path / "clips")
    }
    assert len(clips) == len(events)
    for line in lines[1::2]:
        expected = scene[round((line["onset"] - 0.5) * 16_000) : round((line["offset"] + 0.5) * 16_000)]
        label, metadata = clips[expected.tobytes()]
        assert (label, metadata.site) == (line["event_label"], "front/door")
        context = datetime.fromisoformat(line["onset_clock"]) - metadata.start
        assert context.total_seconds() == pytest.approx(0.5, abs=0.002)


def test_training_and_review_read_the_clip_directory(detector, scene, events, create_fake_source, tmp_path):
    listen([Listener(detector, create_fake_source([scene]), name="porch")], clip_store=ClipStore(tmp_path))
    expected = sorted(event.label for event in events)
    assert (
        sorted(label for _, labels in build_manifest([tmp_path])[0] for label in get_label_names(labels))
        == expected
    )
    recordings = read_archive(tmp_path).recordings
    assert sorted(event.label for recording in recordings for event in recording.events) == expected
    assert {recording.metadata.site for recording in recordings} == {"porch"}


def test_clip_never_spans_a_gap(detector, scene, open_event_audio, create_fake_source, tmp_path):
    source = create_fake_source([open_event_audio, AudioChunk(scene[4096:30_000, None], 16_000, 5.0)])
    listen([Listener(detector, source)], clip_store=ClipStore(tmp_path))
    actual = [samples.tobytes() for _, _, samples in read_clips(tmp_path)]
    assert len(actual) == 2
    assert all(clip in scene.tobytes() for clip in actual)


def test_long_event_is_cut_at_30_s_and_a_canceled_one_is_not_saved(tmp_path):
    recorder = ClipRecorder(ClipStore(tmp_path), "hall", channel=1)
    siren = Event("siren", 40.5, 100)
    dog = Event("dog", 3, 4)
    messages = {3: ("start", dog), 4: ("cancel", dog), 43: ("start", siren), 100: ("end", siren)}
    for second in range(102):
        if second in messages:
            recorder.on_event(EventMessage(*messages[second], START.timestamp()))
        recorder.on_audio(
            TimedChunk(np.full((1000, 2), [0, second], np.int16), 1000, second, second + 1, 0), None
        )
    assert recorder.close()
    ((label, metadata, samples),) = read_clips(tmp_path)
    assert (label, metadata.start) == ("siren", START + timedelta(seconds=40))
    assert samples.tolist() == np.arange(40, 70).repeat(1000).tolist()


def add_clip(store, value):
    return store.add_clip(np.full(50_000, value, np.int16), 16_000, Event("dog", 0, 1), "hall", START)


def test_cap_holds_across_runs_and_deletes_only_unchanged_own_clips(tmp_path):
    moved, edited, copied = (add_clip(ClipStore(tmp_path, max_mb=0.5), value) for value in range(3))
    (tmp_path / "cat").mkdir()
    edited.write_bytes(edited.read_bytes().replace(b"\1\0\1\0\1\0", b"\2\0\2\0\2\0"))
    user_files = [
        moved.rename(tmp_path / "cat" / moved.name),
        edited,
        shutil.copy(copied, copied.with_name("hall_20200101_000000_00000000.wav")),
    ]
    own_clips = [copied]
    for value in range(12):
        own_clips.append(add_clip(ClipStore(tmp_path, max_mb=0.5), value))
        assert sum(path.stat().st_size for path in own_clips if path.exists()) <= 500_000
    remaining = [path for path in own_clips if path.exists()]
    assert len(remaining) >= 3
    assert remaining == own_clips[-len(remaining) :]
    assert set(tmp_path.glob("*/*.wav")) == {*user_files, *remaining}


def test_reviewed_clip_is_not_evicted(tmp_path):
    store = ClipStore(tmp_path / "clips", max_mb=0.5)
    reviewed, unreviewed = (add_clip(store, value) for value in range(2))
    decision = decisions.create_decision(reviewed, Event("dog", 0, 3), decisions.Verdict.REJECTED, None, {})
    table = decisions.format_header([]) + decisions.format_decision(decision, tmp_path, [])
    decisions.get_default_decisions_path(store.directory).write_text(table)
    for value in range(6):
        add_clip(store, value)
    assert reviewed.exists()
    assert not unreviewed.exists()


def test_write_failure_is_logged_once_and_detection_continues(
    detector, scene, events, create_fake_source, observer, tmp_path, caplog
):
    store = ClipStore(tmp_path / "clips")
    shutil.rmtree(tmp_path / "clips")
    (tmp_path / "clips").touch()
    assert not listen(
        [Listener(detector, create_fake_source([scene]), name="hall")], [observer], clip_store=store
    )
    assert observer.ended_events == events
    assert caplog.text.count("cannot save clips") == 1
    assert f"{len(events)} clips from hall were not saved" in caplog.text
    with pytest.raises(TfsedError, match="cannot save clips"):
        ClipStore(tmp_path / "clips")
