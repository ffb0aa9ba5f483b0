"""The base class of every model that tfsed exports."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Self

import keras
import msgspec
import numpy as np

from tfsed.layers import BandCell, LogMel
from tfsed.model_file.spec import ModelSpec
from tfsed.models.front_ends import create_front_end
from tfsed.models.optimizers import get_schedule_steps
from tfsed.models.signatures import Signature

logger = logging.getLogger(__name__)


class SoundModel(keras.Model):
    """A functional model with the `spec` and the signatures of its `.tflite`.

    A model that trains on frame targets maps samples to frame scores. A weakly supervised one maps
    `log_mel`'s spectra, which `tf.data` can augment, to `tags` and `scores`.

    A subclass implements `head_weights` and `define_signatures`, and names every layer that has weights.
    Saving a model stores each attribute and property that holds a layer, so a method must create any
    layer or model that is not to be stored.

    Args:
        spec: The labels, timing and decoding.
        inputs: As for `keras.Model`.
        outputs: As for `keras.Model`.
        settings: The subclass's keyword arguments, for `get_config`.
        preset: The name of its row in `tfsed.presets.PRESETS`.
        learnt_sources: A digest of each recording that it has trained on, so that further training never
            validates on them.
    """

    def __init__(
        self,
        spec: ModelSpec,
        inputs: Any,
        outputs: Any,
        settings: dict[str, Any],
        *,
        preset: str,
        learnt_sources: Sequence[str] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(inputs=inputs, outputs=outputs, **kwargs)
        self.spec = spec
        self.settings = settings
        self.preset = preset
        self.learnt_sources = tuple(learnt_sources)

    @property
    def log_mel(self) -> LogMel:
        """The front end, which has no weights."""
        return create_front_end(self.preset, self.spec)

    @property
    def cell(self) -> BandCell | None:
        """The recurrent cell that steps through the bands, if there is one."""
        cells = (getattr(layer, "cell", None) for layer in self.layers)
        return next((cell for cell in cells if isinstance(cell, BandCell)), None)

    @property
    def is_weakly_supervised(self) -> bool:
        """Whether it takes spectra and trains on clip tags."""
        return len(self.input_shape) == 3

    @property
    def head_weights(self) -> list[keras.Variable]:
        """The weights whose last axis runs over the classes. The first is the classifier's kernel."""
        raise NotImplementedError

    @property
    def backbone_weights(self) -> list[keras.Variable]:
        """All other weights. Their `path` and shape do not depend on the labels."""
        head_ids = set(map(id, self.head_weights))
        return [weight for weight in self.weights if id(weight) not in head_ids]

    def load_backbone(self, source: "SoundModel") -> None:
        """Copy each of `backbone_weights` from the weight of `source` that has the same `path`."""
        source_weights = {weight.path: weight for weight in source.backbone_weights}
        for weight in self.backbone_weights:
            if weight.path not in source_weights:
                raise ValueError(f"`source` has no weight named {weight.path!r}. Received: {source.name}")
            weight.assign(source_weights[weight.path])

    def define_signatures(self) -> dict[str, Signature]:
        """Define the entry points of the `.tflite`, by name. A subclass may add to its parent's."""
        raise NotImplementedError

    def compute_extra_outputs(self, spectra: Any) -> dict[str, Any]:
        """Compute further named outputs of each `features_N` from its spectra (1, spectra, mel_bins)."""
        return {}

    def create_frame_scorer(self) -> keras.Model:
        """Create a model with the same input and weights, whose output is (batch, frames, `score_count`)."""
        return keras.Model(self.input, self.get_layer("scores").output)

    def predict_scores(self, samples: np.ndarray, *, halting: bool = True) -> np.ndarray:
        """Compute in Keras the scores that `Detector.scores` gives for the exported model.

        Args:
            samples: (batch, samples) at `spec.sample_rate`. A windowed model takes one window.
            halting: Whether frames may halt early, under the thresholds that `spec` now has.

        Returns:
            (batch, frames, `spec.score_count`).
        """
        inputs = self.log_mel(samples) if self.is_weakly_supervised else samples
        cell = self.cell
        if cell is None:
            return self.create_frame_scorer().predict_on_batch(inputs)
        original = cell.halting, cell.thresholds
        try:
            cell.halting = halting
            if self.spec.overlapping:
                cell.thresholds = np.array([self.spec.halting_thresholds], "float32")
            return self.create_frame_scorer().predict_on_batch(inputs)
        finally:
            cell.halting, cell.thresholds = original

    def fit(self, *args: Any, **kwargs: Any) -> keras.callbacks.History:
        """`keras.Model.fit`, with a warning if it ran past the end of the learning rate schedule."""
        history = super().fit(*args, **kwargs)
        schedule_steps = get_schedule_steps(self.optimizer)
        if schedule_steps and self.optimizer.iterations.numpy() > schedule_steps:
            logger.warning(
                "training has run %d steps, but the model was built with steps=%d, so the later ones ran at "
                "a constant learning rate of %.2g; build the model with the total count of steps",
                self.optimizer.iterations.numpy(),
                schedule_steps,
                float(self.optimizer.learning_rate),
            )
        return history

    def copy(self, **changes: Any) -> Self:
        """Copy the model without its optimizer. `changes` are to settings that keep the weights' shapes."""
        model = self.from_config(self.get_config() | changes)
        model.set_weights(self.get_weights())
        return model

    def get_config(self) -> dict[str, Any]:
        return dict(self.settings) | {
            "name": self.name,
            "spec": asdict(self.spec),
            "preset": self.preset,
            "learnt_sources": list(self.learnt_sources),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        arguments = keras.saving.deserialize_keras_object(config)
        return cls(**arguments | {"spec": msgspec.convert(arguments["spec"], ModelSpec)})
