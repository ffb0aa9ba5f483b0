"""What `tfsed train` does: load the data, train with checkpoints, and save the model files."""

import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import keras

from tfsed.annotations.names import format_truncated_list
from tfsed.audio.discovery import select_evenly
from tfsed.bundled import BUNDLED_DIRECTORY, resolve_model_path
from tfsed.conversion import export
from tfsed.data.loader import load_corpus
from tfsed.data.manifest import Manifest
from tfsed.data.synthesis.mixing import Mixing
from tfsed.errors import TfsedError
from tfsed.events import get_label_key
from tfsed.files import check_writable, write_atomically
from tfsed.models import SoundModel, TwoStageModel, load_model
from tfsed.models.specs import create_spec
from tfsed.presets import MOBILE, OWN, PRETRAINED, get_preset
from tfsed.review import ReviewedEvents, read_reviewed_events
from tfsed.training.clips import Clips
from tfsed.training.heads.recipe import list_labels
from tfsed.training.recipe import check_training_arguments, train
from tfsed.training.sounds import Sounds
from tfsed.training.tag_validation import TagValidation
from tfsed.training.validation import Validation

MAX_EXPORT_EXAMPLES = 12


@dataclass(frozen=True)
class TrainingResult:
    """A finished run.

    Attributes:
        model: The tuned Keras model.
        validation: Its metrics, as `train` returns them.
        example_counts: The number of examples of each label in all of the data.
        tflite_path: The model to run.
        keras_path: The model to continue from.
        backup_paths: Copies of the files that those two replaced.
    """

    model: SoundModel
    validation: Validation | TagValidation
    example_counts: dict[str, int]
    tflite_path: Path
    keras_path: Path
    backup_paths: list[Path]


def train_from_manifest(
    manifest: Manifest,
    output: str | os.PathLike,
    *,
    preset: str | None = None,
    recipe: str | None = None,
    overlapping: bool | None = None,
    start: str | os.PathLike | None = None,
    forget: bool = False,
    reviewed: str | os.PathLike | None = None,
    false_alarms_per_hour: float | None = None,
    credits: str | None = None,
    steps: int | None = None,
    seed: int = 0,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    on_load_progress: Callable[[int, int], object] = lambda file_count, total: None,
    on_progress: Callable[[int, int], object] = lambda step, step_count: None,
    **settings: Any,
) -> TrainingResult:
    """Do all that `tfsed train` does. The arguments are checked before any audio is decoded.

    Args:
        manifest: From `tfsed.data.manifest.build_manifest`. It loads as `Clips` if it has clip tags or
            the preset is a CRNN, and otherwise as `Sounds`.
        output: As for `train_and_export`.
        preset: The name of the network. The default is `mobile`.
        recipe: As for `Sounds.from_manifest`.
        overlapping: As for `Sounds.from_manifest`.
        start: A `.keras` file or a bundled model's name. It fixes the preset, `overlapping` and the settings.
        forget: If true, classes of `start` that have no examples are dropped. If false, they are an error,
            except that those of `home` are kept.
        reviewed: A table of decisions from `tfsed review`. With `home`, the manifest may then have no clips.
        false_alarms_per_hour: As for `train`.
        credits: Text to store in the model, after the credits of `start`.
        steps: As for `train`.
        seed: As for `train`.
        callbacks: As for `train`.
        on_load_progress: As `on_progress` of `Clips.from_manifest`.
        on_progress: As for `train`.
        **settings: As for `train`.

    Returns:
        The model, its metrics and its files.
    """
    output = Path(output)
    _check_outputs(output)
    if start and (preset or overlapping is not None):
        raise TfsedError("a continued model (--from) keeps its own network; omit --preset and --overlap")
    start_model = load_model(start) if start else None
    like = start_model.spec if start_model else None
    preset = start_model.preset if start_model else preset or MOBILE
    from_tags = manifest.has_tags or not get_preset(preset).supports_scenes
    check_training_arguments(steps, seed, settings, continuing=bool(start), from_tags=from_tags)
    decisions = read_reviewed_events(reviewed) if reviewed else None
    base = None
    if start and not forget and resolve_model_path(start, ".keras") == BUNDLED_DIRECTORY / "home.keras":
        base = start_model
        start_model = None
        manifest = manifest.respell_labels(like.labels if like else ())
    elif like and not forget:
        _check_classes_are_present(like.labels, manifest)
    if start_model and not (recipe or from_tags or start_model.settings.get("hidden_units")):
        recipe = (
            OWN if get_preset(preset).two_stage_class else None
        )  # Its streaming stage is not the frozen one.

    data: Sounds | Clips
    if not manifest.files:
        data = _load_without_clips(manifest, decisions, base)
    elif not from_tags:
        data = Sounds.from_manifest(
            manifest, preset=preset, recipe=recipe, overlapping=overlapping, like=like
        )
    elif recipe:
        raise TfsedError(f"`recipe` does not apply to clip tags or a CRNN; omit it. Received: {recipe=}")
    elif overlapping is False or (like and not like.overlapping):
        raise TfsedError("a model of one event at a time cannot train on clip tags, and cannot be a CRNN")
    else:
        # The system's temporary directory may be in memory, so the spectra go beside the output.
        data = Clips.from_manifest(
            manifest, preset=preset, like=like, cache_directory=output.parent, on_progress=on_load_progress
        )
    all_credits = dict.fromkeys(filter(None, [like.credits if like else None, credits]))
    return train_and_export(
        replace(data, spec=replace(data.spec, credits="\n".join(all_credits))),
        output,
        examples=select_evenly([path for path, _ in manifest.files], MAX_EXPORT_EXAMPLES),
        steps=steps,
        seed=seed,
        start=start_model,
        base=base,
        reviewed=decisions,
        false_alarms_per_hour=false_alarms_per_hour,
        callbacks=callbacks,
        on_progress=on_progress,
        **settings,
    )


