"""Saves events as clips in class directories, ready to sort and to train on."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from tfsed.audio import AudioFile, read_mono_blocks
from tfsed.audio.discovery import walk_files
from tfsed.audio.excerpts import cut_clips
from tfsed.events import Event
from tfsed.survey import RecordingMetadata, write_clip

_UNSAFE_CHARACTER = re.compile(
    r'[\x00-\x1f/\\:*?"<>|]|^[.@$~ ]|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d)$).', re.IGNORECASE
)
_MAX_NAME_BYTES = 150
_FINGERPRINT_BYTES = 1 << 16
_MIN_OVERLAP_RATIO = 0.5  # Intersection over union. A retrained model moves an event's boundaries a little.


class ClipLog:
    """The events that earlier runs saved to a directory, wherever the user has moved their clips since.

    Attributes:
        path: The hidden file, with one JSON line for each clip.
        existing_names: The names of the files that were below the directory when the log was read.
        skipped_count: How many events `save_clips` has skipped.
    """

    def __init__(self, directory: Path) -> None:
        self.path = directory / ".tfsed-clips"
        self.existing_names = {path.name for path in walk_files(directory, skip_unreadable=True)}
        self.skipped_count = 0
        self._spans: dict[str, list[tuple[float, float]]] = defaultdict(list)
        lines = self.path.read_text("ascii", errors="replace").splitlines() if self.path.exists() else []
        for line in lines:
            with suppress(TypeError, ValueError):  # A kill may have truncated a line.
                fingerprint, onset, offset = json.loads(line)
                self._spans[fingerprint].append((float(onset), float(offset)))

    def select_new_events(self, fingerprint: str, events: Sequence[Event]) -> list[Event]:
        """Return the events of a recording that match no clip of an earlier run."""
        onsets, offsets = np.reshape(self._spans[fingerprint], (-1, 2)).T

        def is_saved(event: Event) -> bool:
            intersections = np.minimum(offsets, event.offset) - np.maximum(onsets, event.onset)
            unions = np.maximum(offsets, event.offset) - np.minimum(onsets, event.onset)
            return bool(np.any(intersections >= _MIN_OVERLAP_RATIO * unions))

        return [event for event in events if not is_saved(event)]

    def add_event(self, fingerprint: str, event: Event) -> None:
        """Record that `event` has a clip."""
        with self.path.open("a", encoding="ascii") as file:
            file.write("\n" + json.dumps([fingerprint, float(event.onset), float(event.offset)]))


def escape_file_name(text: str) -> str:
    """Return `text` as one visible file name that every operating system allows."""
    escaped = _UNSAFE_CHARACTER.sub(lambda match: f"%{ord(match[0]):02X}", text)
    return escaped.encode(errors="replace")[:_MAX_NAME_BYTES].decode(errors="ignore")


def save_clips(
    directory: Path,
    audio_path: Path,
    events: Sequence[Event],
    *,
    channel: int | None = None,
    metadata: RecordingMetadata | None = None,
    log: ClipLog | None = None,
) -> None:
    """Write `directory/LABEL/RECORDING_ONSET_HASH.wav` for each event that no earlier run has saved.

    Args:
        directory: The parent of the class directories. It is created if needed.
        audio_path: The recording. Clips have its sample rate.
        events: Its events.
        channel: The index of the channel to save. By default the channels are mixed.
        metadata: The recording's site and start, which each clip keeps.
        log: The directory's log, to read it only once for many recordings.
    """
    if not events:
        return
    log = log or ClipLog(directory)
    metadata = metadata or RecordingMetadata()
    fingerprint = _compute_fingerprint(audio_path, channel)
    new_events = log.select_new_events(fingerprint, events)
    log.skipped_count += len(events) - len(new_events)
    spans = [(event.onset, event.offset) for event in new_events]
    with AudioFile(audio_path, allow_partial=True) as audio:
        for index, samples in cut_clips(read_mono_blocks(audio, channel=channel), audio.sample_rate, spans):
            event = new_events[index]
            # The hash keeps recordings of one name apart, also from one run to the next.
            digest = hashlib.sha256(samples.tobytes()).hexdigest()[:8]
            name = f"{escape_file_name(audio_path.stem)}_{event.onset:.2f}s_{digest}.wav"
            if name in log.existing_names:
                log.skipped_count += 1
            else:
                path = directory / escape_file_name(event.label) / name
                path.parent.mkdir(parents=True, exist_ok=True)
                write_clip(path, samples, audio.sample_rate, metadata.shift(event.onset), score=event.score)
            log.add_event(fingerprint, event)


def _compute_fingerprint(audio_path: Path, channel: int | None) -> str:
    """Identify a recording by its name and content, since its directory may be moved."""
    size = audio_path.stat().st_size
    digest = hashlib.sha256(ascii((audio_path.name, size, channel)).encode())
    with audio_path.open("rb") as file:
        for offset in (0, size // 2):
            file.seek(offset)
            digest.update(file.read(_FINGERPRINT_BYTES))
    return digest.hexdigest()[:16]
