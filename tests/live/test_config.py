import json
import os
import shutil
import signal

import numpy as np
import pytest

from tfsed.audio import write_wav
from tfsed.errors import TfsedError
from tfsed.live import load_config

SOURCE = '[sources.porch]\nurl = "rtsp://me:s3cret@127.0.0.1/a"\n'


@pytest.fixture
def write_config(tmp_path, model_path):
    shutil.copy(model_path, tmp_path / "mine.tflite")

    def write(text):
        (tmp_path / "cameras.toml").write_text(f'model = "mine.tflite"\n{text}', encoding="utf-8-sig")
        return tmp_path / "cameras.toml"

    return write


def test_sources_inherit_and_override_the_top_level(write_config, tmp_path):
    top_level = 'labels = ["Ring"]\nmqtt = "mqtt://127.0.0.1"\nsave_clips = "clips"\n'
    hall = (
        '[sources."big hall"]\ndevice = 2\nchannel = 1\nlabels = ["knock"]\nthresholds = { knock = 0.75 }\n'
    )
    config = load_config(write_config(top_level + SOURCE + hall))
    porch, hall = config.listeners
    assert (porch.name, porch.detector.labels, porch.channel) == ("porch", ("ring",), None)
    assert (hall.name, hall.detector.labels, hall.channel) == ("big hall", ("knock",), 1)
    assert hall.detector.spec.decoding[0].threshold == 0.75 != porch.detector.spec.decoding[0].threshold
    assert config.broker.host == "127.0.0.1"
    assert config.clip_store.directory == tmp_path / "clips"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", r"expected 1 to 64 tables such as \[sources.porch\]"),
        (SOURCE + 'lables = ["dog"]', r"\[sources.porch\]: unknown key `lables`; did you mean `labels`\?"),
        (SOURCE + "zzz = 1", "the keys are model, labels"),
        (SOURCE + 'mqtt = "mqtt://127.0.0.1"', "belongs at the top"),
        ('url = "rtsp://me:s3cret@127.0.0.1"', "belongs in a table"),
        (SOURCE.replace("sources", "source"), r"did you mean `sources`\?"),
        (SOURCE.replace("[sources.porch]", "[[sources]]"), r"\[sources.NAME\]"),
        (SOURCE.replace(".porch", ""), "expected a named table"),
        (SOURCE + SOURCE, "not valid TOML.*twice.*line 4"),
        (SOURCE.replace('"', ""), "not valid TOML.*line 3"),
        (SOURCE + 'labels = "knock"', "`labels` must be `array`, got `str`"),
        (SOURCE + 'labels = ["dog"]', r"\[sources.porch\].*dog.*knock, ring, whistle"),
        (SOURCE + "thresholds = { knock = 80 }", r"\[sources.porch\].*80"),
        (SOURCE + 'password_env = "s3cret"', "environment variable that is set"),
        (SOURCE + 'device = "USB"', "either `url`"),
        (SOURCE + 'model = "missing.tflite"', "missing.tflite"),
        ('mqtt = "mqtt://me:s3cret@127.0.0.1/hall"\n' + SOURCE, "must not end in /NAME"),
        ('save_clips = "clips"\nmax_clips_mb = 0\n' + SOURCE, "positive number"),
    ],
    ids=range(18),
)
def test_mistake_is_located_and_explained(write_config, text, expected):
    path = write_config(text)
    with pytest.raises(TfsedError, match=expected) as raised:
        load_config(path)
    assert str(raised.value).startswith(str(path))
    assert "s3cret" not in str(raised.value)


def test_cameras_are_independent_through_server_and_broker_restarts(
    write_config, start_rtsp_server, start_listen, broker, scene, password, tmp_path, free_port
):
    write_wav(tmp_path / "loop.wav", np.tile(scene[:64_000], 60), 16_000)
    porch_server = start_rtsp_server(tmp_path / "loop.wav", "--password", password)
    yard_server = start_rtsp_server(tmp_path / "loop.wav")
    frozen_server = start_rtsp_server(tmp_path / "loop.wav")
    frozen_server.process.send_signal(signal.SIGSTOP)
    path = write_config(f"""
        mqtt = "{broker.url}"
        sources.frozen.url = "rtsp://127.0.0.1:{frozen_server.port}/aac"
        sources.absent.url = "rtsp://127.0.0.1:{free_port}/aac"
        sources.mute.url = "rtsp://127.0.0.1:{yard_server.port}/video"
        [sources.porch]
        url = "rtsp://admin@127.0.0.1:{porch_server.port}/pcmu"
        password_env = "PORCH_PASSWORD"
        labels = ["knock"]
        [sources.yard]
        url = "rtsp://127.0.0.1:{yard_server.port}/aac"
        labels = ["ring", "whistle"]
    """)
    running = start_listen("--config", path, env=os.environ | {"PORCH_PASSWORD": password})
    broker.wait_for("tfsed/porch/sound/knock", "ON")
    sensor = json.loads(broker.wait_for("homeassistant/binary_sensor/tfsed_yard/ring/config"))
    assert sensor["device"] == {"identifiers": ["tfsed_yard"], "name": "tfsed yard"}

    porch_server.kill()
    broker.wait_for("tfsed/porch/status", "offline")
    assert broker.latest["tfsed/porch/sound/knock"] == "OFF"
    porch_server.start()
    broker.wait_for("tfsed/porch/status", "online")
    broker.wait_for("tfsed/yard/event", "whistle")

    broker.kill()
    broker.start()
    broker.wait_for("tfsed/porch/event", "knock")
    broker.wait_for("tfsed/yard/status", "online")
    assert broker.wait_for("tfsed/absent/status") == "offline"

    status, lines, messages = running.terminate()
    assert status == 0
    classes = {(line["source"], line["event_label"]) for line in lines}
    assert classes == {("porch", "knock"), ("yard", "ring"), ("yard", "whistle")}
    assert messages.count("has no audio track") == 1
    assert [line for line in messages.splitlines() if " lost " in line and "porch" not in line] == []
    assert "s3cret" not in f"{messages} {lines} {broker.history}"
    assert "tfsed_yard/knock" not in str(broker.history)
