"""Plots of detections and of confusion matrices. They need matplotlib, which the `plot` extra installs."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tfsed.errors import TfsedError
from tfsed.events import Event
from tfsed.files import write_atomically
from tfsed.report.timeline import build_timeline

if TYPE_CHECKING:
    from tfsed.postprocessing.frame_scores import FrameScores

_COLUMN_COUNT = 1600
_MAX_CLASSES = 100
PLAIN_TEXT_STYLE: Any = {"text.parse_math": False, "text.usetex": False}  # A label may contain `$`.


@rc_context(PLAIN_TEXT_STYLE)
def plot_detection(
    path: Path,
    audio_path: Path,
    events: Sequence[Event],
    frame_scores: "FrameScores",
    *,
    sample_rate: int | None = None,
    channel: int | None = None,
) -> None:
    """Plot a recording's spectrogram, each detected class's events over its scores, and the bands used.

    Args:
        path: The image: SVG or PDF by its suffix, and otherwise PNG.
        audio_path: The recording.
        events: Its detected events.
        frame_scores: Its scores, from `Detector.scores`.
        sample_rate: The rate to resample to, in Hz, or None for the file's own.
        channel: The channel to show, or None for a mix.
    """
    column_s = frame_scores.duration_s / _COLUMN_COUNT
    timeline = build_timeline(audio_path, frame_scores, column_s, sample_rate, channel)
    times = np.arange(len(timeline.bands)) * timeline.column_s
    end_s = len(times) * timeline.column_s
    detected_labels = {event.label for event in events}
    labels = [label for label in frame_scores.labels if label in detected_labels]
    heights = [2.6, 0.34 * max(len(labels), 2), 0.9]
    figure = Figure(figsize=(12, sum(heights) + 1), layout="constrained")
    spectrogram_axes, event_axes, band_axes = figure.subplots(3, sharex=True, height_ratios=heights)

    spectrogram_axes.imshow(
        timeline.loudness.T, "magma", origin="lower", aspect="auto", extent=(0, end_s, 0, 1), vmin=0, vmax=1
    )
    spectrogram_axes.set_yticks(
        [height for height, _ in timeline.frequency_ticks], [text for _, text in timeline.frequency_ticks]
    )
    spectrogram_axes.set(title=Path(audio_path).name.encode(errors="replace").decode(), ylabel="kHz")

    for row, label in enumerate(labels):
        spans = [(event.onset, event.offset - event.onset) for event in events if event.label == label]
        event_axes.broken_barh(spans, (row - 0.45, 0.9), color=f"C{row}", alpha=0.45, linewidth=0.6)
        scores = timeline.scores[:, list(frame_scores.labels).index(label)]
        event_axes.step(times, row + 0.45 - 0.9 * scores, where="post", color=f"C{row}", linewidth=0.8)
    event_axes.set_yticks(range(len(labels)), labels)
    event_axes.set(ylim=(max(len(labels), 1) - 0.4, -0.6), ylabel="events, scores" if labels else "no events")

    band_axes.fill_between(times, timeline.bands, step="post", color="slategray", linewidth=0)
    band_axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    band_axes.set(
        xlim=(0, end_s),
        ylim=(0, frame_scores.bands.max(initial=1) + 0.2),
        xlabel="seconds",
        ylabel="bands used",
    )
    save_figure(figure, path)


@rc_context(PLAIN_TEXT_STYLE)
def plot_confusions(path: Path, labels: Sequence[str], counts: np.ndarray) -> None:
    """Plot a confusion matrix, with each row's colors normalized by its sum.

    Args:
        path: The image: SVG or PDF by its suffix, and otherwise PNG.
        labels: The classes.
        counts: `Evaluation.confusions`, of shape `(len(labels) + 1, len(labels) + 1)`. Rows are reference
            classes. The last row counts false positives, and the last column false negatives.
    """
    if len(labels) > _MAX_CLASSES:
        raise TfsedError(
            f"cannot plot the confusions of more than {_MAX_CLASSES} classes. "
            f"Received: {len(labels)} classes; --json lists them"
        )
    size_inches = 2.5 + 0.42 * len(counts)
    figure = Figure(figsize=(size_inches, size_inches), layout="constrained")
    axes = figure.subplots()
    fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(fractions, "Blues", vmin=0, vmax=1)
    for row, column in zip(*np.nonzero(counts), strict=True):
        color = "white" if fractions[row, column] > 0.55 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=color, size=9)
    axes.set_xticks(
        range(len(counts)), [*labels, "(missed)"], rotation=45, ha="right", rotation_mode="anchor"
    )
    axes.set_yticks(range(len(counts)), [*labels, "(no event)"])
    axes.set(xlabel="detected as", ylabel="reference")
    save_figure(figure, path)


def save_figure(figure: Figure, path: Path) -> None:
    """Save `figure` atomically: as SVG or PDF by the suffix of `path`, and otherwise as PNG."""
    path = Path(path)
    image_format = path.suffix[1:].lower() if path.suffix.lower() in (".svg", ".pdf") else "png"
    metadata = {"Software" if image_format == "png" else "Creator": "tfsed"}  # A rerun may replace the file.
    with write_atomically(path) as temporary_path, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(temporary_path, format=image_format, dpi=130, metadata=metadata)
