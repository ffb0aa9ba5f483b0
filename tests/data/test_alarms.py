import numpy as np
import pytest

from tfsed.data.synthesis.alarms import ALARM_GENERATORS, MAX_DURATION_S, SAMPLE_RATE, generate_smoke_alarm


@pytest.mark.parametrize("name", ALARM_GENERATORS)
def test_generated_sounds_are_finite_and_varied(name):
    rng = np.random.default_rng(0)
    sounds = [ALARM_GENERATORS[name](rng) for _ in range(30)]
    assert all(np.abs(sound).max() == pytest.approx(0.5) for sound in sounds)
    assert all(len(sound) <= MAX_DURATION_S * SAMPLE_RATE for sound in sounds)
    assert len(set(map(len, sounds))) > 15


def test_smoke_alarm_has_a_standard_pitch():
    rng = np.random.default_rng(0)
    sounds = [generate_smoke_alarm(rng) for _ in range(40)]
    peaks_hz = np.array([np.abs(np.fft.rfft(sound)).argmax() * SAMPLE_RATE / len(sound) for sound in sounds])
    assert np.all((np.abs(peaks_hz - 3250) < 800) | (np.abs(peaks_hz - 520) < 30))
