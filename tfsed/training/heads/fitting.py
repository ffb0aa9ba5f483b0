"""Fitting the two heads together, with `tf.data` and `model.fit`."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from tfsed.layers.verifier import standardize_embeddings
from tfsed.models.two_stage import TwoStageModel
from tfsed.training.heads.examples import UNKNOWN, Examples, HeadExamples

BATCH_SIZE = 256
STEPS_PER_EPOCH = 250
STEPS_PER_EXECUTION = 50
LEARNING_RATE = 4e-3
WEIGHT_DECAY = 0.2
EMBEDDING_DROPOUT = 0.25
EMBEDDING_NOISE = 0.7
STATE_NOISE = 0.12
# Each group's share of a batch: the classes, the user's other sounds and background, the same of the shipped
# negatives, and reviewed rejections.
STATE_SHARES = (0.28, 0.03, 0.38, 0.09, 0.20, 0.04)
EMBEDDING_SHARES = (0.40, 0.07, 0.07, 0.38, 0.08, 0.18)


class HeadTrainer:
    """Trains a model's heads in place. A second `fit_heads` reuses the compiled step.

    Args:
        model: Its two hidden layers and two classifiers are trained.
        steps: The number of batches in each `fit_heads`.
    """

    def __init__(self, model: TwoStageModel, steps: int) -> None:
        self._steps = steps
        self._heads = (
            model.cell.hidden,
            model.cell.classifier,
            model.verifier_head.hidden,
            model.verifier_head.classifier,
        )
        layers = [
            keras.layers.Dense(layer.units, "relu" if i % 2 == 0 else None)
            for i, layer in enumerate(self._heads)
        ]
        states = keras.Input((model.cell.units,))
        embeddings = keras.Input((model.verifier_head.hidden.kernel.shape[0],))
        noisy = keras.layers.GaussianNoise(EMBEDDING_NOISE)(standardize_embeddings(embeddings))
        outputs = [
            layers[1](layers[0](keras.layers.GaussianNoise(STATE_NOISE)(states))),
            layers[3](keras.layers.Dropout(EMBEDDING_DROPOUT)(layers[2](noisy))),
        ]
        self._layers = layers
        self._network = keras.Model([states, embeddings], outputs)
        schedule = keras.optimizers.schedules.CosineDecay(LEARNING_RATE, steps)
        optimizer = keras.optimizers.AdamW(schedule, weight_decay=WEIGHT_DECAY, beta_2=0.99)
        optimizer.exclude_from_weight_decay(var_names=["bias"])
        loss = _compute_sigmoid_loss if model.spec.overlapping else _compute_softmax_loss
        execution_steps = STEPS_PER_EXECUTION if steps % STEPS_PER_EXECUTION == 0 else 1
        self._network.compile(optimizer, [loss, loss], steps_per_execution=execution_steps, jit_compile=False)
        self._initial_weights = [layer.get_weights() for layer in self._heads]

    @property
    def step(self) -> int:
        """The number of batches that the current or latest `fit_heads` has run."""
        return int(self._network.optimizer.iterations)

    def fit_heads(
        self,
        examples: HeadExamples,
        negatives: HeadExamples,
        seed: int,
        callbacks: Sequence[keras.callbacks.Callback],
    ) -> None:
        """Train from the weights that the model had at the start, and store the result in it.

        Args:
            examples: From the user's scenes.
            negatives: From the shipped negatives.
            seed: Selects the batches.
            callbacks: For `fit`.
        """
        for layer, weights in zip(self._layers, self._initial_weights, strict=True):
            layer.set_weights(weights)
        for variable in self._network.optimizer.variables:
            variable.assign(ops.zeros_like(variable))
        rng = np.random.default_rng(seed)
        states = self._sample_batches(examples.states, negatives.states, STATE_SHARES, rng)
        embeddings = self._sample_batches(examples.embeddings, negatives.embeddings, EMBEDDING_SHARES, rng)
        dataset = tf.data.Dataset.zip(states, embeddings).map(lambda *pairs: tuple(zip(*pairs, strict=True)))
        options = tf.data.Options()
        options.autotune.enabled = False
        epoch_steps = STEPS_PER_EPOCH if self._steps % STEPS_PER_EPOCH == 0 else self._steps
        self._network.fit(
            dataset.prefetch(8).with_options(options),
            steps_per_epoch=epoch_steps,
            epochs=self._steps // epoch_steps,
            shuffle=False,
            verbose=0,
            callbacks=list(callbacks),
        )
        for head, layer in zip(self._heads, self._layers, strict=True):
            head.set_weights(layer.get_weights())

    def _sample_batches(
        self, examples: Examples, negatives: Examples, shares: Sequence[float], rng: np.random.Generator
    ) -> tf.data.Dataset:
        weights = _compute_weights(examples.targets, negatives.targets, shares)
        inputs, targets = (
            tf.constant(np.concatenate(pair), tf.float16) for pair in zip(examples, negatives, strict=True)
        )
        rows = rng.choice(len(weights), (self._steps, BATCH_SIZE), p=weights / weights.sum()).astype(np.int32)
        return tf.data.Dataset.from_tensor_slices(rows).map(
            lambda batch: tuple(tf.cast(tf.gather(table, batch), tf.float32) for table in (inputs, targets))
        )


def _compute_weights(
    targets: np.ndarray, negative_targets: np.ndarray, shares: Sequence[float]
) -> np.ndarray:
    """Give each group its share, and each class an equal part of the classes' share."""
    is_present = targets[:, :-1] == 1
    groups = np.select([is_present.any(axis=1), targets[:, -1] == 1, targets[:, -1] == 0], [0, 1, 2], 5)
    groups = np.concatenate([groups, np.where(negative_targets[:, -1] == 1, 3, 4)])
    weights = np.ones(len(groups))
    class_weights = (is_present / np.maximum(is_present.sum(axis=0), 1)).max(axis=1)
    weights[: len(targets)] = np.where(class_weights > 0, class_weights, 1)
    return weights * np.array(shares)[groups] / np.bincount(groups, weights)[groups]


def _compute_softmax_loss(targets: Any, logits: Any) -> Any:
    """The negative log of the total probability of the outputs that the targets allow."""
    labels = targets[:, :-1]
    foreground = targets[:, -1:]
    has_class = ops.any(labels == 1, axis=1, keepdims=True)
    # "Other sound" and "background" follow the labels. The verifier has one output for both.
    extras = [foreground != 0, foreground != 1] if logits.shape[1] > targets.shape[1] else [foreground <= 1]
    is_allowed = ops.concatenate(
        [ops.where(has_class, labels == 1, labels == UNKNOWN), *(e & ~has_class for e in extras)], 1
    )
    return ops.logsumexp(logits, axis=1) - ops.logsumexp(ops.where(is_allowed, logits, -1e4), axis=1)


def _compute_sigmoid_loss(targets: Any, logits: Any) -> Any:
    labels = targets[:, :-1]
    losses = ops.binary_crossentropy(ops.relu(labels), logits, from_logits=True)
    return ops.sum(ops.where(labels == UNKNOWN, 0.0, losses), axis=1)
