"""A self-contained web page that shows detections and plays them."""

import base64
import io
import json
import zlib
from collections.abc import Callable, Sequence
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any, NamedTuple

import av
import numpy as np

from tfsed.audio import AudioFile, read_mono_blocks
from tfsed.audio.excerpts import MAX_CLIP_S, cut_clips
from tfsed.events import Event
from tfsed.files import write_atomically
from tfsed.report.spectrogram import ROW_COUNT, normalize_peak
from tfsed.report.timeline import build_timeline

if TYPE_CHECKING:
    from tfsed.postprocessing.frame_scores import FrameScores

# These two limits bound the page's size, however much audio it covers.
MAX_COLUMNS = 100_000
MAX_AUDIO_S = 3600.0
_PADDING_S = 0.2
_LOUDNESS_LEVEL_COUNT = 24  # Few levels compress well.
_MP3_RATES = (16_000, 24_000, 32_000, 48_000)


class Detection(NamedTuple):
    """One recording's results."""

    audio_path: Path
    events: Sequence[Event]
    frames: "FrameScores"


def write_page(
    path: Path,
    detections: Sequence[Detection],
    *,
    sample_rate: int,
    channel: int | None = None,
    on_recording: Callable[[], object] = lambda: None,
) -> None:
    """Write the report atomically.

    Args:
        path: The HTML file.
        detections: One or more recordings' results, from one model.
        sample_rate: The model's rate, in Hz. Spectrograms and audio are resampled to it.
        channel: The channel to show and play, or None for a mix.
        on_recording: Called after each recording, to report progress.
    """
    column_s = sum(detection.frames.duration_s for detection in detections) / MAX_COLUMNS
    playable = _select_playable_events(detections)
    recordings = []
    for detection in detections:
        recordings.append(_serialize_recording(detection, column_s, playable, sample_rate, channel))
        on_recording()
    content = {
        "labels": list(detections[0].frames.labels),
        "rowCount": ROW_COUNT,
        "paddingS": _PADDING_S,
        "recordings": recordings,
    }
    resources = files("tfsed.report")
    page = Template(resources.joinpath("page.html").read_text("utf-8")).substitute(
        content=json.dumps(content).replace("<", "\\u003c"),  # No name or label can close the element.
        script="\n".join(resources.joinpath(name).read_text("utf-8") for name in ("drawing.js", "page.js")),
    )
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(page, "utf-8")


def _get_padded_span(event: Event) -> tuple[float, float]:
    return event.onset - _PADDING_S, event.offset + _PADDING_S


def _select_playable_events(detections: Sequence[Detection]) -> set[tuple[Path, Event]]:
    """Select the events with the highest scores, up to a total of `MAX_AUDIO_S`."""
    candidates = [(detection.audio_path, event) for detection in detections for event in detection.events]
    candidates.sort(key=lambda candidate: -candidate[1].score)
    cumulative_s = np.cumsum([min(np.ptp(_get_padded_span(event)), MAX_CLIP_S) for _, event in candidates])
    return set(candidates[: np.searchsorted(cumulative_s, MAX_AUDIO_S, side="right")])


def _serialize_recording(
    detection: Detection,
    column_s: float,
    playable: set[tuple[Path, Event]],
    sample_rate: int,
    channel: int | None,
) -> dict[str, Any]:
    audio_path, events, frames = detection
    timeline = build_timeline(audio_path, frames, column_s, sample_rate, channel)
    playable_events = [event for event in events if (audio_path, event) in playable]
    spans = list(map(_get_padded_span, playable_events))
    rate = next((rate for rate in _MP3_RATES if rate >= sample_rate), _MP3_RATES[-1])
    with AudioFile(audio_path, allow_partial=True) as audio:
        clips = cut_clips(read_mono_blocks(audio, rate, channel=channel), rate, spans)
        mp3s = {playable_events[index]: _encode_base64(_encode_mp3(clip, rate)) for index, clip in clips}
    max_bands = int(frames.bands.max(initial=1))
    loudness = np.rint(timeline.loudness * _LOUDNESS_LEVEL_COUNT) / _LOUDNESS_LEVEL_COUNT
    fractions = (loudness, timeline.scores, timeline.bands / max_bands)
    columns = np.column_stack([np.rint(255 * fraction).astype(np.uint8) for fraction in fractions])
    return {
        "name": str(audio_path),
        "columnS": timeline.column_s,
        "ticks": timeline.frequency_ticks,
        "maxBands": max_bands,
        "meanBands": float(frames.bands.sum() / max(len(frames.bands), 1)),
        "columns": _encode_base64(zlib.compress(columns.tobytes(), level=4)),
        "events": [
            {
                "label": event.label,
                "onset": float(event.onset),
                "offset": float(event.offset),
                "score": float(event.score),
                "audio": mp3s.get(event),
            }
            for event in events
        ],
    }


def _encode_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _encode_mp3(samples: np.ndarray, sample_rate: int) -> bytes:
    frame = av.AudioFrame.from_ndarray(normalize_peak(samples)[np.newaxis], format="fltp", layout="mono")
    frame.sample_rate = sample_rate
    frame.pts = 0
    content = io.BytesIO()
    with av.open(content, "w", format="mp3") as container:
        stream: Any = container.add_stream(
            "mp3", sample_rate, {"compression_level": "7"}, layout="mono", bit_rate=2 * sample_rate
        )
        container.mux([*stream.encode(frame), *stream.encode()])
    return content.getvalue()
