"""Mixing pretraining examples as mel power, which is many times cheaper than mixing samples."""

from typing import Any

import numpy as np

from tfsed.layers.log_mel import POWER_FLOOR
from tfsed.layers.verifier import WINDOW_SPECTRA
from tfsed.training.pretraining.sound_bank import SoundBank

Batch = tuple[np.ndarray, dict[str, np.ndarray]]
MEL_BINS = 64
REVERB_SPECTRA = 12  # before a window, whose reverberation reaches into it
SCENE_SPECTRA = 128
STREAMING_TARGET_SIZE = 64  # of the principal components
ACTIVE_RANGE = 1e-3  # A frame within 30 dB of its event's loudest is active,
MAX_PAUSE_FRAMES = 10  # and so is the start of a pause inside the event.
_BINS = np.arange(MEL_BINS, dtype=np.float32)
_EQ_BASIS = np.cos(np.pi * np.arange(1, 7)[:, None] * np.log1p(_BINS / 12) / np.log1p(63 / 12)).astype(
    np.float32
)
# A mel filter averages more frequency bins the higher it lies, so the effects of phase shrink.
_FLUCTUATION = 0.75 * np.exp(-_BINS / 55)


class MelMixer:
    """Draws batches from the training or the validation sounds of a bank.

    Args:
        bank: The sounds.
        is_validation: Which split to draw from.
        seed: The same seed gives the same batches.
    """

    def __init__(self, bank: SoundBank, *, is_validation: bool, seed: int) -> None:
        self._bank = bank
        self._rng = np.random.default_rng(seed)
        self._normals = self._rng.standard_normal(1 << 22, np.float32)
        window_counts = np.bincount(bank.window_sounds, minlength=len(bank.starts))
        foreground_weights = (
            bank.foreground_weights * (bank.is_validation == is_validation) * (window_counts > 0)
        )
        self._foreground_cdf = np.cumsum(foreground_weights)
        self._window_cdf = np.cumsum((foreground_weights / np.maximum(window_counts, 1))[bank.window_sounds])
        self._background_cdf = np.cumsum(bank.background_weights * (bank.is_validation == is_validation))
        self._sound_targets = np.zeros((len(bank.starts), STREAMING_TARGET_SIZE), np.float32)
        np.add.at(
            self._sound_targets,
            bank.window_sounds,
            bank.window_targets[:, :STREAMING_TARGET_SIZE].astype(np.float32),
        )
        self._sound_targets /= np.linalg.norm(self._sound_targets, axis=1, keepdims=True) + 1e-9

    def mix_windows(self, batch_size: int) -> Batch:
        """Mix each of `batch_size // 2` windows twice, once in each half of the batch.

        Returns:
            Log-mel spectra `(batch, 32, 64)`, and the teacher's `embedding` `(batch, 256)` and
            `tags` `(batch, 521)` for the dry sound. `contrast` is a placeholder.
        """
        bank = self._bank
        rng = self._rng
        windows = np.tile(self._draw_indices(self._window_cdf, batch_size // 2), 2)
        count = len(windows)
        sounds = bank.window_sounds[windows]
        speeds = np.exp(rng.uniform(-0.12, 0.12, (count, 1)))
        centers = bank.window_starts[windows, None] + WINDOW_SPECTRA / 2 + rng.uniform(-3, 3, (count, 1))
        rows = np.floor(
            centers + speeds * np.arange(-REVERB_SPECTRA - WINDOW_SPECTRA // 2, WINDOW_SPECTRA // 2)
        ).astype(int)
        is_inside = (rows >= 0) & (rows < bank.lengths[sounds, None])
        dry = bank.power[bank.starts[sounds, None] + rows * is_inside] * is_inside[..., None]
        wet = self._apply_room(dry)[:, REVERB_SPECTRA:] * self._draw_eq(count, 2.5)
        wet /= wet.mean(axis=(1, 2), keepdims=True) + 1e-12
        snr_db = rng.triangular(-7, 2, 28, count) + 10 * (bank.background_weights[sounds] > 0)
        snr_db += (rng.random(count) < 0.1) * rng.uniform(10, 90, count)
        background, _ = self._mix_background(count, WINDOW_SPECTRA)
        spectra = self._add_powers(wet, background * _to_power(-snr_db))
        targets = {
            "embedding": bank.window_targets[windows].astype(np.float32),
            "tags": bank.window_scores[windows] / np.float32(255),
            "contrast": np.zeros(count, np.float32),
        }
        return np.log(spectra + POWER_FLOOR), targets

    def mix_scenes(self, batch_size: int) -> Batch:
        """Mix sounds in turn, some overlapping, over a background.

        Returns:
            Log-mel spectra `(batch, 128, 64)`, and `readout` `(batch, 64, 65)`: whether each frame has a
            foreground sound, and the teacher's embedding of it or else of the background, if there is one.
        """
        rng = self._rng
        foreground = np.zeros((batch_size, SCENE_SPECTRA, MEL_BINS), np.float32)
        targets = np.zeros((batch_size, SCENE_SPECTRA // 2, 1 + STREAMING_TARGET_SIZE), np.float32)
        for scene, scene_targets in zip(foreground, targets, strict=True):
            if rng.random() < 0.9:
                self._add_events(scene, scene_targets)
        background, sounds = self._mix_background(batch_size, SCENE_SPECTRA)
        targets[..., 1:] += (1 - targets[..., :1]) * self._sound_targets[sounds, None]
        background *= _to_power(
            np.where(rng.random(batch_size) < 0.07, rng.uniform(-120, -15, batch_size), 0)
        )
        for scene in background[: rng.binomial(batch_size, 0.04)]:  # The input is muted for a while.
            start, end = sorted(np.clip(rng.uniform(-0.4, 1.2, 2) * SCENE_SPECTRA, 0, None).astype(int))
            scene[start:end] *= rng.choice([0, 0, 10 ** rng.uniform(-7, -3)])
        spectra = self._add_powers(self._apply_room(foreground) * self._draw_eq(batch_size, 2.5), background)
        return np.log(spectra * _to_power(rng.uniform(-82, -19, batch_size)) + POWER_FLOOR), {
            "readout": targets
        }

    def _add_events(self, scene: np.ndarray, targets: np.ndarray) -> None:
        rng = self._rng
        start = 0 if rng.random() < 0.12 else self._draw_gap()
        while start < SCENE_SPECTRA - 2:
            sound = int(self._draw_indices(self._foreground_cdf, 1)[0])
            power = self._cut_event(sound)
            energy = np.pad(power.mean(axis=1), (start % 2, 1))
            energy = energy[: len(energy) // 2 * 2].reshape(-1, 2).mean(axis=1)
            is_loud = energy > ACTIVE_RANGE * energy.max()
            is_active = np.convolve(is_loud, np.ones(MAX_PAUSE_FRAMES + 1))[: len(is_loud)] > 0
            is_active &= np.cumsum(is_loud[::-1])[::-1] > 0
            snr_db = rng.triangular(-6, 2, 26) + 7 * (self._bank.background_weights[sound] > 0)
            visible = power[: SCENE_SPECTRA - start]
            scene[start : start + len(visible)] += (
                np.float32(10 ** (snr_db / 10) * is_active.sum() / (energy.sum() + 1e-9)) * visible
            )
            frames = start // 2 + np.flatnonzero(is_active[: len(targets) - start // 2])
            targets[frames, 0] = 1
            targets[frames, 1:] += self._sound_targets[sound]
            start += (
                1 + int(rng.random() * len(power)) if rng.random() < 0.12 else len(power) + self._draw_gap()
            )

    def _cut_event(self, sound: int) -> np.ndarray:
        """A sound, or a part of it. A short one may repeat, as knocks and steps do."""
        rng = self._rng
        power = self._bank.power[self._bank.starts[sound] :][: self._bank.lengths[sound]]
        if len(power) < 22 and rng.random() < 0.3:
            period = np.pad(power, ((0, 24), (0, 0)))[: 2 + int(len(power) * rng.uniform(0.6, 1.5))]
            gains = _to_power(rng.normal(0, 2.5, rng.integers(2, 7)))
            return (period * gains).reshape(-1, MEL_BINS)
        if rng.random() < 0.4:
            loudness = np.cumsum(np.sqrt(power.mean(axis=1)))
            power = power[max(np.searchsorted(loudness, rng.uniform(0, 0.6) * loudness[-1]) - 1, 0) :]
        return power[: int(10 * 10 ** rng.random()) if rng.random() < 0.65 else SCENE_SPECTRA]

    def _mix_background(self, count: int, length: int) -> tuple[np.ndarray, np.ndarray]:
        """Return one or two layers of ambience at a mean power of 1, and the sound of the louder."""
        power, sounds = self._loop_ambience(count, length)
        second_count = count * 2 // 5
        rows = self._rng.permutation(count)[:second_count]
        power[rows] += self._loop_ambience(second_count, length)[0] * _to_power(
            self._rng.uniform(-15, 0, second_count)
        )
        power *= self._draw_eq(count, 4)
        return power / power.mean(axis=(1, 2), keepdims=True), sounds

    def _loop_ambience(self, count: int, length: int) -> tuple[np.ndarray, np.ndarray]:
        """Play each forward and backward in turn, and shift some in frequency."""
        bank = self._bank
        rng = self._rng
        sounds = self._draw_indices(self._background_cdf, count)
        lengths = bank.lengths[sounds, None]
        rows = (rng.integers(0, lengths) + np.arange(length)) % (2 * lengths)
        power = bank.power[bank.starts[sounds, None] + np.minimum(rows, 2 * lengths - 1 - rows)]
        for row in np.flatnonzero(rng.random(count) < 0.5):
            bins = np.abs(np.arange(MEL_BINS) + rng.integers(-7, 8))
            power[row] = power[row][:, np.minimum(bins, 2 * (MEL_BINS - 1) - bins)]
        return power + np.float32(1e-9), sounds

    def _apply_room(self, power: np.ndarray) -> np.ndarray:
        """Add an exponentially decaying tail to about half of `(batch, spectra, 64)`, in place."""
        rng = self._rng
        rows = np.flatnonzero(rng.random(len(power)) < 0.55)
        count = len(rows)
        decay_s = (
            0.15
            * 10 ** rng.uniform(0, 1, (count, 1))
            * np.exp(-rng.uniform(0, 0.8, (count, 1)) * _BINS / MEL_BINS)
        )
        decays = (10 ** (-6 * 0.032 / decay_s)).astype(np.float32)
        direct = power[rows]
        tail = direct * (1 - decays[:, None])
        for index in range(1, tail.shape[1]):
            tail[:, index] += decays * tail[:, index - 1]
        # Reflections arrive over the whole hop, and interfere.
        tail[:, 1:] = 0.6 * tail[:, 1:] + 0.4 * tail[:, :-1]
        tail *= np.exp(
            _FLUCTUATION
            * (0.9 * self._draw_normals(tail.shape) + 0.7 * self._draw_normals((count, 1, MEL_BINS)))
        )
        ratio = _to_power(rng.uniform(-10, 16, count))
        power[rows] = (direct + ratio * tail) / (1 + ratio)
        return power

    def _add_powers(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Add two sounds, with the cross term of their random phases."""
        correlation = np.clip(0.7 * _FLUCTUATION * self._draw_normals(first.shape), -0.95, 0.95)
        return first + second + 2 * correlation * np.sqrt(first * second)

    def _draw_eq(self, count: int, spread_db: float) -> np.ndarray:
        """Smooth random gains of shape `(count, 1, 64)`. Some are high-pass or low-pass."""
        rng = self._rng
        terms = (
            rng.uniform(0, 1.6 * spread_db, (count, 1))
            * rng.standard_normal((count, 6))
            / np.sqrt(np.arange(1, 7))
        )
        gains_db = terms @ _EQ_BASIS
        gains_db -= (rng.random((count, 1)) < 0.25) * 3 * np.maximum(rng.uniform(0, 8, (count, 1)) - _BINS, 0)
        gains_db -= (rng.random((count, 1)) < 0.08) * np.clip(
            12 * (_BINS - rng.uniform(42, 62, (count, 1))), 0, 70
        )
        return (10 ** (gains_db / 10)).astype(np.float32)[:, None]

    def _draw_normals(self, shape: Any) -> np.ndarray:
        """A random stretch of a table, which is much cheaper than new numbers."""
        size = int(np.prod(shape))
        table = (
            self._normals if size < len(self._normals) else self._rng.standard_normal(size + 1, np.float32)
        )
        return table[self._rng.integers(len(table) - size) :][:size].reshape(shape)

    def _draw_gap(self) -> int:
        return 3 + int(self._rng.exponential(36))

    def _draw_indices(self, cdf: np.ndarray, count: int) -> np.ndarray:
        return np.searchsorted(cdf, self._rng.random(count) * cdf[-1], side="right")


def _to_power(decibels: np.ndarray) -> np.ndarray:
    """From `(count,)` to gains of shape `(count, 1, 1)`."""
    return (10 ** (decibels / 10)).astype(np.float32)[:, None, None]
