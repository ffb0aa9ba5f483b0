"""The `ModelSpec` of an untrained model."""

from collections.abc import Sequence
from dataclasses import replace

from tfsed.model_file.spec import Decoding, Execution, ModelSpec, OutputType, get_kind, get_max_frame_samples
from tfsed.presets import get_preset

CONTEXT_SHARE = 1 / 8  # of a window, at each end


def create_spec(
    preset: str,
    labels: Sequence[str],
    sample_rate: int,
    *,
    overlapping: bool,
    frame_samples: int | None = None,
    clip_s: float = 10.0,
    like: ModelSpec | None = None,
) -> ModelSpec:
    """Create the spec of a preset, with its default decoding. A preset's own timing takes precedence.

    Args:
        preset: A key of `tfsed.presets.PRESETS`.
        labels: The class names.
        sample_rate: In Hz.
        overlapping: Whether events may overlap, if the preset has that choice.
        frame_samples: The frame length, or None for the longest that suits `sample_rate`.
        clip_s: The window length of a windowed preset, in seconds.
        like: A trained model's spec, to take the timing, output type and execution from.

    Returns:
        A spec for `build`.
    """
    config = get_preset(preset)
    if like:
        sample_rate = like.sample_rate
        frame_samples = like.frame_samples
        window_frames = like.window_frames
        kind = like.kind
    else:
        sample_rate = config.sample_rate or sample_rate
        frame_samples = frame_samples or get_max_frame_samples(sample_rate)
        frame_samples = config.frame_samples or config.frame_scale * frame_samples
        window_frames = int(clip_s * sample_rate / frame_samples + 1e-6) if config.is_windowed else 0
        is_sigmoid = config.is_windowed or (overlapping and config.supports_overlap)
        kind = get_kind(
            OutputType.SIGMOID if is_sigmoid else OutputType.SOFTMAX,
            Execution.BY_WINDOW if config.is_windowed else Execution.BY_BAND,
        )
    spec = ModelSpec(
        tuple(labels),
        sample_rate,
        frame_samples,
        config.bands,
        (Decoding(),) * len(labels),
        kind=kind,
        window_frames=window_frames,
        context_frames=round(CONTEXT_SHARE * window_frames),
    )
    return replace(spec, decoding=(config.overlap_decoding,) * len(labels)) if spec.overlapping else spec
