"""Confirming and naming proposed events with the verifier. `export/README.md` specifies the algorithm."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from tfsed.events import Event
from tfsed.model_file.spec import ModelSpec
from tfsed.postprocessing.decoder import create_decoder
from tfsed.postprocessing.proposal import Proposal

MIN_NEW_FRAMES = 3  # A further window needs the segment to reach this far beyond the previous one.
SILENT_BIN = math.log(1e-12)  # the log-mel value of digital silence, which precedes the audio


class Verifier(Protocol):
    """The two calls of the second stage."""

    frame_bytes: int  # the size of one frame's spectra

    def embed(self, window: bytes) -> np.ndarray:
        """From the float32 spectra of `window_frames` frames to an embedding."""

    def classify(self, embedding: np.ndarray) -> list[float]:
        """From an embedding to each label's probability."""


@dataclass(slots=True)
class _Window:
    end: int  # in frames
    spectra: bytes
    embedding: np.ndarray | None = None  # computed only if it can change a result


class _Check(NamedTuple):
    window_count: int
    bounds: dict[int, float]  # the streaming stage's factor of each class's score
    minimum: float  # the score to exceed, besides the class's threshold


@dataclass(slots=True)
class _Evidence:
    windows: list[_Window] = field(default_factory=list)
    checks: list[_Check] = field(default_factory=list)  # those that are deferred
    is_final: bool = False
    label_index: int = 0
    score: float = 0.0  # 0 unless it is an event


