"""Generated audio that belongs to no class: noise, hum, modulated noise and granular textures.

Each of `NOISE_GENERATORS` takes a random generator, a length in samples and a sample rate in Hz.
It returns float32 audio of shape (length,) with an RMS of 1.
"""

import numpy as np

from tfsed.data.synthesis.signals import (
    choose_random,
    db_to_amplitude,
    draw_log_uniform,
    generate_random_eq,
    get_fast_fft_size,
    normalize_rms,
)

ENVELOPE_HOLD_SAMPLES = 16
WAVETABLE_SIZE = 4096


def generate_random_envelope(rng: np.random.Generator, length: int, knot_count: float) -> np.ndarray:
    """Generate a piecewise linear curve through standard normal values.

    Args:
        rng: The source of randomness.
        length: The number of samples.
        knot_count: About how many times the slope changes.

    Returns:
        float32, shape (length,). It is constant over each `ENVELOPE_HOLD_SAMPLES`.
    """
    knots = rng.standard_normal(int(knot_count) + 3, np.float32)
    positions = np.linspace(rng.random(), knot_count + 1, length // ENVELOPE_HOLD_SAMPLES + 1)
    values = np.interp(positions, np.arange(len(knots)), knots).astype(np.float32)
    return np.repeat(values, ENVELOPE_HOLD_SAMPLES)[:length]


def generate_harmonic_tone(rng: np.random.Generator, pitch: np.ndarray, max_partials: int) -> np.ndarray:
    """Generate a tone with a random timbre.

    Args:
        rng: The source of randomness.
        pitch: The fundamental frequency in cycles per sample, shape (samples,).
        max_partials: The number of harmonics, if that many fit below the Nyquist frequency.

    Returns:
        float32, shape (samples,), with an RMS of 1.
    """
    count = max(1, min(max_partials, int(0.5 / pitch.max())))
    orders = np.arange(1, count + 1)
    amplitudes = rng.lognormal(0, 0.8, count) * orders ** -rng.uniform(0.3, 2)
    wavetable = np.fft.irfft(np.r_[0, amplitudes * np.exp(2j * np.pi * rng.random(count))], WAVETABLE_SIZE)
    phases = (np.cumsum(pitch, dtype=np.float64) * WAVETABLE_SIZE).astype(np.int64)
    return normalize_rms(wavetable[phases & (WAVETABLE_SIZE - 1)])


def generate_steady_noise(rng: np.random.Generator, length: int, sample_rate: int) -> np.ndarray:
    """Generate stationary noise with a slope from white to brown, and a random equalizer."""
    tilt_db = choose_random(rng, [rng.normal(0, 0.5), rng.uniform(-7, 1)])
    spread_db = choose_random(rng, [0, 2, 6])
    gains = generate_random_eq(rng, get_fast_fft_size(length) // 2 + 1, spread_db=spread_db, tilt_db=tilt_db)
    return _generate_filtered_noise(rng, length, gains)


def generate_band_noise(rng: np.random.Generator, length: int, sample_rate: int) -> np.ndarray:
    """Generate band-pass noise with a random center frequency and bandwidth."""
    frequencies = np.linspace(1e-3, 1, get_fast_fft_size(length) // 2 + 1, dtype=np.float32)
    center = draw_log_uniform(rng, 0.01, 0.9)
    bandwidth_octaves = draw_log_uniform(rng, 0.05, 1.5)
    distances = np.log2(frequencies / center) / bandwidth_octaves
    return _generate_filtered_noise(rng, length, (1 + distances**2) ** -2)


def generate_hum(rng: np.random.Generator, length: int, sample_rate: int) -> np.ndarray:
    """Generate mains hum, or a motor whose pitch drifts."""
    if rng.random() < 0.5:
        pitch = np.full(length, choose_random(rng, [50, 60, 100, 120]) / sample_rate)
    else:
        depth = draw_log_uniform(rng, 0.002, 0.15)
        drift = depth * generate_random_envelope(
            rng, length, draw_log_uniform(rng, 0.2, 4) * length / sample_rate
        )
        pitch = draw_log_uniform(rng, 0.002, 0.2) * np.exp(drift)
    return generate_harmonic_tone(rng, pitch, int(draw_log_uniform(rng, 1, 60)))


def generate_modulated_noise(rng: np.random.Generator, length: int, sample_rate: int) -> np.ndarray:
    """Generate two noises with independent amplitude modulation, like wind, waves or traffic."""
    samples = np.zeros(length, np.float32)
    second_generator = choose_random(rng, [generate_steady_noise, generate_band_noise])
    for generate_carrier in (generate_steady_noise, second_generator):
        slow = generate_random_envelope(rng, length, draw_log_uniform(rng, 0.3, 3) * length / sample_rate)
        fast = generate_random_envelope(rng, length, draw_log_uniform(rng, 4, 40) * length / sample_rate)
        carrier = generate_carrier(rng, length, sample_rate)
        samples += carrier * np.exp(rng.uniform(0.2, 1.1) * slow + rng.uniform(0, 0.5) * fast)
    return normalize_rms(samples)


def generate_granular_noise(rng: np.random.Generator, length: int, sample_rate: int) -> np.ndarray:
    """Generate many similar grains over steady noise, like drips, crackles, chirps or insects."""
    grain_s = draw_log_uniform(rng, 0.004, 0.25)
    grains = _generate_grains(rng, grain_s, sample_rate)
    count = int(min(draw_log_uniform(rng, 1.5, 50), 3 / grain_s) * length / sample_rate) + 1
    is_periodic = rng.random() < 0.3
    positions = (np.arange(count) + rng.random()) / count if is_periodic else rng.random(count)
    gains = rng.lognormal(0, 0.1 if is_periodic else rng.uniform(0.3, 1), count)
    if rng.random() < 0.5:  # Gate the grains into bursts.
        knot_count = draw_log_uniform(rng, 1, 6) * length / sample_rate
        gate = generate_random_envelope(rng, count * ENVELOPE_HOLD_SAMPLES, knot_count)
        gains *= gate[(positions * count * ENVELOPE_HOLD_SAMPLES).astype(int)] > 0
    samples = np.zeros(length, np.float32)
    for start, gain in zip((positions * length).astype(int).tolist(), gains.tolist(), strict=True):
        grain = choose_random(rng, grains)[: length - start]
        samples[start : start + len(grain)] += gain * grain
    noise_gain = db_to_amplitude(rng.uniform(-15, 10))
    return normalize_rms(
        normalize_rms(samples) + noise_gain * generate_steady_noise(rng, length, sample_rate)
    )


def generate_impulse_response(rng: np.random.Generator, sample_rate: int) -> np.ndarray:
    """Generate a room of 0.12 to 1.3 s: a direct impulse and an exponential tail, randomly equalized."""
    length = int(draw_log_uniform(rng, 0.12, 1.3) * sample_rate)
    decay = np.exp(np.linspace(0, -4.6, length, dtype=np.float32))
    response = rng.standard_normal(length, np.float32) * decay
    response *= db_to_amplitude(rng.uniform(-10, 18)) / np.linalg.norm(response)
    direct_index = sample_rate // 500  # leaves 2 ms for the equalizer's pre-ringing
    response[:direct_index] = 0
    response[direct_index] = 1
    spectrum = np.fft.rfft(response, get_fast_fft_size(length), norm="ortho")
    spectrum *= generate_random_eq(rng, len(spectrum), spread_db=4, tilt_db=rng.normal(0, 1.8))
    return np.fft.irfft(spectrum)[:length]


def _generate_filtered_noise(rng: np.random.Generator, length: int, gains: np.ndarray) -> np.ndarray:
    spectrum = rng.standard_normal(2 * len(gains), np.float32).view(np.complex64) * gains
    return normalize_rms(np.fft.irfft(spectrum)[:length])


def _generate_grains(rng: np.random.Generator, grain_s: float, sample_rate: int) -> list[np.ndarray]:
    """Generate six variants of one short sound, which lasts about `grain_s`."""
    center_pitch = draw_log_uniform(rng, 0.015, 0.4)
    pitch_spread = choose_random(rng, [0.01, 0.15, 0.5])
    glide = rng.normal(0, 0.4)
    attack = choose_random(rng, [0.02, 0.02, 0.3, 1.0])
    is_tonal = rng.random() < 0.6
    grains = []
    for _ in range(6):
        time = np.linspace(0, 1, max(8, int(grain_s * sample_rate * rng.uniform(0.6, 1.5))), dtype=np.float32)
        pitch = np.minimum(center_pitch * np.exp(rng.normal(0, pitch_spread) + glide * time), 0.45)
        if is_tonal:
            carrier = generate_harmonic_tone(rng, pitch, choose_random(rng, [1, 1, 3]))
        else:
            carrier = generate_band_noise(rng, len(time), sample_rate)
        grains.append(carrier * np.minimum(time / attack, 1) * (1 - time) ** 3)
    return grains


# Repetition weights a uniform choice.
NOISE_GENERATORS = (
    generate_steady_noise,
    generate_hum,
    *[generate_modulated_noise] * 2,
    *[generate_granular_noise] * 3,
)
