"""The shipped negatives: what the frozen stages make of thousands of sounds that users do not bring."""

from collections import defaultdict
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from tfsed.bundled import BUNDLED_DIRECTORY
from tfsed.model_file.spec import ModelSpec
from tfsed.models.two_stage import TwoStageModel
from tfsed.postprocessing.budget import AlarmSample
from tfsed.postprocessing.exclusive_decoder import score_rows
from tfsed.training.heads.examples import Examples, HeadExamples

SHIPPED_NEGATIVES = BUNDLED_DIRECTORY / "negatives.npz"
STATES_PER_RECORD = 4
# The hour that a false alarm budget refers to has varied ambience throughout, and this many other sounds.
SOUNDS_PER_HOUR = 120
# The quantization steps on disk.
_STEPS = {"embeddings": 0.25, "states": 0.04, "idle_states": 0.04}


@dataclass(frozen=True)
class Negatives:
    """One record for each sound, or each stretch of ambience that the streaming stage took for one.

    Attributes:
        embeddings: `(records, 256)`: the mean over the record's windows.
        states: `(records, 4, units)`: the states of frames spread over it.
        frame_counts: `(records,)`: its length.
        clip_ids: `(records,)`: its source clip, or -1 if it is from ambience.
        kinds: `(records,)`: the name of its kind of sound.
        is_validation: `(records,)`: whether pretraining held it out. Those set thresholds, and train no head.
        idle_states: `(frames, units)`: the states of frames of background.
        ambience_hours: The duration of ambience behind the validation records that are from ambience.
    """

    embeddings: np.ndarray
    states: np.ndarray
    frame_counts: np.ndarray
    clip_ids: np.ndarray
    kinds: np.ndarray
    is_validation: np.ndarray
    idle_states: np.ndarray
    ambience_hours: float

    @classmethod
    def load(cls, path: Path = SHIPPED_NEGATIVES) -> "Negatives":
        with np.load(path) as stored:
            arrays = dict(stored)
        return cls(**arrays | {name: arrays[name] * np.float32(step) for name, step in _STEPS.items()})

    def save(self, path: Path) -> None:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays |= {
            name: np.rint(arrays[name] / step).clip(-127, 127).astype("int8") for name, step in _STEPS.items()
        }
        np.savez_compressed(path, **arrays)

    def select_records(self, rows: np.ndarray) -> "Negatives":
        names = ("embeddings", "states", "frame_counts", "clip_ids", "kinds", "is_validation")
        changes: dict[str, Any] = {name: getattr(self, name)[rows] for name in names}
        return replace(self, **changes)

    @property
    def clip_count(self) -> int:
        """The number of source clips."""
        return len(np.unique(self.clip_ids[self.clip_ids >= 0]))

    def to_examples(self, class_count: int) -> HeadExamples:
        """Return the training records as examples of no class. Those from ambience are background."""
        records = self.select_records(~self.is_validation)
        targets = np.zeros((len(records.clip_ids), class_count + 1), np.float16)
        targets[:, -1] = records.clip_ids >= 0
        states = np.concatenate([records.states.reshape(-1, self.idle_states.shape[1]), self.idle_states])
        state_targets = np.pad(
            np.repeat(targets, STATES_PER_RECORD, axis=0), ((0, len(self.idle_states)), (0, 0))
        )
        return HeadExamples(Examples(states, state_targets), Examples(records.embeddings, targets))

    def sample_alarms(self, model: TwoStageModel, spec: ModelSpec) -> tuple[AlarmSample, np.ndarray]:
        """Score the validation records as `VerifiedDecoder` would, with no thresholds.

        Args:
            model: Its heads are on the pretrained backbones.
            spec: Gives the decoding parameters.

        Returns:
            The alarms, and each one's kind of sound.
        """
        assert spec.verifier is not None
        records = self.select_records(self.is_validation)
        class_count = len(spec.labels)
        frame_scores = np.asarray(model.cell.classify(records.states))
        if spec.overlapping:
            proposals = frame_scores.max(axis=1)
        else:
            pairs = zip(frame_scores, records.frame_counts / STATES_PER_RECORD, strict=True)
            proposals = np.array([score_rows(spec, rows.tolist(), weight) for rows, weight in pairs])
        probabilities = np.asarray(model.verifier_head(records.embeddings))[:, :class_count]
        scores = proposals**spec.verifier.proposal_exponent * probabilities
        if spec.overlapping:
            low_thresholds = np.array([rule.low_threshold for rule in spec.decoding])
            scores *= proposals > np.maximum(low_thresholds, spec.verifier.proposal_threshold)
        else:
            scores *= scores == scores.max(axis=1, keepdims=True)
            scores *= proposals.max(axis=1, keepdims=True) > spec.verifier.proposal_threshold
        is_sound = records.clip_ids >= 0
        rates = np.where(is_sound, SOUNDS_PER_HOUR / max(int(is_sound.sum()), 1), 1 / self.ambience_hours)
        rows, label_indices = np.nonzero(scores > 0.01)
        return AlarmSample(label_indices, scores[rows, label_indices], rates[rows]), records.kinds[rows]


def list_confusable_kinds(
    alarms: AlarmSample, kinds: np.ndarray, thresholds: np.ndarray
) -> list[tuple[str, ...]]:
    """Return, for each class, up to three kinds of sound that raise most of its false alarms."""
    rates: list[dict[str, float]] = [defaultdict(float) for _ in thresholds]
    for index, score, rate, kind in zip(*alarms, kinds.tolist(), strict=True):
        if score > thresholds[index]:
            rates[index][kind] += rate
    return [tuple(sorted(by_kind, key=by_kind.__getitem__, reverse=True)[:3]) for by_kind in rates]
