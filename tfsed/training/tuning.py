"""Tuning a Keras model's decoding on a validation set."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from tfsed.conversion.exporter import convert_model
from tfsed.errors import TfsedError
from tfsed.models import SoundModel
from tfsed.postprocessing.frame_scores import FrameScores
from tfsed.runtime.detector import Detector
from tfsed.training.clips import Clips
from tfsed.training.sounds import Sounds
from tfsed.training.tag_validation import ScoredClip, TagValidation, tune_on_clips
from tfsed.training.validation import Validation, tune_spec

SCORING_BATCH_SIZE = 16


def tune(model: SoundModel, validation_set: Sounds | Clips, *, seed: int = 0) -> Validation | TagValidation:
    """Tune the thresholds and the event decoding, and store them in `model.spec`.

    Where events overlap, halting depends on the thresholds, but never moves a score across one.
    Such a model is therefore tuned with halting disabled.

    Args:
        model: A trained model. Its weights do not change.
        validation_set: Data that it has not trained on: the second result of `split`.
        seed: Selects the validation scenes.

    Returns:
        The tuned model's metrics on `validation_set`: a `Validation` for `Sounds`, or a `TagValidation`
        for `Clips`.
    """
    if model.spec.verifier:
        raise TfsedError(
            "`train` has set the thresholds of this model, which has a verifier; "
            "change them with `tfsed.calibrate`"
        )
    if isinstance(validation_set, Clips):
        model.spec, tag_validation = tune_on_clips(model.spec, list(_score_clips(model, validation_set)))
        return tag_validation
    detector = Detector(convert_model(model), halting=not model.spec.overlapping)
    score_audio = partial(detector.scores, sample_rate=detector.sample_rate)
    model.spec, validation = tune_spec(
        model.spec, score_audio, validation_set.corpus, validation_set.mixing, seed=seed
    )
    return validation


def _score_clips(model: SoundModel, data: Clips) -> Iterator[ScoredClip]:
    """Score clips in batches of equal length. As in the runtime, a short clip repeats to fill a window."""
    spec = model.spec
    scorer = (model.copy(halting=False) if "halting" in model.settings else model).create_frame_scorer()
    scorer.compile(jit_compile=False)  # XLA would recompile for each length.
    spectra_per_frame = spec.frame_samples // model.log_mel.hop_samples
    clips_by_length = defaultdict(list)
    for clip in data.clips + data.backgrounds:
        clips_by_length[max(len(clip.rows), spectra_per_frame * spec.window_frames)].append(clip)
    for length, clips in clips_by_length.items():
        shape = (length, data.spectra_file.mel_bins)
        for start in range(0, len(clips), SCORING_BATCH_SIZE):
            batch = clips[start : start + SCORING_BATCH_SIZE]
            spectra = [np.resize(data.spectra_file.read_rows(clip.rows), shape) for clip in batch]
            batch_scores = scorer.predict_on_batch(np.array(spectra, "float32"))
            for clip, scores in zip(batch, batch_scores, strict=True):
                count = len(clip.rows) // spectra_per_frame
                frames = FrameScores(scores[:count], np.ones(count), spec, count * spec.frame_s)
                yield ScoredClip(frames, clip.tags, clip.events)
