"""Running a model on a validation set, to get the scores that tuning and its report use."""

from collections.abc import Callable

import numpy as np

from tfsed.data.corpus import AudioCorpus
from tfsed.data.synthesis.mixer import Mixer, remove_distractors
from tfsed.data.synthesis.mixing import Mixing
from tfsed.postprocessing.frame_scores import FrameScores
from tfsed.postprocessing.scored_recordings import ScoredRecording, ScoredValidationSet

SCENES_PER_CLASS = 36
SCENE_COUNT_RANGE = (120, 600)  # scenes with events; a quarter as many have none

Scorer = Callable[[np.ndarray], FrameScores]  # runs a model on mono audio at the model's sample rate


def score_validation_set(
    score_audio: Scorer, validation_set: AudioCorpus, mixing: Mixing, *, seed: int
) -> ScoredValidationSet:
    """Score strongly labeled recordings unmodified, and clips of class directories in mixed scenes.

    Args:
        score_audio: Runs the model.
        validation_set: Audio that the model has not trained on.
        mixing: The training settings, from which the validation settings derive.
        seed: Selects the scenes.

    Returns:
        The scores with their reference events.
    """
    mixer = Mixer(validation_set, mixing.adapt_for_validation(), seed=seed)
    scene_count = int(np.clip(SCENES_PER_CLASS * len(validation_set.labels), *SCENE_COUNT_RANGE))

    def score_scenes(count: int, *, with_events: bool) -> list[ScoredRecording]:
        scenes = (mixer.generate_scene(with_events=with_events) for _ in range(count))
        return [
            ScoredRecording(score_audio(samples), remove_distractors(events)) for samples, events in scenes
        ]

    recorded = [ScoredRecording(score_audio(clip.samples), []) for clip in validation_set.backgrounds]
    if validation_set.has_strong_labels:
        clips = validation_set.clips
        with_events = [ScoredRecording(score_audio(clip.samples), list(clip.events)) for clip in clips]
        recorded = with_events + recorded
    else:
        with_events = score_scenes(scene_count if validation_set.clips else 0, with_events=True)
    return ScoredValidationSet(with_events, score_scenes(scene_count // 4, with_events=False), recorded)
