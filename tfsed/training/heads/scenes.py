"""The scenes that the heads train on: mixed from clips, or cut around reviewed detections."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tfsed.audio import AudioFile, read_mono_blocks
from tfsed.audio.excerpts import cut_clips
from tfsed.data.corpus import AudioCorpus
from tfsed.data.synthesis.mixer import Mixer
from tfsed.data.synthesis.mixing import Mixing
from tfsed.data.synthesis.noise import generate_steady_noise
from tfsed.data.synthesis.signals import apply_speed_eq_reverb, compute_rms, db_to_amplitude, draw_log_uniform
from tfsed.errors import TfsedError
from tfsed.events import Event
from tfsed.models.two_stage import SAMPLE_RATE
from tfsed.review import ReviewedEvent
from tfsed.training.heads.examples import Annotation

Scene = tuple[np.ndarray, Annotation]
MAX_OTHER_SHARE = 0.2  # The shipped negatives supply most sounds to ignore.
CONTEXT_S = (2.0, 4.5)  # that is read before and after a reviewed event's onset
COPIES_PER_DECISION = 24
MAX_DECISION_SCENES = 1800


class Decision(NamedTuple):
    """A reviewed detection, in an excerpt of its recording.

    Attributes:
        samples: Mono, at 16 kHz.
        event: Times are from the start of `samples`.
        is_accepted: Whether the event is present, or else its label was rejected.
        was_error: Whether the model that was reviewed had it wrong.
        source: Identifies the recording.
    """

    samples: np.ndarray
    event: Event
    is_accepted: bool
    was_error: bool
    source: str


def mix_scenes(corpus: AudioCorpus, mixing: Mixing, count: int, seed: int) -> Iterator[Scene]:
    """Yield `count` scenes from a corpus. One with no clips gives only background and distractors."""
    mixer = Mixer(corpus, replace(mixing, other_share=min(mixing.other_share, MAX_OTHER_SHARE)), seed=seed)
    for _ in range(count):
        samples, events = mixer.generate_scene()
        yield samples, Annotation(events)


def load_decisions(accepted: Sequence[ReviewedEvent], rejected: Sequence[ReviewedEvent]) -> list[Decision]:
    """Read the audio around each reviewed event, with one pass over each recording."""
    by_path = defaultdict(list)
    for events, is_accepted in ((accepted, True), (rejected, False)):
        for event in events:
            by_path[event.path].append((event, is_accepted))
    decisions = []
    for path, items in by_path.items():
        spans = [(max(event.onset - CONTEXT_S[0], 0), event.onset + CONTEXT_S[1]) for event, _ in items]
        with AudioFile(path, allow_partial=True) as audio:
            excerpts = dict(cut_clips(read_mono_blocks(audio, SAMPLE_RATE), SAMPLE_RATE, spans))
        for index, (event, is_accepted) in enumerate(items):
            start_s = spans[index][0]
            if len(excerpts.get(index, ())) <= (event.onset - start_s) * SAMPLE_RATE:
                raise TfsedError(f"{path} ends before the reviewed event at {event.onset:g} s")
            shifted = Event(event.label, event.onset - start_s, event.offset - start_s)
            was_error = not is_accepted or event.detected_label != event.label
            decisions.append(Decision(excerpts[index], shifted, is_accepted, was_error, str(path)))
    return decisions


def augment_decisions(decisions: Sequence[Decision], scene_samples: int, seed: int) -> Iterator[Scene]:
    """Yield slightly changed copies of each excerpt. The audio around its event is not labeled."""
    rng = np.random.default_rng(seed)
    copy_count = int(np.clip(MAX_DECISION_SCENES // max(len(decisions), 1), 2, COPIES_PER_DECISION))
    for decision in decisions:
        for _ in range(copy_count):
            speed = draw_log_uniform(rng, 1 / 1.1, 1.1)
            samples, scale = apply_speed_eq_reverb(
                rng, decision.samples, speed=speed, eq_db=rng.uniform(0, 3)
            )
            start_s = max(decision.event.onset * scale - rng.uniform(0.7, 1.7), 0)
            samples = samples[int(start_s * SAMPLE_RATE) :][:scene_samples]
            level = compute_rms(decision.samples) * db_to_amplitude(rng.uniform(-15, 5))
            scene = (
                level
                * db_to_amplitude(rng.uniform(-45, -5))
                * generate_steady_noise(rng, scene_samples, SAMPLE_RATE)
            )
            scene[: len(samples)] += level / compute_rms(samples) * samples
            label, onset, offset, _ = decision.event
            events = [Event(label, onset * scale - start_s, offset * scale - start_s)]
            yield (
                scene,
                Annotation(events, (), False) if decision.is_accepted else Annotation((), events, False),
            )
