import json
from types import SimpleNamespace

import numpy as np

from tfsed.annotations import read_events
from tfsed.events import Event
from tfsed.live.audio_queue import TimedChunk
from tfsed.live.event_tracker import EventTracker

COUGH = Event("cough", 0.5, 1)
LAUGH = Event("laugh", 0.5, 2)
KNOCK = Event("knock", 2.5, 2.75)


def track_events(steps):
    """Each step is one second of audio: its arrival time, the ended events and the active events."""
    stream = SimpleNamespace()
    tracker = EventTracker(SimpleNamespace(stream=lambda **_: stream), source="hall")
    messages = []
    for second, (arrival_time, ended_events, active_events) in enumerate(steps):
        stream.push = lambda _, result=ended_events: result
        stream.active = active_events
        messages += tracker.push(TimedChunk(np.zeros((1000, 1)), 1000, second, second + 1, arrival_time))
    return messages


def test_each_start_is_closed_once_when_a_label_is_revised(tmp_path):
    messages = track_events([(5001, [], [COUGH]), (5002, [], [LAUGH]), (5003, [LAUGH, KNOCK], [])])
    assert [(message.state, message.event.label) for message in messages] == [
        *[("start", "cough"), ("cancel", "cough")],
        *[("start", "laugh"), ("end", "laugh")],
        *[("start", "knock"), ("end", "knock")],
    ]
    assert {message.epoch for message in messages} == {5000}
    assert json.loads(messages[0].to_json())["offset"] is None
    (tmp_path / "log.jsonl").write_text("\n".join(message.to_json() for message in messages))
    assert read_events(tmp_path / "log.jsonl") == {"log": [LAUGH, KNOCK]}


def test_onset_clock_is_constant_across_a_stall():
    messages = track_events([(5001, [], [LAUGH]), (5062, [LAUGH], []), (5063, [KNOCK], [])])
    start, end = (json.loads(message.to_json()) for message in messages[:2])
    assert start["onset_clock"] == end["onset_clock"]
    assert [message.epoch for message in messages] == [5000, 5000, 5060, 5060]


def test_event_confirmed_after_a_stall_keeps_the_clock_time_of_its_onset():
    (start,) = track_events([(5001, [], []), (5062, [], []), (5063, [], [LAUGH])])
    assert start.get_clock_time(start.event.onset).timestamp() == 5000.5
