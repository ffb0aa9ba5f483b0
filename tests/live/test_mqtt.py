import json
import os
import signal
from contextlib import suppress

import pytest

from tfsed.errors import TfsedError
from tfsed.live import Broker, Listener, listen, mqtt
from tfsed.live.topics import to_topic_level

STATUS = "tfsed/hall/status"
DISCOVERY = "homeassistant/binary_sensor/tfsed_hall/{}/config"


@pytest.fixture
def start_hall(broker, start_listen):
    def start(*arguments, **options):
        return start_listen("-", "--rate", 16_000, "--mqtt", f"{broker.url}/hall", *arguments, **options)

    return start


def test_events_and_discovery_survive_a_broker_restart(broker, start_hall, open_event_audio):
    running = start_hall()
    broker.wait_for(STATUS)
    broker.kill()
    running.stderr.wait_for("trying again")
    running.write_input(open_event_audio)
    start = json.loads(running.stdout.wait_for('"start"'))
    running.process.send_signal(signal.SIGSTOP)  # So that the subscriber reconnects first.
    broker.start()
    running.process.send_signal(signal.SIGCONT)

    sensor = json.loads(broker.wait_for(DISCOVERY.format("knock")))
    assert (sensor["name"], sensor["device_class"]) == ("knock", "sound")
    broker.wait_for(sensor["state_topic"], "ON")
    assert json.loads(broker.wait_for("tfsed/hall/event")) == start

    status, lines, messages = running.terminate()
    assert json.loads(broker.wait_for("tfsed/hall/event", '"end"')) == lines[-1]
    broker.wait_for(sensor["state_topic"], "OFF")
    broker.wait_for(sensor["availability_topic"], "offline")
    assert status == 0
    assert "s3cret" not in messages
    assert "not delivered" not in messages


def test_status_is_online_only_between_the_first_audio_and_a_kill(broker, start_listen, scene, password):
    url = f"mqtt://me@127.0.0.1:{broker.port}/hall"
    running = start_listen(
        "-", "--rate", 16_000, "--mqtt", url, env=os.environ | {"TFSED_MQTT_PASSWORD": password}
    )
    broker.wait_for(DISCOVERY.format("whistle"))
    assert [payload for topic, payload in broker.history if topic == STATUS] == ["offline"]
    running.write_input(scene[:1000])
    broker.wait_for(STATUS, "online")
    running.process.kill()
    assert broker.wait_for(STATUS, "offline") == "offline"


def test_will_of_a_dead_session_does_not_mark_its_successor_offline(
    broker, start_hall, scene, open_event_audio
):
    frozen = start_hall()
    frozen.write_input(scene[:1000])
    broker.wait_for(STATUS, "online")
    frozen.process.send_signal(signal.SIGSTOP)  # As after a power cut, its connection stays open.
    running = start_hall()
    running.write_input(open_event_audio)
    broker.wait_for("tfsed/hall/event", '"start"')
    frozen.process.kill()  # The broker would now publish the old session's will.
    frozen.process.wait()
    running.write_input(scene[len(open_event_audio) :])
    broker.wait_for("tfsed/hall/event", "whistle")
    assert broker.latest[STATUS] == "online"


def test_excluded_classes_lose_their_sensors(broker, start_hall, scene, wait_until):
    first = start_hall()
    broker.wait_for(DISCOVERY.format("whistle"), "unique_id")
    first.terminate()
    broker.history.clear()
    running = start_hall("--labels", "ring")
    for label in ("knock", "whistle"):
        wait_until(lambda label=label: (DISCOVERY.format(label), "") in broker.history)
        wait_until(lambda label=label: (f"tfsed/hall/sound/{label}", "") in broker.history)
    running.write_input(scene)
    _, lines, _ = running.close_input()
    assert {line["event_label"] for line in lines} == {"ring"}
    assert dict(broker.history)[DISCOVERY.format("ring")]


