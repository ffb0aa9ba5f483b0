"""Calibrating a model file on recordings of a room."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from tfsed.audio import AudioFile, PartialAudioError, find_audio, read_mono_blocks
from tfsed.bundled import resolve_model_path
from tfsed.errors import TfsedError
from tfsed.events import Event
from tfsed.files import write_atomically
from tfsed.model_file.container import ModelFile
from tfsed.model_file.output import check_model_output
from tfsed.model_file.spec import ModelSpec
from tfsed.postprocessing.calibration import Calibration, calibrate_until_stable, check_rate
from tfsed.runtime.ambience import AmbienceMeter
from tfsed.runtime.detector import Detector

MIN_AMBIENCE_S = 1.0
LOW_RECALL_THRESHOLD = 0.85  # few real events score above this
_logger = logging.getLogger(__name__)


def calibrate(
    model: str | os.PathLike,
    ambience: str | os.PathLike | Iterable[str | os.PathLike],
    output: str | os.PathLike,
    *,
    false_alarms_per_hour: float = 1.0,
    channel: int | None = None,
    on_progress: Callable[[float], object] = lambda fraction: None,
) -> Calibration:
    """Raise a model's thresholds until it gives few enough false alarms on ambience, and save a new model.

    Silent and repeated audio does not count toward the duration. That, too little audio, and a threshold
    that will miss most real events are logged as warnings.

    Args:
        model: A tfsed `.tflite`, or the name of a bundled model. It is not changed.
        ambience: Recordings, or directories of them, in which none of the model's classes occur.
        output: The path of the new `.tflite`.
        false_alarms_per_hour: The limit for the 95% upper bound of the rate, over all classes.
        channel: The index of the only channel to use. None mixes all channels.
        on_progress: Called with the fraction of the current pass over the recordings that is done.

    Returns:
        The old and new thresholds, the alarm counts, and the rate that the ambience supports.

    Raises:
        TfsedError: If an input cannot be read, `output` is the model itself, or less than a second counts.
    """
    check_rate(false_alarms_per_hour)
    model_file = ModelFile.read(model)
    check_model_output(Path(output), [resolve_model_path(model)])
    paths = find_audio(map(Path, [ambience] if isinstance(ambience, str | os.PathLike) else ambience))
    recordings, audio_s = _measure_ambience(paths, channel, on_progress)

    def detect_alarms(spec: ModelSpec) -> list[Event]:
        detector = Detector(replace(model_file, spec=spec))
        alarms = []
        for index, recording in enumerate(recordings):
            try:
                alarms += detector.detect(recording, channel=channel)
            except PartialAudioError as error:
                alarms += error.partial_result
            on_progress((index + 1) / len(recordings))
        return alarms

    result = calibrate_until_stable(model_file.spec, detect_alarms, audio_s, false_alarms_per_hour)
    with write_atomically(Path(output)) as temporary_path:
        temporary_path.write_bytes(replace(model_file, spec=result.spec).to_bytes())
    _log_limitations(result, false_alarms_per_hour)
    return result


def _measure_ambience(
    paths: list[Path], channel: int | None, on_progress: Callable[[float], object]
) -> tuple[list[Path], float]:
    """Return the recordings that have unique audio, and its duration in seconds."""
    meter = AmbienceMeter()
    recordings = []
    for index, path in enumerate(paths):
        previous_s = meter.unique_s
        with AudioFile(path) as audio:
            meter.add_recording(_read_decodable_blocks(audio, channel), audio.sample_rate)
        if meter.unique_s > previous_s:
            recordings.append(path)
        on_progress((index + 1) / len(paths))
    exclusions = {
        "is silent or constant, as from a muted microphone": meter.silent_s,
        "repeats earlier audio": meter.repeated_s,
    }
    reasons = " and ".join(
        f"{format_duration(seconds)} that {reason}" for reason, seconds in exclusions.items() if seconds >= 1
    )
    if meter.unique_s < MIN_AMBIENCE_S:
        detail = f", apart from {reasons}" if reasons else ""
        raise TfsedError(f"the ambience is under a second long{detail}; record some minutes of the room")
    if reasons:
        _logger.warning("counting %s of ambience, and excluding %s", format_duration(meter.unique_s), reasons)
    return recordings, meter.unique_s


def format_duration(seconds: float) -> str:
    """Format a duration in seconds if it is under a minute, and otherwise in minutes."""
    return f"{seconds:.0f} s" if seconds < 60 else f"{seconds / 60:.1f} min"


def _read_decodable_blocks(audio: AudioFile, channel: int | None) -> Iterator[np.ndarray]:
    try:
        yield from read_mono_blocks(audio, channel=channel)
    except PartialAudioError as error:
        _logger.warning("%s; using the rest", error)


def _log_limitations(result: Calibration, per_hour: float) -> None:
    if result.audio_s < result.required_s:
        _logger.warning(
            "the recording is too short to support %g an hour, which takes at least %.0f minutes",
            per_hour,
            result.required_s / 60,
        )
    classes = zip(result.spec.labels, result.original_spec.decoding, result.spec.decoding, strict=True)
    labels = [
        label for label, old, new in classes if new.threshold > max(old.threshold, LOW_RECALL_THRESHOLD)
    ]
    if labels:
        _logger.warning(
            "the model will now miss most events of: %s. If that sound is in the recording, remove it; "
            "if not, train again with the recording as --background",
            ", ".join(labels),
        )
