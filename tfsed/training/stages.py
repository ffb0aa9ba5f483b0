"""Deciding whether a run can use the pretrained stages."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tfsed.models import SoundModel
from tfsed.models.two_stage import FRAME_SAMPLES, SAMPLE_RATE
from tfsed.presets import OWN, PRETRAINED, get_preset, get_recipe
from tfsed.training.clips import Clips
from tfsed.training.sounds import Sounds

logger = logging.getLogger(__name__)


def choose_stages(
    data: Sounds | Clips, start: SoundModel | None, settings: Mapping[str, Any]
) -> tuple[Sounds | Clips, bool]:
    """Fall back from the `pretrained` recipe to `own` where it cannot serve, and log why.

    Args:
        data: The training data.
        start: The model to continue, if any.
        settings: The network's settings.

    Returns:
        The data with the recipe to run, and whether the model gets a verifier.
    """
    if isinstance(data, Clips) or not (
        get_preset(data.preset).two_stage_class and get_recipe(data.recipe).has_verifier
    ):
        return data, False
    own = replace(data, recipe=OWN)
    if start and not start.spec.verifier:
        return own, False
    if data.spec.sample_rate != SAMPLE_RATE:
        reason = f"these sounds need a sample rate of {data.spec.sample_rate} Hz"
    elif data.spec.frame_samples != FRAME_SAMPLES:
        reason = f"these events are so short that they need frames of {1000 * data.spec.frame_s:.0f} ms"
    else:
        network_settings = sorted(settings.keys() - {"bound"})
        if data.recipe == PRETRAINED and network_settings:
            logger.info(
                "training the streaming stage too (--recipe own), to apply %s", ", ".join(network_settings)
            )
            return own, True
        return data, True
    logger.info("%s, which the pretrained stages lack; training a whole network, with no verifier", reason)
    return own, False
