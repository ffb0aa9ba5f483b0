import io
import json
import os
import pty
import signal
import subprocess
import sys
from ctypes.util import find_library
from datetime import datetime

import numpy as np
import pytest
import soundfile


def get_ended_spans(lines):
    return [(line["event_label"], line["onset"], line["offset"]) for line in lines if line["state"] == "end"]


def get_spans(events):
    return [(event.label, round(event.onset, 4), round(event.offset, 4)) for event in events]


def test_raw_pcm_faster_than_real_time_loses_nothing(start_listen, detector, scene):
    samples = np.tile(scene, 12)
    running = start_listen("-", "--rate", 16_000)
    running.write_input(samples)
    status, lines, messages = running.close_input()
    assert (status, messages) == (0, "")
    assert get_ended_spans(lines) == get_spans(detector.detect(samples, sample_rate=16_000))
    last = lines[-1]
    onset, offset = (datetime.fromisoformat(last[key]) for key in ("onset_clock", "offset_clock"))
    assert onset.tzinfo
    assert (offset - onset).total_seconds() == pytest.approx(last["offset"] - last["onset"], abs=0.002)
    assert "source" not in last


@pytest.mark.parametrize("ending", ["close_input", "terminate"])
def test_resampled_wav_gives_the_events_of_detect_and_no_leak_report(start_listen, detector, scene, ending):
    samples = np.column_stack([scene.repeat(3)] * 3)
    wav = io.BytesIO()
    soundfile.write(wav, samples, 48_000, format="WAVEX")
    expected = get_spans(detector.detect(samples, sample_rate=48_000))
    running = start_listen("-")
    running.write_input(wav.getvalue())
    for _ in expected:
        running.stdout.wait_for('"end"')
    status, lines, messages = getattr(running, ending)()
    assert (status, messages) == (0, "")
    assert get_ended_spans(lines) == expected != []


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_start_is_printed_at_once_and_a_signal_ends_the_event(start_listen, open_event_audio, signal_number):
    running = start_listen("-", "--rate", 16_000, "--name", "hall")
    running.write_input(open_event_audio)
    running.stdout.wait_for('"start"')
    running.process.send_signal(signal_number)
    status, lines, messages = running.wait_for_exit()
    assert (status, messages) == (0, "")
    assert [(line["state"], line["source"]) for line in lines] == [("start", "hall"), ("end", "hall")]


def test_closed_pipe_ends_the_command_quietly(start_listen, scene):
    read_end, write_end = os.pipe()
    running = start_listen("-", "--rate", 22_050, stdout=write_end)
    os.close(write_end)
    os.close(read_end)
    running.write_input(scene[:30_000])
    assert running.wait_for_exit()[2] == ""


def test_full_disk_gets_one_line(start_listen, scene, require):
    require(sys.platform == "linux", "/dev/full")
    descriptor = os.open("/dev/full", os.O_WRONLY)
    running = start_listen("-", "--rate", 22_050, stdout=descriptor)
    os.close(descriptor)
    running.write_input(scene[:30_000])
    status, _, messages = running.close_input()
    assert (status, messages.count("\n")) == (1, 1)
    assert "space" in messages or "full" in messages
    assert "Errno" not in messages


def test_terminal_shows_the_level_and_the_top_scores(scene, model_path):
    controller, terminal = pty.openpty()
    command = [sys.executable, "-m", "tfsed", "listen", "-", "--rate", "16000", "--model", model_path]
    result = subprocess.run(command, input=bytes(scene[8000:16_000]), stdout=subprocess.PIPE, stderr=terminal)
    displayed = os.read(controller, 10_000).decode()
    os.close(controller)
    os.close(terminal)
    assert json.loads(result.stdout.splitlines()[0])["event_label"] == "knock"
    assert "[####" in displayed
    assert " dB " in displayed
    assert "knock 0." in displayed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("door.wav", "tfsed detect"),
        ("file:///door.wav", "rtsp://"),
        ("rtsp://me:s3cret@127.0.0.1/a rtsp://me:s3cret@127.0.0.1/b", "--config"),
        ("rtsp://me:s3cret@127.0.0.1/a --rate 8000", "its own rate"),
        ("--device rtsp://me:s3cret@127.0.0.1/a", "microphone"),
        ("--config rtsp://me:s3cret@127.0.0.1/a", "not a URL"),
        ("--config cameras.toml --labels dog", "--labels"),
        ("--max-clips-mb 5", "--save-clips"),
        ("--name hall --mqtt mqtt://me:s3cret@127.0.0.1/porch", "one name"),
    ],
)
def test_invalid_arguments_get_one_line_without_the_password(refusal, arguments, cause):
    message = refusal("listen", *arguments.split())
    assert cause in message
    assert "s3cret" not in message


@pytest.fixture
def microphone_environment(require, tmp_path, scene):
    """The environment for an ALSA device that plays the scene in stereo, and then a long silence."""
    require(sys.platform == "linux" and find_library("portaudio"), "PortAudio on ALSA")
    with (tmp_path / "in.raw").open("wb") as file:
        file.write(scene.repeat(2))
        file.truncate(1 << 28)
    device = f'type file slave.pcm {{ type null }} file "/dev/null" infile "{tmp_path}/in.raw" format "raw"'
    (tmp_path / ".asoundrc").write_text(f"pcm.fakemic {{ {device} }}")
    return os.environ | {"HOME": str(tmp_path)}


def test_microphone_is_listed_selected_and_processed(start_listen, microphone_environment, events):
    start_listen("--list-devices", env=microphone_environment).stdout.wait_for("fakemic")
    running = start_listen("--device", "fakemic", "--rate", 16_000, env=microphone_environment)
    for _ in events:
        running.stdout.wait_for('"end"')
    status, lines, _ = running.terminate()
    assert status == 0
    assert get_ended_spans(lines)[: len(events)] == get_spans(events)


def test_unknown_microphone_gets_one_line(start_listen, microphone_environment):
    status, _, messages = start_listen(
        "--device", "no such thing", env=microphone_environment
    ).wait_for_exit()
    assert (status, messages.count("\n")) == (1, 1)
    assert "--list-devices" in messages
