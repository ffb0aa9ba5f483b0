"""tfsed and YAMNet on samples in memory. `speed.py` runs it as a script to measure peak memory.

python benchmarks/processors.py RECORDING CHUNK_SAMPLES yamnet|gated|MODEL
"""

import sys
from collections.abc import Callable

import numpy as np
from yamnet_detect import SAMPLE_RATE, Yamnet

from tfsed import Detector
from tfsed.audio import read_audio

GATE_DB = 3

Processor = Callable[[np.ndarray], list]


def create_processor(name: str, chunk_samples: int) -> Processor:
    """Return a function that runs a model on one recording. `chunk_samples=0` gives it the whole array."""

    def push_chunks(push: Processor, samples: np.ndarray) -> list:
        size = chunk_samples or len(samples)
        return [
            item for start in range(0, len(samples), size) for item in push(samples[start : start + size])
        ]

    if name in ("yamnet", "gated"):
        yamnet = Yamnet(GATE_DB if name == "gated" else None)

        def run_yamnet(samples: np.ndarray) -> list:
            yamnet.reset()
            return push_chunks(yamnet.push, samples)

        return run_yamnet
    detector = Detector(name)
    if chunk_samples:
        return lambda samples: push_chunks(detector.stream(sample_rate=SAMPLE_RATE).push, samples)
    return lambda samples: detector.detect(samples, sample_rate=SAMPLE_RATE)


if __name__ == "__main__":
    create_processor(sys.argv[3], int(sys.argv[2]))(read_audio(sys.argv[1], SAMPLE_RATE)[0])
