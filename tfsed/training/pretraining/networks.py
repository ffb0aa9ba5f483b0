"""The two stages with the readouts and losses that pretrain them."""

from typing import Any

import keras
from keras import layers, ops

from tfsed.layers import BandEncoder, BandFeatures, HiDACT, HiDACTCell
from tfsed.layers.verifier import WINDOW_SPECTRA, VerifierBackbone
from tfsed.training.pretraining.mel_mixer import MEL_BINS, SCENE_SPECTRA, STREAMING_TARGET_SIZE
from tfsed.training.pretraining.sound_bank import TARGET_SIZE
from tfsed.training.pretraining.teacher import CLASS_COUNT

VERIFIER_LOSS_WEIGHTS = {"embedding": 4.0, "tags": 0.25, "contrast": 0.3}
TEMPERATURE = 0.15
ACTIVITY_WEIGHT = 1.5
# Each pair is for frames with a foreground sound, and for frames without.
EMBEDDING_WEIGHTS = (3.5, 0.25)
PONDER_WEIGHTS = (0.012, 0.05)


class _ReadoutCell(HiDACTCell):
    """Its scores are an activity logit and an embedding, which mix across bands as class scores do."""

    activation = "linear"


def build_verifier_network(steps: int) -> keras.Model:
    """Compile the verifier for `MelMixer.mix_windows`.

    The losses are the cosine distance to the teacher's embedding, the cross-entropy to its class scores, and
    InfoNCE between the two mixes of each window.
    """
    spectra = keras.Input((WINDOW_SPECTRA, MEL_BINS))
    embeddings = VerifierBackbone(name="verifier")(spectra)
    outputs = {
        "embedding": layers.Dense(TARGET_SIZE, name="readout_embedding")(embeddings),
        "tags": layers.Dense(
            CLASS_COUNT, bias_initializer=keras.initializers.Constant(-6.0), name="readout_tags"
        )(embeddings),
        "contrast": layers.Dense(128, name="readout_contrast")(embeddings),
    }
    network = keras.Model(spectra, outputs, name="distillation")
    losses = {
        "embedding": _compute_cosine_distance,
        "tags": _compute_tag_loss,
        "contrast": _compute_contrastive_loss,
    }
    network.compile(
        _create_optimizer(5e-3, steps), losses, loss_weights=VERIFIER_LOSS_WEIGHTS, jit_compile=False
    )
    return network


def build_streaming_network(steps: int) -> keras.Model:
    """Compile the streaming stage, at the size of the `mobile` preset, for `MelMixer.mix_scenes`."""
    spectra = keras.Input((SCENE_SPECTRA, MEL_BINS))
    bands = BandEncoder(64, dropout=0.0, name="encoder")(BandFeatures(masked_bins=8)(spectra))
    cell = _ReadoutCell(96, 1 + STREAMING_TARGET_SIZE, halting=False, memory_steps=24, name="cell")
    network = keras.Model(spectra, {"readout": HiDACT(cell, True, name="hidact")(bands)}, name="streaming")
    network.compile(_create_optimizer(6e-3, steps), {"readout": _compute_streaming_loss}, jit_compile=True)
    return network


def _create_optimizer(learning_rate: float, steps: int) -> keras.optimizers.Optimizer:
    warmup_steps = max(steps // 50, 1)
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, steps - warmup_steps, warmup_target=learning_rate, warmup_steps=warmup_steps
    )
    return keras.optimizers.Muon(
        schedule, weight_decay=0.08, global_clipnorm=1.0, exclude_layers=["readout", "gate"]
    )


def _compute_cosine_distance(targets: Any, outputs: Any) -> Any:
    """A target of zeros gives a constant."""
    return 1 + keras.losses.cosine_similarity(targets, outputs)


def _compute_tag_loss(targets: Any, logits: Any) -> Any:
    return ops.sum(ops.binary_crossentropy(targets, logits, from_logits=True), axis=1)


def _compute_contrastive_loss(_: Any, outputs: Any) -> Any:
    first, second = ops.split(ops.normalize(outputs), 2)
    similarities = ops.matmul(first, ops.transpose(second)) / TEMPERATURE
    totals = ops.concatenate([ops.logsumexp(similarities, axis=1), ops.logsumexp(similarities, axis=0)])
    return totals - ops.tile(ops.sum(first * second, axis=1), [2]) / TEMPERATURE


def _compute_streaming_loss(targets: Any, outputs: Any) -> Any:
    is_active = targets[..., 0] > 0
    loss = ACTIVITY_WEIGHT * ops.binary_crossentropy(targets[..., 0], outputs[..., 0], from_logits=True)
    loss += ops.where(is_active, *EMBEDDING_WEIGHTS) * _compute_cosine_distance(
        targets[..., 1:], outputs[..., 1:-2]
    )
    return loss + ops.where(is_active, *PONDER_WEIGHTS) * outputs[..., -2]
