"""The detections under review, with arrays that filter and order many of them quickly."""

from collections import defaultdict
from datetime import UTC, date
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec
import numpy as np

from tfsed.annotations.garbage_collection import pause_garbage_collection
from tfsed.events import Event, get_label_key
from tfsed.review.decisions import DetectionKey, get_detection_key
from tfsed.survey import MetadataReader
from tfsed.survey.archive import Archive, Recording

STRATUM_COUNT = 10
_CACHED_SELECTION_COUNT = 16
_SECONDS_PER_DAY = 86_400
_EPOCH = date(1970, 1, 1)

Hour = Annotated[int, msgspec.Meta(ge=0, le=23)]


class Selection(msgspec.Struct, frozen=True):
    """Which detections to review, and in what order. Ranges are inclusive, and hours may wrap at midnight."""

    label: str | None = None
    site: str | None = None
    min_score: float | None = None
    max_score: float | None = None
    first_day: date | None = None
    last_day: date | None = None
    first_hour: Hour | None = None
    last_hour: Hour | None = None
    order: Literal["uncertainty", "highest", "lowest", "stratified", "table"] = "uncertainty"


class Item(NamedTuple):
    """A detection, or a search result if `origin` is `search`."""

    recording: Recording
    event: Event
    origin: str = "detector"


def get_strata(scores: np.ndarray) -> np.ndarray:
    """Return each score's index among `STRATUM_COUNT` equal ranges from 0 to 1."""
    return np.clip(scores * STRATUM_COUNT, 0, STRATUM_COUNT - 1).astype(int)


class Catalog:
    """An archive's detections by index, followed by any items that are added later.

    Args:
        archive: From `read_archive`.
    """

    @pause_garbage_collection()
    def __init__(self, archive: Archive) -> None:
        self.recordings = {recording.path: recording for recording in archive.recordings}
        self.items: list[Item] = []
        self._indices_by_path: dict[Path, list[int]] = defaultdict(list)
        for recording in archive.recordings:
            first_index = len(self.items)
            self.items += [Item(recording, event) for event in recording.events]
            self._indices_by_path[recording.path] += range(first_index, len(self.items))
        self.detection_count = len(self.items)
        self._indices_by_key: dict[Path, dict[DetectionKey, list[int]]] = {}
        self._label_codes: dict[str, int] = {}
        self._site_codes: dict[str, int] = {}
        self._columns = self._build_columns(archive.recordings)
        self._select_cached = lru_cache(_CACHED_SELECTION_COUNT)(self._select)

    @property
    def labels(self) -> list[str]:
        return sorted(self._label_codes, key=get_label_key)

    @property
    def scores(self) -> np.ndarray:
        return self._get_columns()[0]

    def find(self, key: DetectionKey) -> list[int]:
        """Return the indices of the items with this key. A table may repeat a row."""
        path = key[0]
        if path not in self._indices_by_key:
            indices = self._indices_by_key[path] = {}
            for index in self._indices_by_path[path]:
                indices.setdefault(get_detection_key(path, self.items[index].event), []).append(index)
        return self._indices_by_key[path].get(key, [])

    def get_recording_indices(self, path: Path) -> list[int]:
        """Return the indices of the items in one recording."""
        return self._indices_by_path[path]

    def add(self, path: Path, event: Event, origin: str) -> list[int]:
        """Add an item unless it is present, and return its indices."""
        key = get_detection_key(path, event)
        if not self.find(key):
            recording = self.recordings.get(path)
            recording = recording or Recording(str(path), path, MetadataReader(quiet=True).read(path), [])
            self._indices_by_key[path][key] = [len(self.items)]
            self._indices_by_path[path].append(len(self.items))
            self.items.append(Item(recording, event, origin))
        return self.find(key)

    def select(self, selection: Selection) -> np.ndarray:
        """Return the selected indices in order. Added items come last, so that positions stay valid."""
        return self._select_cached(selection, len(self.items))

    def _select(self, selection: Selection, item_count: int) -> np.ndarray:
        indices = np.flatnonzero(self._compute_mask(selection)[:item_count])
        detections, added = np.split(indices, [np.searchsorted(indices, self.detection_count)])
        scores = self.scores[detections]
        if selection.order == "stratified":
            sort_keys = self._compute_stratified_ranks(detections)
        else:
            keys = {
                "uncertainty": abs(scores - 0.5),
                "highest": -scores,
                "lowest": scores,
                "table": detections,
            }
            sort_keys = keys[selection.order]
        return np.concatenate([detections[np.argsort(sort_keys, kind="stable")], added])

    def _compute_mask(self, selection: Selection) -> np.ndarray:
        scores, label_codes, site_codes, local_s = self._get_columns()
        mask = np.ones(len(scores), bool)
        if selection.label is not None:
            mask &= label_codes == self._label_codes.get(selection.label, -1)
        if selection.site is not None:
            mask &= site_codes == self._site_codes.get(selection.site, -1)
        if selection.min_score is not None:
            mask &= scores >= selection.min_score
        if selection.max_score is not None:
            mask &= scores <= selection.max_score
        if selection.first_day:
            mask &= local_s >= (selection.first_day - _EPOCH).days * _SECONDS_PER_DAY
        if selection.last_day:
            mask &= local_s < ((selection.last_day - _EPOCH).days + 1) * _SECONDS_PER_DAY
        if selection.first_hour is not None or selection.last_hour is not None:
            first_hour = selection.first_hour or 0
            last_hour = 23 if selection.last_hour is None else selection.last_hour
            with np.errstate(invalid="ignore"):  # An unknown time is NaN, and matches no range.
                mask &= (local_s // 3600 - first_hour) % 24 <= (last_hour - first_hour) % 24
        return mask

    def _compute_stratified_ranks(self, indices: np.ndarray) -> np.ndarray:
        """Rank so that each round draws one random item from each class's each range of scores."""
        scores, label_codes, _, _ = self._get_columns()[:, indices]
        strata = label_codes * STRATUM_COUNT + get_strata(scores)
        tie_breakers = np.random.default_rng(0).random((2, self.detection_count))[:, indices]
        order = np.lexsort([tie_breakers[0], strata])
        rounds = np.empty(len(indices))
        rounds[order] = np.arange(len(indices)) - np.searchsorted(strata[order], strata[order])
        return rounds + tie_breakers[1]

    def _get_columns(self) -> np.ndarray:
        if added_items := self.items[self._columns.shape[1] :]:
            recordings = [item.recording._replace(events=[item.event]) for item in added_items]
            self._columns = np.hstack([self._columns, self._build_columns(recordings)])
        return self._columns

    def _build_columns(self, recordings: list[Recording]) -> np.ndarray:
        """Return shape `(4, event_count)`: score, class code, site code, and local time in epoch seconds."""
        labels = self._label_codes
        events = [event for recording in recordings for event in recording.events]
        counts = [len(recording.events) for recording in recordings]
        sites = [
            self._site_codes.setdefault(item.metadata.site, len(self._site_codes)) for item in recordings
        ]
        starts = [recording.metadata.start for recording in recordings]
        local_starts = [start.replace(tzinfo=UTC).timestamp() if start else np.nan for start in starts]
        return np.array(
            [
                [event.score for event in events],
                [labels.setdefault(event.label, len(labels)) for event in events],
                np.repeat(sites, counts),
                np.repeat(local_starts, counts) + np.array([event.onset for event in events]),
            ],
            float,
        )
