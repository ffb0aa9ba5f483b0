from dataclasses import replace

import numpy as np

from tfsed import Event
from tfsed.data.corpus import AudioCorpus, Clip
from tfsed.data.manifest import build_manifest
from tfsed.data.synthesis.mixer import Mixer, remove_distractors
from tfsed.data.synthesis.mixing import Mixing
from tfsed.data.synthesis.scene_files import synthesize_scenes

SAMPLE_RATE = 16_000


def create_tone_corpus(labels):
    samples = 0.3 * np.sin(0.25 * np.arange(SAMPLE_RATE // 2, dtype="float32"))
    return AudioCorpus(SAMPLE_RATE, [Clip(samples, (Event(label, 0, 0.5),)) for label in labels])


def test_seed_determines_the_scenes():
    mixers = [Mixer(create_tone_corpus("ab"), Mixing(), seed=seed) for seed in (1, 1, 2)]
    first, repeated, other = (np.array([mixer.generate_scene()[0] for _ in range(30)]) for mixer in mixers)
    assert np.isfinite(first).all()
    assert np.array_equal(first, repeated)
    assert not np.array_equal(first, other)


def test_rare_and_common_classes_are_equally_probable():
    mixer = Mixer(create_tone_corpus("a" * 50 + "b"), Mixing(), seed=1)
    labels = [event.label for _ in range(100) for event in remove_distractors(mixer.generate_scene()[1])]
    assert 0.35 < labels.count("b") / len(labels) < 0.65


def test_events_contain_the_foreground_energy():
    mixing = replace(
        Mixing().adapt_for_validation(), snr_db=(60, 60, 61), room_share=0, other_share=0, excerpt_share=0
    )
    mixer = Mixer(create_tone_corpus("a"), mixing, seed=0)
    event_count = 0
    for samples, events in (mixer.generate_scene() for _ in range(20)):
        in_event = np.zeros(len(samples), bool)
        for event in events:
            in_event[int(event.onset * SAMPLE_RATE) : int(event.offset * SAMPLE_RATE)] = True
        energy = np.diff(samples, prepend=samples[0]) ** 2  # The difference removes any DC offset.
        assert not events or energy[in_event].sum() > 0.99 * energy.sum()
        event_count += len(events)
    assert event_count > 20


def test_synthesize_scenes_writes_the_same_files_as_the_command(command, demo_clips, tmp_path):
    synthesize_scenes(build_manifest(demo_clips), tmp_path / "python", count=2, seconds=3, seed=5)
    command("synth", demo_clips, "-o", tmp_path / "cli", "--count", 2, "--seconds", 3, "--seed", 5)
    expected, actual = (
        {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in ("cli", "python")
    )
    assert sorted(actual) == ["events.tsv", "scene_0000.wav", "scene_0001.wav"]
    assert actual == expected
