"""The scene mixer, which training and `tfsed synth` share."""

from collections.abc import Iterable

import numpy as np

from tfsed.data.corpus import AudioCorpus, Clip, Example
from tfsed.data.segmentation import find_loud_spans
from tfsed.data.synthesis import noise
from tfsed.data.synthesis.mixing import Mixing
from tfsed.data.synthesis.pool import ReusePool
from tfsed.data.synthesis.signals import (
    apply_speed_eq_reverb,
    blend_sounds,
    choose_random,
    compute_rms,
    db_to_amplitude,
    draw_log_uniform,
    normalize_rms,
    splice_sounds,
    time_stretch,
)
from tfsed.events import Event

DISTRACTOR_LABEL = ""  # marks a foreground sound that belongs to no class
MAX_POOL_SAMPLES = 1 << 25  # bounds the memory that long scenes use

Scene = tuple[np.ndarray, list[Event]]


def remove_distractors(events: Iterable[Event]) -> list[Event]:
    """Return the events that belong to a class."""
    return [event for event in events if event.label != DISTRACTOR_LABEL]


class Mixer:
    """Generates labeled scenes: augmented sounds and distractors over a background.

    Args:
        corpus: The audio to mix.
        mixing: How scenes vary.
        seed: The same seed gives the same sequence of scenes.

    Attributes:
        sample_rate: Of the scenes, in Hz.
        scene_samples: The length of each scene.
    """

    def __init__(self, corpus: AudioCorpus, mixing: Mixing, *, seed: int) -> None:
        self._corpus = corpus
        self._mixing = mixing
        self._rng = np.random.default_rng(seed)
        self.sample_rate = corpus.sample_rate
        self.scene_samples = mixing.get_scene_samples(self.sample_rate)
        self._examples = list(corpus.examples.values())
        self._isolated_examples = list(filter(None, corpus.isolated_examples.values()))
        # Long recordings are ambience and short ones are mostly single sounds, so prefer the long ones.
        durations = [len(clip.samples) / self.sample_rate for clip in corpus.backgrounds]
        weights = np.minimum(durations, 30.0) ** 2
        self._background_probabilities = weights / weights.sum()
        size = max(8, min(MAX_POOL_SAMPLES // self.scene_samples, 400))
        self._backgrounds = ReusePool(self._rng, self._create_background, reuse_count=24, size=size)
        self._sounds = ReusePool(self._rng, self._create_sound, reuse_count=12, size=5 * size // 2)
        self._distractors = ReusePool(self._rng, self._create_distractor, reuse_count=12, size=size)
        self._excerpts = ReusePool(self._rng, self._create_excerpt, reuse_count=8, size=size)

    def generate_scene(self, *, with_events: bool = True) -> Scene:
        """Mix the next scene.

        Args:
            with_events: If false, every foreground sound is a distractor.

        Returns:
            float32 audio of shape (scene_samples,), which can exceed full scale, and its events.
            Times are in seconds. Distractors are events with the label `DISTRACTOR_LABEL`.
        """
        rng = self._rng
        mixing = self._mixing
        with_events = with_events and bool(self._examples)
        if with_events and mixing.as_recorded:
            return self._crop_recording()
        if with_events and (rng.random() < mixing.excerpt_share or not self._isolated_examples):
            return self._mix_excerpt_scene()
        background_rms = db_to_amplitude(rng.uniform(*mixing.background_dbfs))
        samples = self._mix_background(background_rms)
        if rng.random() < mixing.bare_share:
            samples *= choose_random(rng, [0, db_to_amplitude(rng.uniform(-50, -20))])
        events: list[Event] = []
        if rng.random() >= mixing.empty_share:
            events = self._add_foreground(samples, background_rms, with_events)
        return samples, events

    def _crop_recording(self) -> Scene:
        clip = self._crop_to_scene(choose_random(self._rng, self._corpus.clips))
        return np.pad(clip.samples, (0, self.scene_samples - len(clip.samples))), list(clip.events)

    def _mix_excerpt_scene(self) -> Scene:
        """Add a background to part of a recording, which keeps its own noise and order of events."""
        rng = self._rng
        excerpt, original_rms = self._excerpts.draw_item()
        excerpt = self._crop_to_scene(excerpt)
        gain = original_rms * db_to_amplitude(rng.triangular(-30, 0, 10))
        samples = self._mix_background(gain * db_to_amplitude(-rng.uniform(self._mixing.snr_db[1], 60)))
        samples[: len(excerpt.samples)] += gain * excerpt.samples
        return samples, list(excerpt.events)

    def _mix_background(self, rms: float) -> np.ndarray:
        """Sum one or two backgrounds to the level `rms`."""
        rng = self._rng
        weights = [1.0] if rng.random() < 0.65 else [1.0, db_to_amplitude(rng.uniform(-15, 0))]
        scale = rms / sum(weight**2 for weight in weights) ** 0.5
        layers = [
            self._crop_randomly(self._backgrounds.draw_item(), self.scene_samples) * (weight * scale)
            for weight in weights
        ]
        samples = sum(layers[1:], layers[0])
        if rng.random() < 0.05:
            samples += draw_log_uniform(rng, 1e-3, 0.5)  # a DC offset
        if rng.random() < self._mixing.mute_share:
            start, end = sorted(np.clip(rng.uniform(-0.4, 1.2, 2) * self.scene_samples, 0, None).astype(int))
            samples[start:end] *= choose_random(rng, [0, 0, db_to_amplitude(rng.uniform(-60, -10))])
        return samples

    def _add_foreground(self, samples: np.ndarray, background_rms: float, with_events: bool) -> list[Event]:
        """Add a sequence of sounds to `samples` in place, and return their events."""
        rng = self._rng
        mixing = self._mixing
        events: list[Event] = []
        start = 0 if rng.random() < mixing.start_inside_share else self._draw_gap()
        snr_db = None
        while start < self.scene_samples:
            is_target = with_events and rng.random() >= mixing.other_share
            sound, dry_length = (self._sounds if is_target else self._distractors).draw_item()
            if start == 0 and rng.random() < 0.5:
                start = -int(rng.uniform(0, 0.5) * dry_length)
            remaining = self.scene_samples - start
            cropped = sound.samples[max(-start, 0) : remaining]
            if snr_db is None:
                snr_db = rng.triangular(*mixing.snr_db)
            samples[max(start, 0) :][: len(cropped)] += background_rms * db_to_amplitude(snr_db) * cropped
            events += sound.get_events_between(-start / self.sample_rate, remaining / self.sample_rate)
            if mixing.overlap_share and rng.random() < mixing.overlap_share:
                start += 1 + int(rng.uniform(0, 0.8) * dry_length)
                # A similar level keeps either sound from masking the other.
                snr_db = max(snr_db + rng.uniform(-9, 9), mixing.snr_db[0])
            else:
                start += dry_length + self._draw_gap()
                snr_db = None
        return events

    def _draw_gap(self) -> int:
        """Return a gap in samples. It is exponential, so that a model cannot predict the next onset."""
        min_s, mean_s = self._mixing.gap_s
        return int((min_s + self._rng.exponential(mean_s - min_s)) * self.sample_rate)

    def _draw_crop_start(self, samples: np.ndarray, length: int) -> int:
        return int(self._rng.integers(max(len(samples) - length, 0) + 1))

    def _crop_randomly(self, samples: np.ndarray, length: int) -> np.ndarray:
        start = self._draw_crop_start(samples, length)
        return samples[start : start + length]

    def _crop_to_scene(self, clip: Clip) -> Clip:
        start = self._draw_crop_start(clip.samples, self.scene_samples)
        return clip.crop(start, start + self.scene_samples, self.sample_rate)

    def _create_excerpt(self) -> tuple[Clip, float]:
        """Return an augmented crop of 1.5 scenes, and the original RMS of its events."""
        rng = self._rng
        length = int(1.5 * self.scene_samples)
        if self._corpus.has_strong_labels and rng.random() < 0.5:
            clip = choose_random(rng, self._corpus.clips)
            center = int(rng.integers(len(clip.samples)))
        else:
            clip, event = choose_random(rng, choose_random(rng, self._examples))
            center = int(rng.uniform(event.onset, event.offset) * self.sample_rate)
        start = max(0, min(center - length // 2, len(clip.samples) - length))
        excerpt = clip.crop(start, start + length, self.sample_rate)
        augmented, _ = self._augment_clip(excerpt, max_speed=self._mixing.speed, eq_db=self._mixing.eq_db)
        return augmented, self._compute_event_rms(excerpt)

    def _create_sound(self) -> tuple[Clip, int]:
        """Return an augmented example, as `_augment_clip` does. All classes are equally probable."""
        rng = self._rng
        mixing = self._mixing
        class_examples = choose_random(rng, self._isolated_examples)
        samples = self._extract_example(class_examples)
        if rng.random() < mixing.splice_share:
            samples = splice_sounds(rng, samples, self._extract_example(class_examples))
        if rng.random() < mixing.blend_share:
            samples = blend_sounds(rng, samples, self._extract_example(class_examples), self.sample_rate)
        if mixing.tempo > 1 and rng.random() < 0.6:
            length = max(1, int(len(samples) * draw_log_uniform(rng, 1 / mixing.tempo, mixing.tempo)))
            samples = time_stretch(rng, samples, length, self.sample_rate)
        envelope = noise.generate_random_envelope(rng, len(samples), 5 * len(samples) / self.sample_rate)
        samples = samples * db_to_amplitude(mixing.swell_db) ** envelope
        _, first_event = class_examples[0]
        clip = Clip(samples, (Event(first_event.label, 0, len(samples) / self.sample_rate),))
        return self._augment_clip(clip, max_speed=mixing.speed, eq_db=mixing.eq_db)

    def _extract_example(self, examples: list[Example]) -> np.ndarray:
        clip, event = choose_random(self._rng, examples)
        return self._crop_randomly(self._get_event_samples(clip, event), self.scene_samples)

    def _get_event_samples(self, clip: Clip, event: Event) -> np.ndarray:
        start = min(int(event.onset * self.sample_rate), len(clip.samples) - 1)
        return clip.samples[start : max(int(event.offset * self.sample_rate), start + 1)]

    def _compute_event_rms(self, clip: Clip) -> float:
        """Return the RMS over a clip's events, or over all of it if it has none."""
        parts = [self._get_event_samples(clip, event) for event in clip.events]
        return compute_rms(np.concatenate(parts or [clip.samples]))

    def _create_distractor(self) -> tuple[Clip, int]:
        """Return part of a background file or generated noise, as `_augment_clip` does."""
        rng = self._rng
        length = int(draw_log_uniform(rng, 0.1, 1) * self.scene_samples)
        if self._corpus.backgrounds and rng.random() >= 0.2 * self._mixing.texture_share:
            samples = self._crop_randomly(choose_random(rng, self._corpus.backgrounds).samples, length)
        elif rng.random() < self._mixing.texture_share:
            samples = choose_random(rng, noise.NOISE_GENERATORS)(rng, length, self.sample_rate)
        else:
            samples = np.zeros(length, np.float32)
        events = tuple(Event(DISTRACTOR_LABEL, *span) for span in find_loud_spans(samples, self.sample_rate))
        return self._augment_clip(Clip(samples, events), max_speed=1.4, eq_db=5)

    def _augment_clip(self, clip: Clip, *, max_speed: float, eq_db: float) -> tuple[Clip, int]:
        """Apply a random speed, equalizer and room.

        Returns:
            The clip with its events at an RMS of 1, and its length in samples without the reverb tail.
        """
        impulse_response = self._draw_impulse_response()
        speed = draw_log_uniform(self._rng, 1 / max_speed, max_speed)
        samples, time_scale = apply_speed_eq_reverb(
            self._rng, clip.samples, speed=speed, eq_db=eq_db, impulse_response=impulse_response
        )
        events = tuple(
            Event(event.label, event.onset * time_scale, event.offset * time_scale) for event in clip.events
        )
        normalized = samples / self._compute_event_rms(Clip(samples, events))
        return Clip(normalized, events), round(len(clip.samples) * time_scale)

    def _draw_impulse_response(self) -> np.ndarray | None:
        if self._rng.random() >= self._mixing.room_share:
            return None
        if self._corpus.impulse_responses and self._rng.random() < 0.5:
            return choose_random(self._rng, self._corpus.impulse_responses)
        return noise.generate_impulse_response(self._rng, self.sample_rate)

    def _create_background(self) -> np.ndarray:
        """Return at least 1.25 scenes of generated noise or of an augmented recording, at an RMS of 1."""
        rng = self._rng
        backgrounds = self._corpus.backgrounds
        length = int(1.25 * self.scene_samples)
        if rng.random() < self._mixing.steady_share:
            return noise.generate_steady_noise(rng, length, self.sample_rate)
        if not backgrounds or rng.random() < 0.45 * self._mixing.texture_share:
            return choose_random(rng, noise.NOISE_GENERATORS)(rng, length, self.sample_rate)
        recording = backgrounds[rng.choice(len(backgrounds), p=self._background_probabilities)].samples
        speed = draw_log_uniform(rng, 0.55, 1.8)
        input_length = int(length * speed * 1.05) + 1
        samples = self._crop_randomly(recording, input_length)
        samples = np.pad(samples, (0, input_length - len(samples)), mode="symmetric")
        direction = choose_random(rng, [1, 1, -1])
        samples, _ = apply_speed_eq_reverb(rng, samples[::direction], speed=speed, eq_db=6)
        return normalize_rms(samples)