def train_and_export(
    data: Sounds | Clips,
    output: str | os.PathLike,
    *,
    examples: Iterable[str | os.PathLike] = (),
    **options: Any,
) -> TrainingResult:
    """Train a model, and save it as `NAME.tflite` and `NAME.keras`.

    An interrupted run resumes from `NAME.checkpoint.keras`. Existing model files are replaced only after
    the export has passed its checks, and are kept as `NAME.backup.tflite` and `NAME.backup.keras`.

    Args:
        data: From `Sounds.load` or `Clips.load`.
        output: The path `NAME.tflite`.
        examples: Audio files on which to compare the exported model with the Keras model.
        **options: Passed to `train`.

    Returns:
        The model, its metrics and its files.
    """
    tflite_path = Path(output)
    _check_outputs(tflite_path)
    keras_path = tflite_path.with_suffix(".keras")
    checkpoint_path = tflite_path.with_suffix(".checkpoint.keras")
    model, validation = train(data, checkpoint=checkpoint_path, **options)
    with write_atomically(keras_path) as new_keras_path, write_atomically(tflite_path) as new_tflite_path:
        model.copy().save(new_keras_path)
        export(model, new_tflite_path, examples=examples)
        backup_paths = [_back_up_file(path) for path in (tflite_path, keras_path) if path.is_file()]
    checkpoint_path.unlink(missing_ok=True)
    return TrainingResult(model, validation, data.example_counts, tflite_path, keras_path, backup_paths)


def _load_without_clips(
    manifest: Manifest, decisions: ReviewedEvents | None, base: TwoStageModel | None
) -> Sounds:
    reviewed = [(event.label, True) for event in decisions.accepted] if decisions else []
    reviewed += [(event.label, False) for event in decisions.hard_negatives] if decisions else []
    if base is None or not (labels := list_labels((), reviewed, base)):
        raise TfsedError(
            "DATA is missing; only --from home with --reviewed decisions can train without clips"
        )
    spec = create_spec(MOBILE, labels, base.spec.sample_rate, overlapping=True)
    return Sounds(load_corpus(manifest, sample_rate=spec.sample_rate), Mixing(), spec, MOBILE, PRETRAINED)


def _get_backup_path(path: Path) -> Path:
    return path.with_suffix(f".backup{path.suffix}")


def _back_up_file(path: Path) -> Path:
    backup_path = _get_backup_path(path)
    if backup_path.exists():
        shutil.copymode(path, backup_path)  # A replaced file keeps its permissions, which may be wider.
    with write_atomically(backup_path) as temporary_path:
        shutil.copy2(path, temporary_path)
    return backup_path


def _check_outputs(tflite_path: Path) -> None:
    if tflite_path.suffix.lower() != ".tflite":
        raise TfsedError(f"`output` must end in .tflite. Received: output={tflite_path}")
    for path in (tflite_path, tflite_path.with_suffix(".keras")):
        check_writable(path)
        check_writable(_get_backup_path(path))


def _check_classes_are_present(labels: Sequence[str], manifest: Manifest) -> None:
    present = set(map(get_label_key, manifest.labels))
    if missing := [label for label in labels if get_label_key(label) not in present]:
        raise TfsedError(
            f"the model would forget the classes that have no examples ({format_truncated_list(missing)}); "
            "add their clips, or give --forget to drop them"
        )
