"""Building the shipped negatives, by running the pretrained stages on scenes from the corpus."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from tfsed.data.corpus import AudioCorpus, Clip
from tfsed.data.segmentation import find_sound_spans
from tfsed.data.synthesis.alarms import SAMPLE_RATE
from tfsed.data.synthesis.mixer import Mixer
from tfsed.data.synthesis.mixing import Mixing
from tfsed.events import Event
from tfsed.models.two_stage import TwoStageModel
from tfsed.training.heads.examples import get_frame_span
from tfsed.training.heads.features import DEFAULT_GAP_FRAMES, FeatureExtractor, cut_window
from tfsed.training.heads.negatives import STATES_PER_RECORD, Negatives
from tfsed.training.pretraining.clips import NOISE_LABEL, SourceClip

AMBIENCE_KIND = "ambience"
MIN_GROUPS_PER_KIND = 2  # A label that only one source has is the name of a pack or a file.
UNNAMED_KIND = "sound effects"
CLIPS_PER_MIXER = 350  # A mixer reuses its sounds after 1,000.
SCENES_PER_CLIP = {False: 0.6, True: 1.5}  # by whether it is a validation clip
AMBIENCE_SCENES_PER_CLIP = {False: 2, True: 8}
MIN_ACTIVITY = 0.5
SOUND_MIXING = Mixing(
    scene_s=10.24,
    gap_s=(0.7, 1.6),
    snr_db=(-2, 5, 25),
    splice_share=0,
    blend_share=0,
    tempo=1.2,
    swell_db=1,
    other_share=0,
    excerpt_share=0,
    empty_share=0,
    start_inside_share=0.05,
    texture_share=0.4,
)
AMBIENCE_MIXING = Mixing(empty_share=1, bare_share=0, mute_share=0, steady_share=0.15, texture_share=0.3)


class _Collector:
    """Gathers records, and embeds their windows in batches."""

    def __init__(self, extractor: FeatureExtractor, rng: np.random.Generator) -> None:
        self._extractor = extractor
        self._rng = rng
        self._windows: list[np.ndarray] = []
        self._window_counts: list[int] = []
        self.columns: dict[str, list] = defaultdict(list)

    def add_record(
        self, features: tuple[np.ndarray, np.ndarray], start: int, end: int, **columns: object
    ) -> None:
        spectra, states = features
        ends = self._extractor.draw_window_ends(start, end, len(states))
        ends = ends[: self._rng.choice([1, len(ends), len(ends)])]
        self._windows += [cut_window(spectra, window_end) for window_end in ends]
        self._window_counts.append(len(ends))
        length = min(end, ends[-1]) - start
        offsets = (np.arange(STATES_PER_RECORD) + self._rng.random(STATES_PER_RECORD)) / STATES_PER_RECORD
        columns |= {
            "states": states[start + (offsets * length).astype(int)],
            "frame_counts": np.uint8(length),
        }
        for name, value in columns.items():
            self.columns[name].append(value)

    def embed_records(self) -> np.ndarray:
        counts = np.array(self._window_counts)
        embeddings = self._extractor.embed_windows(self._windows)
        return np.add.reduceat(embeddings, np.cumsum(counts) - counts) / counts[:, None]


def build_negatives(
    model: TwoStageModel,
    compute_activity: Callable[[np.ndarray], np.ndarray],
    clips: Sequence[SourceClip],
    rooms: list[np.ndarray],
) -> Negatives:
    """Record what the stages make of each clip in noise, and of the ambience that they take for a sound.

    Args:
        model: Has the pretrained backbones.
        compute_activity: From states of shape `(frames, units)` to the probability of a foreground sound.
        clips: The corpus. A clip's index is its `clip_ids` value.
        rooms: Measured impulse responses.

    Returns:
        The records of the training clips and of the validation clips.
    """
    rng = np.random.default_rng(0)
    extractor = FeatureExtractor(model, 0)
    collector = _Collector(extractor, rng)
    kinds = _name_kinds(clips)
    idle_states = []
    ambience_hours = 0.0
    for is_validation in (False, True):
        indices = [
            i
            for i, clip in enumerate(clips)
            if clip.is_validation == is_validation and clip.label != NOISE_LABEL
        ]
        backgrounds = [
            Clip(clips[i].samples.astype(np.float32)) for i in indices if clips[i].kind == AMBIENCE_KIND
        ]
        corpus = AudioCorpus(SAMPLE_RATE, [], backgrounds, rooms)
        scenes = _mix_sounds(
            corpus, clips, rng.permutation(indices).tolist(), SCENES_PER_CLIP[is_validation], rng
        )
        for features, events in extractor.extract_features(scenes):
            for event in events:
                start, end = get_frame_span(event, model.spec, len(features.states))
                if start < len(features.states) - 12:
                    index = int(event.label)
                    collector.add_record(
                        features,
                        start,
                        end,
                        clip_ids=np.int32(index),
                        kinds=kinds[index],
                        is_validation=is_validation,
                    )

        scene_count = AMBIENCE_SCENES_PER_CLIP[is_validation] * len(backgrounds)
        for features, _ in extractor.extract_features(_mix_ambience(corpus, scene_count, rng)):
            active = np.flatnonzero(compute_activity(features.states) > MIN_ACTIVITY)
            for run in np.split(active, np.flatnonzero(np.diff(active) > DEFAULT_GAP_FRAMES + 1) + 1):
                if len(run):
                    collector.add_record(
                        features,
                        run[0],
                        run[-1] + 1,
                        clip_ids=np.int32(-1),
                        kinds=AMBIENCE_KIND,
                        is_validation=is_validation,
                    )
            if not is_validation:
                idle_states.append(features.states[rng.integers(len(features.states), size=2)])
        ambience_hours = scene_count * AMBIENCE_MIXING.scene_s / 3600
    columns = {name: np.array(values) for name, values in collector.columns.items()}
    return Negatives(
        collector.embed_records(),
        **columns,
        idle_states=np.concatenate(idle_states),
        ambience_hours=ambience_hours,
    )


def _name_kinds(clips: Sequence[SourceClip]) -> list[str]:
    group_counts = Counter(label for label, _ in {(clip.label, clip.group) for clip in clips})
    fallbacks = {"event": UNNAMED_KIND, AMBIENCE_KIND: "steady noise"}
    return [
        clip.label
        if group_counts[clip.label] >= MIN_GROUPS_PER_KIND and clip.kind != "speech"
        else fallbacks.get(clip.kind, clip.kind)
        for clip in clips
    ]


def _mix_sounds(
    corpus: AudioCorpus,
    clips: Sequence[SourceClip],
    indices: list[int],
    scenes_per_clip: float,
    rng: np.random.Generator,
) -> Iterator[tuple[np.ndarray, list[Event]]]:
    """Each clip is a class of its own, whose label is its index."""
    for start in range(0, len(indices), CLIPS_PER_MIXER):
        labeled = []
        for index in indices[start : start + CLIPS_PER_MIXER]:
            samples = clips[index].samples.astype(np.float32)
            spans = find_sound_spans(samples, SAMPLE_RATE)
            labeled.append(Clip(samples, tuple(Event(str(index), a, min(b, a + 3)) for a, b in spans)))
        mixer = Mixer(replace(corpus, clips=labeled), SOUND_MIXING, seed=int(rng.integers(2**32)))
        for _ in range(round(scenes_per_clip * len(labeled))):
            yield mixer.generate_scene()


def _mix_ambience(
    corpus: AudioCorpus, scene_count: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, list[Event]]]:
    for index in range(scene_count):
        if index % CLIPS_PER_MIXER == 0:
            mixer = Mixer(corpus, AMBIENCE_MIXING, seed=int(rng.integers(2**32)))
        yield mixer.generate_scene()
