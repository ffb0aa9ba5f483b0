"""Running the frozen stages on scenes, to get the vectors that the heads train on."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from keras import ops

from tfsed.data.corpus import Clip
from tfsed.layers.band_features import SPECTRA_PER_FRAME
from tfsed.layers.verifier import WINDOW_SPECTRA
from tfsed.model_file.spec import VerifierSpec
from tfsed.models.two_stage import MEL_BINS, TwoStageModel
from tfsed.postprocessing.verified_decoder import MIN_NEW_FRAMES, SILENT_BIN

SCENE_BATCH_SIZE = 96
WINDOW_BATCH_SIZE = 256
DEFAULT_GAP_FRAMES = 5


class SceneFeatures(NamedTuple):
    """What the frozen streaming stage makes of one scene.

    Attributes:
        spectra: Shape `(2 * frames, 64)`.
        states: Shape `(frames, units)`: the GRU's state after one band of each frame. The band is drawn
            with the weight that HiDACT gives its scores, so a head that fits these fits the mixture.
    """

    spectra: np.ndarray
    states: np.ndarray


class FeatureExtractor:
    """Batched inference with a model's two backbones.

    Args:
        model: Its backbones are read, and its heads are not.
        seed: Selects the bands and the windows.
    """

    def __init__(self, model: TwoStageModel, seed: int) -> None:
        self._model = model
        self._log_mel = model.log_mel
        self._rng = np.random.default_rng(seed)
        signature = [tf.TensorSpec((None, None)), tf.TensorSpec((None, None, model.spec.bands))]
        self._run_streaming = tf.function(self._compute_features, input_signature=signature)
        self._run_verifier = tf.function(
            model.verifier.call, [tf.TensorSpec((None, WINDOW_SPECTRA, MEL_BINS))]
        )

    def extract_features(
        self, scenes: Iterable[tuple[np.ndarray, Any]]
    ) -> Iterator[tuple[SceneFeatures, Any]]:
        """Pair the features of each scene's samples with its second item. All scenes must have one length."""
        iterator = iter(scenes)
        spec = self._model.spec

        def read_batch() -> list[tuple[np.ndarray, Any]]:
            return list(islice(iterator, SCENE_BATCH_SIZE))

        with ThreadPoolExecutor(1) as executor:  # The next batch is mixed while this one runs.
            pending = executor.submit(read_batch)
            while batch := pending.result():
                pending = executor.submit(read_batch)
                samples = np.array([scene[0] for scene in batch], np.float32)
                draws = self._rng.random(
                    (samples.shape[1] // spec.frame_samples, len(batch), spec.bands), np.float32
                )
                spectra, states = map(np.asarray, self._run_streaming(samples, draws))
                for index, (_, annotation) in enumerate(batch):
                    yield SceneFeatures(spectra[index], states[:, index]), annotation

    def embed_windows(self, windows: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """Map spectra of shape `(windows, 32, 64)` to embeddings of shape `(windows, 256)`."""
        starts = range(0, len(windows), WINDOW_BATCH_SIZE)
        batches = (np.asarray(windows[start : start + WINDOW_BATCH_SIZE], np.float32) for start in starts)
        return np.concatenate([self._run_verifier(batch).numpy() for batch in batches])

    def embed_clips(self, clips: Sequence[Clip]) -> np.ndarray:
        """Return the mean embedding of each clip's first windows, with shape `(clips, 256)`."""
        config = self._model.spec.verifier or VerifierSpec()
        frame_samples = self._model.spec.frame_samples
        ends = config.interval_frames * np.arange(1, config.max_windows + 1)
        windows = []
        counts = []
        for start in range(0, len(clips), WINDOW_BATCH_SIZE):
            batch = np.zeros(
                (len(clips[start : start + WINDOW_BATCH_SIZE]), ends[-1] * frame_samples), np.float32
            )
            for row, clip in zip(batch, clips[start:], strict=False):
                row[: len(clip.samples)] = clip.samples[: len(row)]
                counts.append(1 + np.sum(len(clip.samples) > (ends[:-1] + MIN_NEW_FRAMES) * frame_samples))
            for spectra, count in zip(np.asarray(self._log_mel(batch)), counts[start:], strict=True):
                windows += [cut_window(spectra, end) for end in ends[:count]]
        return np.add.reduceat(self.embed_windows(windows), np.cumsum(counts) - counts) / np.c_[counts]

    def draw_window_ends(self, start: int, end: int, frame_count: int) -> list[int]:
        """Return the frames at which `VerifiedDecoder` might end the windows of a segment."""
        config = self._model.spec.verifier or VerifierSpec()
        closing = min(
            end + DEFAULT_GAP_FRAMES - int(self._rng.integers(config.stride_frames + 2)), frame_count
        )
        first = start + config.delay_frames + int(self._rng.integers(config.stride_frames + 1))
        ends = [min(first, closing)]
        while len(ends) < config.max_windows and min(end, closing) >= ends[-1] + MIN_NEW_FRAMES:
            ends.append(min(ends[-1] + config.interval_frames, closing))
        return ends

    def _compute_features(self, samples: Any, draws: Any) -> tuple[Any, Any]:
        cell = self._model.cell
        spectra = self._log_mel.call(samples)
        encoded = self._model.get_layer("encoder").call(self._model.get_layer("features").call(spectra))
        projections = ops.transpose(cell.from_band(encoded), (1, 0, 2, 3))

        def process_frame(previous: tuple[Any, Any], inputs: tuple[Any, Any]) -> tuple[Any, Any]:
            bands, frame_draws = inputs
            band_state = cell.process_first_band(bands[:, 0], previous[0])
            drawn_state = band_state.state
            for index in range(1, self._model.spec.bands):
                is_drawn = frame_draws[:, index, None] < band_state.doubt
                band_state = cell.process_next_band(bands[:, index], band_state)
                drawn_state = ops.where(is_drawn, band_state.state, drawn_state)
            return band_state.mixed_state, drawn_state

        initial_state = ops.zeros((ops.shape(samples)[0], cell.units))
        return spectra, tf.scan(process_frame, (projections, draws), (initial_state, initial_state))[1]


def cut_window(spectra: np.ndarray, end_frame: int) -> np.ndarray:
    """Return the verifier's window that ends at a frame, as float16 of shape `(32, 64)`."""
    window = np.full((WINDOW_SPECTRA, MEL_BINS), SILENT_BIN, np.float16)
    available = spectra[: end_frame * SPECTRA_PER_FRAME][-WINDOW_SPECTRA:]
    window[WINDOW_SPECTRA - len(available) :] = available
    return window
