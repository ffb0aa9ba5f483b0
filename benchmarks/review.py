"""Time the review page on 100,000 detections over 1,000 recordings, in headless Chromium.

    python benchmarks/review.py [--minutes 60]

The recordings are hard links to one generated file, so they take little space and stay in the page cache.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import psutil
from selenium import webdriver

from tfsed import Event
from tfsed.annotations import write_events
from tfsed.audio import write_wav

RECORDING_COUNT = 1000
EVENTS_PER_RECORDING = 100
DECISION_COUNT = 50
# Resolves, with the time in milliseconds, one frame after the page shows another item than `previous`.
WAIT_FOR_ITEM = """
const [key, done] = arguments;
const item = document.getElementById("item");
const previous = key ? item.dataset.index : undefined;
const start = performance.now();
if (key) document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
(function poll() {
  const isShown = item.dataset.index !== previous;
  requestAnimationFrame(isShown ? () => done(performance.now() - start) : poll);
})();
"""


def write_archive(directory: Path, duration_s: float) -> Path:
    rng = np.random.default_rng(0)
    source = directory / "noise"
    write_wav(source, 0.05 * rng.standard_normal(round(duration_s * 48_000), np.float32), 48_000)
    table = {}
    for index in range(RECORDING_COUNT):
        name = f"{datetime(2024, 5, 1) + timedelta(hours=index):%Y%m%d_%H%M%S}.WAV"
        os.link(source, directory / name)
        onsets = np.sort(rng.uniform(0, duration_s - 2, EVENTS_PER_RECORDING))
        table[name] = [Event(f"class {rng.integers(10)}", onset, onset + 1, rng.random()) for onset in onsets]
    write_events(directory / "found.tsv", table)
    return directory / "found.tsv"


def start_browser() -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for flag in ("--headless", "--disable-background-networking", "--window-size=1280,900"):
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


def measure_cpu_time(process: subprocess.Popen) -> float:
    times = psutil.Process(process.pid).cpu_times()
    return times.user + times.system


def time_review(browser: webdriver.Chrome, table: Path, decision_count: int) -> list[str]:
    """Start a server, open the page, make `decision_count` decisions, and return the lines of a report."""
    command = [sys.executable, "-m", "tfsed", "review", str(table), "--no-browser", "--port", "0"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            listening_s = time.perf_counter() - start
            browser.get(url)
            browser.execute_async_script(WAIT_FOR_ITEM, "")
            first_s = time.perf_counter() - start
            first_cpu_s = measure_cpu_time(server)
            keys = ["ar"[index % 2] for index in range(decision_count)]
            next_ms = [browser.execute_async_script(WAIT_FOR_ITEM, key) for key in keys]
            next_cpu_s = (measure_cpu_time(server) - first_cpu_s) / decision_count
        finally:
            server.kill()
    decisions_path = table.with_suffix(".reviewed.tsv")
    saved_count = len(decisions_path.read_text().splitlines()) - 1
    decisions_path.unlink()
    return [
        f"command to first detection: {first_s:.2f} s, of which {listening_s:.2f} s until the server listens",
        f"key to next detection: median {np.median(next_ms):.0f} ms, maximum {max(next_ms):.0f} ms",
        f"server CPU time: {first_cpu_s:.2f} s for the first, {1000 * next_cpu_s:.0f} ms for each next",
        f"decisions saved: {saved_count} of {decision_count}; load average: {os.getloadavg()[0]:.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--minutes", type=float, default=10, help="each recording's duration (10)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, start_browser() as browser:
        table = write_archive(Path(directory), 60 * options.minutes)
        # A first, unreported run compiles the bytecode, which an installed package has already.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(directory, "bytecode"))
        time_review(browser, table, 1)
        print(*time_review(browser, table, DECISION_COUNT), sep="\n")


if __name__ == "__main__":
    main()
