"""Execution by band: compute features, then invoke a frame's bands until the halting margin is positive."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tfsed.model_file.spec import ModelSpec, OutputType
from tfsed.runtime.runner import PackedFrames
from tfsed.runtime.signatures import Signature, Signatures


@dataclass(slots=True)
class BandRunnerState:
    """The state of one stream between calls."""

    feature_state: memoryview
    carry: memoryview
    pending_samples: bytes  # less than one frame
    spectra: bytearray  # With a verifier, each frame's are appended, and their consumer deletes them.


class _FeatureBlock(NamedTuple):
    """The buffers of a `features_N` signature."""

    sample_count: int
    invoke: Callable[[], object]
    samples: memoryview
    state_in: memoryview
    state_out: memoryview
    features: list[list[memoryview]]  # by frame and band
    spectra: memoryview | None


class _Band(NamedTuple):
    """The buffers of a `band_K` signature."""

    band_index: int
    invoke: Callable[[], object]
    features: memoryview
    carry_in: memoryview
    carry_out: memoryview
    scores: memoryview


class BandRunner:
    """A `Runner` that invokes the graph once for each band of each frame, and halts early.

    Args:
        spec: The model's spec.
        signatures: The model's `features_N` and `band_K` signatures, and `finish` if it has one.
        max_bands: The maximum number of bands in a frame. None means all.
        halting: Whether a positive halting margin skips a frame's remaining bands.
    """

    def __init__(
        self, spec: ModelSpec, signatures: Signatures, *, max_bands: int | None, halting: bool
    ) -> None:
        self._margin_index = spec.score_count  # the carry starts with the scores, then the margin
        self._halting_threshold = 0.0 if halting else math.inf
        self._frame_samples = spec.frame_samples
        self._lock = threading.Lock()
        bands = [_bind_band(index, signatures[f"band_{index}"], spec) for index in range(spec.bands)]
        band_sizes = [len(band.features) for band in bands]
        blocks = [
            _bind_feature_block(signatures[f"features_{frame_count}"], frame_count, spec, band_sizes)
            for frame_count in sorted(spec.block_frames, reverse=True)
        ]
        # Python unpacks plain tuples faster than named ones.
        self._bands = [(*band,) for band in bands[:max_bands]]
        self._blocks = [(*block,) for block in blocks]
        self._finish = signatures.get("finish") if len(self._bands) < spec.bands else None
        self._initial_feature_state = np.zeros_like(blocks[0].state_in)
        self._initial_carry = np.zeros_like(bands[0].carry_in)
        if spec.output_type is OutputType.SIGMOID:
            self._initial_carry[-2 * len(spec.labels) :] = spec.halting_thresholds

        self._check_margin_index(bands[-1])
        self.run(np.zeros(spec.frame_samples, np.float32), self.create_state())  # Size mismatches raise here.

    def create_state(self) -> BandRunnerState:
        return BandRunnerState(
            self._initial_feature_state.copy().data, self._initial_carry.copy().data, b"", bytearray()
        )

    def run(self, samples: np.ndarray, state: BandRunnerState) -> PackedFrames:
        audio: Any = np.ascontiguousarray(samples).data
        if state.pending_samples:
            audio = memoryview(state.pending_samples + audio).cast("f")
        if len(audio) < self._frame_samples:
            state.pending_samples = audio.tobytes()
            return b"", b""
        # The inner loop reads locals, which are faster than attributes.
        bands = self._bands
        margin_index = self._margin_index
        halting_threshold = self._halting_threshold
        finish = self._finish
        position = 0
        scores = bytearray()
        band_counts = bytearray()
        with self._lock:
            carry = state.carry
            for (
                block_size,
                compute_features,
                samples_in,
                state_in,
                state_out,
                frames,
                spectra,
            ) in self._blocks:
                while position + block_size <= len(audio):
                    samples_in[:] = audio[position : position + block_size]
                    state_in[:] = state.feature_state
                    compute_features()
                    state.feature_state[:] = state_out
                    position += block_size
                    if spectra:
                        state.spectra += spectra
                    for frame in frames:
                        for index, invoke_band, features_in, carry_in, carry_out, frame_scores in bands:  # noqa: B007
                            features_in[:] = frame[index]
                            carry_in[:] = carry
                            invoke_band()
                            carry = carry_out
                            if carry[margin_index] > halting_threshold:
                                break
                        if finish:
                            finish.inputs["carry"][:] = carry
                            finish.invoke()
                            carry = finish.outputs["carry"]
                            frame_scores = carry[:margin_index]
                        scores += frame_scores
                        band_counts.append(index + 1)
            state.carry[:] = carry
        state.pending_samples = audio[position:].tobytes()
        return scores, band_counts

    def finish(self, state: BandRunnerState) -> PackedFrames:
        """Return no frames: each is scored as soon as its last sample arrives."""
        return b"", b""

    def _check_margin_index(self, last_band: _Band) -> None:
        """The last band's margin is always 1, which verifies the spec's class and band counts."""
        for buffer in (last_band.features, last_band.carry_in):
            np.asarray(buffer).fill(0)
        last_band.invoke()
        if last_band.carry_out[self._margin_index] != 1:
            raise ValueError("it has a different number of classes or bands")


def _bind_band(index: int, signature: Signature, spec: ModelSpec) -> _Band:
    invoke, inputs, outputs = signature
    carry = outputs["carry"]
    return _Band(index, invoke, inputs["features"], inputs["carry"], carry, carry[: spec.score_count])


def _bind_feature_block(
    signature: Signature, frame_count: int, spec: ModelSpec, band_sizes: list[int]
) -> _FeatureBlock:
    invoke, inputs, outputs = signature
    table = np.reshape(outputs["features"], (frame_count, sum(band_sizes)))
    features = [[part.data for part in np.split(row, np.cumsum(band_sizes))] for row in table]
    sample_count = frame_count * spec.frame_samples
    spectra = outputs["spectra"] if spec.verifier else None
    return _FeatureBlock(
        sample_count, invoke, inputs["samples"], inputs["state"], outputs["state"], features, spectra
    )
