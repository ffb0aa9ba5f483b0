"""Building, continuing and loading models."""

import os
import pkgutil
from dataclasses import asdict, replace
from typing import Any

import keras
import numpy as np

from tfsed.bundled import resolve_model_path
from tfsed.errors import TfsedError
from tfsed.events import get_label_key
from tfsed.model_file.spec import ModelSpec
from tfsed.models.compilation import compile_model
from tfsed.models.sound_model import SoundModel
from tfsed.presets import DEFAULT_POOLING, MOBILE, PRESETS, get_preset, list_presets

FINE_TUNING_SCALE = 0.5  # of the learning rate


def build(
    preset: str, spec: ModelSpec, *, steps: int, recipe: str | None = None, **settings: Any
) -> SoundModel:
    """Build and compile a preset's model.

    Args:
        preset: A key of `tfsed.presets.PRESETS`.
        spec: The labels and timing, usually `sounds.spec` or `clips.spec`.
        steps: The count of batches that `fit` will run in all. The learning rate schedule spans them.
        recipe: A key of `tfsed.presets.RECIPES`, or None for the preset's.
        **settings: Arguments of the model's class, such as `frequency_pooling`.

    Returns:
        A compiled, functional `keras.Model`.
    """
    config = get_preset(preset)
    if "bound" in settings:
        check_supports_bound(preset, spec)
    if not config.supports_pooling and settings.keys() & {"frequency_pooling", "time_pooling"}:
        raise TfsedError(
            f"a choice of pooling needs one of the presets {', '.join(list_presets('supports_pooling'))}. "
            f"Received: preset={preset!r}"
        )
    defaults = dict(config.settings)
    if spec.overlapping and not settings.get("time_pooling"):
        defaults |= config.overlap_settings
    model = _get_model_class(preset, spec)(spec, preset=preset, **defaults | settings)
    compile_model(model, steps, recipe=recipe)
    return model


def _get_model_class(preset: str, spec: ModelSpec) -> Any:
    config = get_preset(preset)
    return pkgutil.resolve_name((spec.verifier and config.two_stage_class) or config.model_class)


def mobile(spec: ModelSpec, *, steps: int, **settings: Any) -> SoundModel:
    """Build and compile the default model. The arguments are `build`'s, and `settings` go to `BandModel`."""
    return build(MOBILE, spec, steps=steps, **settings)


def continued(
    start: SoundModel, spec: ModelSpec, *, steps: int, recipe: str | None = None, from_tags: bool = False
) -> SoundModel:
    """Copy a trained model for further training with other classes.

    The copy has the backbone of `start`, and its head weights and decoding for each label that both have.
    It keeps a verifier only if `spec` has one, since `fit` does not train a verifier; `train` does.

    Args:
        start: The trained model, which is not changed.
        spec: The new labels, with the timing, output type and execution of `start.spec`.
        steps: As for `build`.
        recipe: As for `build`.
        from_tags: Whether the copy will train on clip tags, whatever `start` trained on.

    Returns:
        A compiled model, at half the usual learning rate.
    """
    preset = get_preset(start.preset)
    for name in ("sample_rate", "frame_samples", "output_type", "execution"):
        if getattr(spec, name) != getattr(start.spec, name):
            raise TfsedError(
                f"`spec.{name}` must be the model's, {getattr(start.spec, name)}. Received: "
                f"{getattr(spec, name)}. Load the data with like=model.spec"
            )
    old_indices = {get_label_key(label): index for index, label in enumerate(start.spec.labels)}
    keys = enumerate(map(get_label_key, spec.labels))
    old_by_new = {index: old_indices[key] for index, key in keys if key in old_indices}
    decoding = list(spec.decoding)
    for new_index, old_index in old_by_new.items():
        decoding[new_index] = start.spec.decoding[old_index]
    spec = replace(
        start.spec,
        labels=spec.labels,
        decoding=tuple(decoding),
        credits=spec.credits,
        verifier=start.spec.verifier and spec.verifier,
    )

    config = start.get_config() | {"spec": asdict(spec)}
    if preset.supports_tags and preset.supports_scenes:
        config["time_pooling"] = (config["time_pooling"] or DEFAULT_POOLING) if from_tags else None
    if not spec.verifier:
        config.pop("verifier_units", None)
    model = _get_model_class(start.preset, spec).from_config(config)
    model.load_backbone(start)
    _copy_head_columns(start, model, old_by_new)
    compile_model(model, steps, recipe=recipe, learning_rate_scale=FINE_TUNING_SCALE)
    return model


def _copy_head_columns(source: SoundModel, target: SoundModel, old_by_new: dict[int, int]) -> None:
    """Copy the shared labels' columns, and those of other sounds and background, which come last."""
    source_weights = {weight.path: weight for weight in source.head_weights}
    for weight in target.head_weights:
        source_weight = source_weights.get(weight.path)
        # Attention over the scores has a row for each class too, and is reinitialized if their count changes.
        if source_weight is not None and source_weight.shape[:-1] == weight.shape[:-1]:
            extra_columns = range(len(target.spec.labels) - weight.shape[-1], 0)
            values = np.array(weight)
            values[..., [*old_by_new, *extra_columns]] = source_weight.numpy()[
                ..., [*old_by_new.values(), *extra_columns]
            ]
            weight.assign(values)


def change_bound(model: SoundModel, bound: str) -> SoundModel:
    """Return a copy of `model` that halts by another of `tfsed.presets.BOUNDS`. It needs no retraining."""
    check_supports_bound(model.preset, model.spec)
    return model.copy(bound=bound)


def check_supports_bound(preset: str, spec: ModelSpec) -> None:
    """Raise a `TfsedError` unless such a model has a choice of halting bound."""
    if spec.overlapping or preset not in PRESETS or not PRESETS[preset].supports_bound:
        raise TfsedError(
            f"a choice of bound needs one of the presets {', '.join(list_presets('supports_bound'))}, with "
            f"one event at a time. Received: preset={preset!r}, overlapping={spec.overlapping}"
        )


def load_model(path: str | os.PathLike, *, with_optimizer: bool = False) -> SoundModel:
    """Load a `.keras` file that holds a model from `tfsed.models`.

    Args:
        path: The file, or the name of a bundled model.
        with_optimizer: Whether to compile the model and restore its optimizer's state.

    Returns:
        The model.
    """
    path = resolve_model_path(path, ".keras")
    if not path.is_file():
        raise TfsedError(f"there is no model file at {path}")
    if path.suffix == ".tflite":
        raise TfsedError(f"{path} cannot be trained or exported; use the .keras that was saved beside it")
    try:
        model = keras.saving.load_model(path, compile=with_optimizer)
    except Exception as error:  # Keras raises many unrelated types on damaged input
        raise TfsedError(
            f"{path} is not a .keras model from tfsed, or it is damaged, or it has a layer class that is not "
            "registered with Keras"
        ) from error
    if not isinstance(model, SoundModel):
        raise TfsedError(
            f"{path} is a Keras model with no labels, so not one that tfsed made; "
            "save tfsed.models.from_keras(model, labels) instead"
        )
    return model
