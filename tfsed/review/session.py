"""The state of a review: the detections, the decisions, and what follows from them."""

import itertools
import os
import threading
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from tfsed.annotations.event_table import MAX_TIME_S
from tfsed.errors import TfsedError
from tfsed.events import Event, LabelNormalizer, get_label_key
from tfsed.files import write_atomically
from tfsed.model_file.container import ModelFile
from tfsed.review.catalog import Catalog, Item, Selection
from tfsed.review.decisions import (
    TIME_DECIMALS,
    Decision,
    Verdict,
    create_decision,
    get_default_decisions_path,
    get_detection_key,
)
from tfsed.review.precision import PrecisionPoint, estimate_precision
from tfsed.review.store import DecisionStore
from tfsed.runtime.class_options import apply_thresholds
from tfsed.survey import format_timestamp
from tfsed.survey.archive import Archive

MAX_LABEL_LENGTH = 200
_UNREVIEWED = 0
_VERDICT_CODES = {verdict: code for code, verdict in enumerate(Verdict, 1)}

Status = Literal["unreviewed", "accepted", "relabeled", "rejected", "skipped", "all"]


class Answer(msgspec.Struct, frozen=True):
    """A verdict, with the event's label and its times in seconds as the user left them."""

    verdict: Verdict
    label: str
    onset: float
    offset: float


class ConflictError(TfsedError):
    """Another tab or program changed the decision first."""


