"""Compiling a model with its preset's optimizer and loss."""

from typing import Any

from tfsed.errors import TfsedError
from tfsed.models.loss import DetectionLoss, OverlapLoss, pause_loss
from tfsed.models.optimizers import create_optimizer
from tfsed.models.sound_model import SoundModel
from tfsed.presets import get_preset, get_recipe


def compile_model(
    model: SoundModel, steps: int, *, recipe: str | None = None, learning_rate_scale: float = 1.0
) -> None:
    """Give a model a new optimizer and its loss.

    Args:
        model: A model of one of the presets.
        steps: The count of batches that the learning rate schedule spans.
        recipe: A key of `tfsed.presets.RECIPES`, or None for the preset's.
        learning_rate_scale: Multiplies the recipe's learning rate.
    """
    if steps < 1:
        raise TfsedError(f"`steps` must be at least 1. Received: steps={steps}")
    preset = get_preset(model.preset)
    config = get_recipe(recipe or preset.recipe)
    loss: Any
    if model.is_weakly_supervised:
        loss = {"tags": "binary_crossentropy", "scores": pause_loss}
    else:
        loss = (OverlapLoss if model.spec.overlapping else DetectionLoss)(config.peak_weight)
    optimizer = create_optimizer(preset.optimizer or config.optimizer, steps, learning_rate_scale)
    model.compile(optimizer, loss, jit_compile=preset.uses_xla)
