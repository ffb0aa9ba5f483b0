"""Energy segmentation: the onsets and offsets of sounds in a clip that has no timed labels."""

import numpy as np

from tfsed.data.synthesis.signals import db_to_amplitude

BLOCK_S = 0.005  # the time resolution
SMOOTHING_BLOCKS = 9
SILENCE_DB = 55  # Blocks this far below the peak are silence.
MIN_PEAK_TO_FLOOR_DB = 18  # A floor nearer to the peak is part of a steady sound, and not noise.
FLOOR_MARGIN_DB = 5
MIN_NOISE_S = 0.4  # A shorter run near the floor can be a quiet part of the sound.
FAINT_SPAN_DB = 20  # Spans that stay this far below the peak are discarded.
MAX_SOUND_GAP_S = 1.5
LOUD_RANGE_DB = 25
MAX_LOUD_GAP_S = 0.3

Span = tuple[float, float]  # onset and offset, in seconds


def find_sound_spans(samples: np.ndarray, sample_rate: int) -> list[Span]:
    """Locate the sounds in a clip, excluding the silence or steady noise around them.

    Args:
        samples: Mono audio, shape (samples,), not empty.
        sample_rate: In Hz.

    Returns:
        A span for each sound. A gap longer than `MAX_SOUND_GAP_S` separates two. Digital silence has none.
    """
    blocks = _split_into_blocks(samples, sample_rate, pad_value=samples[-1])
    dc_offset = np.median(blocks.mean(axis=1))
    energy = np.square(blocks - dc_offset).mean(axis=1)
    is_active = _is_near_peak(energy, SILENCE_DB) & (energy > 1e-12)
    if not is_active.any():
        return []
    smoothed = np.convolve(energy, np.full(SMOOTHING_BLOCKS, 1 / SMOOTHING_BLOCKS))
    smoothed = smoothed[SMOOTHING_BLOCKS // 2 :][: len(energy)]
    noise_floor = np.percentile(smoothed[is_active], 10)
    if smoothed.max() > noise_floor * db_to_amplitude(MIN_PEAK_TO_FLOOR_DB) ** 2:
        is_near_floor = smoothed < noise_floor * db_to_amplitude(FLOOR_MARGIN_DB) ** 2
        for start, end in _find_runs(is_near_floor, max_gap_s=0):
            if end - start >= MIN_NOISE_S / BLOCK_S:
                is_active[start:end] = False
    is_loud = _is_near_peak(smoothed, FAINT_SPAN_DB)
    runs = [run for run in _find_runs(is_active, max_gap_s=MAX_SOUND_GAP_S) if is_loud[slice(*run)].any()]
    return _convert_to_spans(runs, len(samples), sample_rate)


def find_loud_spans(samples: np.ndarray, sample_rate: int) -> list[Span]:
    """Locate the audio within `LOUD_RANGE_DB` of the peak, with no estimate of the noise floor.

    Args:
        samples: Mono audio, shape (samples,).
        sample_rate: In Hz.

    Returns:
        The spans. A gap longer than `MAX_LOUD_GAP_S` separates two.
    """
    energy = _split_into_blocks(samples, sample_rate, pad_value=0).var(axis=1)
    runs = _find_runs(_is_near_peak(energy, LOUD_RANGE_DB), max_gap_s=MAX_LOUD_GAP_S)
    return _convert_to_spans(runs, len(samples), sample_rate)


def _get_block_size(sample_rate: int) -> int:
    return max(1, round(BLOCK_S * sample_rate))


def _split_into_blocks(samples: np.ndarray, sample_rate: int, *, pad_value: float) -> np.ndarray:
    block_size = _get_block_size(sample_rate)
    padded = np.pad(samples, (0, -len(samples) % block_size), constant_values=pad_value)
    return padded.reshape(-1, block_size)


def _is_near_peak(energy: np.ndarray, range_db: float) -> np.ndarray:
    return energy > energy.max(initial=0) * db_to_amplitude(-range_db) ** 2


def _find_runs(flags: np.ndarray, *, max_gap_s: float) -> list[tuple[int, int]]:
    """Return the start and end index of each run of true blocks, merged across short gaps."""
    indices = np.flatnonzero(flags)
    runs = np.split(indices, np.flatnonzero(np.diff(indices) > round(max_gap_s / BLOCK_S) + 1) + 1)
    return [(int(run[0]), int(run[-1]) + 1) for run in runs if len(run)]


def _convert_to_spans(runs: list[tuple[int, int]], sample_count: int, sample_rate: int) -> list[Span]:
    size = _get_block_size(sample_rate)
    return [(start * size / sample_rate, min(end * size, sample_count) / sample_rate) for start, end in runs]
