import shutil

import numpy as np
import pytest
import soundfile

from tfsed import Event, TfsedError
from tfsed.annotations import write_events
from tfsed.audio import write_wav
from tfsed.data.corpus import AudioCorpus, Clip
from tfsed.data.loader import load_corpus
from tfsed.data.manifest import build_manifest
from tfsed.data.segmentation import find_loud_spans, find_sound_spans
from tfsed.data.splits import split_corpus
from tfsed.data.synthesis.defaults import choose_frame_samples, choose_mixing

SAMPLE_RATE = 16_000


def generate_tone(frequency, duration_s, sample_rate=SAMPLE_RATE):
    times = np.arange(int(duration_s * sample_rate)) / sample_rate
    return (0.3 * np.sin(2 * np.pi * frequency * times)).astype("float32")


def generate_noise(rms, sample_count):
    return rms * np.random.default_rng(0).standard_normal(sample_count, "float32")


@pytest.fixture
def clips_copy(demo_clips, tmp_path):
    return shutil.copytree(demo_clips, tmp_path / "sounds")


@pytest.mark.parametrize("find_spans", [find_sound_spans, find_loud_spans])
@pytest.mark.parametrize("noise_rms", [0, 1e-3])
def test_segmentation_excludes_silence_and_noise(find_spans, noise_rms):
    samples = np.concatenate([np.pad(generate_tone(900, seconds), SAMPLE_RATE) for seconds in (0.5, 0.3)])
    spans = find_spans(samples + generate_noise(noise_rms, len(samples)), SAMPLE_RATE)
    np.testing.assert_allclose(spans, [(1, 1.5), (3.5, 3.8)], atol=0.03)


def test_find_sound_spans_keeps_a_steady_sound_whole():
    assert find_sound_spans(generate_noise(1, 5 * SAMPLE_RATE), SAMPLE_RATE) == [(0, 5)]


def test_split_corpus_keeps_copies_of_a_recording_together(clips_copy):
    for path in list(clips_copy.glob("*/*")):
        shutil.copy(path, path.with_stem(f"{path.stem} copy"))
    corpus = load_corpus(build_manifest(clips_copy))
    training_set, validation_set = split_corpus(corpus, seed=1)
    assert not training_set.sources & validation_set.sources
    assert training_set.labels == validation_set.labels == ("knock", "ring", "whistle")
    _, next_validation_set = split_corpus(corpus, seed=2, trained_sources=training_set.sources)
    assert next_validation_set.sources == validation_set.sources


def test_split_corpus_trains_on_a_class_with_one_clip():
    samples = generate_tone(500, 1)
    clips = [Clip(samples, (Event(label, 0, 1),), str(index)) for index, label in enumerate("a" * 50 + "b")]
    training_set, validation_set = split_corpus(AudioCorpus(SAMPLE_RATE, clips), seed=0)
    assert training_set.example_counts == {"a": 40, "b": 1}
    assert validation_set.example_counts == {"a": 10}


def test_load_corpus_rejects_a_clip_in_two_classes_whatever_its_name_and_format(clips_copy):
    samples, sample_rate = soundfile.read(clips_copy / "knock" / "knock_01.wav", dtype="int16")
    soundfile.write(clips_copy / "ring" / "other.flac", samples, sample_rate)
    expected = r"knock_01.wav \(class 'knock'\) and .*other.flac \(class 'ring'\) contain the same audio"
    with pytest.raises(TfsedError, match=expected):
        load_corpus(build_manifest(clips_copy))


def test_load_corpus_rejects_a_clip_that_is_also_background(clips_copy, tmp_path):
    background = shutil.copy(clips_copy / "knock" / "knock_01.wav", tmp_path / "ignore.wav")
    with pytest.raises(TfsedError, match=r"ignore.wav \(background\) contain the same audio"):
        load_corpus(build_manifest(clips_copy, background=background))


def test_load_corpus_accepts_one_file_name_in_two_classes(clips_copy):
    for label in ("knock", "ring"):
        (clips_copy / label / f"{label}_00.wav").rename(clips_copy / label / "same.wav")
    assert load_corpus(build_manifest(clips_copy)).example_counts == {"knock": 6, "ring": 6, "whistle": 6}


def test_load_corpus_names_a_truncated_file(clips_copy):
    path = clips_copy / "ring" / "truncated.flac"
    soundfile.write(path, generate_noise(0.1, 3 * SAMPLE_RATE), SAMPLE_RATE)
    path.write_bytes(path.read_bytes()[:30_000])
    with pytest.raises(TfsedError, match=r"truncated\.flac"):
        load_corpus(build_manifest(clips_copy))


@pytest.mark.parametrize(
    ("frequency", "file_rate", "expected_rate"),
    [(2000, 48_000, 16_000), (11_000, 48_000, 32_000), (900, 8000, 8000)],
)
def test_sample_rate_follows_the_spectrum(tmp_path, frequency, file_rate, expected_rate):
    (tmp_path / "a").mkdir()
    write_wav(tmp_path / "a" / "one.wav", generate_tone(frequency, 1, file_rate), file_rate)
    assert load_corpus(build_manifest(tmp_path)).sample_rate == expected_rate


def test_directories_that_differ_in_case_are_one_class(tmp_path):
    for parent, name in (("old", "Dog"), ("new", "dog")):
        (tmp_path / parent / name).mkdir(parents=True)
        write_wav(tmp_path / parent / name / "one.WAV", generate_tone(500, 1), SAMPLE_RATE)
        (tmp_path / parent / name / "._one.wav").write_bytes(b"not audio")
    assert load_corpus(build_manifest([tmp_path / "old", tmp_path / "new"])).labels == ("Dog",)
    with pytest.raises(TfsedError, match="no class"):
        load_corpus(build_manifest(tmp_path / "old" / "Dog"))


def test_short_labeled_events_get_short_frames_and_little_augmentation(tmp_path):
    write_wav(tmp_path / "song.wav", np.tile(np.pad(generate_tone(3000, 0.08), (0, 1920)), 40), SAMPLE_RATE)
    events = [Event("a", index / 5, index / 5 + 0.08) for index in range(40)]
    write_events(tmp_path / "events.tsv", {"song.wav": events})
    corpus = load_corpus(build_manifest(tmp_path))
    assert choose_frame_samples(corpus) == 256
    assert choose_mixing(corpus, 256, overlapping=False).speed < 1.05


@pytest.mark.parametrize(
    ("noise_rms", "has_strong_labels", "expected_share"),
    [(0.2, True, 0.9), (0.01, True, 0.5), (0.2, False, 0.02)],
)
def test_noisy_labeled_recordings_are_mostly_used_as_excerpts(noise_rms, has_strong_labels, expected_share):
    samples = np.pad(generate_tone(900, 1), SAMPLE_RATE) + generate_noise(noise_rms, 3 * SAMPLE_RATE)
    clips = [Clip(samples, (Event("beep", 1, 2),))]
    corpus = AudioCorpus(SAMPLE_RATE, clips, has_strong_labels=has_strong_labels)
    assert choose_mixing(corpus, 1024, overlapping=False).excerpt_share == expected_share
