"""The listening loop, with sources that fail on cue."""

import io
import logging
import threading

import numpy as np
import pytest

from tfsed.audio.sources import (
    AudioChunk,
    Disconnection,
    ReconnectingSource,
    SourceUnavailableError,
    reconnection,
)
from tfsed.errors import TfsedError
from tfsed.live import Listener, background_writer, health, listen, printer
from tfsed.live.audio_queue import AudioQueue


def test_gap_is_logged_and_included_in_later_times(
    detector, scene, open_event_audio, events, create_fake_source, observer, caplog
):
    gap_s = 100 - len(open_event_audio) / 16_000
    source = create_fake_source([open_event_audio, AudioChunk(scene[:, None], 16_000, gap_s)])
    assert Listener(detector, source).run([observer])
    interrupted, *later = observer.ended_events
    assert interrupted.offset <= len(open_event_audio) / 16_000
    assert [event.onset for event in later] == pytest.approx([100 + event.onset for event in events])
    assert caplog.messages == [f"lost {gap_s:.2f} s of audio from the fake source"]


def test_format_may_change_after_a_disconnection(
    detector, scene, open_event_audio, events, create_fake_source, observer
):
    stereo = AudioChunk(np.column_stack([scene.repeat(2)] * 2), 32_000)
    Listener(detector, create_fake_source([open_event_audio, Disconnection(), stereo])).run([observer])
    assert [event.label for event in observer.ended_events] == ["knock", *(event.label for event in events)]
    assert observer.statuses == [True, False, True]


def test_source_error_ends_the_open_event(detector, open_event_audio, create_fake_source, observer):
    source = create_fake_source([open_event_audio, TfsedError("unplugged")])
    with pytest.raises(TfsedError, match="unplugged"):
        listen([Listener(detector, source)], [observer])
    assert [message.state for message in observer.messages] == ["start", "end"]


def test_failed_listener_does_not_stop_the_others(
    detector, scene, events, create_fake_source, observer, caplog
):
    listeners = [
        Listener(detector, create_fake_source([scene]), name="hall", channel=5),
        Listener(detector, create_fake_source([scene]), name="porch"),
    ]
    assert not listen(listeners, [observer])
    assert observer.ended_events == events
    assert {message.source for message in observer.messages} == {"porch"}
    assert "stopped listening to hall" in caplog.text


def test_listeners_need_distinct_names(detector, create_fake_source):
    with pytest.raises(TfsedError, match="distinct names"):
        listen([Listener(detector, create_fake_source([]))] * 2)


def test_stall_and_muted_input_are_logged(
    detector, create_fake_source, observer, monkeypatch, caplog, wait_until
):
    monkeypatch.setattr(health, "STALL_S", 0.05)
    caplog.set_level(logging.INFO, "tfsed")

    def generate_chunks():
        yield np.zeros(1600, np.int16)
        wait_until(lambda: False in observer.statuses)
        yield np.zeros(1600, np.int16)

    Listener(detector, create_fake_source(generate_chunks())).run([observer])
    muted, stalled, recovered = caplog.messages[-3:]
    assert "only zeros" in muted
    assert "no audio has come from the fake source" in stalled
    assert "is back" in recovered
    assert observer.statuses == [True, False, True]


def test_long_first_chunk_is_not_reported_as_muted(detector, scene, create_fake_source, observer, caplog):
    assert len(scene) > health.STALL_S * 16_000
    Listener(detector, create_fake_source([scene])).run([observer])
    assert caplog.messages == []


def test_full_queue_drops_the_oldest_audio_of_a_live_source(create_fake_source, wait_until):
    with AudioQueue(create_fake_source([np.zeros(16_000, np.int16)] * 60, is_live=True)) as queue:
        wait_until(lambda: queue.dropped_s == 50)
        assert [queue.get(60).start_s for _ in range(10)] == list(range(50, 60))
        with pytest.raises(EOFError):
            queue.get(60)


@pytest.mark.parametrize("is_live", [True, False])
def test_slow_output_pauses_a_file_and_drops_lines_of_a_live_source(
    detector, scene, events, create_fake_source, monkeypatch, caplog, is_live
):
    monkeypatch.setattr(background_writer, "MAX_PENDING_WRITES", 6)
    monkeypatch.setattr(printer, "MAX_PENDING_WRITES", 6)
    is_readable = threading.Event()

    class SlowFile(io.BytesIO):
        def write(self, data):
            is_readable.wait(60 if is_live else 0.02)
            return super().write(data)

    stream = io.TextIOWrapper(SlowFile())
    event_printer = printer.EventPrinter(stream)
    Listener(detector, create_fake_source(np.split(scene, 70), is_live=is_live)).run([event_printer])
    is_readable.set()
    assert event_printer.finish(threading.Event()) != is_live
    line_count = stream.buffer.getvalue().count(b"\n")
    if is_live:
        assert f"{2 * len(events) - line_count} lines were not written" in caplog.text
    else:
        assert line_count == 2 * len(events)


def test_reconnection_backs_off_and_logs_each_cause_once(create_fake_source, monkeypatch, caplog):
    now = [0.0]
    delays_s = []
    monkeypatch.setattr(reconnection, "monotonic", lambda: now[0])
    audio = np.zeros(16_000, np.int16)
    down = SourceUnavailableError("down")
    attempts = iter([[audio, down], *[[down]] * 6, [TfsedError("wrong password")], [audio]])

    class FakeStop(threading.Event):
        def wait(self, timeout):
            delays_s.append(timeout)
            now[0] += timeout

    source = create_fake_source([])
    source.read_chunks = lambda stop: create_fake_source(next(attempts)).read_chunks(stop)
    *_, last_chunk = ReconnectingSource(source).read_chunks(FakeStop())
    assert delays_s == [0.5, 1, 2, 4, 8, 15, 15, 60]
    assert last_chunk.gap_s == sum(delays_s) - 1
    assert caplog.messages == ["down; trying again", "wrong password; trying again"]
