"""Fitting one stage with `model.fit`, from a checkpoint if there is one."""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from tfsed.errors import TfsedError
from tfsed.files import write_atomically
from tfsed.training.prefetch import create_prefetching_dataset
from tfsed.training.pretraining.mel_mixer import Batch, MelMixer
from tfsed.training.pretraining.sound_bank import SoundBank

EPOCH_COUNT = 16  # Each ends with validation and a checkpoint.
VALIDATION_STEPS = 24

logger = logging.getLogger(__name__)


def fit_stage(
    network: keras.Model,
    bank: SoundBank,
    mix_batch: Callable[[MelMixer], Batch],
    *,
    steps: int,
    checkpoint_path: Path,
) -> None:
    """Train `network` in place, and leave it with the weights of the epoch that validated best.

    Args:
        network: Compiled for `steps`.
        bank: The sounds.
        mix_batch: Draws one batch.
        steps: The number of batches in all.
        checkpoint_path: A `.npz` that is written after each epoch, and resumed from if it exists.
    """
    validation_mixer = MelMixer(bank, is_validation=True, seed=0)
    validation_batches = [mix_batch(validation_mixer) for _ in range(min(VALIDATION_STEPS, steps))]
    signature = keras.tree.map_structure(lambda values: tf.TensorSpec(values.shape), validation_batches[0])
    network.optimizer.build(network.trainable_variables)
    variables = network.weights + network.optimizer.variables
    run = [steps, len(bank.power), len(validation_batches[0][0])]
    best_loss, best_weights = np.inf, network.get_weights()
    if checkpoint_path.exists():
        with np.load(checkpoint_path) as checkpoint:
            stored_run, best_loss, *values = checkpoint.values()
        if stored_run.tolist() != run:
            raise TfsedError(
                f"{checkpoint_path} is from a run with other data or settings; move or delete it"
            )
        best_weights = values[len(variables) :]
        for variable, value in zip(variables, values, strict=False):
            variable.assign(value)

    def generate_batches() -> Iterator[Batch]:
        mixer = MelMixer(bank, is_validation=False, seed=step)
        return (mix_batch(mixer) for _ in range(step_count))

    while (step := int(network.optimizer.iterations)) < steps:
        step_count = min(max(steps // EPOCH_COUNT, 2), steps - step)
        dataset = create_prefetching_dataset(generate_batches, signature)
        history = network.fit(dataset, steps_per_epoch=step_count, shuffle=False, verbose=0).history
        dataset = create_prefetching_dataset(lambda: iter(validation_batches), signature)
        loss = network.evaluate(dataset, steps=len(validation_batches), return_dict=True, verbose=0)["loss"]
        logger.info(
            "%s: step %d of %d, loss %.3f, validation loss %.3f",
            network.name,
            step + step_count,
            steps,
            history["loss"][0],
            loss,
        )
        if loss < best_loss:
            best_loss, best_weights = loss, network.get_weights()
        with write_atomically(checkpoint_path) as temporary_path:
            np.savez(
                temporary_path, run, best_loss, *(variable.numpy() for variable in variables), *best_weights
            )
    network.set_weights(best_weights)
