"""Choosing the frame length and the mixing settings from a corpus."""

from dataclasses import replace
from typing import Any

import numpy as np

from tfsed.data.corpus import AudioCorpus
from tfsed.data.synthesis.mixing import Mixing
from tfsed.model_file.spec import get_max_frame_samples

FRAMES_PER_SCENE = 80
MAX_EXCLUSIVE_OVERLAP_FRACTION = 0.05  # With more overlapped events, a model reports several at a time.
MIN_FRAMES_PER_EVENT = 3  # in the median event of the shortest class
BRIEF_EVENT_S = 0.25
STEADY_EVENT_S = 4.0


def compute_median_durations(corpus: AudioCorpus) -> list[float]:
    """Return each class's median event duration in seconds, in the order of `corpus.labels`."""
    return [
        float(np.median([event.offset - event.onset for _, event in class_examples]))
        for class_examples in corpus.examples.values()
    ]


def choose_frame_samples(corpus: AudioCorpus) -> int:
    """Return the frame length in samples. Only strong labels need frames shorter than the events."""
    shortest_s = min(compute_median_durations(corpus)) if corpus.has_strong_labels else np.inf
    return get_max_frame_samples(corpus.sample_rate, shortest_s / MIN_FRAMES_PER_EVENT)


def has_overlaps(corpus: AudioCorpus) -> bool:
    """Return whether enough events overlap to need a model that scores each class independently."""
    return corpus.overlap_fraction > MAX_EXCLUSIVE_OVERLAP_FRACTION


def choose_mixing(corpus: AudioCorpus, frame_samples: int, *, overlapping: bool) -> Mixing:
    """Choose the mixing settings that suit a corpus.

    Args:
        corpus: The audio to mix.
        frame_samples: The model's frame length. A scene has `FRAMES_PER_SCENE` frames.
        overlapping: Whether sounds in a scene may overlap.

    Returns:
        The settings.
    """
    durations = compute_median_durations(corpus)
    scene_s = FRAMES_PER_SCENE * frame_samples / corpus.sample_rate
    gap_s = (0.03 * scene_s, 0.3 * scene_s)
    mixing = Mixing(scene_s=scene_s, gap_s=gap_s, overlap_share=0.4 if overlapping else 0.0)
    if max(durations) >= STEADY_EVENT_S:
        # Rain or an engine resembles the generated noise, and can fill a whole recording.
        mixing = replace(
            mixing, excerpt_share=0.5, snr_db=(5, 20, 40), background_dbfs=(-100, -45), texture_share=0.1
        )
    if not corpus.has_strong_labels:
        return mixing
    mixing = replace(mixing, excerpt_share=0.5)
    if corpus.is_noisy:
        # An extracted sound includes its recording's noise, whose edges would reveal the onset and offset.
        mixing = replace(mixing, excerpt_share=0.9, room_share=0.1)
    if overlapping:
        # Extracted sounds already have noise and reverb, and they mask one another.
        mixing = replace(mixing, excerpt_share=0.3, snr_db=(0, 15, 30), room_share=0.2, other_share=0.3)
    if np.median(durations) < BRIEF_EVENT_S:
        # Syllables differ mostly in pitch and order, and reverb would fill the gaps between them.
        mixing = replace(
            mixing,
            excerpt_share=0.8,
            speed=1.03,
            eq_db=2,
            room_share=0.1,
            splice_share=0,
            blend_share=0,
            tempo=1,
            swell_db=1,
            snr_db=(5, 20, 40),
        )
    return mixing


def adapt_mixing_for_paper(mixing: Mixing, corpus: AudioCorpus) -> Mixing:
    """Return settings for the HiDACT paper's crops of 128 frames. Class directories are still mixed."""
    return replace(mixing, scene_s=2.048, as_recorded=corpus.has_strong_labels)


def adapt_mixing_for_heads(mixing: Mixing, corpus: AudioCorpus, *, overlapping: bool) -> Mixing:
    """Return settings for heads on the pretrained stages. A value that the user has changed is kept.

    Pretraining has supplied the invariance that strong augmentation would, which then only blurs the classes.
    One steady class among others is no reason for quiet backgrounds.
    """
    if not corpus.examples:
        return mixing
    chosen = choose_mixing(corpus, get_max_frame_samples(corpus.sample_rate), overlapping=overlapping)
    changes: dict[str, Any] = {
        "splice_share": 0.1,
        "blend_share": 0.05,
        "speed": 1.08,
        "tempo": 1.15,
        "eq_db": 2,
        "swell_db": 1.5,
    }
    changes = {name: min(value, getattr(chosen, name)) for name, value in changes.items()}
    # With no lead-in, the frozen stage's state is close to that of ambience, so the head needs many examples.
    changes["start_inside_share"] = 0.5
    if not corpus.has_strong_labels and np.median(compute_median_durations(corpus)) < STEADY_EVENT_S:
        defaults = Mixing()
        changes |= {"snr_db": (-3, 3, 25), "excerpt_share": min(chosen.excerpt_share, 0.1)}
        changes |= {"background_dbfs": defaults.background_dbfs, "texture_share": defaults.texture_share}
    return replace(
        mixing,
        **{name: value for name, value in changes.items() if getattr(mixing, name) == getattr(chosen, name)},
    )
