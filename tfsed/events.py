"""Events, and the comparison of their labels."""

import unicodedata
from collections.abc import Container, Iterable
from typing import NamedTuple


class Event(NamedTuple):
    """One occurrence of a sound.

    Attributes:
        label: The class name.
        onset: The start, in seconds from the start of the audio.
        offset: The end, in seconds from the start of the audio.
        score: The confidence, from 0 to 1.
    """

    label: str
    onset: float
    offset: float
    score: float = 1.0


def sort_events(events: Iterable[Event]) -> list[Event]:
    """Return the events sorted by onset, and then by label."""
    return sorted(events, key=lambda event: (event.onset, event.label))


def select_events(events: Iterable[Event], labels: Container[str]) -> list[Event]:
    """Return the events whose label is in `labels`."""
    return [event for event in events if event.label in labels]


def get_label_key(label: str) -> str:
    """Return a key that ignores letter case, surrounding white space and the Unicode normal form.

    A single letter keeps its case, since `a` and `A` are different syllables in birdsong labels.
    """
    label = unicodedata.normalize("NFC", label.strip())
    return label.casefold() if len(label) > 1 else label


class LabelNormalizer(dict[str, str]):
    """Maps each label to the first spelling of it that was looked up."""

    def __init__(self) -> None:
        self._spelling_by_key: dict[str, str] = {}

    def __missing__(self, label: str) -> str:
        spelling = unicodedata.normalize("NFC", label.strip())
        self[label] = self._spelling_by_key.setdefault(get_label_key(label), spelling)
        return self[label]

    def normalize_events(self, events: Iterable[Event]) -> list[Event]:
        """Return the events with normalized labels."""
        return [
            event if self[event.label] == event.label else event._replace(label=self[event.label])
            for event in events
        ]
