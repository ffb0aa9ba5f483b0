"""The baseline for accuracy: YAMNet's embeddings with a head that trains on tfsed's scenes.

It has three advantages over the usual transfer learning recipe:

- Each window is normalized to one level, since YAMNet is insensitive to faint audio.
- The head has two windows of context on each side.
- The head gets the level of each 96 ms frame and scores each frame, so onsets are finer than the hop.
"""

import csv
import re
from bisect import bisect_left
from dataclasses import replace
from pathlib import Path

import flatbuffers
import keras
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from numpy.lib.stride_tricks import sliding_window_view

from tfsed.data.synthesis.mixer import Mixer
from tfsed.model_file.spec import EXTRA_SCORE_COUNT, ModelSpec
from tfsed.models.loss import DetectionLoss
from tfsed.postprocessing.frame_scores import FrameScores
from tfsed.presets import OWN
from tfsed.runtime.class_options import apply_sensitivity
from tfsed.training import Sounds
from tfsed.training.sounds import compute_frame_targets

EMBEDDING_TENSOR = 115
EMBEDDING_SIZE = 1024
WINDOW_SAMPLES = 15_600
FRAME_SAMPLES = 1_536
FRAMES_PER_HOP = 5
HOP_SAMPLES = FRAME_SAMPLES * FRAMES_PER_HOP  # 0.48 s, YAMNet's own
LEVELS_PER_WINDOW = 10
WINDOW_RMS = 0.05
BATCH_SIZE = 32
# The corpus's labels that name an office class, or a pack that has examples of one.
OFFICE_LABELS = re.compile("cough|knock|laugh|keyboard|speech|speaking|voiceover|books_paper|clock_alarm")


def load_office_sounds(data_directory: Path, *, with_corpus: bool) -> Sounds:
    """Load the office clips with ambience, rooms, and either ESC-10 or the corpus as sounds to ignore."""
    distractors = [data_directory / "esc10/train"]
    if with_corpus:
        with (data_directory / "corpus/manifest.csv").open(newline="", encoding="utf-8") as file:
            rows = [row for row in csv.DictReader(file) if not OFFICE_LABELS.search(row["label"])]
        distractors = [data_directory / "corpus" / row["filename"] for row in rows]
    return Sounds.load(
        data_directory / "office/train",
        background=[data_directory / "background/train", *distractors],
        rooms=data_directory / "rooms/train",
        recipe=OWN,
    )


def limit_false_alarms(spec: ModelSpec, backgrounds: list[FrameScores], per_hour: float) -> ModelSpec:
    """Return `spec` at the highest sensitivity that gives at most `per_hour` events in `backgrounds`."""
    max_count = per_hour * sum(frames.duration_s for frames in backgrounds) / 3600
    candidates = [apply_sensitivity(spec, odds / (1 + odds)) for odds in np.geomspace(1e-5, 10, 128).tolist()]

    def exceeds_budget(candidate: ModelSpec) -> bool:
        return sum(len(frames.decode(candidate)) for frames in backgrounds) > max_count

    return candidates[max(bisect_left(candidates, True, key=exceeds_budget) - 1, 0)]


