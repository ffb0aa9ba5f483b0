"""Compare the CPU time of the Kotlin library and of a Python stream, on an hour of the example audio."""

import subprocess
import time
from pathlib import Path

import numpy as np

from tfsed import Detector
from tfsed.audio import read_audio

REPOSITORY = Path(__file__).resolve().parents[1]
CHUNK_SAMPLES = (1024, 2048, 32_768)  # one frame, the app's two, and a whole block


def time_kotlin(repeat_count: int) -> list[tuple[float, int]]:
    """Return the CPU seconds and the count of events, for each chunk size."""
    arguments = " ".join(map(str, (repeat_count, *CHUNK_SAMPLES)))
    command: list = [REPOSITORY / ".ci" / "android", "--quiet", ":detector:benchmark", f"--args={arguments}"]
    lines = subprocess.check_output(command, text=True).splitlines()[-len(CHUNK_SAMPLES) :]
    return [(float(seconds), int(count)) for seconds, count in map(str.split, lines)]


def time_python(samples: np.ndarray, repeat_count: int, chunk_size: int) -> tuple[float, int]:
    """Return the CPU seconds and the count of events."""
    detector = Detector()
    stream = detector.stream(sample_rate=detector.sample_rate)
    event_count = 0
    chunks = np.split(samples, range(chunk_size, len(samples), chunk_size))
    start_time = time.thread_time()
    for chunk in repeat_count * chunks:
        event_count += len(stream.push(chunk))
    event_count += len(stream.flush())
    return time.thread_time() - start_time, event_count


def main() -> None:
    samples, sample_rate = read_audio(REPOSITORY / "export" / "example.wav")
    repeat_count = round(3600 * sample_rate / len(samples))
    audio_s = repeat_count * len(samples) / sample_rate
    for chunk_size, kotlin in zip(CHUNK_SAMPLES, time_kotlin(repeat_count), strict=True):
        python = [time_python(samples, repeat_count, chunk_size) for _ in range(2)][-1]
        for language, (cpu_s, event_count) in (("Kotlin", kotlin), ("Python", python)):
            microseconds = 1e6 * cpu_s / audio_s
            print(f"{language}, chunks of {chunk_size}: {microseconds:.0f} µs/s, {event_count} events")


if __name__ == "__main__":
    main()
