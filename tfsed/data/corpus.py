"""Training audio in memory: labeled clips, backgrounds and impulse responses."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tfsed.data.synthesis.signals import compute_rms, db_to_amplitude
from tfsed.events import Event

MAX_ISOLATED_OVERLAP = 0.1  # fraction of an event's duration; less can be an imprecise label
MIN_CLEAN_SNR_DB = 8  # A clip is noisy if its events are less than this above the rest of it.


def compute_fingerprint(samples: np.ndarray) -> str:
    """Hash audio by content, so that copies of a recording match whatever their file names.

    Model files and checkpoints store these hashes, so the algorithm must not change.

    Args:
        samples: Mono float32 audio, shape (samples,).

    Returns:
        16 hexadecimal digits.
    """
    return hashlib.blake2s(np.round(samples * 1024).tobytes(), digest_size=8).hexdigest()


@dataclass(frozen=True, eq=False)
class Clip:
    """Mono audio with its events.

    Attributes:
        samples: float32, shape (samples,), with full scale at 1.
        events: Times are seconds from the first sample.
        source: The fingerprint of the original recording. A split keeps clips of one source together.
        is_saved_detection: Whether `--save-clips` wrote it, so that the user has sorted it by ear.
    """

    samples: np.ndarray
    events: tuple[Event, ...] = ()
    source: str = ""
    is_saved_detection: bool = False

    def get_events_between(self, start_s: float, end_s: float) -> list[Event]:
        """Return the events cropped to an interval, with times relative to `start_s`."""
        return [
            Event(event.label, max(event.onset, start_s) - start_s, min(event.offset, end_s) - start_s)
            for event in self.events
            if event.onset < end_s and event.offset > start_s
        ]

    @cached_property
    def overlap_durations(self) -> dict[Event, float]:
        """Each event's longest overlap with an event of another class, in seconds."""
        durations = dict.fromkeys(self.events, 0.0)
        active_events: list[Event] = []
        for event in sorted(self.events, key=lambda event: event.onset):
            active_events = [other for other in active_events if other.offset > event.onset]
            for other in active_events:
                if other.label != event.label:
                    overlap_s = min(other.offset, event.offset) - event.onset
                    durations[event] = max(durations[event], overlap_s)
                    durations[other] = max(durations[other], overlap_s)
            active_events.append(event)
        return durations

    def is_noisy(self, sample_rate: int) -> bool:
        """Return whether the events are less than `MIN_CLEAN_SNR_DB` above the rest of the clip."""
        in_event = np.zeros(len(self.samples), bool)
        for event in self.events:
            in_event[int(event.onset * sample_rate) : int(event.offset * sample_rate)] = True
        noise_rms = compute_rms(self.samples[~in_event])
        return compute_rms(self.samples[in_event]) < db_to_amplitude(MIN_CLEAN_SNR_DB) * noise_rms

    def crop(self, start: int, end: int, sample_rate: int) -> "Clip":
        """Return the samples from index `start` up to `end`, with their events."""
        events = self.get_events_between(start / sample_rate, end / sample_rate)
        return Clip(self.samples[start:end], tuple(events), self.source)


Example = tuple[Clip, Event]  # an event, and the clip that contains it


@dataclass(frozen=True)
class AudioCorpus:
    """The audio that scenes are mixed from.

    Attributes:
        sample_rate: Of all the audio, in Hz.
        clips: Recordings with labeled events.
        backgrounds: Ambience and sounds to ignore. They have no events.
        impulse_responses: Measured rooms, each of shape (samples,).
        has_strong_labels: True if label files gave the onsets and offsets. False if energy
            segmentation found them in the clips of class directories.
    """

    sample_rate: int
    clips: list[Clip]
    backgrounds: list[Clip] = field(default_factory=list)
    impulse_responses: list[np.ndarray] = field(default_factory=list)
    has_strong_labels: bool = False

    @cached_property
    def examples(self) -> dict[str, list[Example]]:
        """The examples of each label, sorted by label."""
        examples_by_label = defaultdict(list)
        for clip in self.clips:
            for event in clip.events:
                examples_by_label[event.label].append((clip, event))
        return dict(sorted(examples_by_label.items()))

    @cached_property
    def isolated_examples(self) -> dict[str, list[Example]]:
        """The examples that no other class overlaps, which can be extracted. A list may be empty."""
        return {
            label: [
                (clip, event)
                for clip, event in class_examples
                if clip.overlap_durations[event] <= MAX_ISOLATED_OVERLAP * (event.offset - event.onset)
            ]
            for label, class_examples in self.examples.items()
        }

    @property
    def example_counts(self) -> dict[str, int]:
        """The number of examples of each label."""
        return {label: len(class_examples) for label, class_examples in self.examples.items()}

    @property
    def source_counts(self) -> dict[str, int]:
        """The number of recordings that have each label, or of its examples if the labels are strong."""
        if self.has_strong_labels:
            return self.example_counts
        return {
            label: len({clip.source for clip, _ in examples}) for label, examples in self.examples.items()
        }

    @property
    def overlap_fraction(self) -> float:
        """The fraction of examples that another class overlaps."""
        isolated_count = sum(map(len, self.isolated_examples.values()))
        return 1 - isolated_count / max(sum(self.example_counts.values()), 1)

    @cached_property
    def is_noisy(self) -> bool:
        """Whether most strongly labeled recordings are noisy."""
        if not self.has_strong_labels:
            return False
        flags = [clip.is_noisy(self.sample_rate) for clip in self.clips if clip.events]
        return 2 * sum(flags) > len(flags)

    @property
    def labels(self) -> tuple[str, ...]:
        """The class labels, sorted."""
        return tuple(self.examples)

    @property
    def sources(self) -> set[str]:
        """The fingerprints of all clips and backgrounds."""
        return {clip.source for clip in self.clips + self.backgrounds}
