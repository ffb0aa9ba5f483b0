"""Write `verified_scene.wav`, and Python's results for each model that has a verifier.

Scenes are generated until one covers all cases, and has no decision that rounding could change.
"""

from dataclasses import asdict, replace
from itertools import count
from typing import Any

import numpy as np
from check import SyntheticVerifier, apply_variant
from verified_cases import PerturbedVerifier, decode_recording
from write_expected import (
    DIRECTORY,
    MIN_MARGIN,
    compute_min_margin,
    generate_scores,
    read_models,
    serialize_events,
    serialize_results,
    write_results,
)

from tfsed import Detector
from tfsed.audio import read_audio, write_wav
from tfsed.data.synthesis.demo_sounds import RATE, SOUNDS
from tfsed.data.synthesis.noise import generate_steady_noise
from tfsed.data.synthesis.signals import normalize_rms
from tfsed.model_file.container import ModelFile
from tfsed.model_file.spec import Decoding, VerifierSpec
from tfsed.runtime.detector import create_runner
from tfsed.runtime.signatures import load_signatures
from tfsed.runtime.verifier import VerifierRunner

AUDIO = DIRECTORY / "verified_scene.wav"
SELECTIONS: list[dict[str, Any]] = [
    {"labels": ["Whistle", "KNOCK"], "thresholds": {}},
    {"labels": ["ring"], "thresholds": {"Ring": 0.125, "whistle": 0.9}},
]
# Longer strides and gaps reach the branches that the models' own settings cannot.
OTHER_METADATA = {
    "verifier": asdict(
        VerifierSpec(
            window_frames=8,
            stride_frames=8,
            delay_frames=2,
            interval_frames=8,
            max_windows=5,
            proposal_threshold=0.25,
            proposal_exponent=0.25,
            accept_score=0.875,
        )
    ),
    "decoding": [
        asdict(Decoding(threshold=0.5, max_gap_frames=gap, low_threshold=low_threshold))
        for gap, low_threshold in ((9, 0.625), (0, 0.0625), (1, 0.125))
    ],
}
VARIANTS = [*SELECTIONS, {"metadata": OTHER_METADATA}, {"metadata": OTHER_METADATA, **SELECTIONS[0]}]
PERTURBATION_COUNT = 30


def generate_scene(rng: np.random.Generator) -> np.ndarray:
    """Mix plain sounds at both ends, a long one, and between them pairs and sounds at a wrong pitch."""
    samples = 0.01 * generate_steady_noise(rng, 12 * RATE + 300, RATE)

    def add_sound(label: str, onset_s: float, speed: float = 1.0, repeats: int = 1) -> None:
        sound = np.tile(normalize_rms(SOUNDS[label](rng)), repeats)
        sound = np.interp(np.arange(0, len(sound), speed), np.arange(len(sound)), sound)
        target = samples[int(onset_s * RATE) :][: len(sound)]
        target += rng.uniform(0.01, 0.08) * sound[: len(target)]

    add_sound("whistle", 0)
    add_sound("knock", 1.4, repeats=2)
    add_sound("ring", 3.8)
    add_sound("whistle", 3.9)
    for onset_s in (5.3, 6.8, 8.3, 9.8):
        for label in rng.permutation(list(SOUNDS))[: rng.integers(1, 3)]:
            add_sound(label, onset_s + rng.uniform(0, 0.4), speed=2 ** rng.uniform(-0.8, 0.8))
    add_sound("ring", 11.5)
    return samples


