"""Augmenting batches of log-mel spectra inside `tf.data`, for training on clip tags."""

import math
from typing import Any

import tensorflow as tf

from tfsed.layers.log_mel import POWER_FLOOR
from tfsed.layers.masking import compute_span_mask
from tfsed.presets import Augmentation

LOG_POWER_PER_DB = math.log(10) / 10  # Spectra are natural logarithms of power.
LOG_SILENCE = math.log(POWER_FLOOR)
TIME_AXIS = 1
BIN_AXIS = 2
MASKS_PER_AXIS = 2


class Augmenter:
    """A function for `tf.data.Dataset.map`.

    Args:
        settings: The strength and probability of each augmentation.
        hop_s: The time between spectra, in seconds.
        spectra_per_frame: The number of spectra in one of the model's output frames.
        seed: The same seed gives the same sequence of batches.
    """

    def __init__(self, settings: Augmentation, *, hop_s: float, spectra_per_frame: int, seed: int) -> None:
        self._settings = settings
        self._hop_s = hop_s
        self._spectra_per_frame = spectra_per_frame
        self._generator = tf.random.Generator.from_seed(seed)

    def __call__(self, spectra: Any, tags: Any, backgrounds: Any) -> tuple[Any, dict[str, Any]]:
        """Augment one batch.

        Args:
            spectra: Log-mel spectra, shape (batch, time, mel_bins).
            tags: 1 for each class that a clip contains and otherwise 0, shape (batch, classes).
            backgrounds: Spectra with no events, in the shape of `spectra`.

        Returns:
            The spectra, lengthened by `settings.pause`, and the targets. Target `tags` has shape
            (batch, classes), with fractions after Mixup. Target `scores` has shape (batch, frames, 1),
            and is 1 in frames that are known to contain no event.
        """
        settings = self._settings
        spectra = tf.cast(spectra, tf.float32)
        backgrounds = tf.cast(backgrounds, tf.float32)
        if settings.tempo or settings.shift_bins:
            spectra = self._shift_pitch(self._warp_time(spectra))
        if settings.overlay_share:
            is_overlaid = self._draw_flags(spectra, settings.overlay_share)
            spectra = self._add_power(spectra, tf.roll(spectra, 1, 0), is_overlaid, gain_db=(-5, 5))
            tags = tf.maximum(tags, is_overlaid[:, 0] * tf.roll(tags, 1, 0))
        spectra, backgrounds, is_pause = self._insert_pause(spectra, backgrounds)
        if settings.bed_share:
            has_background = tf.maximum(self._draw_flags(spectra, settings.bed_share), is_pause)
            spectra = self._add_power(spectra, backgrounds, has_background, gain_db=(-10, 6))
        is_empty = self._draw_flags(spectra, settings.empty_share)
        backgrounds = tf.where(self._draw_flags(spectra, 0.2) > 0, LOG_SILENCE, backgrounds)
        spectra = tf.where(is_empty > 0, backgrounds, spectra)
        tags *= 1 - is_empty[:, 0]
        spectra += self._draw_gain_and_eq(spectra)
        spectra, tags = self.apply_mixup(self.apply_spec_augment(spectra), tags)
        pause_frames = (is_pause * tf.ones_like(spectra[..., :1]))[:, :: self._spectra_per_frame]
        return spectra, {"tags": tags, "scores": pause_frames}

    def apply_spec_augment(self, spectra: Any) -> Any:
        """Replace random spans of time and of frequency with each bin's mean.

        The mean is what zero is to a network that normalizes its bins.

        Args:
            spectra: Shape (batch, time, mel_bins).

        Returns:
            Spectra of the same shape.
        """
        max_time_width = self._settings.time_stripe_s / self._hop_s
        is_masked = False
        for _ in range(MASKS_PER_AXIS):
            is_masked |= tf.transpose(self._draw_mask(spectra, TIME_AXIS, max_time_width), (0, 2, 1))
            is_masked |= self._draw_mask(spectra, BIN_AXIS, self._settings.frequency_stripe_bins)
        return tf.where(is_masked, tf.reduce_mean(spectra, axis=TIME_AXIS, keepdims=True), spectra)

    def apply_mixup(self, spectra: Any, tags: Any) -> tuple[Any, Any]:
        """Interpolate pairs of clips and their tags. Alpha is 1, so the weight is uniform.

        Args:
            spectra: Shape (batch, time, mel_bins).
            tags: Shape (batch, classes).

        Returns:
            Spectra and tags of the same shapes.
        """
        weight = self._draw_uniform(spectra, 0, 1) * self._draw_flags(spectra, self._settings.mixup_share)
        spectra += weight * (tf.reverse(spectra, [0]) - spectra)
        return spectra, tags + weight[:, 0] * (tf.reverse(tags, [0]) - tags)

    def _draw_mask(self, spectra: Any, axis: int, max_width: float) -> Any:
        """Return booleans of shape (batch, 1, size of `axis`)."""
        size = tf.cast(tf.shape(spectra)[axis], tf.float32)
        width = self._draw_uniform(spectra, 0, max_width)
        return compute_span_mask(size, self._draw_uniform(spectra, 0, 1) * (size - width), width)

    def _insert_pause(self, spectra: Any, backgrounds: Any) -> tuple[Any, Any, Any]:
        """Insert silence. Return the spectra, backgrounds of their new length, and a mask (1, time, 1).

        Tags never say that an event has ended, so on easy sounds a recurrent network learns to stay
        active for the whole clip. The pause has no events, and under a background it resembles any gap.
        """
        frame_count = tf.shape(spectra)[TIME_AXIS] // self._spectra_per_frame
        pause_frames = tf.cast(self._settings.pause * tf.cast(frame_count, tf.float32), tf.int32)
        length = self._spectra_per_frame * pause_frames
        start = self._spectra_per_frame * self._generator.uniform((), 0, frame_count, tf.int32)
        silence = tf.zeros_like(spectra[:, :length]) + LOG_SILENCE
        spectra = tf.concat([spectra[:, :start], silence, spectra[:, start:]], axis=TIME_AXIS)
        backgrounds = tf.concat([backgrounds, backgrounds[:, :length]], axis=TIME_AXIS)
        is_pause = compute_span_mask(
            tf.shape(spectra)[TIME_AXIS], tf.cast(start, tf.float32), tf.cast(length, tf.float32)
        )
        return spectra, backgrounds, tf.cast(is_pause, tf.float32)[None, :, None]

    def _warp_time(self, spectra: Any) -> Any:
        """Rotate each clip in time, and modulate its tempo with a sinusoid."""
        length = tf.cast(tf.shape(spectra)[TIME_AXIS], tf.float32)
        period = length / tf.floor(self._draw_uniform(spectra, 1, 4))
        times = _get_indices(spectra, TIME_AXIS) + self._draw_uniform(spectra, 0, length)
        depth = self._draw_uniform(spectra, 0, self._settings.tempo) * period / (2 * math.pi)
        times += depth * tf.sin(2 * math.pi * (times / period + self._draw_uniform(spectra, 0, 1)))
        return tf.gather(spectra, tf.cast(tf.round(times[..., 0]) % length, tf.int32), batch_dims=1)

    def _shift_pitch(self, spectra: Any) -> Any:
        """Interpolate along frequency. A change of pitch moves high mel bins further than low ones."""
        bins = _get_indices(spectra, BIN_AXIS)
        last_bin = spectra.shape[BIN_AXIS] - 1
        max_shift = self._draw_uniform(spectra, -1, 1) * self._settings.shift_bins
        source_bins = tf.clip_by_value(bins + max_shift * (1 - tf.exp(-bins * 2.4 / last_bin)), 0, last_bin)
        return spectra @ tf.nn.relu(1 - tf.abs(source_bins - tf.transpose(bins, (0, 2, 1))))

    def _add_power(self, spectra: Any, others: Any, mask: Any, *, gain_db: tuple[float, float]) -> Any:
        """Where `mask` is 1, add `others` at a level within `gain_db` of that of `spectra`."""
        power = tf.exp(spectra)
        other_power = tf.exp(others)
        log_gain = self._draw_uniform(spectra, *gain_db) * LOG_POWER_PER_DB
        gain = tf.exp(log_gain + _compute_log_level(power) - _compute_log_level(other_power))
        return tf.math.log(power + mask * gain * other_power)

    def _draw_gain_and_eq(self, spectra: Any) -> Any:
        """Return offsets in log power, shape (batch, 1, mel_bins)."""
        angles = math.pi * _get_indices(spectra, BIN_AXIS) / spectra.shape[BIN_AXIS]
        curve = sum(self._draw_uniform(spectra, -1, 1) * tf.cos(order * angles) for order in range(1, 5))
        gain_db = self._draw_uniform(spectra, -1, 1) * self._settings.gain_db
        return (gain_db + curve * self._settings.eq_db) * LOG_POWER_PER_DB

    def _draw_uniform(self, batch: Any, low: Any, high: Any) -> Any:
        """Return one value for each clip, shape (batch, 1, 1)."""
        return low + (high - low) * self._generator.uniform((tf.shape(batch)[0], 1, 1))

    def _draw_flags(self, batch: Any, probability: float) -> Any:
        """Return 1.0 or 0.0 for each clip, shape (batch, 1, 1)."""
        return tf.cast(self._draw_uniform(batch, 0, 1) < probability, tf.float32)


def _get_indices(spectra: Any, axis: int) -> Any:
    """Return the float indices of `axis`, in a shape that broadcasts with `spectra`."""
    shape = (1, -1, 1) if axis == TIME_AXIS else (1, 1, -1)
    return tf.reshape(tf.range(tf.shape(spectra)[axis], dtype=tf.float32), shape)


def _compute_log_level(power: Any) -> Any:
    """Return each clip's mean log power, shape (batch, 1, 1), excluding silence such as padding."""
    levels = tf.math.log(tf.reduce_sum(power, axis=BIN_AXIS, keepdims=True))
    peak = tf.reduce_max(levels, axis=TIME_AXIS, keepdims=True)
    weights = tf.cast(levels > peak - 60 * LOG_POWER_PER_DB, tf.float32)
    weights *= tf.cast(levels > -22, tf.float32) + 1e-6
    weighted_sum = tf.reduce_sum(levels * weights, axis=TIME_AXIS, keepdims=True)
    return weighted_sum / tf.reduce_sum(weights, axis=TIME_AXIS, keepdims=True)
