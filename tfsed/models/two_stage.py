"""The `mobile` network with a verifier, and the pretrained weights of both stages."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops

from tfsed.bundled import BUNDLED_DIRECTORY
from tfsed.layers.verifier import EMBEDDING_SIZE, WINDOW_SPECTRA, VerifierBackbone, VerifierHead
from tfsed.model_file.spec import ModelSpec
from tfsed.models.band_model import BandModel
from tfsed.models.signatures import Signature

PRETRAINED_WEIGHTS = BUNDLED_DIRECTORY / "pretrained.npz"
PRETRAINED_CREDITS = (
    "Pretrained stages: distilled from YAMNet (Google, Apache 2.0) on ESC-50 (CC BY-NC 3.0 as a set), FSC22, "
    "Donate-a-cry (ODbL 1.0) and other open data; tfsed's docs/pretraining.md has the full credits."
)
SAMPLE_RATE = 16_000
FRAME_SAMPLES = 1024
MEL_BINS = 64


@keras.saving.register_keras_serializable(package="tfsed")
class TwoStageModel(BandModel):
    """A `BandModel` that proposes events, with a verifier that confirms and names them.

    Calling it and `fit` run only the streaming stage. The verifier is frozen.

    Args:
        spec: A spec with a `verifier`, at 16 kHz with frames of 1,024 samples.
        verifier_units: The size of the hidden layer in the verifier's head.
        **kwargs: As for `BandModel`.
    """

    def __init__(self, spec: ModelSpec, *, verifier_units: int = 256, **kwargs: Any) -> None:
        if spec.verifier is None or (spec.sample_rate, spec.frame_samples) != (SAMPLE_RATE, FRAME_SAMPLES):
            raise ValueError(
                f"`spec` must have a verifier, sample_rate={SAMPLE_RATE} and frame_samples={FRAME_SAMPLES}. "
                f"Received: {spec.verifier}, {spec.sample_rate} and {spec.frame_samples}"
            )
        super().__init__(spec, **kwargs)
        self.settings["verifier_units"] = verifier_units
        self.verifier = VerifierBackbone(name="verifier")
        self.verifier_head = VerifierHead(
            verifier_units, len(spec.labels), spec.overlapping, name="verifier_head"
        )
        self.verifier(ops.zeros((1, WINDOW_SPECTRA, MEL_BINS)))
        self.verifier_head(ops.zeros((1, EMBEDDING_SIZE)))
        self.verifier.trainable = self.verifier_head.trainable = False

    @property
    def head_weights(self) -> list[keras.Variable]:
        return super().head_weights + self.verifier_head.classifier.weights

    def load_pretrained(self, path: Path = PRETRAINED_WEIGHTS) -> None:
        """Load the verifier's backbone, and the streaming stage's if it has the pretrained size."""
        with np.load(path) as arrays:
            _assign_weights(get_named_weights([self.verifier]), arrays)
            streaming_weights = get_named_weights(self.list_streaming_layers())
            if all(
                name in arrays and arrays[name].shape == tuple(w.shape)
                for name, w in streaming_weights.items()
            ):
                _assign_weights(streaming_weights, arrays)

    def list_streaming_layers(self) -> list[keras.Layer]:
        """Return the layers of the streaming stage's backbone."""
        return [self.get_layer("encoder"), self.cell.from_band, self.cell.from_state, self.cell.gate]

    def compute_extra_outputs(self, spectra: Any) -> dict[str, Any]:
        return {
            "spectra": ops.reshape(
                spectra, (-1, self.spec.frame_samples // self.log_mel.hop_samples * MEL_BINS)
            )
        }

    def define_signatures(self) -> dict[str, Signature]:
        def embed(spectra: Any) -> dict[str, Any]:
            return {"embedding": self.verifier(ops.reshape(spectra, (1, WINDOW_SPECTRA, MEL_BINS)))}

        def verify(embedding: Any) -> dict[str, Any]:
            return {"scores": self.verifier_head(embedding)[:, : len(self.spec.labels)]}

        return super().define_signatures() | {
            "embed": Signature(embed, {"spectra": WINDOW_SPECTRA * MEL_BINS}),
            "verify": Signature(verify, {"embedding": EMBEDDING_SIZE}),
        }


def get_named_weights(layers: Iterable[keras.Layer]) -> dict[str, keras.Variable]:
    """Key each weight by its path from its layer in `layers` on, which does not depend on the model."""
    return {
        weight.path[weight.path.rindex(f"{layer.name}/") :]: weight
        for layer in layers
        for weight in layer.weights
    }


def _assign_weights(weights: dict[str, keras.Variable], arrays: Any) -> None:
    for name, weight in weights.items():
        weight.assign(arrays[name].astype("float32"))
