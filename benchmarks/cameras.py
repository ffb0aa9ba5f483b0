"""A soak test: eight RTSP cameras in one process, with MQTT, saved clips and faults.

python benchmarks/cameras.py [--minutes 5] [--model MODEL]

It needs GStreamer's RTSP server and mosquitto. The listeners' JSON output is never read. In every minute,
one server is killed, one is frozen past the timeout, one is frozen for 3 s, and the broker is killed.
It exits with 1 if a camera lost audio while connected, did not reconnect, or if memory grew.
"""

import argparse
import os
import runpy
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil

from tfsed import Detector
from tfsed.audio import read_audio, write_wav
from tfsed.audio.sources import NetworkStream, ReconnectingSource
from tfsed.live import Broker, ClipStore, Listener, Observer, listen
from tfsed.live.printer import EventPrinter

REPOSITORY = Path(__file__).parents[1]
SERVERS = runpy.run_path(str(REPOSITORY / "tests" / "live" / "servers.py"))
PERIOD_S = 4
MAX_GROWTH_MB = 5
MAX_LAG_S = 3
CAMERAS = {
    "steady": ["pcmu", "aac"],
    "paused": ["pcma", "aac"],
    "killed": ["pcmu", "aac"],
    "frozen": ["pcma", "aac"],
}


class AudioAuditor(Observer):
    """Counts one camera's audio. The recording repeats, so a lost G.711 sample breaks its periodicity."""

    def __init__(self, is_lossless: bool) -> None:
        self.connection_count = 0
        self.event_count = 0
        self.received_s = 0.0
        self.outage_s = 0.0
        self.lost_s = 0.0
        self.mismatch_count = 0 if is_lossless else None
        self._end_s = 0.0
        self._sample_count = 0  # In this connection.
        self._period = np.zeros(PERIOD_S * 8000, np.float32)

    def is_intact(self, duration_s: float) -> bool:
        is_current = self.received_s + self.outage_s > duration_s - MAX_LAG_S
        return is_current and not self.lost_s and not self.mismatch_count

    def on_status(self, is_online):
        self.connection_count += is_online
        self._sample_count = 0

    def on_event(self, message):
        self.event_count += message.state == "end"

    def on_audio(self, chunk, stream):
        if self._sample_count:
            self.lost_s += chunk.start_s - self._end_s
        else:
            self.outage_s += chunk.start_s - self._end_s
        self._end_s = chunk.end_s
        self.received_s += chunk.end_s - chunk.start_s
        if self.mismatch_count is not None:
            indices = (self._sample_count + np.arange(len(chunk.samples))) % len(self._period)
            if self._sample_count > 2 * len(self._period):
                self.mismatch_count += int((self._period[indices] != chunk.samples[:, 0]).sum())
            self._period[indices] = chunk.samples[:, 0]
        self._sample_count += len(chunk.samples)


def run_minute(servers: dict, broker) -> None:
    start_time = time.monotonic()
    schedule = [
        (5, servers["killed"].kill),
        (10, servers["killed"].start),
        (12, lambda: servers["frozen"].process.send_signal(signal.SIGSTOP)),
        (27, lambda: servers["frozen"].process.send_signal(signal.SIGCONT)),
        (30, lambda: servers["paused"].process.send_signal(signal.SIGSTOP)),
        (33, lambda: servers["paused"].process.send_signal(signal.SIGCONT)),
        (38, broker.kill),
        (43, broker.start),
        (60, broker.history.clear),
    ]
    for time_s, action in schedule:
        time.sleep(max(start_time + time_s - time.monotonic(), 0))
        action()


def run_soak(directory: Path, servers: dict, broker, options: argparse.Namespace) -> bool:
    listeners = [
        Listener(
            Detector(options.model),
            ReconnectingSource(NetworkStream(f"rtsp://127.0.0.1:{servers[fault].port}/{codec}")),
            name=f"{fault}-{codec}",
            observers=[AudioAuditor(is_lossless=codec != "aac")],
        )
        for fault, codecs in CAMERAS.items()
        for codec in codecs
    ]
    stop = threading.Event()
    unread_output = os.fdopen(os.pipe()[1], "w")
    outputs = {"broker": Broker.from_url(broker.url), "clip_store": ClipStore(directory / "clips", max_mb=5)}
    thread = threading.Thread(
        target=listen, args=[listeners, [EventPrinter(unread_output)]], kwargs=outputs | {"stop": stop}
    )
    start_cpu_s = time.process_time()
    thread.start()
    memory_mb = []
    try:
        for _ in range(options.minutes):
            run_minute(servers, broker)
            memory_mb.append(psutil.Process().memory_info().rss / 1e6)
    finally:
        stop.set()
        thread.join()

    print(
        "| Camera | Connections | Audio, s | Outages, s | Lost while connected, s | Wrong samples | Events |"
    )
    print("| --- " * 7 + "|")
    auditors = [listener.observers[0] for listener in listeners]
    for listener, auditor in zip(listeners, auditors, strict=True):
        print(
            f"| {listener.name} | {auditor.connection_count} | {auditor.received_s:.1f} "
            f"| {auditor.outage_s:.1f} | {auditor.lost_s:.2f} "
            f"| {'-' if auditor.mismatch_count is None else auditor.mismatch_count} | {auditor.event_count} |"
        )
    print("Resident memory after each minute, MB:", *(f"{value:.1f}" for value in memory_mb))
    print(f"CPU: {(time.process_time() - start_cpu_s) / (60 * options.minutes):.1%} of one core")
    print(f"Clips: {sum(path.stat().st_size for path in directory.glob('clips/*/*.wav')) / 1e6:.1f} of 5 MB")
    is_intact = all(auditor.is_intact(60 * options.minutes) for auditor in auditors)
    return is_intact and memory_mb[-1] - memory_mb[len(memory_mb) // 2] < MAX_GROWTH_MB


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--minutes", type=int, default=5)
    parser.add_argument("--model")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        period = read_audio(REPOSITORY / "export" / "example.wav", 16_000)[0][: PERIOD_S * 16_000]
        write_wav(directory / "loop.wav", np.tile(period, (options.minutes + 1) * 60 // PERIOD_S), 16_000)
        servers = {fault: SERVERS["RtspServer"](directory / "loop.wav") for fault in CAMERAS}
        broker = SERVERS["Mosquitto"](directory)
        for server in [*servers.values(), broker]:
            server.start()
        try:
            return 0 if run_soak(directory, servers, broker, options) else 1
        finally:
            for server in [*servers.values(), broker]:
                server.kill()


if __name__ == "__main__":
    sys.exit(main())
