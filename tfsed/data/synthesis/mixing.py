"""The settings of the scene mixer."""

from dataclasses import dataclass, replace

Range = tuple[float, float]


@dataclass(frozen=True)
class Mixing:
    """How scenes vary. Each field whose name ends in `_share` is a probability from 0 to 1.

    Attributes:
        scene_s: The duration of a scene, in seconds.
        as_recorded: If true, scenes with events are unmodified crops of the recordings.
        gap_s: The minimum and the mean of the gap between sounds, in seconds. Gaps are exponential.
        snr_db: The minimum, mode and maximum of a sound's level above the background.
        background_dbfs: The range of the background's RMS level, which is uniform in dB.
        speed: The maximum factor by which a sound is resampled. It changes both pitch and duration.
        eq_db: The standard deviation of the random equalizer's gains.
        room_share: A sound is convolved with an impulse response.
        splice_share: A sound cross-fades into another of its class.
        blend_share: A sound is summed with another of its class.
        tempo: The maximum factor by which a sound is time-stretched, at constant pitch.
        swell_db: The standard deviation of a slow gain envelope on each sound.
        other_share: A foreground sound is a distractor, which belongs to no class.
        overlap_share: A foreground sound starts before the previous one ends.
        steady_share: A background is stationary noise.
        texture_share: Scales the probability that generated noise replaces a background or a distractor.
        excerpt_share: A scene is a crop of one recording, at about its original level.
        mute_share: The background is muted or attenuated for part of a scene.
        bare_share: The background is absent or very faint, as in a clean clip.
        start_inside_share: A scene starts with a sound, or in the middle of one.
        empty_share: A scene has no foreground sounds.
    """

    scene_s: float = 5.12
    as_recorded: bool = False
    gap_s: Range = (0.15, 1.5)
    snr_db: tuple[float, float, float] = (-5, 0, 28)
    background_dbfs: Range = (-95, -25)
    speed: float = 1.2
    eq_db: float = 3
    room_share: float = 0.5
    splice_share: float = 0.5
    blend_share: float = 0.4
    tempo: float = 1.4
    swell_db: float = 3
    other_share: float = 0.45
    overlap_share: float = 0
    steady_share: float = 0.3
    texture_share: float = 1.0
    excerpt_share: float = 0.02
    mute_share: float = 0.05
    bare_share: float = 0.06
    start_inside_share: float = 0.15
    empty_share: float = 0.1

    def get_scene_samples(self, sample_rate: int) -> int:
        """Return the number of samples in a scene at `sample_rate` Hz."""
        return round(self.scene_s * sample_rate)

    def adapt_for_validation(self) -> "Mixing":
        """Return settings for longer scenes with less augmentation, longer gaps and no negative SNR."""
        return replace(
            self,
            scene_s=2 * self.scene_s,
            gap_s=(self.gap_s[1] / 3, self.gap_s[1]),
            snr_db=(max(self.snr_db[0], 0), max(self.snr_db[1], 0), self.snr_db[2]),
            speed=min(self.speed, 1.1),
            eq_db=min(self.eq_db, 2),
            splice_share=0,
            blend_share=0,
            tempo=1,
            swell_db=0,
            start_inside_share=0,
            other_share=min(self.other_share, 0.3),
            steady_share=self.steady_share / 2,
            texture_share=self.texture_share / 2,
        )