class SceneRunner:
    """Computes one model's results on the scenes."""

    def __init__(self, model: ModelFile) -> None:
        self._model = model
        signatures = load_signatures(model.graph)
        self._runner = create_runner(model.spec, signatures)
        self._verifier = VerifierRunner(model.spec, signatures)

    def find_missing_cases(self, samples: np.ndarray) -> set[str]:
        spec = self._model.spec
        return decode_recording(spec, self._verifier, *self._compute_frames(samples), spec.labels)[1]

    def compute_results(self, samples: np.ndarray, rng: np.random.Generator) -> dict[str, Any] | None:
        """Return the JSON file's results on `AUDIO`, which holds `samples`, or None if one is unstable."""
        band_limits = range(1, self._model.spec.bands + 1)
        options = [{"max_bands": max_bands} for max_bands in band_limits] + SELECTIONS
        if not all(self._is_stable(samples, case, rng) for case in options):
            return None
        runs = []
        for max_bands in band_limits:
            frames = Detector(self._model, max_bands=max_bands).scores(AUDIO)
            runs.append({"max_bands": max_bands, "bands": frames.bands.tolist(), **serialize_results(frames)})
        selections = [
            case | {"events": serialize_events(Detector(self._model, **case).detect(AUDIO))}
            for case in SELECTIONS
        ]
        return {"audio": AUDIO.name, "runs": runs, "selections": selections}

    def _compute_frames(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each frame's scores and spectra."""
        state = self._runner.create_state()
        scores, band_counts = self._runner.run(samples, state)
        shape = (len(band_counts), -1)
        return (
            np.frombuffer(scores, np.float32).reshape(shape),
            np.frombuffer(state.spectra, np.float32).reshape(shape),
        )

    def _is_stable(self, samples: np.ndarray, options: dict[str, Any], rng: np.random.Generator) -> bool:
        detector = Detector(self._model, **options)
        spec = detector.spec
        max_bands = options.get("max_bands", spec.bands)
        if compute_min_margin(replace(self._model, spec=spec), samples, max_bands) < MIN_MARGIN:
            return False
        scores = detector.scores(AUDIO).scores
        spectra = self._compute_frames(samples)[1]
        expected = decode_recording(spec, self._verifier, scores, spectra, detector.labels)[0]
        verifier = PerturbedVerifier(self._verifier, rng, MIN_MARGIN)
        for perturbation in rng.choice([-MIN_MARGIN, MIN_MARGIN], (PERTURBATION_COUNT, *scores.shape)):
            perturbed_scores = (scores + perturbation).clip(0, 1)
            events = decode_recording(spec, verifier, perturbed_scores, spectra, detector.labels)[0]
            if [event[:3] for event in events] != [event[:3] for event in expected]:
                return False
            # A larger change of a score means that another window has decided.
            if any(abs(a.score - b.score) > 10 * MIN_MARGIN for a, b in zip(events, expected, strict=True)):
                return False
        return bool(expected)


def generate_decoder_results(model: ModelFile) -> dict[str, Any]:
    """Generate scores and spectra, in sixteenths, until they cover all cases. Return the `decoder` key."""
    label_count = len(model.spec.labels)
    for rng in map(np.random.default_rng, count()):
        scores = generate_scores(model.spec, rng).scores
        run_values = rng.binomial(16, rng.beta(1, 0.4, (len(scores), label_count))).astype(np.float32) / 16
        spectra = np.repeat(run_values, rng.integers(1, 20, len(scores)), axis=0)[: len(scores)]
        verifier = SyntheticVerifier(label_count)
        if not decode_recording(model.spec, verifier, scores, spectra, model.spec.labels)[1]:
            break

    def compute_case(options: dict[str, Any]) -> dict[str, Any]:
        spec, labels = apply_variant(model.spec, options)
        verifier = SyntheticVerifier(label_count)
        events = decode_recording(spec, verifier, scores, spectra, labels)[0]
        return options | {"events": serialize_events(events), "embed_count": verifier.embed_count}

    inputs = {"scores": scores.tolist(), "spectra": spectra.tolist()}
    return inputs | compute_case({}) | {"variants": list(map(compute_case, VARIANTS))}


def main() -> None:
    models = read_models("verified_exclusive", "verified_overlapping")
    runners = [SceneRunner(model) for model in models.values()]
    for seed in range(5000):
        rng = np.random.default_rng(seed)
        write_wav(AUDIO, generate_scene(rng), RATE)
        samples = read_audio(AUDIO)[0]
        if any(runner.find_missing_cases(samples) for runner in runners):
            continue
        results = [result for runner in runners if (result := runner.compute_results(samples, rng))]
        if len(results) == len(models):
            decoder_results = [{"decoder": generate_decoder_results(model)} for model in models.values()]
            write_results({name: a | b for name, a, b in zip(models, results, decoder_results, strict=True)})
            print(f"scene {seed} suits {len(models)} models")
            return
    raise SystemExit("no scene suits these models; train them again with another seed")


if __name__ == "__main__":
    main()
