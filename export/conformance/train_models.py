"""Train the conformance models that the arguments name, on generated sounds."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np

import tfsed
from tfsed.data.synthesis.demo_sounds import write_clips
from tfsed.model_file.spec import Decoding, VerifierSpec
from tfsed.models import SoundModel

NAMES = ("exclusive", "overlapping", "verified_exclusive", "verified_overlapping")
SINGLE_STAGE_STEPS = 800
HEAD_STEPS = 600
SWITCH_EVIDENCE = 4.0
# Distinct rather than tuned, so that a runtime that uses another label's parameters fails the check.
DECODING = (
    Decoding(threshold=0.4, low_threshold=0.15, max_gap_frames=3, min_frames=2),
    Decoding(threshold=0.6, low_threshold=0.3, max_gap_frames=1, min_frames=4),
    Decoding(threshold=0.5, low_threshold=0.25, max_gap_frames=0, min_frames=1),
)
# Unlike the defaults, so that a runtime that does not read them fails the check.
VERIFIER = VerifierSpec(
    window_frames=16,
    stride_frames=3,
    delay_frames=7,
    interval_frames=5,
    max_windows=3,
    proposal_threshold=0.375,
    proposal_exponent=0.75,
    accept_score=0.8,
)


def train_single_stage_model(clips: Path, *, overlapping: bool) -> SoundModel:
    keras.utils.set_random_seed(0)
    sounds = tfsed.training.Sounds.load(clips, recipe="own", overlapping=overlapping)
    spec = replace(sounds.spec, decoding=DECODING, switch_evidence=SWITCH_EVIDENCE)
    model = tfsed.models.mobile(spec, steps=SINGLE_STAGE_STEPS, units=24, band_units=16, filters=8)
    model.fit(sounds.dataset(batch_size=16), steps_per_epoch=SINGLE_STAGE_STEPS, shuffle=False, verbose=2)
    return model


def train_verified_model(clips: Path, *, overlapping: bool) -> SoundModel:
    sounds = tfsed.training.Sounds.load(clips, overlapping=overlapping)
    model, _ = tfsed.training.train(sounds, steps=HEAD_STEPS)
    model.spec = replace(model.spec, decoding=DECODING, switch_evidence=SWITCH_EVIDENCE, verifier=VERIFIER)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=NAMES)
    parser.add_argument("--keras-directory", type=Path, help="also save each Keras model here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        write_clips(Path(directory), np.random.default_rng(0))
        for name in arguments.names:
            train_model = train_verified_model if name.startswith("verified") else train_single_stage_model
            model = train_model(Path(directory), overlapping=name.endswith("overlapping"))
            tfsed.export(model, Path(__file__).with_name(f"{name}.tflite"))
            if arguments.keras_directory:
                model.copy().save(arguments.keras_directory / f"{name}.keras")


if __name__ == "__main__":
    main()
