import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfsed.audio import AudioPreprocessor
from tfsed.errors import TfsedError


def generate_noise(*shape):
    return np.random.default_rng(0).uniform(-0.5, 0.5, shape).astype(np.float32)


def convert_samples(samples, source_rate=16_000, **options):
    return AudioPreprocessor(source_rate, 16_000, **options).convert(samples)


@pytest.mark.parametrize("shape", [(3000,), (3000, 1), (3000, 2)])
def test_every_sample_type_gives_the_same_floats(shape):
    integers = (generate_noise(*shape) * 32768).astype(np.int16)
    expected = convert_samples(integers)
    assert expected.dtype == np.float32
    assert expected.shape == (3000,)
    for equivalent in (integers.astype(np.int32) << 16, integers / 32768, integers.astype(">i2")):
        np.testing.assert_array_equal(convert_samples(equivalent), expected)


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (generate_noise(100) * 32768, "from -1 to 1"),
        (generate_noise(50_000, 2) * 32768, "from -1 to 1"),
        (np.append(generate_noise(50_000), 20_000), "from -1 to 1"),
        (generate_noise(100) * 1e30, "from -1 to 1"),
        (generate_noise(50_000) * 1e30, "from -1 to 1"),
        (generate_noise(2, 16_000), "transpose"),
        (generate_noise(4, 4, 4), "shaped"),
        (np.zeros(10, np.int64), "int64"),
        (np.array(["a"]), "int16, int32 or float"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_bad_arrays_are_refused(samples, cause):
    with pytest.raises(TfsedError, match=cause):
        convert_samples(samples)


@pytest.mark.parametrize("rate", [None, 0, 44.1, "16000", float("nan")])
def test_bad_rates_are_refused(rate):
    with pytest.raises(TfsedError, match="sample rate"):
        AudioPreprocessor(rate, 16_000)


def test_floats_somewhat_over_full_scale_pass():
    loud = generate_noise(20_000) * 20
    np.testing.assert_array_equal(convert_samples(loud), loud)


@pytest.mark.parametrize("shape", [(500,), (30_000,), (30_000, 2)])
def test_nan_and_infinity_become_zero_without_changing_the_input(shape):
    clean, dirty = generate_noise(*shape), generate_noise(*shape)
    clean[[3, -7]] = 0
    dirty[3], dirty[-7] = np.nan, np.inf
    np.testing.assert_array_equal(convert_samples(dirty, 48_000), convert_samples(clean, 48_000))
    assert np.isnan(dirty[3]).all()


def test_channels_are_averaged_or_selected():
    stereo = generate_noise(5000, 2)
    np.testing.assert_allclose(convert_samples(stereo), stereo.mean(axis=1), atol=1e-7)
    np.testing.assert_array_equal(convert_samples(stereo, channel=1), stereo[:, 1])
    with pytest.raises(TfsedError, match="no channel 2"):
        convert_samples(stereo, channel=2)


@pytest.mark.parametrize("gains", [(1, -1), (1, -0.8), (0, 1, -1)])
def test_channels_that_cancel_are_preserved(gains):
    sound = generate_noise(5000)
    np.testing.assert_array_equal(convert_samples(np.outer(sound, gains)), sound)


@given(st.lists(st.integers(0, 30_000), max_size=12), st.sampled_from([16_000, 44_100]), st.integers(1, 3))
def test_chunking_does_not_change_the_output(boundaries, rate, channels):
    samples = generate_noise(30_000, channels)
    samples[:9000] *= 0.01
    samples[9000:12_000, -1] = -samples[9000:12_000, 0]
    preprocessor = AudioPreprocessor(rate, 16_000)
    blocks = [preprocessor.push(chunk) for chunk in np.split(samples, sorted(boundaries))]
    np.testing.assert_array_equal(
        np.concatenate([*blocks, preprocessor.flush()]), convert_samples(samples, rate)
    )


@pytest.mark.parametrize("rate", [22_050, 44_100, 48_000])
def test_resampling_keeps_the_band_and_rejects_aliases(rate):
    def measure_gain_db(hertz):
        tone = np.sin(2 * np.pi * hertz * np.arange(rate) / rate)
        return 20 * np.log10(convert_samples(tone, rate)[2000:-2000].std() / tone.std() + 1e-12)

    assert measure_gain_db(7000) > -0.5
    assert max(measure_gain_db(hertz) for hertz in (8050, 9000, 10_900)) < -60


def test_arrays_at_the_target_rate_load_no_decoder_or_resampler():
    program = (
        "import sys, numpy, tfsed.audio\n"
        "tfsed.audio.AudioPreprocessor(16000, 16000).push(numpy.zeros((999, 2)))\n"
        "sys.exit('av' in sys.modules or 'soxr' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
