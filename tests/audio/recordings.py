"""Builds recordings with clicks at known times, and finds those times in decoded audio."""

from fractions import Fraction

import av
import numpy as np

from tfsed.audio import AudioFile, read_mono_blocks

SAMPLE_RATE = 48_000
DURATION_S = 12
CLICK_TIMES = [1.5, 10.5]
CODECS = {
    "aac": "aac",
    "ac3": "ac3",
    "aiff": "pcm_s16be",
    "avi": "mp3",
    "caf": "pcm_s16le",
    "flac": "flac",
    "flv": "aac",
    "mkv": "aac",
    "mp3": "mp3",
    "mp4": "aac",
    "ogg": "vorbis",
    "opus": "libopus",
    "ts": "aac",
    "w64": "pcm_s24le",
    "wav": "pcm_s16le",
    "webm": "libopus",
    "wma": "wmav2",
    "wv": "wavpack",
}
_CONTAINER_OPTIONS = {
    "mp4": {"movflags": "faststart"},
    "mkv": {"cluster_time_limit": "1000"},
    "webm": {"cluster_time_limit": "1000"},
}
_CODEC_OPTIONS = {
    "aac": {"aac_coder": "fast"},
    "libopus": {"compression_level": "0"},
    "vorbis": {"strict": "-2"},
}


def generate_samples(sample_rate=SAMPLE_RATE):
    """Return faint noise with a 50 ms tone at each of `CLICK_TIMES`."""
    samples = np.random.default_rng(0).uniform(-0.02, 0.02, DURATION_S * sample_rate)
    tone = 0.8 * np.sin(2 * np.pi * 1000 * np.arange(sample_rate // 20) / sample_rate)
    for time in CLICK_TIMES:
        samples[round(time * sample_rate) :][: len(tone)] = tone
    return samples.astype(np.float32)


def write_recording(
    path, *, map_time=None, video_start_s=None, sample_rate=SAMPLE_RATE, layout="stereo", **options
):
    """Encode `generate_samples` as the suffix says. `map_time` changes each packet's time in seconds."""
    suffix = path.suffix[1:]
    codec = options.pop("codec", CODECS[suffix])
    with av.open(str(path), "w", container_options=_CONTAINER_OPTIONS.get(suffix, {}) | options) as container:
        track = container.add_stream(
            codec, sample_rate, _CODEC_OPTIONS.get(codec, {}), layout=layout, bit_rate=96_000
        )
        if video_start_s is not None:
            video = container.add_stream(
                "libvpx" if suffix == "webm" else "mpeg4", rate=5, width=32, height=32
            )
            for index in range(5):
                picture = av.VideoFrame(32, 32, "yuv420p")
                picture.pts = 5 * video_start_s + index
                picture.time_base = Fraction(1, 5)
                container.mux(video.encode(picture))
            container.mux(video.encode())
        channels = np.tile(generate_samples(sample_rate), (track.cctx.channels, 1))
        frame = av.AudioFrame.from_ndarray(channels, format="fltp", layout=layout)
        frame.rate = sample_rate
        frame.pts = 0
        for packet in [*track.encode(frame), *track.encode()]:
            if map_time:
                packet.pts = packet.dts = round(
                    map_time(float(packet.pts * packet.time_base)) / packet.time_base
                )
            container.mux(packet)
    return path


def decode(path):
    """Return the click times, the duration in seconds, and the lost spans."""
    with AudioFile(path, allow_partial=True) as audio:
        samples = np.concatenate(list(read_mono_blocks(audio)))
    loud_times = np.flatnonzero(np.abs(samples) > 0.4) / audio.sample_rate
    click_times = loud_times[np.diff(loud_times, prepend=-1) > 0.3]
    return click_times.tolist(), len(samples) / audio.sample_rate, audio.lost_spans
