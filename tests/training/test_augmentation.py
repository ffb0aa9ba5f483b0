from dataclasses import replace

import numpy as np
import tensorflow as tf

from tfsed.presets import PRESETS
from tfsed.training.augmentation import LOG_SILENCE, Augmenter


def create_augmenter(preset, **changes):
    return Augmenter(
        replace(PRESETS[preset].augmentation, **changes), hop_s=0.01, spectra_per_frame=4, seed=0
    )


def test_mixup_uses_the_same_weights_for_spectra_and_tags():
    levels = tf.random.stateless_uniform((8, 1), (0, 0))
    spectra, tags = create_augmenter("crnn").apply_mixup(tf.ones((8, 5, 4)) * levels[..., None], levels)
    np.testing.assert_allclose(spectra[:, 0, :1], tags, atol=1e-6)
    assert not np.allclose(tags, levels)


def test_spec_augment_masks_two_spans_on_each_axis():
    noise = tf.random.stateless_normal((64, 1000, 64), (0, 0))
    is_masked = np.asarray(create_augmenter("crnn").apply_spec_augment(noise) != noise)
    masked_times = is_masked.all(axis=2)
    masked_bins = is_masked.all(axis=1)
    assert (is_masked == masked_times[:, :, None] | masked_bins[:, None]).all()
    assert 64 < masked_times.sum(axis=1).max() <= 128
    assert 8 < masked_bins.sum(axis=1).max() <= 16


def test_augmented_silence_is_finite_and_has_a_pause():
    silence = tf.fill((8, 80, 64), np.float16(LOG_SILENCE))
    augmenter = create_augmenter("crnn-small", overlay_share=1, bed_share=1)
    spectra, targets = augmenter(silence, tf.ones((8, 2)), silence)
    assert np.isfinite(spectra).all()
    assert targets["scores"].shape == (8, 24, 1)
    assert (np.sum(targets["scores"], axis=1) == 4).all()
