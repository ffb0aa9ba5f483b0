"""The bundled model's accuracy on quieter and on stereo audio, and its delay in reporting an event's start.

    python benchmarks/everyday.py SCENES

SCENES holds 16 kHz WAV files and their events.tsv.
"""

import sys
from pathlib import Path

import numpy as np
import soxr

from tfsed import Detector, Event
from tfsed.annotations import read_events
from tfsed.audio import read_audio
from tfsed.audio.writer import to_pcm16
from tfsed.scoring import evaluate

SAMPLE_RATE = 16_000
CHUNK_SAMPLES = 320
CONDITIONS = {  # The sample rate, and the conversion of the original samples.
    "as recorded": (SAMPLE_RATE, lambda samples: samples),
    "20 dB quieter": (SAMPLE_RATE, lambda samples: samples / 10),
    "48 kHz stereo": (48_000, lambda samples: soxr.resample(np.c_[samples, samples], SAMPLE_RATE, 48_000)),
}


def measure_start_delays(detector: Detector, samples: np.ndarray) -> tuple[list[float], int]:
    """Return the seconds from each event's onset until it was reported, and the count of canceled starts."""
    stream = detector.stream(sample_rate=SAMPLE_RATE)
    delays: dict[tuple[str, float], float] = {}  # by label and onset
    events: list[Event] = []
    for start in range(0, len(samples), CHUNK_SAMPLES):
        events += stream.push(samples[start : start + CHUNK_SAMPLES])
        for event in stream.active + events:
            delays.setdefault((event.label, event.onset), stream.duration_s - event.onset)
    events += stream.flush()
    event_delays = [
        delays.pop((event.label, event.onset), stream.duration_s - event.onset) for event in events
    ]
    return event_delays, len(delays)


def main(directory: Path) -> None:
    detector = Detector()
    reference = read_events(directory / "events.tsv")
    recordings = {name: read_audio(directory / name)[0] for name in reference}
    for title, (sample_rate, convert_samples) in CONDITIONS.items():
        detected = {
            name: detector.detect(to_pcm16(convert_samples(samples)), sample_rate=sample_rate)
            for name, samples in recordings.items()
        }
        print(f"{title}: onset F1 {evaluate(reference, detected).overall['onset_f1']:.3f}")

    results = [measure_start_delays(detector, samples) for samples in recordings.values()]
    delays = np.concatenate([event_delays for event_delays, _ in results])
    print(f"start: median {np.median(delays):.2f} s, {np.mean(delays <= 0.5):.0%} within 0.5 s")
    print(f"{len(delays)} events, and {sum(count for _, count in results)} canceled starts")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
