"""Keras optimizers from the presets' `OptimizerConfig`."""

from typing import Any

import keras
from keras import ops
from keras.optimizers import schedules

from tfsed.presets import OptimizerConfig

OVERRUN_SCALE = 0.05  # of the peak learning rate


@keras.saving.register_keras_serializable(package="tfsed")
class CosineThenConstant(schedules.CosineDecay):
    """`CosineDecay` with a warm-up target. Past its end, training continues at a low constant rate."""

    def __call__(self, step: Any) -> Any:
        is_running = step < self.warmup_steps + self.decay_steps
        return ops.where(is_running, super().__call__(step), OVERRUN_SCALE * self.warmup_target)


def create_optimizer(
    config: OptimizerConfig, steps: int, learning_rate_scale: float = 1.0
) -> keras.optimizers.Optimizer:
    """Create an optimizer.

    Args:
        config: The optimizer's class, arguments and schedule.
        steps: The length of a cosine schedule, with its warm-up.
        learning_rate_scale: Multiplies `config.learning_rate`.

    Returns:
        A new optimizer.
    """
    rate = learning_rate_scale * config.learning_rate
    schedule: Any = rate
    if config.schedule == "cosine":
        warmup_steps = int(config.warmup_share * steps)
        schedule = CosineThenConstant(
            0.0 if warmup_steps else rate, steps - warmup_steps, warmup_target=rate, warmup_steps=warmup_steps
        )
    elif config.schedule == "step":
        schedule = schedules.PiecewiseConstantDecay([config.decay_step], [rate, rate / 10])
    return getattr(keras.optimizers, config.class_name)(schedule, **config.arguments)


def get_schedule_steps(optimizer: keras.optimizers.Optimizer) -> int | None:
    """Return the length of the optimizer's cosine schedule, or None if it has none."""
    learning_rate = optimizer.get_config().get("learning_rate")
    config = learning_rate["config"] if isinstance(learning_rate, dict) else {}
    return config["warmup_steps"] + config["decay_steps"] if "warmup_target" in config else None
