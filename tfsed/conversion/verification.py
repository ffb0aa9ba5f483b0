"""Comparing a model file with the Keras model that it came from."""

from collections.abc import Iterable

import numpy as np

from tfsed.errors import TfsedError
from tfsed.layers.verifier import WINDOW_SPECTRA
from tfsed.model_file.container import ModelFile
from tfsed.model_file.spec import ModelSpec
from tfsed.models import SoundModel, TwoStageModel
from tfsed.runtime.detector import Detector
from tfsed.runtime.signatures import load_signatures
from tfsed.runtime.verifier import VerifierRunner

FRAME_COUNT = 32 * 2 + 2 + 1  # uses every block size
MAX_EXAMPLES = 16
TOLERANCE = 0.05  # on a score. Rounding in the Fourier transform changes the weakest mel bins.
# The share of frames within it. A halting margin near zero may round either way, and change later frames.
MIN_AGREEMENT = {False: 1.0, True: 0.9}


def verify_model(model: SoundModel, model_file: ModelFile, examples: Iterable[np.ndarray]) -> None:
    """Raise `TfsedError` unless the runtime gives Keras's scores, with and without halting.

    Args:
        model: The Keras model.
        model_file: Its float32 conversion.
        examples: Mono samples at the model's rate, to compare on after the test signals.
    """
    spec = model.spec
    signals = [*generate_test_signals(spec), *examples][:MAX_EXAMPLES]
    batch = np.array([np.resize(samples, _get_test_length(spec)) for samples in signals])
    if isinstance(model, TwoStageModel):
        _verify_embeddings(model, model_file, batch)
    for halting in (False,) if model.cell is None else (False, True):
        detector = Detector(model_file, halting=halting)
        actual = np.stack(
            [detector.scores(samples, sample_rate=spec.sample_rate).scores for samples in batch]
        )
        errors = np.abs(actual - model.predict_scores(batch, halting=halting)).max(axis=-1)
        if np.mean(errors <= TOLERANCE) < MIN_AGREEMENT[halting]:
            raise TfsedError(
                f"the exported scores differ from Keras's by up to {errors.max():.2g}, with "
                f"halting={halting}, so nothing was saved"
            )


def _verify_embeddings(model: TwoStageModel, model_file: ModelFile, batch: np.ndarray) -> None:
    """Compare both of the verifier's signatures with Keras, on the first window of each signal."""
    detector = Detector(model_file)
    verifier = VerifierRunner(model.spec, load_signatures(model_file.graph))
    embeddings = [detector.embed(samples, sample_rate=model.spec.sample_rate).vectors[0] for samples in batch]
    expected = model.verifier_head(model.verifier(model.log_mel(batch)[:, :WINDOW_SPECTRA]))
    error = np.abs(
        np.asarray(expected)[:, : len(model.spec.labels)] - list(map(verifier.classify, embeddings))
    ).max()
    if not error <= TOLERANCE:
        raise TfsedError(
            f"the exported verifier's scores differ from Keras's by up to {error:.2g}, so nothing was saved"
        )


def generate_test_signals(spec: ModelSpec) -> list[np.ndarray]:
    """Generate silence, noise of rising level, and a tone and a sweep over weak noise, as float32."""
    length = _get_test_length(spec)
    noise = np.random.default_rng(0).standard_normal(length)
    indices = np.arange(length)
    tones = [np.sin(0.39 * indices) * (indices > length / 3), np.sin(1.5 * indices**2 / length)]
    signals = [np.zeros(length), noise * np.geomspace(1e-4, 0.3, length)]
    signals += [0.3 * tone + 1e-4 * noise for tone in tones]
    return [signal.astype("float32") for signal in signals]


def _get_test_length(spec: ModelSpec) -> int:
    return (spec.window_frames or FRAME_COUNT) * spec.frame_samples
