"""Real servers on loopback, which tests and benchmarks start and kill."""

import os
import queue
import shutil
import socket
import subprocess
import threading
import time
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

TIMEOUT_S = 60
PASSWORD = "s3cret@#/:word+%41"
MOSQUITTO = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin")
RTSP_SERVER = ["/usr/bin/python3", Path(__file__).with_name("rtsp_server.py")]


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def has_rtsp_server():
    return (
        Path(RTSP_SERVER[0]).exists()
        and not subprocess.run([*RTSP_SERVER, "-h"], capture_output=True).returncode
    )


class RtspServer:
    """GStreamer's server. It keeps its port when it is restarted."""

    def __init__(self, recording, *options):
        self.port = 0
        self._arguments = [recording, *options]

    def start(self):
        command = [*RTSP_SERVER, str(self.port), *self._arguments]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        with self.process.stdout as output:
            self.port = int(output.readline())

    def kill(self):
        self.process.kill()
        self.process.wait()


class Mosquitto:
    """A broker without persistence, and a client that subscribes to every topic."""

    def __init__(self, directory, certificate=None):
        self.port = find_free_port()
        self.tls_port = find_free_port()
        self.url = f"mqtt://me:{PASSWORD.replace('%', '%25')}@127.0.0.1:{self.port}"
        self.history = []
        subprocess.run(["mosquitto_passwd", "-c", "-b", directory / "passwords", "me", PASSWORD], check=True)
        settings = f"password_file {directory}/passwords\nuser root\nlistener {self.port} 127.0.0.1\n"
        if certificate:
            settings += f"listener {self.tls_port} 127.0.0.1\ncertfile {certificate}\nkeyfile {certificate}\n"
        (directory / "mosquitto.conf").write_text(settings)
        self._command = [MOSQUITTO, "-c", directory / "mosquitto.conf"]

    def start(self):
        self._process = subprocess.Popen(self._command, stderr=subprocess.DEVNULL)
        self._messages = queue.Queue()
        self.latest = {}
        self.client = client = Client(CallbackAPIVersion.VERSION2)
        client.username_pw_set("me", PASSWORD)
        client.on_message = self._on_message
        client.on_connect = lambda *_: client.subscribe("#")
        subscribed = threading.Event()
        client.on_subscribe = lambda *_: subscribed.set()
        for _ in range(5000):
            try:
                client.connect("127.0.0.1", self.port)
                break
            except ConnectionRefusedError:
                time.sleep(0.01)
        client.loop_start()
        assert subscribed.wait(TIMEOUT_S)

    def kill(self):
        self.client.disconnect()
        self.client.loop_stop()
        self._process.kill()
        self._process.wait()

    def wait_for(self, topic, text=""):
        """Return the topic's latest payload, once it contains `text`."""
        while topic not in self.latest or text not in self.latest[topic]:
            received_topic, payload = self._messages.get(timeout=TIMEOUT_S)
            self.latest[received_topic] = payload
        return self.latest[topic]

    def _on_message(self, _client, _data, message):
        self.history.append((message.topic, message.payload.decode()))
        self._messages.put(self.history[-1])
