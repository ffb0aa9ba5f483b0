"""The input of a recipe's training function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import keras

from tfsed.models import SoundModel, TwoStageModel
from tfsed.presets import DEFAULT_FALSE_ALARMS_PER_HOUR
from tfsed.training.checkpoint import Checkpoint
from tfsed.training.clips import Clips
from tfsed.training.heads.negatives import Negatives
from tfsed.training.heads.scenes import Decision
from tfsed.training.sounds import Sounds


@dataclass(frozen=True)
class TrainingRun:
    """The arguments of `train`, which documents them, after validation and with defaults filled in."""

    data: Sounds | Clips
    steps: int
    seed: int
    start: SoundModel | None
    settings: dict[str, Any]
    checkpoint: Checkpoint | None
    callbacks: Sequence[keras.callbacks.Callback]
    on_progress: Callable[[int, int], object]
    has_verifier: bool = False
    false_alarms_per_hour: float = DEFAULT_FALSE_ALARMS_PER_HOUR
    decisions: Sequence[Decision] = ()
    base: TwoStageModel | None = None
    negatives: Negatives | None = None
