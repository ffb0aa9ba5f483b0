"""Mixes channels down to one without losing a sound whose channels cancel."""

import numpy as np

_WINDOWS_PER_S = 125
_HISTORY_WINDOW_COUNT = 64
_CANCELED_POWER_RATIO = 0.2  # Relative to uncorrelated channels. In stereo, a correlation below -0.8.


class Downmixer:
    """The mean of the channels, or one loud channel for as long as the mean cancels.

    The choice is made every 8 ms from the last half second. The windows are counted from the start
    of the stream, so chunk boundaries have no effect, and up to one window is buffered.
    """

    def __init__(self, sample_rate: int, channels: int) -> None:
        self._window_size = max(1, sample_rate // _WINDOWS_PER_S)
        self._buffer = np.empty((channels, 0), np.float32)
        self._powers = np.zeros((channels + 1, _HISTORY_WINDOW_COUNT))
        self._last_choice: int | None = None

    def push(self, samples: np.ndarray) -> np.ndarray:
        """Mix float32 samples shaped (samples, channels), and return the mono samples that are complete."""
        channels, buffered_count = self._buffer.shape
        # One row for each channel, then one for their mean.
        rows = np.empty((channels + 1, buffered_count + len(samples)), np.float32)
        rows[:-1, :buffered_count] = self._buffer
        rows[:-1, buffered_count:] = samples.T
        complete_count = rows.shape[1] // self._window_size * self._window_size
        self._buffer = rows[:-1, complete_count:].copy()
        if not complete_count:
            return np.empty(0, np.float32)
        np.add(rows[0], rows[1], out=rows[-1])
        for row in rows[2:-1]:
            rows[-1] += row
        rows[-1] *= 1 / channels
        windows = rows[:, :complete_count].reshape(channels + 1, -1, self._window_size)
        return self._crossfade_rows(windows, self._choose_rows(windows)).ravel()

    def flush(self) -> np.ndarray:
        """Return the buffered samples, mixed."""
        channels, buffered_count = self._buffer.shape
        return self.push(np.zeros((self._window_size - buffered_count, channels), np.float32))[
            :buffered_count
        ]

    def _choose_rows(self, windows: np.ndarray) -> np.ndarray:
        channels = len(windows) - 1
        powers = np.concatenate([self._powers, np.vecdot(windows, windows)], axis=1)
        self._powers = powers[:, -_HISTORY_WINDOW_COUNT:]
        cumulative_powers = powers.cumsum(axis=1)
        recent_powers = (
            cumulative_powers[:, _HISTORY_WINDOW_COUNT:] - cumulative_powers[:, :-_HISTORY_WINDOW_COUNT]
        )
        channel_powers = recent_powers[:-1]
        mean_power = recent_powers[-1]
        is_canceled = mean_power < _CANCELED_POWER_RATIO * channel_powers.sum(axis=0) / channels**2
        if not is_canceled.any():
            return np.full(len(mean_power), channels)
        loud_channels = np.argmax(channel_powers >= channel_powers.max(axis=0) / 4, axis=0)
        return np.where(is_canceled, loud_channels, channels)

    def _crossfade_rows(self, windows: np.ndarray, choices: np.ndarray) -> np.ndarray:
        """Take each window from its chosen row, with a crossfade where the choice changes."""
        previous_choices = np.append(
            choices[0] if self._last_choice is None else self._last_choice, choices[:-1]
        )
        self._last_choice = choices[-1]
        changes = np.flatnonzero(previous_choices != choices)
        if not len(changes):
            return windows[choices[0]]
        mixed = windows[choices, np.arange(len(choices))]
        fade = np.linspace(1, 0, self._window_size, dtype=np.float32)
        mixed[changes] += fade * (windows[previous_choices[changes], changes] - mixed[changes])
        return mixed
