"""These tests run a conformance model, which never changes, and compare with `Detector.detect`."""

import json
import queue
import runpy
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from tfsed import Detector
from tfsed.audio import read_audio
from tfsed.audio.sources import AudioChunk
from tfsed.audio.writer import to_pcm16
from tfsed.live import Observer

CONFORMANCE = Path(__file__).parents[2] / "export" / "conformance"
servers = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("servers.py"))))


@pytest.fixture(scope="session")
def model_path():
    return CONFORMANCE / "exclusive.tflite"


@pytest.fixture(scope="session")
def detector(model_path):
    return Detector(model_path)


@pytest.fixture(scope="session")
def scene():
    """Seven seconds of int16 at 16 kHz: a knock at 0.5 s, a ring, a whistle, a knock and a whistle."""
    return to_pcm16(read_audio(CONFORMANCE / "scene.wav")[0][: 7 * 16_000])


@pytest.fixture(scope="session")
def events(detector, scene):
    detected_events = detector.detect(scene, sample_rate=16_000)
    assert [event.label for event in detected_events] == ["knock", "ring", "whistle", "knock", "whistle"]
    return detected_events


@pytest.fixture(scope="session")
def open_event_audio(scene):
    """The scene up to the middle of its first knock."""
    return scene[:16_384]


@pytest.fixture(scope="session")
def wait_until():
    def wait(condition):
        deadline = time.monotonic() + servers.TIMEOUT_S
        while not (result := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return result

    return wait


@pytest.fixture
def create_fake_source():
    """Create a source from items: an array at 16 kHz, an exception to raise, or what a source yields."""

    def create(items, *, is_live=False):
        def read_chunks(stop):
            for item in items:
                if isinstance(item, Exception):
                    raise item
                yield AudioChunk(item.reshape(len(item), -1), 16_000) if hasattr(item, "shape") else item

        return SimpleNamespace(description="the fake source", is_live=is_live, read_chunks=read_chunks)

    return create


class RecordingObserver(Observer):
    def __init__(self):
        self.messages = []
        self.statuses = []

    def on_event(self, message):
        self.messages.append(message)

    def on_status(self, is_online):
        self.statuses.append(is_online)

    @property
    def ended_events(self):
        return [message.event for message in self.messages if message.state == "end"]


@pytest.fixture
def observer():
    return RecordingObserver()


class LineReader:
    """A pipe's lines, which a test can wait for with a timeout."""

    def __init__(self, pipe):
        self.lines = []
        self._queue = queue.Queue()
        threading.Thread(target=self._read_pipe, args=[pipe], daemon=True).start()

    def _read_pipe(self, pipe):
        if pipe:
            with pipe:
                for line in pipe:
                    self._queue.put(line.decode())
        self._queue.put(None)

    def __iter__(self):
        while (line := self._queue.get(timeout=servers.TIMEOUT_S)) is not None:
            self.lines.append(line)
            yield line

    def wait_for(self, *texts):
        return next(line for line in self if all(text in line for text in texts))


class ListenProcess:
    def __init__(self, arguments, options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        command = [sys.executable, "-m", "tfsed", "listen", *map(str, arguments)]
        self.process = subprocess.Popen(command, **pipes | options)
        self.stdout = LineReader(self.process.stdout)
        self.stderr = LineReader(self.process.stderr)

    def write_input(self, content):
        self.process.stdin.write(bytes(content))
        self.process.stdin.flush()

    def wait_for_exit(self):
        """Return the exit status, the parsed lines of standard output, and standard error."""
        list(self.stdout)
        list(self.stderr)
        status = self.process.wait(servers.TIMEOUT_S)
        return status, list(map(json.loads, self.stdout.lines)), "".join(self.stderr.lines)

    def close_input(self):
        self.process.stdin.close()
        return self.wait_for_exit()

    def terminate(self):
        self.process.terminate()
        return self.wait_for_exit()


@pytest.fixture
def start_listen(model_path):
    processes = []

    def start(*arguments, **options):
        if "--config" not in arguments:
            arguments = ("--model", model_path, *arguments)
        processes.append(ListenProcess(arguments, options))
        return processes[-1]

    yield start
    for each in processes:
        each.process.kill()
        each.process.wait()


@pytest.fixture(scope="session")
def password():
    return servers.PASSWORD


@pytest.fixture
def free_port():
    return servers.find_free_port()


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """A self-signed certificate for localhost, with its key."""
    path = tmp_path_factory.mktemp("tls") / "localhost.pem"
    command = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    )
    subprocess.run([*command.split(), "-keyout", path, "-out", path], check=True, capture_output=True)
    return path


@pytest.fixture
def broker(require, tmp_path, certificate):
    require(servers.MOSQUITTO, "mosquitto")
    broker = servers.Mosquitto(tmp_path, certificate)
    broker.start()
    yield broker
    broker.kill()


@pytest.fixture(scope="session")
def has_rtsp_server():
    return servers.has_rtsp_server()


@pytest.fixture
def start_rtsp_server(require, has_rtsp_server):
    require(has_rtsp_server, "GStreamer's RTSP server")
    started = []

    def start(recording, *options):
        started.append(servers.RtspServer(recording, *options))
        started[-1].start()
        return started[-1]

    yield start
    for server in started:
        server.kill()
