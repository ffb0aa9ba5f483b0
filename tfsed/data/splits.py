"""Splitting data by source recording, so that none is in both the training and the validation set."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tfsed.data.corpus import AudioCorpus

VALIDATION_FRACTION = 0.2
MIN_AMBIENCE_S = 15  # A shorter background is a single sound to ignore.


def split_corpus(
    corpus: AudioCorpus, *, seed: int, trained_sources: Collection[str] = ()
) -> tuple[AudioCorpus, AudioCorpus]:
    """Split a corpus, stratified by class and by type of background.

    Args:
        corpus: The audio to split.
        seed: Selects the split.
        trained_sources: Fingerprints that must stay in the training set.

    Returns:
        The training set and the validation set.
    """
    strata: dict[str, Counter[str]] = defaultdict(Counter)
    for clip in corpus.clips:
        strata[clip.source].update([f"class {event.label}" for event in clip.events] or ["no events"])
    for clip in corpus.backgrounds:
        is_ambience = len(clip.samples) >= MIN_AMBIENCE_S * corpus.sample_rate
        strata[clip.source]["ambience" if is_ambience else "sounds"] += 1
    validation_sources = choose_validation_sources(
        strata, fraction=VALIDATION_FRACTION, seed=seed, trained_sources=trained_sources
    )
    return partition_by_source(corpus, validation_sources)


def choose_validation_sources(
    strata: Mapping[str, Counter[str]], *, fraction: float, seed: int, trained_sources: Collection[str]
) -> set[str]:
    """Choose sources that contain about `fraction` of each stratum, and never more than half.

    Args:
        strata: For each source, its number of examples in each stratum, such as a class.
        fraction: The target size of the validation set, from 0 to 1.
        seed: Shuffles the sources.
        trained_sources: Sources that must not be chosen.

    Returns:
        The sources of the validation set.
    """
    totals: Counter[str] = Counter()
    for counts in strata.values():
        totals.update(counts)
    excluded = set(trained_sources)
    shuffled = np.random.default_rng(seed).permutation(sorted(strata)).tolist()
    candidates = [source for source in shuffled if source not in excluded]

    chosen: set[str] = set()
    chosen_counts: Counter[str] = Counter()
    for stratum in sorted(totals, key=totals.__getitem__):  # The rarest has the fewest candidates.
        for source in candidates:
            if chosen_counts[stratum] >= max(1, round(fraction * totals[stratum])):
                break
            counts = strata[source]
            if (
                stratum in counts
                and source not in chosen
                and all(2 * (chosen_counts[key] + counts[key]) <= totals[key] for key in counts)
            ):
                chosen.add(source)
                chosen_counts += counts
    return chosen


def partition_by_source(data: Any, validation_sources: set[str]) -> tuple[Any, Any]:
    """Divide the `clips` and `backgrounds` of a dataclass between two copies of it.

    Args:
        data: An `AudioCorpus` or a `Clips`.
        validation_sources: The sources that go to the second copy.

    Returns:
        The training set and the validation set, both of the type of `data`.
    """

    def select_clips(clips: list, is_validation: bool) -> list:
        return [clip for clip in clips if (clip.source in validation_sources) == is_validation]

    training_set, validation_set = (
        replace(
            data,
            clips=select_clips(data.clips, is_validation),
            backgrounds=select_clips(data.backgrounds, is_validation),
        )
        for is_validation in (False, True)
    )
    return training_set, validation_set
