"""Choosing the lowest sample rate that preserves every class."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from tfsed.audio import AudioFile, read_mono_blocks
from tfsed.data.manifest import Labels, get_label_names
from tfsed.events import Event

SAMPLE_RATES = (16_000, 32_000, 48_000, 96_000, 192_000, 384_000)
NARROWBAND_RATE = 8_000
MIN_WIDEBAND_RATE = 12_000
MIN_RETAINED_ENERGY = 0.1  # the fraction that each class's median example must retain
RUMBLE_CUTOFF_HZ = 200
FFT_SIZE = 1024
MAX_FILES_PER_CLASS = 8
MAX_EXCERPT_S = 30


def choose_sample_rate(files: list[tuple[Path, Labels]]) -> int:
    """Choose a model's sample rate from the spectra of a few examples of each class.

    Args:
        files: A manifest's recordings with their labels.

    Returns:
        The rate in Hz: 8,000 if all examined files are narrowband, and otherwise the lowest of
        `SAMPLE_RATES` that retains `MIN_RETAINED_ENERGY` of every class.
    """
    retained_energy: dict[str, list[np.ndarray]] = defaultdict(list)
    source_rates = []
    for path, labels in files:
        if isinstance(labels, list):
            events = labels
        else:
            events = [Event(label, 0, MAX_EXCERPT_S) for label in get_label_names(labels)]
        selected = {
            event.label: event for event in events if len(retained_energy[event.label]) < MAX_FILES_PER_CLASS
        }
        if selected:
            with AudioFile(path) as audio:
                source_rates.append(audio.sample_rate)
                for label, excerpt in _read_excerpts(audio, list(selected.values())).items():
                    retained_energy[label].append(_compute_retained_energy(excerpt, audio.sample_rate))
    if max(source_rates) < MIN_WIDEBAND_RATE:
        return NARROWBAND_RATE
    class_medians = [np.median(fractions, axis=0) for fractions in retained_energy.values() if fractions]
    insufficient_count = int(np.sum(np.min(class_medians, axis=0) < MIN_RETAINED_ENERGY))
    return SAMPLE_RATES[min(insufficient_count, len(SAMPLE_RATES) - 1)]


def _read_excerpts(audio: AudioFile, events: list[Event]) -> dict[str, np.ndarray]:
    """Return the first `MAX_EXCERPT_S` of each event, by label."""
    spans = {
        label: (int(onset * audio.sample_rate), int(min(offset, onset + MAX_EXCERPT_S) * audio.sample_rate))
        for label, onset, offset, _ in events
    }
    blocks_by_label: dict[str, list[np.ndarray]] = {label: [np.empty(0)] for label in spans}
    position = 0
    for block in read_mono_blocks(audio):
        for label, (start, end) in spans.items():
            blocks_by_label[label].append(block[max(start - position, 0) : max(end - position, 0)].copy())
        position += len(block)
        if position >= max(end for _, end in spans.values()):
            break
    return {label: np.concatenate(blocks) for label, blocks in blocks_by_label.items()}


def _compute_retained_energy(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """Return, for each of `SAMPLE_RATES`, the fraction of energy below its Nyquist frequency."""
    padded = np.pad(samples, (0, FFT_SIZE - len(samples) % FFT_SIZE))
    windows = padded.reshape(-1, FFT_SIZE) * np.hanning(FFT_SIZE)
    energy = np.square(np.abs(np.fft.rfft(windows))).sum(axis=0)
    frequencies = np.fft.rfftfreq(FFT_SIZE, 1 / sample_rate)
    cumulative_energy = np.cumsum(energy * (frequencies > RUMBLE_CUTOFF_HZ)) + 1e-30
    return np.interp(np.array(SAMPLE_RATES) / 2, frequencies, cumulative_energy / cumulative_energy[-1])
