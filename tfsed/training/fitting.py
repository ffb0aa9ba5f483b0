"""Training a whole network: fit on the training set, tune on the validation set, then fit on both."""

import logging
import math
from dataclasses import replace
from typing import Any

import keras

from tfsed.errors import TfsedError
from tfsed.models import SoundModel, TwoStageModel, build, continued
from tfsed.models.compilation import compile_model
from tfsed.presets import DEFAULT_POOLING, PRETRAINED, RECIPES, get_recipe
from tfsed.training.clips import Clips
from tfsed.training.heads.recipe import HeadTraining
from tfsed.training.progress import ProgressLogger
from tfsed.training.run import TrainingRun
from tfsed.training.sounds import Sounds
from tfsed.training.tag_validation import TagValidation
from tfsed.training.tuning import tune
from tfsed.training.validation import Validation

STEPS_PER_EPOCH = 250  # also the interval between checkpoints
FINAL_LEARNING_RATE_SCALE = 0.5

logger = logging.getLogger(__name__)


def fit_and_tune(run: TrainingRun) -> tuple[SoundModel, Validation | TagValidation]:
    """Train a whole network, or resume from the run's checkpoint.

    Args:
        run: The data and settings.

    Returns:
        The tuned model, and its validation metrics from before the final phase.
    """
    data = run.data
    final_steps = round(get_recipe(data.recipe).final_share * run.steps) if isinstance(data, Sounds) else 0
    main_steps = run.steps - final_steps
    state = run.checkpoint.load_state() if run.checkpoint else None
    heads = None
    if run.has_verifier and (state is None or state[0].spec.verifier):
        heads = HeadTraining(run, min(run.steps, RECIPES[PRETRAINED].steps))
        if heads.data.spec.labels != data.spec.labels:
            raise TfsedError(
                "with --recipe own, each reviewed class needs clips too; add them, or omit --recipe"
            )
        data = heads.data
        run = replace(run, data=data)
    model, validation = state or (_create_model(run, main_steps), None)

    first_step = int(model.optimizer.iterations) + (main_steps if validation else 0)
    if run.checkpoint and state:
        logger.info("resuming from step %d of %d, in %s", first_step, run.steps, run.checkpoint.path)
    progress = ProgressLogger(first_step, run.steps)
    run.on_progress(first_step, run.steps)

    if validation is None:
        trained_sources = run.start.learnt_sources if run.start else ()
        training_set, validation_set = data.split(seed=run.seed, trained_sources=trained_sources)
        training_set = heads.training_set if heads else training_set
        _fit_phase(model, training_set, _StepTracker(run, progress, None, first_step, main_steps))
        metrics: Validation | TagValidation
        if heads:
            heads.fit_training_set()
            model.verifier_head.set_weights(heads.model.verifier_head.get_weights())
            metrics, _ = heads.validate(model)
        else:
            metrics = tune(model, validation_set, seed=run.seed)
        if isinstance(metrics, TagValidation) or not final_steps:
            return model, metrics
        validation = metrics
        compile_model(model, final_steps, recipe=data.recipe, learning_rate_scale=FINAL_LEARNING_RATE_SCALE)
        first_step = main_steps
    _fit_phase(model, data, _StepTracker(run, progress, validation, first_step, run.steps))
    if heads:
        heads.fit_all_data()
        model.verifier_head.set_weights(heads.model.verifier_head.get_weights())
    return model, validation


class _StepTracker(keras.callbacks.Callback):
    """Counts a phase's steps from `step`, saves checkpoints, reports progress, and stops at `last_step`."""

    def __init__(
        self,
        run: TrainingRun,
        progress: ProgressLogger,
        validation: Validation | None,
        step: int,
        last_step: int,
    ) -> None:
        super().__init__()
        self.run = run
        self.step = step
        self.last_step = last_step
        self._progress = progress
        self._validation = validation

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.step += 1
        if self.run.checkpoint and batch + 1 == STEPS_PER_EPOCH:
            self.run.checkpoint.save_state(self.model, self._validation)
        self._progress.log_step(self.step, logs["loss"])
        self.run.on_progress(self.step, self.run.steps)
        if self.step == self.last_step:
            self.model.stop_training = True


def _fit_phase(model: SoundModel, data: Sounds | Clips, tracker: _StepTracker) -> None:
    model.learnt_sources = tuple(sorted({*model.learnt_sources, *data.sources}))
    remaining_steps = tracker.last_step - tracker.step
    if remaining_steps <= 0:
        return
    initial_epoch = math.ceil(tracker.step / STEPS_PER_EPOCH)
    model.fit(
        data.dataset(seed=tracker.run.seed + tracker.step).take(remaining_steps),
        steps_per_epoch=min(STEPS_PER_EPOCH, remaining_steps),
        initial_epoch=initial_epoch,
        epochs=initial_epoch + math.ceil(remaining_steps / STEPS_PER_EPOCH),
        shuffle=False,
        verbose=0,
        callbacks=[tracker, *tracker.run.callbacks],
    )


def _create_model(run: TrainingRun, steps: int) -> SoundModel:
    data = run.data
    from_tags = isinstance(data, Clips)
    if run.start:
        return continued(run.start, data.spec, steps=steps, recipe=data.recipe, from_tags=from_tags)
    defaults = {"time_pooling": DEFAULT_POOLING} if from_tags else {}
    model = build(data.preset, data.spec, steps=steps, recipe=data.recipe, **defaults | run.settings)
    if isinstance(model, TwoStageModel):
        model.load_pretrained()
    return model