def test_sensors_return_after_home_assistant_deletes_the_device(broker, start_hall, wait_until):
    start_hall()
    topic = DISCOVERY.format("whistle")
    sensor = broker.wait_for(topic)
    broker.client.publish(topic, "", retain=True)  # Home Assistant does this for each deleted entity.
    assert wait_until(
        lambda: [payload for name, payload in broker.history if name == topic] == [sensor, "", sensor]
    )


@pytest.mark.parametrize("is_stderr_blocked", [False, True])
def test_blocked_output_delays_neither_mqtt_nor_sigterm(
    broker, start_hall, scene, events, wait_until, is_stderr_blocked
):
    read_end, write_end = os.pipe()
    os.set_blocking(write_end, False)
    with suppress(BlockingIOError):
        while True:
            os.write(write_end, bytes(4096))
    os.set_blocking(write_end, True)
    running = start_hall(
        **dict.fromkeys(["stdout", "stderr"] if is_stderr_blocked else ["stdout"], write_end)
    )
    running.write_input(scene)
    wait_until(lambda: sum(topic == "tfsed/hall/event" for topic, _ in broker.history) == 2 * len(events))
    status, _, messages = running.terminate()
    os.close(read_end)
    os.close(write_end)
    assert status == 0
    assert is_stderr_blocked or f"{2 * len(events)} lines were not written" in messages


@pytest.fixture
def publish_scene(detector, scene, create_fake_source, monkeypatch):
    def publish(url):
        return listen([Listener(detector, create_fake_source([scene]))], broker=Broker.from_url(url))

    return publish


def test_undelivered_messages_are_counted_at_exit(publish_scene, free_port, events, caplog, monkeypatch):
    monkeypatch.setattr(mqtt, "TIMEOUT_S", 0.2)
    monkeypatch.setattr(mqtt, "MAX_PENDING_MESSAGES", 3)
    assert not publish_scene(f"mqtt://127.0.0.1:{free_port}/hall")
    assert "cannot be reached (Connection refused)" in caplog.text
    assert caplog.text.count("newer ones are dropped") == 1
    assert f"{2 * len(events)} messages from hall were not delivered" in caplog.text


def test_wrong_password_is_reported_but_not_shown(broker, start_listen, scene):
    running = start_listen("-", "--rate", 16_000, "--mqtt", f"mqtt://me:s3cret@127.0.0.1:{broker.port}")
    running.write_input(scene)
    status, lines, messages = running.close_input()
    assert (status, len(lines)) == (1, 10)
    assert "refused the connection" in messages
    assert "s3cret" not in messages


def test_certificate_must_be_trusted(broker, publish_scene, certificate, password, caplog, monkeypatch):
    monkeypatch.setenv("TFSED_MQTT_PASSWORD", password)
    url = f"mqtts://me@localhost:{broker.tls_port}/hall"
    with monkeypatch.context() as patch:
        patch.setattr(mqtt, "TIMEOUT_S", 1)
        assert not publish_scene(url)
    assert "certificate that is not trusted (self-signed certificate)" in caplog.text
    assert "cannot be reached" not in caplog.text
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert publish_scene(url)
    assert "whistle" in broker.wait_for("tfsed/hall/event", "whistle")


@pytest.mark.parametrize(
    "url", ["me:s3cret@127.0.0.1", "mqtt://me:s3cret", "mqtt://me:s3cret@127.0.0.1:99999"]
)
def test_invalid_url_is_not_echoed(url):
    with pytest.raises(TfsedError) as raised:
        Broker.from_url(url)
    assert "s3cret" not in str(raised.value)


def test_broker_url_is_parsed():
    broker = Broker.from_url("mqtts://me:s3cret%21@[::1]/hall")
    assert broker == Broker("::1", 8883, True, "hall", "me", "s3cret!")
    assert "s3cret" not in repr(broker)


def test_topic_levels_are_distinct_and_have_no_wildcards():
    levels = {to_topic_level(label) for label in ["a/b", "a+b", "a#b", "a_b"]}
    assert len(levels) == 4
    assert not set("/+#") & set("".join(levels))
