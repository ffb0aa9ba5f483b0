import json
import os
import re
import shutil
import signal
import subprocess
import sys
from ctypes.util import find_library
from pathlib import Path

import numpy as np
import soxr

from tfsed.audio import write_wav
from tfsed.audio.writer import to_pcm16
from tfsed.data.synthesis.alarms import generate_smoke_alarm
from tfsed.data.synthesis.noise import generate_steady_noise

GUIDE = Path(__file__).parents[1] / "docs" / "guide.md"
# It gives the file's bytes in whatever format is requested. Behind a converting `plug`, it skips samples.
MICROPHONE = 'pcm.!default { type file slave.pcm { type null } file "/dev/null" infile "input.raw" }'


def test_guide_commands_produce_live_events(require, demo_clips, demo_scene, tmp_path):
    require(shutil.which("arecord") and find_library("portaudio"), "arecord and PortAudio")
    ambience = 0.005 * generate_steady_noise(np.random.default_rng(0), 120 * 16_000, 16_000)
    scene, expected_events = demo_scene
    shutil.copytree(demo_clips, tmp_path / "sounds")
    write_wav(tmp_path / "room.wav", ambience, 16_000)
    write_wav(tmp_path / "check.wav", scene, 16_000)
    (tmp_path / ".asoundrc").write_text(MICROPHONE)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    options = {"cwd": tmp_path, "env": os.environ | {"HOME": str(tmp_path), "PATH": path}, "text": True}

    def set_microphone_input(samples, repeat_count, sample_rate, channel_count):
        pcm = to_pcm16(soxr.resample(samples, 16_000, sample_rate)).repeat(channel_count)
        (tmp_path / "input.raw").write_bytes(repeat_count * pcm.tobytes())

    def listen_for_first_start(command, samples):
        set_microphone_input(samples, 20, 44_100, 2)  # PortAudio's default rate for this device
        with subprocess.Popen(
            ["timeout", "60", *command.split()], stdout=subprocess.PIPE, **options
        ) as listener:
            message = json.loads(listener.stdout.readline())
            listener.send_signal(signal.SIGTERM)
            listener.communicate()
        assert (listener.returncode, message["state"]) == (0, "start")
        return message["event_label"]

    lines = "".join(re.findall(r"```sh\n(.*?)```", GUIDE.read_text(), re.DOTALL)).splitlines()
    *commands, listen_command = lines
    home_command = commands.pop(1)
    alarm = np.pad(0.1 * generate_smoke_alarm(np.random.default_rng(1)), 32_000)
    assert listen_for_first_start(home_command, alarm + ambience[: len(alarm)]) == "smoke_alarm"

    set_microphone_input(ambience, 6, 16_000, 1)
    for command in commands:
        result = subprocess.run(command.split(), capture_output=True, **options)
        assert result.returncode == 0, result.stderr
    assert len(list((tmp_path / "clips").glob("*/*.wav"))) == len(expected_events)

    assert listen_for_first_start(listen_command, scene) == expected_events[0].label
