"""What `tfsed pretrain` does: train the two stages, and record the negatives."""

import csv
import logging
import os
import zlib
from pathlib import Path
from typing import Any

import keras
import numpy as np

from tfsed.audio import find_audio, read_audio
from tfsed.data.loader import read_impulse_response
from tfsed.data.synthesis.alarms import SAMPLE_RATE
from tfsed.errors import TfsedError
from tfsed.files import write_atomically
from tfsed.models.specs import create_spec
from tfsed.models.two_stage import PRETRAINED_WEIGHTS, TwoStageModel, get_named_weights
from tfsed.presets import MOBILE
from tfsed.training.heads.negatives import SHIPPED_NEGATIVES
from tfsed.training.heads.recipe import add_verifier
from tfsed.training.pretraining.clips import SourceClip, generate_clips
from tfsed.training.pretraining.fitting import fit_stage
from tfsed.training.pretraining.negatives import build_negatives
from tfsed.training.pretraining.networks import build_streaming_network, build_verifier_network
from tfsed.training.pretraining.sound_bank import SoundBank, build_sound_bank
from tfsed.training.pretraining.teacher import Teacher

MANIFEST_COLUMNS = ("filename", "label", "kind", "group")
KINDS = ("event", "speech", "music", "ambience")
MAX_CORPUS_HOURS = 24  # It is held in memory, at about 0.4 GB an hour.
SCENES_PER_WINDOW = 3 / 16  # in a batch

logger = logging.getLogger(__name__)


def pretrain(
    corpus: str | os.PathLike,
    teacher: str | os.PathLike,
    output_directory: str | os.PathLike,
    *,
    rooms: list[Path] | None = None,
    verifier_steps: int = 9_000,
    streaming_steps: int = 8_000,
    batch_size: int = 256,
) -> None:
    """Write `pretrained.npz` and `negatives.npz`, as `tfsed/bundled` has them. An interrupted run resumes.

    Args:
        corpus: A directory with a `manifest.csv`; see `read_corpus`.
        teacher: YAMNet's int8 classification `.tflite`.
        output_directory: Gets the results, and a checkpoint of each stage. It is created if needed.
        rooms: Files or directories of measured impulse responses, for mixing the negatives.
        verifier_steps: The number of batches for the verifier.
        streaming_steps: The same for the streaming stage.
        batch_size: The number of windows in a verifier batch. A streaming batch has 3/16 as many scenes.
    """
    for name, value in {
        "verifier_steps": verifier_steps,
        "streaming_steps": streaming_steps,
        "batch_size": batch_size,
    }.items():
        if value < 2:
            raise TfsedError(f"`{name}` must be at least 2. Received: {name}={value}")
    yamnet = Teacher(Path(teacher))
    impulse_responses = [read_impulse_response(path, SAMPLE_RATE) for path in find_audio(rooms or [])]
    clips = read_corpus(Path(corpus))
    clips += generate_clips(len(clips))
    output_directory = Path(output_directory)
    output_directory.mkdir(parents=True, exist_ok=True)
    bank = _load_sound_bank(clips, yamnet, output_directory / "sound_bank.npz")
    keras.utils.set_random_seed(0)
    verifier = build_verifier_network(verifier_steps)
    fit_stage(
        verifier,
        bank,
        lambda mixer: mixer.mix_windows(batch_size),
        steps=verifier_steps,
        checkpoint_path=output_directory / "verifier.checkpoint.npz",
    )
    streaming = build_streaming_network(streaming_steps)
    fit_stage(
        streaming,
        bank,
        lambda mixer: mixer.mix_scenes(max(round(SCENES_PER_WINDOW * batch_size), 1)),
        steps=streaming_steps,
        checkpoint_path=output_directory / "streaming.checkpoint.npz",
    )
    save_stages(verifier, streaming, clips, impulse_responses, output_directory)


def save_stages(
    verifier: keras.Model,
    streaming: keras.Model,
    clips: list[SourceClip],
    rooms: list[np.ndarray],
    output_directory: Path,
) -> None:
    """Write the backbones of the two trained networks, and then the negatives that those give on `clips`."""
    cell = streaming.get_layer("hidact").cell
    layers = [
        verifier.get_layer("verifier"),
        streaming.get_layer("encoder"),
        cell.from_band,
        cell.from_state,
        cell.gate,
    ]
    weights_path = output_directory / PRETRAINED_WEIGHTS.name
    with write_atomically(weights_path) as temporary_path:
        arrays: dict[str, Any] = {
            name: _compress_weight(weight) for name, weight in get_named_weights(layers).items()
        }
        np.savez_compressed(temporary_path, **arrays)
    model = TwoStageModel(add_verifier(create_spec(MOBILE, ["sound"], SAMPLE_RATE, overlapping=False)))
    model.load_pretrained(weights_path)
    logger.info("recording the negatives")
    kernel, bias = (weights[..., 0] for weights in cell.classifier.get_weights())
    negatives = build_negatives(
        model, lambda states: 1 / (1 + np.exp(-(states @ kernel + bias))), clips, rooms
    )
    with write_atomically(output_directory / SHIPPED_NEGATIVES.name) as temporary_path:
        negatives.save(temporary_path)


def _load_sound_bank(clips: list[SourceClip], teacher: Teacher, cache_path: Path) -> SoundBank:
    digest = zlib.crc32(repr([(len(clip.samples), *clip[1:]) for clip in clips]).encode())
    if cache_path.exists():
        with np.load(cache_path) as cache:
            if cache["digest"] == digest:
                return SoundBank(*(cache[name] for name in SoundBank._fields))
    logger.info("labeling %d clips with the teacher", len(clips))
    bank = build_sound_bank(clips, teacher)
    with write_atomically(cache_path) as temporary_path:
        np.savez(temporary_path, digest=digest, **bank._asdict())
    return bank


def read_corpus(directory: Path) -> list[SourceClip]:
    """Decode a corpus.

    Args:
        directory: Has a `manifest.csv` with a row for each clip: its `filename` below the directory, its
            `label`, its `kind` (event, speech, music or ambience), and the `group` that names its source.

    Returns:
        The clips at 16 kHz, as float16. Both splits have ambience and other clips.
    """
    manifest = directory / "manifest.csv"
    with manifest.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    for line, row in enumerate(rows, start=2):
        if not all(map(row.get, MANIFEST_COLUMNS)) or row["kind"] not in KINDS:
            raise TfsedError(
                f"{manifest}, line {line}: expected the columns {', '.join(MANIFEST_COLUMNS)}, "
                f"and a kind from {', '.join(KINDS)}"
            )
    clips = []
    sample_count = 0
    for row in rows:
        samples, _ = read_audio(directory / row["filename"], SAMPLE_RATE)
        if not samples.any():
            raise TfsedError(f"{directory / row['filename']} is silent; remove it from {manifest}")
        clips.append(SourceClip(samples.astype(np.float16), row["label"], row["kind"], row["group"]))
        sample_count += len(samples)
        if sample_count > MAX_CORPUS_HOURS * 3600 * SAMPLE_RATE:
            raise TfsedError(f"{manifest} lists more than {MAX_CORPUS_HOURS} hours of audio; use a subset")
    if len({(clip.is_validation, clip.kind == "ambience") for clip in clips}) < 4:
        raise TfsedError(
            f"{manifest} has too few groups to hold out some ambience and some other sounds; add more"
        )
    return clips


def _compress_weight(weight: keras.Variable) -> np.ndarray:
    """Batch normalization's variances can be out of float16's range, so only kernels are rounded."""
    return weight.numpy().astype("float16" if weight.ndim > 1 else "float32")
