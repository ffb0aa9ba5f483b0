"""Which cases of the verified decoder a recording covers, and whether rounding could change its events."""

from functools import cache
from itertools import chain
from typing import Any

import numpy as np
from check import decode_verified

from tfsed.events import Event, select_events, sort_events
from tfsed.model_file.spec import ModelSpec
from tfsed.postprocessing.proposal import Proposal
from tfsed.postprocessing.verified_decoder import VerifiedDecoder, Verifier

_COMMON_CASES = {"early acceptance", "several windows", "all windows", "rejection", "at start", "at end"}


class PerturbedVerifier:
    """Adds `margin` to each of another verifier's probabilities, or subtracts it, at random."""

    def __init__(self, verifier: Verifier, rng: np.random.Generator, margin: float) -> None:
        self.frame_bytes = verifier.frame_bytes
        self._embed = cache(verifier.embed)
        self._classify = verifier.classify
        self._rng = rng
        self._margin = margin

    def embed(self, window: bytes) -> np.ndarray:
        return self._embed(window)

    def classify(self, embedding: np.ndarray) -> list[float]:
        return [value + self._rng.choice([-1, 1]) * self._margin for value in self._classify(embedding)]


class _TracingDecoder(VerifiedDecoder):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.cases: set[str] = set()
        self._window_ends: list[list[int]] = []

    def _score_evidence(self, evidence: Any, proposal: Proposal, *, is_last: bool) -> None:
        super()._score_evidence(evidence, proposal, is_last=is_last)
        if not evidence.is_final:
            return
        is_event = bool(evidence.score)
        ends = [window.end for window in evidence.windows if window.embedding is not None]
        top_index = max(proposal.scores, key=proposal.scores.__getitem__)
        conditions = {
            "early acceptance": not is_last,
            "several windows": is_event and len(ends) > 1,
            "all windows": len(ends) == self._config.max_windows,
            "rejection": not is_event and bool(ends),
            "corrected label": is_event and evidence.label_index != top_index,
            "shared window": not set(ends).isdisjoint(chain.from_iterable(self._window_ends)),
            "at start": is_event and proposal.start <= 1 and ends[0] < self._config.window_frames,
        }
        self.cases |= {name for name, is_met in conditions.items() if is_met}
        self._window_ends.append(ends)


def decode_recording(
    spec: ModelSpec, verifier: Verifier, scores: np.ndarray, spectra: np.ndarray, labels: tuple[str, ...]
) -> tuple[list[Event], set[str]]:
    """Return the events of `labels`, and the cases that the recording does not cover.

    Args:
        spec: A spec that has a `verifier`.
        verifier: Runs the second stage.
        scores: Shape `(frames, score_count)`.
        spectra: Shape `(frames, values)`, float32.
        labels: The selected classes.
    """
    buffer = bytearray()
    decoder = _TracingDecoder(spec, verifier, buffer, labels)
    events = decode_verified(decoder, buffer, scores.astype(np.float32), spectra, len(scores))
    events = sort_events(select_events(events, labels))
    covered = decoder.cases | {event.label for event in events}
    if any(event.offset == len(scores) * spec.frame_s for event in events):
        covered.add("at end")
    required = _COMMON_CASES | {*labels, "shared window" if spec.overlapping else "corrected label"}
    return events, required - covered
