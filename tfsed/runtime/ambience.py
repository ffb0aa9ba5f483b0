"""Measuring how much recorded ambience is evidence of a false-alarm rate. Silence and repeats are not."""

from collections.abc import Iterable, Iterator

import numpy as np

WINDOW_S = 0.25
WINDOWS_PER_SEGMENT = 8
SILENCE_DEVIATION = 2.0**-15  # one step of 16-bit audio (-90 dBFS); dither stays below it
FINGERPRINT_SAMPLES = 256


class AmbienceMeter:
    """Divides the duration of recordings into unique, silent and repeated audio.

    A window is silent if its standard deviation is below `SILENCE_DEVIATION`, which covers any constant
    value. Every other window has a fingerprint: a hash of the samples from its maximum on. That position
    depends on the content, so a repeat at any offset shares most fingerprints with its original. A segment
    is repeated if any of its fingerprints has occurred before.

    Attributes:
        unique_s: The seconds that are neither silent nor repeated.
        silent_s: The seconds of silence or of a constant value.
        repeated_s: The seconds that repeat earlier audio sample for sample.
    """

    def __init__(self) -> None:
        self.unique_s = 0.0
        self.silent_s = 0.0
        self.repeated_s = 0.0
        self._fingerprints: set[int] = set()

    def add_recording(self, blocks: Iterable[np.ndarray], sample_rate: int) -> None:
        """Add a recording to the totals.

        Args:
            blocks: Its float32 mono samples. They must not be resampled, which makes repeats inexact.
            sample_rate: Its sample rate in Hz.
        """
        window_size = round(WINDOW_S * sample_rate)
        for segment in _rechunk(blocks, WINDOWS_PER_SEGMENT * window_size):
            fingerprints = set()
            audible_samples = 0
            for start in range(0, len(segment), window_size):
                window = segment[start : start + window_size]
                if window.std() >= SILENCE_DEVIATION:
                    audible_samples += len(window)
                    anchor = min(start + int(window.argmax()), max(len(segment) - FINGERPRINT_SAMPLES, 0))
                    fingerprints.add(hash(segment[anchor : anchor + FINGERPRINT_SAMPLES].tobytes()))
            self.silent_s += (len(segment) - audible_samples) / sample_rate
            if self._fingerprints.isdisjoint(fingerprints):
                self.unique_s += audible_samples / sample_rate
            else:
                self.repeated_s += audible_samples / sample_rate
            self._fingerprints |= fingerprints


def _rechunk(blocks: Iterable[np.ndarray], size: int) -> Iterator[np.ndarray]:
    """Yield the samples of `blocks` in arrays of `size`. The last one may be shorter."""
    pending = np.empty(0, np.float32)
    for block in blocks:
        pending = np.concatenate([pending, block])
        while len(pending) >= size:
            yield pending[:size]
            pending = pending[size:]
    if len(pending):
        yield pending
