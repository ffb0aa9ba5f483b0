"""`train`, which runs the training function of a recipe in `tfsed.presets.RECIPES`."""

import os
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import keras

from tfsed.errors import TfsedError
from tfsed.models import SoundModel, TwoStageModel
from tfsed.postprocessing.calibration import check_rate
from tfsed.presets import DEFAULT_FALSE_ALARMS_PER_HOUR, OWN, PRETRAINED, get_preset, get_recipe
from tfsed.review import ReviewedEvents
from tfsed.training.checkpoint import Checkpoint
from tfsed.training.clips import Clips
from tfsed.training.digest import compute_run_digest
from tfsed.training.heads.negatives import Negatives
from tfsed.training.heads.scenes import load_decisions
from tfsed.training.run import TrainingRun
from tfsed.training.sounds import Sounds
from tfsed.training.stages import choose_stages
from tfsed.training.tag_validation import TagValidation
from tfsed.training.validation import Validation

MIN_STEPS = 2
MAX_SEED = 2**32 - 1


def train(
    data: Sounds | Clips,
    *,
    steps: int | None = None,
    seed: int = 0,
    start: SoundModel | None = None,
    false_alarms_per_hour: float | None = None,
    reviewed: ReviewedEvents | None = None,
    base: TwoStageModel | None = None,
    negatives: Negatives | None = None,
    checkpoint: str | os.PathLike | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    on_progress: Callable[[int, int], object] = lambda step, step_count: None,
    **settings: Any,
) -> tuple[SoundModel, Validation | TagValidation]:
    """Train and tune a model with the data's preset and recipe.

    If standard error is not a terminal, progress is logged to the `tfsed` logger at INFO level.

    Args:
        data: From `Sounds.load` or `Clips.load`. It is split into a training and a validation set.
        steps: The number of batches. The default follows the data.
        seed: From 0 to 4294967295. The same seed and data give the same model on one machine.
        start: A trained model to continue from. Load `data` with `like=start.spec`.
        false_alarms_per_hour: The budget that sets the thresholds of a model with a verifier.
        reviewed: From `tfsed.review.read_reviewed_events`: further examples, and hard negatives.
        base: A model of the `pretrained` recipe whose events overlap, such as `load_model("home")`. The
            result keeps its classes without their clips. Load `data` with `like=base.spec`.
        negatives: Replaces the shipped negatives, and is not filtered.
        checkpoint: A `.keras` path at which to save each epoch. A run with the same data and arguments
            resumes from it. The `pretrained` recipe is quick, and saves none.
        callbacks: Keras callbacks. An epoch is 250 steps. A recipe with a final phase calls `fit` twice,
            so give a `CSVLogger` `append=True`. A callback that stops training ends the current phase.
        on_progress: Called at the start and after each step, with the number of steps done and the total.
        **settings: Passed to the preset's network, such as `frequency_pooling` and `time_pooling`.

    Returns:
        The tuned model, and its metrics on the validation set from before it trained on that set.
    """
    check_training_arguments(steps, seed, settings, continuing=bool(start), from_tags=isinstance(data, Clips))
    if false_alarms_per_hour is not None:
        check_rate(false_alarms_per_hour)
    keras.utils.set_random_seed(seed)

    def create_run(data: Sounds | Clips, has_verifier: bool) -> TrainingRun:
        step_count = steps or choose_step_count(data, continuing=bool(start))
        checkpoint_file = None
        if checkpoint:
            initial_weights = start.get_weights() if start else []
            digest = compute_run_digest([*data.digest_inputs, step_count, seed, settings], initial_weights)
            checkpoint_file = Checkpoint(Path(checkpoint), digest)
        return TrainingRun(
            data, step_count, seed, start, settings, checkpoint_file, callbacks, on_progress, has_verifier
        )

    run = create_run(*choose_stages(data, start, settings))
    if (
        isinstance(data, Sounds)
        and run.data.recipe == PRETRAINED
        and checkpoint
        and Path(checkpoint).exists()
    ):
        # A release before the pretrained stages wrote its default runs as single-stage `own` ones.
        released_run = create_run(replace(data, recipe=OWN), False)
        state = released_run.checkpoint and released_run.checkpoint.load_state()
        run = released_run if state and not state[0].spec.verifier else run
    if not run.has_verifier and (false_alarms_per_hour or reviewed or base):
        raise TfsedError(
            "--false-alarms-per-hour, --reviewed and --from home need a model with a verifier, and this "
            "one has none; omit them, and set a false alarm rate with `tfsed calibrate`"
        )
    if base and run.data.recipe != PRETRAINED:
        raise TfsedError(f"--from home needs the recipe {PRETRAINED}. Received: recipe={run.data.recipe!r}")
    run = replace(
        run,
        false_alarms_per_hour=false_alarms_per_hour or DEFAULT_FALSE_ALARMS_PER_HOUR,
        decisions=load_decisions(reviewed.accepted, reviewed.hard_negatives) if reviewed else (),
        base=base,
        negatives=negatives,
    )
    return pkgutil.resolve_name(get_recipe(run.data.recipe).trainer)(run)


def check_training_arguments(
    steps: int | None, seed: int, settings: Mapping[str, Any], *, continuing: bool, from_tags: bool
) -> None:
    """Raise a `TfsedError` for arguments that `train` rejects. It needs no decoded audio.

    Args:
        steps: As for `train`.
        seed: As for `train`.
        settings: As for `train`.
        continuing: Whether the run has a `start` model.
        from_tags: Whether the data is `Clips`.
    """
    if steps is not None and steps < MIN_STEPS:
        raise TfsedError(f"`steps` must be at least {MIN_STEPS}. Received: steps={steps}")
    if not 0 <= seed <= MAX_SEED:
        raise TfsedError(f"`seed` must be from 0 to {MAX_SEED}. Received: seed={seed}")
    if continuing and settings:
        raise TfsedError(f"a continued model (--from) keeps its own network; omit {', '.join(settings)}")
    if settings.get("time_pooling") and not from_tags:
        raise TfsedError("`time_pooling` (--time-pooling) is for clip tags or a CRNN; omit it for this data")


def choose_step_count(data: Sounds | Clips, *, continuing: bool) -> int:
    """Return the default number of steps.

    Args:
        data: Unless its preset or recipe has a fixed count, more classes and backgrounds get more steps.
        continuing: Whether the run starts from a trained model, which halves the count unless
            its stages are frozen.

    Returns:
        The number of batches.
    """
    steps = get_preset(data.preset).steps or get_recipe(data.recipe).steps or _estimate_step_count(data)
    return steps // 2 if continuing and data.recipe != PRETRAINED else steps


def _estimate_step_count(data: Sounds | Clips) -> int:
    class_count = min(len(data.spec.labels), 40)
    if isinstance(data, Clips):
        return min(max(1_250 + 250 * class_count, len(data.clips)), 600 + 6 * len(data.clips))
    steps = 2_000 + 450 * class_count
    if data.spec.overlapping:
        steps = steps * 3 // 4  # The network is wider, so each step takes longer.
    elif data.mixing.excerpt_share >= 0.5 and not data.corpus.is_noisy:
        steps //= 2  # Scenes that are mostly excerpts vary less.
    return steps + 18 * min(len(data.corpus.backgrounds), 300)
