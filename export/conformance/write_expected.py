"""Write `scene.wav`, and Python's results for each model that has no verifier.

Scenes are generated until one covers all cases, and has no decision that rounding could change.
"""

import json
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from tfsed import Detector
from tfsed.audio import read_audio, write_wav
from tfsed.data.synthesis.demo_sounds import RATE, SOUNDS
from tfsed.data.synthesis.noise import generate_steady_noise
from tfsed.data.synthesis.signals import normalize_rms
from tfsed.events import Event, sort_events
from tfsed.model_file.container import ModelFile
from tfsed.model_file.spec import ModelSpec
from tfsed.postprocessing.frame_scores import FrameScores
from tfsed.runtime.signatures import load_signatures

DIRECTORY = Path(__file__).parent
AUDIO = DIRECTORY / "scene.wav"
MIN_MARGIN = 2e-4  # twice the tolerance of a score
SYNTHETIC_FRAME_COUNT = 1000


def generate_scene(rng: np.random.Generator) -> np.ndarray:
    """Mix a knock, a ring followed directly by a whistle, two overlapping sounds, silence and a cut ring."""
    samples = 0.01 * generate_steady_noise(rng, 8 * RATE + 300, RATE)

    def add_sound(label: str, onset: int) -> int:
        sound = normalize_rms(SOUNDS[label](rng))[: len(samples) - onset]
        samples[onset : onset + len(sound)] += rng.uniform(0.02, 0.08) * sound
        return onset + len(sound)

    add_sound("knock", RATE // 2)
    add_sound("whistle", add_sound("ring", 2 * RATE))
    add_sound("knock", 5 * RATE)
    add_sound("whistle", 5 * RATE + RATE // 5)
    samples[13 * RATE // 2 : 7 * RATE] = 0
    add_sound("ring", len(samples) - RATE // 2)
    return samples


def generate_scores(spec: ModelSpec, rng: np.random.Generator) -> FrameScores:
    """Generate runs of confident and ambiguous frames, in sixteenths, which tie and equal thresholds."""
    rows: list[np.ndarray] = []
    while len(rows) < SYNTHETIC_FRAME_COUNT:
        count = spec.score_count
        length = rng.integers(1, 9)
        if spec.overlapping:
            rows += list(rng.binomial(16, rng.beta(0.5, 1, count), (length, count)))
        else:
            rows += list(rng.multinomial(16, rng.dirichlet(np.full(count, 0.15)), length))
    return FrameScores(np.array(rows, np.float32) / 16, np.ones(len(rows)), spec, len(rows) * spec.frame_s)


def compute_min_margin(model: ModelFile, samples: np.ndarray, max_bands: int) -> float:
    """Return the smallest absolute halting margin. `Detector` does not expose it, so this runs the graph."""
    spec = model.spec
    signatures = load_signatures(model.graph)

    def invoke_signature(name: str, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        for key, values in inputs.items():
            np.copyto(np.asarray(signatures[name].inputs[key]), values)
        signatures[name].invoke()
        return {key: np.array(values) for key, values in signatures[name].outputs.items()}

    sizes = [len(signatures[f"band_{band}"].inputs["features"]) for band in range(spec.bands)]
    state = np.zeros_like(signatures["features_1"].inputs["state"])
    carry = np.zeros_like(signatures["band_0"].inputs["carry"])
    min_margin = 1.0
    if spec.overlapping:
        carry[-len(spec.halting_thresholds) :] = spec.halting_thresholds
    for start in range(0, len(samples) - spec.frame_samples + 1, spec.frame_samples):
        frame = invoke_signature(
            "features_1", samples=samples[start : start + spec.frame_samples], state=state
        )
        state = frame["state"]
        for band, features in enumerate(np.split(frame["features"], np.cumsum(sizes))[:max_bands]):
            carry = invoke_signature(f"band_{band}", features=features, carry=carry)["carry"]
            min_margin = min(min_margin, abs(carry[spec.score_count]))
            if carry[spec.score_count] > 0:
                break
        if max_bands < spec.bands and "finish" in signatures:
            carry = invoke_signature("finish", carry=carry)["carry"]
    return min_margin


def is_decoding_stable(frames: FrameScores, rng: np.random.Generator) -> bool:
    """Return whether the events stay the same when the scores are perturbed by `MIN_MARGIN`."""
    perturbations = rng.choice([-MIN_MARGIN, MIN_MARGIN], (30, *frames.scores.shape))
    variants = (replace(frames, scores=frames.scores + perturbation) for perturbation in (0, *perturbations))
    return len({tuple(event[:3] for event in variant.decode(frames.spec)) for variant in variants}) == 1


def covers_all_cases(frames: FrameScores) -> bool:
    """Check for every label and band count, an event at the end, and an overlap or a label change."""
    spec = frames.spec
    events = frames.decode(frames.spec)
    gaps = [later.onset - event.offset for event, later in pairwise(events) if later.label != event.label]
    return (
        {event.label for event in events} == set(spec.labels)
        and len(set(frames.bands)) == spec.bands
        and frames.duration_s in (event.offset for event in events)
        and (min(gaps) < 0 if spec.overlapping else 0 in gaps)
    )


def compute_expected_results(model: ModelFile, rng: np.random.Generator) -> dict[str, Any] | None:
    """Return the contents of the model's JSON file, or None if the scene is unsuitable for it."""
    spec = model.spec
    runs = []
    for max_bands in range(1, spec.bands + 1):
        frames = Detector(model, max_bands=max_bands).scores(AUDIO)
        if compute_min_margin(model, read_audio(AUDIO)[0], max_bands) < MIN_MARGIN or not is_decoding_stable(
            frames, rng
        ):
            return None
        runs.append({"max_bands": max_bands, "bands": frames.bands.tolist(), **serialize_results(frames)})
    if not covers_all_cases(frames):
        return None
    return {"audio": AUDIO.name, "runs": runs, "decoder": serialize_results(generate_scores(spec, rng))}


def serialize_results(frames: FrameScores) -> dict[str, Any]:
    return {
        "scores": frames.scores.astype(float).round(6).tolist(),
        "events": serialize_events(frames.decode(frames.spec)),
    }


def serialize_events(events: list[Event]) -> list[dict[str, Any]]:
    return [Event(event.label, *np.round(event[1:], 6))._asdict() for event in sort_events(events)]


def read_models(*names: str) -> dict[str, ModelFile]:
    return {name: ModelFile.read(DIRECTORY / f"{name}.tflite") for name in names}


def write_results(results_by_name: dict[str, Any]) -> None:
    for name, content in results_by_name.items():
        (DIRECTORY / f"{name}.json").write_text(json.dumps(content, separators=(",", ":")) + "\n")


def main() -> None:
    models = read_models("exclusive", "overlapping")
    for seed in range(1000):
        rng = np.random.default_rng(seed)
        write_wav(AUDIO, generate_scene(rng), RATE)
        expected = {name: compute_expected_results(model, rng) for name, model in models.items()}
        if all(expected.values()):
            write_results(expected)
            print(f"scene {seed} suits {len(models)} models")
            return
    raise SystemExit("no scene suits these models; train them again with another seed")


if __name__ == "__main__":
    main()
