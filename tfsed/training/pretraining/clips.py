"""The clips of a pretraining corpus, and the generated ones that are added to it."""

import zlib
from typing import NamedTuple

import numpy as np

from tfsed.data.synthesis.alarms import ALARM_GENERATORS, SAMPLE_RATE
from tfsed.data.synthesis.noise import NOISE_GENERATORS, generate_steady_noise

VALIDATION_PERCENT = 15  # of the groups
NOISE_LABEL = "generated_noise"
NOISE_DURATION_S = 7
# How many clips of each generated sound are added for each clip of the corpus.
ALARM_RATIO = 0.04
NOISE_RATIO = 0.12


class SourceClip(NamedTuple):
    """Mono samples at 16 kHz. `kind` is event, speech, music or ambience; `group` names the source."""

    samples: np.ndarray
    label: str
    kind: str
    group: str

    @property
    def is_validation(self) -> bool:
        return zlib.crc32(self.group.encode()) % 100 < VALIDATION_PERCENT


def generate_clips(corpus_size: int) -> list[SourceClip]:
    """Generate the alarms, chimes and noise that are added to a corpus of `corpus_size` clips."""
    rng = np.random.default_rng(0)
    clips = [
        SourceClip(generate(rng), label, "event", f"{label}/{index}")
        for label, generate in ALARM_GENERATORS.items()
        for index in range(round(ALARM_RATIO * corpus_size))
    ]
    sample_count = NOISE_DURATION_S * SAMPLE_RATE
    generators = (
        *NOISE_GENERATORS,
        *[generate_steady_noise] * 3,
        lambda rng, length, _: rng.standard_normal(length),
    )
    for index in range(round(NOISE_RATIO * corpus_size)):
        samples = generators[index % len(generators)](rng, sample_count, SAMPLE_RATE)
        clips.append(SourceClip(samples, NOISE_LABEL, "ambience", f"{NOISE_LABEL}/{index}"))
    return clips
