"""Generated smoke alarms, doorbells and appliance beeps, from the standard patterns and from chime physics.

Each `generate_*` function takes a random generator, and returns mono float32 samples at `SAMPLE_RATE`.
"""

from collections.abc import Callable, Sequence

import numpy as np

from tfsed.data.synthesis.signals import draw_log_uniform

SAMPLE_RATE = 16_000
MAX_DURATION_S = 4.5
# The frequency ratios of each resonator's modes.
FREE_BAR_MODES = (1.0, 2.756, 5.404, 8.933)
TUBULAR_BELL_MODES = (0.61, 1.22, 2.0, 2.95, 4.07, 5.35)
GONG_MODES = (1.0, 2.4, 2.7, 4.2, 5.1, 6.5, 8.1)
# Melodies in semitones: ding, ding-dong, three-note chimes, and the Westminster quarters.
CHIME_MELODIES = (
    *[(0, -4)] * 5,
    *[(0, -3)] * 3,
    (0,),
    (0, -5),
    (0, -4, 0, -4),
    (0, -3, -7),
    (0, -4, -7),
    (0, -4, -2, -9),
    (0, -4, -2, -9, -9, -2, 0, -4),
)


def generate_smoke_alarm(rng: np.random.Generator) -> np.ndarray:
    """A piezo horn near 3.2 kHz, or a 520 Hz square wave, in the ISO 8201 pattern, in pulses, or sweeping."""
    times = _create_times(rng.uniform(2.0, MAX_DURATION_S))
    pattern = rng.choice(["temporal_three", "pulses", "temporal_four", "sweep"], p=[0.45, 0.35, 0.05, 0.15])
    is_low_frequency = pattern == "temporal_three" and rng.random() < 0.25
    frequency_hz = 520 if is_low_frequency else float(np.clip(rng.normal(3250, 280), 2700, 3850))
    period_s = rng.uniform(0.85, 1.15) if pattern == "temporal_three" else draw_log_uniform(rng, 0.12, 0.9)
    period_s = 0.2 if pattern == "temporal_four" else period_s
    cycle_index, phase = np.divmod(times / period_s, 1)
    gate = phase < (rng.uniform(0.45, 0.62) if pattern == "temporal_three" else rng.uniform(0.45, 0.85))
    # A self-oscillating piezo drifts at the start of each pulse.
    pitch = frequency_hz * (1 + rng.normal(0, 0.012) * np.exp(-phase * period_s / rng.uniform(0.01, 0.1)))
    if pattern == "temporal_three":
        gate &= cycle_index % 4 < 3
    elif pattern == "temporal_four":
        gate &= cycle_index % 12 < 4
    elif pattern == "sweep":
        gate |= rng.random() < 0.7
        pitch *= 1 + rng.uniform(0.05, 0.25) * (phase - 0.5)
    amplitudes = _get_square_harmonics(15) if is_low_frequency else [1, draw_log_uniform(rng, 0.003, 0.3)]
    roughness = 1 + draw_log_uniform(rng, 0.01, 0.5) * np.sin(2 * np.pi * rng.uniform(20, 130) * times)
    return _normalize_peak(_synthesize_tone(pitch, amplitudes) * _smooth_gate(rng, gate) * roughness)


def generate_doorbell(rng: np.random.Generator) -> np.ndarray:
    """Struck bars or tubes, an electronic chime, or a clapper bell."""
    if rng.random() < 0.1:
        return _generate_clapper_bell(rng)
    melody = CHIME_MELODIES[rng.integers(len(CHIME_MELODIES))]
    frequency_hz = float(np.clip(rng.lognormal(np.log(740), 0.25), 420, 1700))
    interval_s = draw_log_uniform(rng, 0.2, 0.95) if len(melody) < 4 else rng.uniform(0.28, 0.55)
    decay_s = draw_log_uniform(rng, 0.2, 1.3)
    is_electronic = rng.random() < 0.45
    if is_electronic:
        ratios = np.arange(1.0, 10.0)
        amplitudes = ratios ** -rng.uniform(0.3, 2.5) * np.where(ratios % 2, 1, rng.random() ** 2)
    else:
        ratios = np.array(FREE_BAR_MODES if rng.random() < 0.8 else TUBULAR_BELL_MODES)
        amplitudes = ratios ** -rng.uniform(0, 1.8)
    amplitudes = amplitudes * rng.lognormal(0, 0.7, len(ratios))
    damping = rng.uniform(0, 0.4) if is_electronic else rng.uniform(0.5, 1.3)
    is_monophonic = is_electronic and rng.random() < 0.5
    times = _create_times(min(len(melody) * interval_s + 2.5 * decay_s, MAX_DURATION_S))
    samples = np.zeros_like(times)
    for index, semitones in enumerate(melody):
        start = int(index * interval_s * SAMPLE_RATE)
        frequencies = frequency_hz * 2 ** ((semitones + rng.normal(0, 0.2)) / 12) * ratios
        note = _synthesize_modes(
            rng, times[: len(times) - start], frequencies, amplitudes, decay_s / ratios**damping
        )
        if not is_electronic:  # the plunger's impact
            note += (
                draw_log_uniform(rng, 0.02, 0.6)
                * rng.standard_normal(len(note))
                * np.exp(-times[: len(note)] / 0.008)
            )
        samples[start:] = samples[start:] * (not is_monophonic) + rng.lognormal(0, 0.25) * note
    return _normalize_peak(samples)


