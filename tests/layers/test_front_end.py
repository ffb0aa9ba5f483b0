import librosa
import numpy as np
import pytest

from tfsed.layers import BandEncoder, BandFeatures, LogMel

INDICES = np.arange(8192)
NOISE = np.random.default_rng(0).normal(0, 0.1, len(INDICES)).astype("float32")


@pytest.mark.parametrize(
    ("rate", "window", "hop"),
    [(16_000, 512, 512), (16_000, 256, 128), (32_000, 1024, 256), (32_000, 1280, 320), (8_000, 900, 225)],
)
@pytest.mark.parametrize("samples", [NOISE, np.sin(0.3 * INDICES) + NOISE / 100, 0 * NOISE])
def test_log_mel_matches_librosa(rate, window, hop, samples):
    layer = LogMel(sample_rate=rate, window_samples=window, hop_samples=hop, mel_bins=40)
    settings = {"n_mels": 40, "fmin": 50, "htk": True, "norm": None, "center": False}
    padded = np.pad(samples, (window - hop, 0))
    window_values = librosa.filters.get_window(
        {1: ("tukey", 0.4), 2: ("tukey", 0.8), 4: "hann"}[window // hop], window
    )
    power = librosa.feature.melspectrogram(
        y=padded, sr=rate, n_fft=window, hop_length=hop, window=window_values, **settings
    )
    expected = np.log(power.T / np.sum(window_values**2) + 1e-12)
    np.testing.assert_allclose(layer(samples[None].astype("float32"))[0], expected, atol=2e-3)


def test_encoder_output_is_equal_in_training_and_inference():
    encoder = BandEncoder(8, dropout=0)
    groups = NOISE[:4800].reshape(2, 5, 3, 8, 20)
    encoder.build(groups.shape)
    encoder.set_weights([weights + 0.01 for weights in encoder.get_weights()])  # Biases start at zero.
    np.testing.assert_allclose(encoder(groups), encoder(groups, training=True), atol=1e-5)


def test_features_are_causal():
    changed = np.where(INDICES < 4096, NOISE, 1).astype("float32")
    first, second = np.array(BandFeatures()(LogMel(window_samples=1024)(np.stack([NOISE, changed]))))
    np.testing.assert_allclose(first[:4], second[:4], atol=1e-6)
    assert np.abs(first[4] - second[4]).max() > 1


def test_band_features_masks_one_span_of_bins_in_training():
    spectra = np.random.default_rng(0).normal(size=(50, 2, 64)).astype("float32")
    full_resolution = np.reshape(BandFeatures(masked_bins=16)(spectra, training=True)[:, 0, 1:], (50, 64, 5))
    spans = [np.flatnonzero(example[:, 0] == 0) for example in full_resolution]
    assert 8 < max(map(len, spans)) <= 16
    assert all((np.diff(span) == 1).all() for span in spans)


def test_band_features_keeps_its_stored_config_key():
    config = BandFeatures(ema_rate=0.3).get_config()
    assert config["adaptation"] == BandFeatures.from_config(config).ema_rate == 0.3
