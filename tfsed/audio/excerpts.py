"""Cuts time spans out of a recording in one pass, or reads a single span."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from tfsed.audio.reader import AudioFile, read_mono_blocks
from tfsed.errors import TfsedError

MAX_CLIP_S = 60.0


def read_excerpt(
    path: Path, start_s: float, end_s: float, *, max_sample_rate: int, channel: int | None = None
) -> tuple[np.ndarray, int]:
    """Seek to a span of a recording and decode it, on the same timeline as detected events.

    Args:
        path: The recording, which may be damaged.
        start_s: The start of the span, in seconds from 0.
        end_s: Its end, which may be past the end of the recording.
        max_sample_rate: A recording with a higher rate is resampled to this, in Hz.
        channel: The index of the channel to read. By default the channels are mixed.

    Returns:
        float32 samples shaped (samples,), and their rate in Hz.
    """
    with AudioFile(path, allow_partial=True) as audio:
        sample_rate = min(audio.sample_rate, max_sample_rate)
        sample_count = round((end_s - start_s) * sample_rate)
        blocks = []
        remaining_count = sample_count
        for block in read_mono_blocks(audio, sample_rate, channel=channel, start_s=start_s):
            blocks.append(block)
            remaining_count -= len(block)
            if remaining_count <= 0:
                break
    if remaining_count == sample_count:
        raise TfsedError(f"{path} has no audio at {start_s:.2f} s")
    return np.concatenate(blocks)[:sample_count], sample_rate


def cut_clips(
    blocks: Iterable[np.ndarray], sample_rate: int, spans_s: Sequence[tuple[float, float]]
) -> Iterator[tuple[int, np.ndarray]]:
    """Cut clips from consecutive blocks of audio, reading no further than the last span.

    Args:
        blocks: Arrays shaped (samples,).
        sample_rate: Their rate in Hz.
        spans_s: Each clip's start and end in seconds. A clip is limited to `MAX_CLIP_S`.

    Yields:
        Each span's index and its samples, as soon as they are complete.
    """
    bounds = [
        (round(max(start, 0) * sample_rate), round(min(end, start + MAX_CLIP_S) * sample_rate))
        for start, end in spans_s
    ]
    pending_indices = sorted(range(len(bounds)), key=bounds.__getitem__, reverse=True)
    open_clips: dict[int, list[np.ndarray]] = {}
    position = 0
    if not bounds:
        return
    for block in blocks:
        while pending_indices and bounds[pending_indices[-1]][0] < position + len(block):
            open_clips[pending_indices.pop()] = []
        for index in list(open_clips):
            start, end = bounds[index]
            open_clips[index].append(block[max(start - position, 0) : end - position])
            if end <= position + len(block):
                yield index, np.concatenate(open_clips.pop(index))
        position += len(block)
        if not pending_indices and not open_clips:
            return
    for index, parts in open_clips.items():
        yield index, np.concatenate(parts)
