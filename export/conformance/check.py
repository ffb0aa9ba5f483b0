"""Check that the installed tfsed gives the expected results on this machine. It needs no TensorFlow."""

import json
import platform
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from tfsed import Detector
from tfsed.audio import read_audio
from tfsed.events import Event, select_events, sort_events
from tfsed.model_file.container import ModelFile
from tfsed.model_file.spec import ModelSpec
from tfsed.postprocessing.frame_scores import FrameScores
from tfsed.postprocessing.verified_decoder import VerifiedDecoder
from tfsed.runtime.class_options import apply_thresholds, select_labels

MODELS = sorted(Path(__file__).parent.glob("*.tflite"))
CHUNK_SAMPLES = (160, 5000)
CHUNK_FRAMES = (1, 7, 10_000)
TOLERANCE = 1e-4


class SyntheticVerifier:
    """The verifier that `README.md` defines for synthetic spectra, which have one value for each label."""

    def __init__(self, label_count: int) -> None:
        self.frame_bytes = 4 * label_count
        self.embed_count = 0

    def embed(self, window: bytes) -> np.ndarray:
        self.embed_count += 1
        spectra = np.frombuffer(window, np.float32).reshape(-1, self.frame_bytes // 4)
        return np.minimum(np.abs(spectra), 1).mean(axis=0)

    def classify(self, embedding: np.ndarray) -> list[float]:
        return embedding.tolist()


def decode_verified(
    decoder: VerifiedDecoder, buffer: bytearray, scores: np.ndarray, spectra: np.ndarray, chunk_frames: int
) -> list[Event]:
    """Push float32 rows through a new decoder, whose `spectra` argument was `buffer`, and close it."""
    events = []
    for start in range(0, len(scores), chunk_frames):
        buffer += spectra[start : start + chunk_frames].tobytes()
        events += decoder.push(scores[start : start + chunk_frames].tobytes())
    return events + decoder.close()


def create_detector(model: Path, case: dict[str, Any]) -> Detector:
    return Detector(model, **{key: case[key] for key in ("max_bands", "labels", "thresholds") if key in case})


def apply_variant(spec: ModelSpec, variant: dict[str, Any]) -> tuple[ModelSpec, tuple[str, ...]]:
    """Return the spec and the selected labels of one of the `decoder` key's `variants`."""
    spec = msgspec.convert(asdict(spec) | variant.get("metadata", {}), ModelSpec)
    return apply_thresholds(spec, variant.get("thresholds", {})), select_labels(spec, variant.get("labels"))


def check_events(actual: Iterable[Event], expected: list[dict[str, Any]]) -> None:
    events = sort_events(actual)
    expected_events = [Event(**event) for event in expected]
    assert_array_equal(
        [event.label for event in events], [event.label for event in expected_events], "labels"
    )
    actual_values, expected_values = [
        [event[1:] for event in sequence] for sequence in (events, expected_events)
    ]
    assert_allclose(actual_values, expected_values, rtol=0, atol=TOLERANCE, err_msg="events")


def check_run(model: Path, audio: Path, run: dict[str, Any]) -> float:
    detector = create_detector(model, run)
    samples, sample_rate = read_audio(audio)
    frames = detector.scores(audio)
    assert_array_equal(frames.bands, run["bands"], "band counts")
    assert_allclose(frames.scores, run["scores"], rtol=0, atol=TOLERANCE, err_msg="scores")
    check_events(detector.events(frames), run["events"])
    # Only one run is also streamed, because each pass takes seconds under emulation.
    for chunk_size in CHUNK_SAMPLES if run["max_bands"] == detector.spec.bands else ():
        stream = detector.stream(sample_rate=sample_rate)
        chunks = np.split(samples, range(chunk_size, len(samples), chunk_size))
        check_events(
            [event for chunk in chunks for event in stream.push(chunk)] + stream.flush(), run["events"]
        )
    return float(np.abs(frames.scores - run["scores"]).max())


def check_selection(model: Path, audio: Path, selection: dict[str, Any]) -> None:
    check_events(create_detector(model, selection).detect(audio), selection["events"])


def check_decoder(model: Path, expected: dict[str, Any]) -> None:
    scores = np.array(expected["scores"], np.float32)
    spec = ModelFile.read(model).spec
    if not spec.verifier:
        frames = FrameScores(scores, np.ones(len(scores)), spec, len(scores) * spec.frame_s)
        check_events(frames.decode(spec), expected["events"])
        return
    spectra = np.array(expected["spectra"], np.float32)
    for case in (expected, *expected["variants"]):
        case_spec, labels = apply_variant(spec, case)
        for chunk_frames in CHUNK_FRAMES:
            verifier = SyntheticVerifier(len(spec.labels))
            buffer = bytearray()
            decoder = VerifiedDecoder(case_spec, verifier, buffer, labels)
            events = decode_verified(decoder, buffer, scores, spectra, chunk_frames)
            check_events(select_events(events, labels), case["events"])
            assert_array_equal(verifier.embed_count, case["embed_count"], "embed count")


def check_model(model: Path) -> float:
    """Raise `AssertionError` at the first difference, or return the largest error in a frame's score."""
    expected = json.loads(model.with_suffix(".json").read_text())
    audio = model.with_name(expected["audio"])
    check_decoder(model, expected["decoder"])
    for selection in expected.get("selections", ()):
        check_selection(model, audio, selection)
    return max(check_run(model, audio, run) for run in expected["runs"])


if __name__ == "__main__":
    if not MODELS:
        raise SystemExit("there are no models in check.py's directory")
    for path in MODELS:
        print(f"{path.name} conforms on {platform.machine()}; scores are within {check_model(path):.0e}")