class VerifiedDecoder:
    """A streaming decoder that reports a segment only if the verifier agrees. It has a decoder's interface.

    An event's label and score are final from the moment that it appears in `active`.

    Args:
        spec: A spec that has a `verifier`.
        verifier: Runs the second stage.
        spectra: The float32 spectra of each frame. The caller appends to it before each `push`, which
            deletes those that are no longer needed.
        labels: The classes that the caller needs. The others cause no calls of `verifier`.
    """

    def __init__(
        self, spec: ModelSpec, verifier: Verifier, spectra: bytearray, labels: Collection[str]
    ) -> None:
        assert spec.verifier is not None
        self._spec = spec
        self._config = spec.verifier
        self._verifier = verifier
        self._proposer = create_decoder(spec, on_end=self._finish_proposal)
        self._thresholds = [rule.threshold for rule in spec.decoding]
        self._selected = [index for index, label in enumerate(spec.labels) if label in labels]
        self._row_bytes = 4 * spec.score_count
        self._history_frames = self._config.window_frames + self._config.stride_frames
        self._spectra = spectra
        spectra[:0] = np.full(
            self._history_frames * verifier.frame_bytes // 4, SILENT_BIN, np.float32
        ).tobytes()
        self._first_buffered_frame = -self._history_frames
        self._frame_count = 0
        self._window_end = 0  # for a segment that ends now
        self._latest_window = _Window(-1, b"")
        self._evidence: dict[tuple[int, int], _Evidence] = {}

    def push(self, scores: bytes | bytearray) -> list[Event]:
        """Process float32 scores of shape `(frames, score_count)`, and return the events that have ended."""
        proposer = self._proposer
        stride = self._config.stride_frames
        row_bytes = self._row_bytes
        frame = self._frame_count
        events: list[Event] = []
        while scores:
            if idle_count := proposer.skip_idle_frames(scores):
                frame += idle_count
                scores = scores[idle_count * row_bytes :]
                continue
            self._window_end = frame - frame % stride
            step_scores = scores[: (stride - frame % stride) * row_bytes]
            events += proposer.push(step_scores)
            frame += len(step_scores) // row_bytes
            scores = scores[len(step_scores) :]
            if frame % stride == 0:
                for key, start, end in proposer.list_spans():
                    self._update_open_proposal(key, start, end, frame)
        self._frame_count = frame
        del self._spectra[: -self._history_frames * self._verifier.frame_bytes]
        self._first_buffered_frame = frame - self._history_frames
        return events

    def close(self) -> list[Event]:
        """End the events in progress, and return them."""
        self._window_end = self._frame_count
        return self._proposer.close()

    @property
    def active(self) -> list[Event]:
        """The events in progress that the verifier has confirmed."""
        return [
            event
            for key, start, end in self._proposer.list_spans()
            if (evidence := self._evidence.get(key)) and evidence.is_final
            for event in self._create_events(evidence, start, end)
        ]

    def _update_open_proposal(self, key: tuple[int, int], start: int, end: int, frame: int) -> None:
        config = self._config
        if evidence := self._evidence.get(key):
            previous_end = evidence.windows[-1].end
            is_due = frame >= previous_end + config.interval_frames and end >= previous_end + MIN_NEW_FRAMES
            if evidence.is_final or not is_due:
                return
        elif frame < start + config.delay_frames:
            return
        proposal = self._proposer.get_proposal(key)
        if evidence is None:
            if max(proposal.scores.values()) <= config.proposal_threshold:
                return
            evidence = self._evidence[key] = _Evidence()
        evidence.windows.append(self._cut_window(frame))
        self._score_evidence(evidence, proposal, is_last=len(evidence.windows) == config.max_windows)

    def _finish_proposal(self, proposal: Proposal) -> list[Event]:
        evidence = self._evidence.pop(proposal.key, None)
        if evidence is None:
            if max(proposal.scores.values()) <= self._config.proposal_threshold:
                return []
            evidence = _Evidence([self._cut_window(self._window_end)])
        elif evidence.is_final:
            return self._create_events(evidence, proposal.start, proposal.end)
        elif min(proposal.end, self._window_end) >= evidence.windows[-1].end + MIN_NEW_FRAMES:
            evidence.windows.append(self._cut_window(self._window_end))
        self._score_evidence(evidence, proposal, is_last=True)
        return self._create_events(evidence, proposal.start, proposal.end)

    def _score_evidence(self, evidence: _Evidence, proposal: Proposal, *, is_last: bool) -> None:
        """Check whether the segment is an event, given its windows so far.

        A probability is at most 1, so the streaming scores bound the result. A check that cannot give a
        selected class is deferred until a later one can, which is usually never.
        """
        config = self._config
        bounds = {index: score**config.proposal_exponent for index, score in proposal.scores.items()}
        minimum = 0.0 if is_last else config.accept_score
        evidence.is_final = is_last
        evidence.checks.append(_Check(len(evidence.windows), bounds, minimum))
        if not any(bounds.get(index, 0) > max(minimum, self._thresholds[index]) for index in self._selected):
            return
        for window_count, bounds, minimum in evidence.checks:
            if any(bound > max(minimum, self._thresholds[index]) for index, bound in bounds.items()):
                probabilities = self._classify_windows(evidence.windows[:window_count])
                score, negated_index = max((bound * probabilities[i], -i) for i, bound in bounds.items())
                if score > max(minimum, self._thresholds[-negated_index]):
                    evidence.is_final = True
                    evidence.label_index = -negated_index
                    evidence.score = score
                    break
        evidence.checks.clear()

    def _classify_windows(self, windows: list[_Window]) -> list[float]:
        embeddings = []
        for window in windows:
            if window.embedding is None:
                window.embedding = self._verifier.embed(window.spectra)
            embeddings.append(window.embedding)
        return self._verifier.classify(sum(embeddings[1:], embeddings[0]) / len(embeddings))

    def _cut_window(self, end: int) -> _Window:
        """Return the window that ends at a frame. Overlapping events share it, and so its embedding."""
        if self._latest_window.end != end:
            stop = (end - self._first_buffered_frame) * self._verifier.frame_bytes
            size = self._config.window_frames * self._verifier.frame_bytes
            self._latest_window = _Window(end, bytes(self._spectra[stop - size : stop]))
        return self._latest_window

    def _create_events(self, evidence: _Evidence, start: int, end: int) -> list[Event]:
        spec = self._spec
        if not evidence.score or end - start < spec.decoding[evidence.label_index].min_frames:
            return []
        return [
            Event(spec.labels[evidence.label_index], start * spec.frame_s, end * spec.frame_s, evidence.score)
        ]