def generate_appliance_beep(rng: np.random.Generator) -> np.ndarray:
    """A few beeps of a microwave, a keypad or a reversing truck: near an alarm, and not one."""
    frequency_hz = rng.choice(
        [draw_log_uniform(rng, 400, 2400), rng.normal(2050, 60), rng.uniform(3950, 5000)]
    )
    period_s = draw_log_uniform(rng, 0.1, 1.2)
    times = _create_times(min(rng.integers(1, 6) * period_s, MAX_DURATION_S))
    gate = _smooth_gate(rng, times / period_s % 1 < rng.uniform(0.2, 0.8))
    amplitudes = np.arange(1.0, 8.0) ** -rng.uniform(0.5, 4) * rng.lognormal(0, 0.7, 7)
    return _normalize_peak(_synthesize_tone(np.full(len(times), frequency_hz), amplitudes) * gate)


ALARM_GENERATORS: dict[str, Callable[[np.random.Generator], np.ndarray]] = {
    "smoke_alarm": generate_smoke_alarm,
    "doorbell": generate_doorbell,
    "appliance_beep": generate_appliance_beep,
}


def _generate_clapper_bell(rng: np.random.Generator) -> np.ndarray:
    strike_times = _create_times(1.0)
    frequencies = rng.uniform(800, 1900) * np.array(GONG_MODES) * rng.lognormal(0, 0.04, len(GONG_MODES))
    decays_s = np.full(len(frequencies), rng.uniform(0.08, 0.3))
    strike = _synthesize_modes(
        rng, strike_times, frequencies, rng.lognormal(0, 0.7, len(frequencies)), decays_s
    )
    strike += rng.standard_normal(len(strike)) * np.exp(-strike_times / 0.004)
    starts = np.cumsum(rng.normal(1, 0.03, rng.integers(10, 45))) / rng.uniform(16, 40) * SAMPLE_RATE
    starts = (starts - starts[0]).astype(int)
    samples = np.zeros(starts[-1] + len(strike))
    for start in starts:
        samples[start : start + len(strike)] += strike
    return _normalize_peak(samples)


def _synthesize_modes(
    rng: np.random.Generator,
    times: np.ndarray,
    frequencies_hz: np.ndarray,
    amplitudes: np.ndarray,
    decays_s: np.ndarray,
) -> np.ndarray:
    """Exponentially decaying sinusoids, which beat slowly as a real resonator's split modes do."""
    samples = np.zeros_like(times)
    for frequency_hz, amplitude, decay_s in zip(frequencies_hz, amplitudes, decays_s, strict=True):
        if frequency_hz < 0.49 * SAMPLE_RATE:
            beating = 1 + rng.uniform(0, 0.3) * np.sin(2 * np.pi * rng.uniform(1, 7) * times)
            samples += (
                amplitude * beating * np.exp(-times / decay_s) * np.sin(2 * np.pi * frequency_hz * times)
            )
    return samples


def _synthesize_tone(pitch_hz: np.ndarray, amplitudes: Sequence[float] | np.ndarray) -> np.ndarray:
    phase = 2 * np.pi * np.cumsum(pitch_hz) / SAMPLE_RATE
    harmonic_count = int(0.49 * SAMPLE_RATE / pitch_hz.max())
    harmonics = enumerate(amplitudes[:harmonic_count], start=1)
    return np.sum([amplitude * np.sin(order * phase) for order, amplitude in harmonics], axis=0)


def _get_square_harmonics(count: int) -> np.ndarray:
    orders = np.arange(1, count + 1)
    return orders % 2 / orders


def _smooth_gate(rng: np.random.Generator, gate: np.ndarray) -> np.ndarray:
    ramp = np.hanning(int(draw_log_uniform(rng, 0.002, 0.02) * SAMPLE_RATE))
    return np.convolve(gate, ramp / ramp.sum())[: len(gate)]


def _create_times(duration_s: float) -> np.ndarray:
    return np.arange(int(duration_s * SAMPLE_RATE)) / SAMPLE_RATE


def _normalize_peak(samples: np.ndarray) -> np.ndarray:
    return (0.5 * samples / np.abs(samples).max()).astype(np.float32)