class ReviewSession:
    """A review of one archive. Threads may share it.

    Args:
        archive: From `read_archive`.
        decisions_path: The `.tsv` that holds the decisions. By default it is beside the archive's source.
        model: The `.tflite` or the bundled model that made the detections, for `write_model`.
        audio_directory: Where to look first for the recordings that earlier decisions name.
    """

    def __init__(
        self,
        archive: Archive,
        *,
        decisions_path: str | os.PathLike | None = None,
        model: str | os.PathLike | None = None,
        audio_directory: str | os.PathLike | None = None,
    ) -> None:
        self.archive = archive
        self.audio_directory = audio_directory
        self._store = DecisionStore(
            Path(decisions_path or get_default_decisions_path(archive.source)), audio_directory
        )
        self.decisions_path = self._store.path
        self.model = None if model is None else ModelFile.read(model)
        self._model_name = Path(model or "").stem
        self._model_output_path: Path | None = None
        self._catalog = Catalog(archive)
        self._verdict_codes = np.zeros(len(self._catalog.items), np.int8)
        self._lock = threading.RLock()
        self._refresh()

    def get_labels(self) -> list[str]:
        """Return the classes of the detections, then those of the decisions, then the model's."""
        with self._lock:
            self._refresh()
            decisions = self._store.decisions.values()
            labels = self._catalog.labels + [item.corrected.label for item in decisions if item.corrected]
        normalizer = LabelNormalizer()
        model_labels = self.model.spec.labels if self.model else ()
        return list(dict.fromkeys(normalizer[label] for label in [*labels, *model_labels]))

    def get_item(self, index: int) -> tuple[Item, Answer | None]:
        """Return the item at `index`, and its decision if it has one."""
        with self._lock:
            if not 0 <= index < len(self._catalog.items):
                raise TfsedError(f"there is no detection at index={index}")
            item = self._catalog.items[index]
            decision = self._store.decisions.get(get_detection_key(item.recording.path, item.event))
        return item, decision and _to_answer(decision)

    def select(self, selection: Selection) -> np.ndarray:
        """Return the indices of the selected detections in order, whatever their status."""
        with self._lock:
            self._refresh()
            return self._catalog.select(selection)

    def match_status(self, indices: np.ndarray, status: Status, *, is_search: bool = False) -> np.ndarray:
        """Return a mask of the `indices` with this status. Undecided search results need `is_search`."""
        with self._lock:
            self._refresh()
            codes = self._verdict_codes[indices]
        mask = (indices < self._catalog.detection_count) | (codes != _UNREVIEWED) | is_search
        if status == "all":
            return mask
        return mask & (codes == (_UNREVIEWED if status == "unreviewed" else _VERDICT_CODES[Verdict(status)]))

    def count_verdicts(self) -> dict[str, int]:
        """Return the number of decisions with each verdict."""
        with self._lock:
            return {
                str(name): int((self._verdict_codes == code).sum()) for name, code in _VERDICT_CODES.items()
            }

    def decide(self, index: int, answer: Answer | None, *, expected: Answer | None = None) -> None:
        """Store a decision. When this returns, it is on disk.

        Args:
            index: The item.
            answer: The decision, or None to delete it. An accepted event with another label is relabeled.
            expected: The decision that the caller last saw. If the stored one differs, this raises
                `ConflictError`.
        """
        with self._lock, self._store.lock():
            self._refresh()
            (recording, detected, origin), stored_answer = self.get_item(index)
            if stored_answer != expected:
                raise ConflictError("this detection was changed in another tab or program")
            key = get_detection_key(recording.path, detected)
            decision = None
            if answer:
                is_accepted = answer.verdict in (Verdict.ACCEPTED, Verdict.RELABELED)
                corrected = self._validate_event(answer, detected) if is_accepted else None
                onset_time = format_timestamp(recording.metadata.get_time((corrected or detected).onset))
                extras = self._store.decisions[key].extras if stored_answer else {}
                extras = extras | {
                    "origin": origin,
                    "site": recording.metadata.site,
                    "onset_datetime": onset_time,
                }
                decision = create_decision(recording.path, detected, answer.verdict, corrected, extras)
            self._store.save(key, decision)
            code = _VERDICT_CODES[decision.verdict] if decision else _UNREVIEWED
            self._verdict_codes[self._catalog.find(key)] = code

    def normalize_label(self, label: str) -> str:
        """Validate a label that the user typed, and return the spelling of that class that is in use."""
        label = unicodedata.normalize("NFC", " ".join(label.split()))
        if not (0 < len(label) <= MAX_LABEL_LENGTH) or any(character < " " for character in label):
            raise TfsedError(
                f"`label` must be 1 to {MAX_LABEL_LENGTH} printable characters. Received: {label[:40]!r}"
            )
        return {get_label_key(name): name for name in self.get_labels()}.get(get_label_key(label), label)

    def get_events(self, path: Path) -> dict[int, tuple[Event, Answer | None]]:
        """Return the detections and the decided search results in one recording, by index."""
        with self._lock:
            items = {index: self.get_item(index) for index in self._catalog.get_recording_indices(path)}
        return {
            index: (item.event, answer)
            for index, (item, answer) in items.items()
            if answer or index < self._catalog.detection_count
        }

    def add_search_results(self, results: Iterable[tuple[Path, Event]]) -> list[int]:
        """Make search results available for decisions, and return their indices."""
        with self._lock:
            indices = [self._catalog.add(path, event, "search")[0] for path, event in results]
            missing_count = len(self._catalog.items) - len(self._verdict_codes)
            self._verdict_codes = np.pad(self._verdict_codes, (0, missing_count))
        return indices

    def estimate_precision(self, label: str) -> list[PrecisionPoint]:
        """Estimate a class's precision at each threshold, from the decisions on the archive's detections."""
        with self._lock:
            indices = self.select(Selection(label=label, order="table"))
            indices = indices[indices < self._catalog.detection_count]
            codes = self._verdict_codes[indices]
            scores = self._catalog.scores[indices]
        is_reviewed = ~np.isin(codes, [_UNREVIEWED, _VERDICT_CODES[Verdict.SKIPPED]])
        return estimate_precision(scores, is_reviewed, codes == _VERDICT_CODES[Verdict.ACCEPTED])

    def write_model(self, thresholds: Mapping[str, float]) -> Path:
        """Write a copy of the model with new thresholds, beside the decisions table.

        Args:
            thresholds: Values from 0 to 1, by class. Other classes keep theirs.

        Returns:
            The path. A session replaces only the file that it wrote itself.
        """
        if self.model is None:
            raise TfsedError("no model was given; start `tfsed review` with --model")
        model = replace(self.model, spec=apply_thresholds(self.model.spec, thresholds))
        with self._lock:
            self._model_output_path = self._model_output_path or self._find_unused_model_path()
            with write_atomically(self._model_output_path) as temporary_path:
                temporary_path.write_bytes(model.to_bytes())
            return self._model_output_path

    def _find_unused_model_path(self) -> Path:
        suffixes = (f"-{number}" if number > 1 else "" for number in itertools.count(1))
        paths = (
            self.decisions_path.with_name(f"{self._model_name}-thresholds{suffix}.tflite")
            for suffix in suffixes
        )
        return next(path for path in paths if not path.exists())

    def _validate_event(self, answer: Answer, detected: Event) -> Event:
        if not 0 <= answer.onset <= answer.offset <= MAX_TIME_S:
            raise TfsedError(
                "the times must satisfy 0 <= onset <= offset. "
                f"Received: onset={answer.onset}, offset={answer.offset}"
            )
        label = detected.label if answer.label == detected.label else self.normalize_label(answer.label)
        return Event(label, answer.onset, answer.offset)

    def _refresh(self) -> None:
        """Adopt the file's decisions. Those on events that the archive lacks become items of their own."""
        if not self._store.refresh():
            return
        codes = {
            index: _VERDICT_CODES[decision.verdict]
            for decision in self._store.decisions.values()
            for index in self._catalog.add(
                decision.path, decision.detected, decision.extras.get("origin", "")
            )
        }
        self._verdict_codes = np.zeros(len(self._catalog.items), np.int8)
        self._verdict_codes[list(codes)] = list(codes.values())


def _to_answer(decision: Decision) -> Answer:
    label, onset, offset, _ = decision.corrected or decision.detected
    return Answer(decision.verdict, label, round(onset, TIME_DECIMALS), round(offset, TIME_DECIMALS))