class YamnetHead:
    """Frozen YAMNet with a convolutional head.

    Args:
        yamnet_path: The int8 `.tflite`.
        spec: Gives the labels.
    """

    def __init__(self, yamnet_path: Path, spec: ModelSpec) -> None:
        graph = schema.ModelT.InitFromPackedBuf(yamnet_path.read_bytes(), 0)
        graph.subgraphs[0].outputs = [EMBEDDING_TENSOR]
        graph.signatureDefs = None
        builder = flatbuffers.Builder()
        builder.Finish(graph.Pack(builder), file_identifier=b"TFL3")
        self._yamnet = Interpreter(model_content=bytes(builder.Output()), num_threads=1)
        self._yamnet.allocate_tensors()
        self._input_index = self._yamnet.get_input_details()[0]["index"]
        self.spec = replace(spec, frame_samples=FRAME_SAMPLES, verifier=None)
        self._head = _build_head(len(spec.labels) + EXTRA_SCORE_COUNT)
        self._examples: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def fit(self, sounds: Sounds, *, scene_count: int, epochs: int, seed: int) -> None:
        """Mix and embed `scene_count` more scenes, and train on those of all calls so far."""
        mixer = Mixer(sounds.corpus, sounds.mixing, seed=seed)
        hop_count = mixer.scene_samples // HOP_SAMPLES
        for _ in range(scene_count):
            samples, events = mixer.generate_scene()
            frame_targets = compute_frame_targets(events, self.spec, hop_count * FRAMES_PER_HOP)
            self._examples.append((*self._compute_features(samples, hop_count), frame_targets))
        *inputs, targets = map(np.stack, zip(*self._examples, strict=True))
        schedule = keras.optimizers.schedules.CosineDecay(2e-3, epochs * len(targets) // BATCH_SIZE)
        self._head.compile(keras.optimizers.AdamW(schedule, weight_decay=0.1), DetectionLoss())
        self._head.fit(inputs, targets, batch_size=BATCH_SIZE, epochs=epochs, verbose=0)

    def score_audio(self, samples: np.ndarray, *, phase_count: int) -> FrameScores:
        """Average the scores of `phase_count` shifts by a frame. 1 is a hop of 0.48 s, and 5 of 0.096 s."""
        frame_count = len(samples) // FRAME_SAMPLES
        scores = []
        for phase in range(phase_count):
            shifted = np.pad(samples, (phase * FRAME_SAMPLES, 0), mode="symmetric")
            inputs = [
                array[None] for array in self._compute_features(shifted, len(shifted) // HOP_SAMPLES + 1)
            ]
            scores.append(self._head.predict_on_batch(inputs)[0, phase : phase + frame_count])
        duration_s = len(samples) / self.spec.sample_rate
        return FrameScores(np.mean(scores, axis=0), np.ones(frame_count), self.spec, duration_s)

    def _compute_features(self, samples: np.ndarray, hop_count: int) -> tuple[np.ndarray, np.ndarray]:
        """For the window around each hop: its int8 embedding, and its log levels."""
        padded = np.pad(samples, ((WINDOW_SAMPLES - HOP_SAMPLES) // 2, WINDOW_SAMPLES), mode="symmetric")
        windows = sliding_window_view(padded, WINDOW_SAMPLES)[::HOP_SAMPLES][:hop_count]
        levels = windows.std(axis=1, keepdims=True) + 1e-7
        windows = (windows - windows.mean(axis=1, keepdims=True)) * (WINDOW_RMS / levels)
        embeddings = []
        for window in windows:
            self._yamnet.set_tensor(self._input_index, window)
            self._yamnet.invoke()
            embeddings.append(self._yamnet.get_tensor(EMBEDDING_TENSOR).ravel())
        envelope = np.log(windows.reshape(hop_count, LEVELS_PER_WINDOW, -1).std(axis=2) / WINDOW_RMS + 0.01)
        return np.stack(embeddings), np.hstack([envelope, np.log(levels) / 3 + 2])


def _build_head(score_count: int) -> keras.Model:
    layers = keras.layers
    embeddings = keras.Input((None, EMBEDDING_SIZE), dtype="int8")
    levels = keras.Input((None, LEVELS_PER_WINDOW + 1))
    compressed = layers.Dropout(0.2)(keras.ops.sqrt(layers.Rescaling(1 / 64, offset=2)(embeddings)))
    hidden = layers.Concatenate()([layers.Dense(256, "relu")(compressed), layers.Dense(64)(levels)])
    for _ in range(2):
        hidden = layers.Conv1D(192, 3, padding="same", activation="relu")(layers.Dropout(0.1)(hidden))
    logits = layers.Reshape((-1, score_count))(layers.Dense(FRAMES_PER_HOP * score_count)(hidden))
    return keras.Model([embeddings, levels], layers.Softmax()(logits))
