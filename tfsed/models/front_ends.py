"""A preset's `LogMel` layer."""

import math

from tfsed.layers import LogMel
from tfsed.model_file.spec import ModelSpec
from tfsed.presets import FrontEnd, get_preset


def create_front_end(preset: str, spec: ModelSpec) -> LogMel:
    """Create the front end of a preset for the sample rate and frame length of `spec`."""
    config = get_preset(preset).front_end
    hop_samples = spec.frame_samples // config.spectra_per_frame
    window_samples = config.hops_per_window * hop_samples
    min_hz = config.min_hz
    if not window_samples:  # Windows overlap only if hops are very short.
        window_samples = max(hop_samples, 256 if spec.sample_rate <= 16_000 else 512)
        min_hz = _choose_min_hz(config, spec.sample_rate, window_samples)
    return LogMel(
        sample_rate=spec.sample_rate,
        window_samples=window_samples,
        hop_samples=hop_samples,
        mel_bins=config.mel_bins,
        min_hz=min_hz,
        max_hz=config.max_hz,
        remove_dc=spec.verifier is not None,
        name="log_mel",
    )


def _choose_min_hz(config: FrontEnd, sample_rate: int, window_samples: int) -> float:
    """Raise `config.min_hz` until the lowest mel filter is wider than a frequency bin."""
    max_hz = config.max_hz or sample_rate / 2

    def compute_filter_width(min_hz: float) -> float:
        return 2 * (700 + min_hz) * math.log((700 + max_hz) / (700 + min_hz)) / (config.mel_bins + 1)

    min_hz = config.min_hz
    while compute_filter_width(min_hz) < 1.05 * sample_rate / window_samples:
        min_hz *= 1.25
    return min_hz
