from pathlib import Path

import av
import numpy as np
import pytest
import soundfile

from tfsed.audio import AudioFile, find_audio, read_audio, read_duration, write_wav
from tfsed.errors import TfsedError

SAMPLE_RATE = 16_000
NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, 6 * SAMPLE_RATE).astype(np.float32)


def write_video(path, *, has_sound):
    with av.open(str(path), "w") as container:
        picture = container.add_stream("mpeg4", rate=5, width=32, height=32)
        if has_sound:
            track = container.add_stream("aac", rate=SAMPLE_RATE, layout="mono")
            frame = av.AudioFrame.from_ndarray(NOISE[np.newaxis], format="fltp", layout="mono")
            frame.rate, frame.pts = SAMPLE_RATE, 0
            container.mux([*track.encode(frame), *track.encode()])
        container.mux([*picture.encode(av.VideoFrame(32, 32, "yuv420p")), *picture.encode()])


def test_real_files_in_every_format_decode(shared_data):
    paths = find_audio([shared_data / "formats"])
    assert len(paths) == 21
    for path in paths:
        samples, rate = read_audio(path)
        assert len(samples)
        assert read_duration(path) == pytest.approx(len(samples) / rate, abs=0.06)
        if path.suffix in {".wav", ".flac", ".aiff", ".ogg"}:
            expected = soundfile.read(path, always_2d=True)[0].mean(axis=1)
            np.testing.assert_allclose(samples, expected, atol=1e-6)


@pytest.mark.parametrize(("name", "channels"), [("a.wav", 2), ("a.wav", 12), ("a.flac", 8), ("a.ogg", 8)])
def test_blocks_keep_every_channel(tmp_path, name, channels):
    samples = NOISE[:, np.newaxis] * np.linspace(0.2, 1, channels)
    soundfile.write(tmp_path / name, samples, SAMPLE_RATE)
    with AudioFile(tmp_path / name) as audio:
        assert (audio.sample_rate, audio.channels) == (SAMPLE_RATE, channels)
        decoded = np.concatenate(list(audio.blocks()))
    assert decoded.shape == samples.shape
    if name != "a.ogg":
        np.testing.assert_allclose(decoded / 32768, samples, atol=1e-4)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_video_gives_its_sound_track(tmp_path, name):
    write_video(tmp_path / name, has_sound=True)
    assert len(read_audio(tmp_path / name)[0]) == pytest.approx(len(NOISE), abs=2048)


def test_unreadable_file_error_names_the_file_and_cause(tmp_path):
    write_video(tmp_path / "mute.mp4", has_sound=False)
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.wav").write_text("not audio")
    causes = {
        "mute.mp4": "no sound",
        "empty.wav": "empty",
        "text.wav": "not audio",
        "missing.wav": "not exist",
    }
    for name, cause in causes.items():
        with pytest.raises(TfsedError, match=f"{name} .*{cause}"):
            read_audio(tmp_path / name)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_big_endian_wav_decodes(tmp_path, subtype):
    soundfile.write(tmp_path / "rifx.wav", NOISE, SAMPLE_RATE, subtype, "BIG")
    np.testing.assert_allclose(read_audio(tmp_path / "rifx.wav")[0], NOISE, atol=1e-4)


def test_write_wav_round_trips_under_a_url_like_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wav(Path("pipe:ü %d.wav"), np.append(NOISE, 1.5), SAMPLE_RATE)
    samples, rate = read_audio(Path("pipe:ü %d.wav"))
    assert rate == SAMPLE_RATE
    np.testing.assert_allclose(samples, np.append(NOISE, 1), atol=2**-15)


def test_find_audio_skips_system_files_and_symlink_loops(tmp_path):
    expected = ["a/x.WAV", "b/x.WAV", "b/鳥.m4a"]
    for name in [*expected, ".DS_Store", "a/._x.wav", "a/notes.txt", "__MACOSX/y.wav", ".git/z.wav"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b" / "up").symlink_to(tmp_path)
    assert find_audio([tmp_path, tmp_path / "a/x.WAV"]) == [tmp_path / name for name in expected]


def test_find_audio_refuses_missing_path_and_directory_without_audio(tmp_path):
    with pytest.raises(TfsedError, match="does not exist"):
        find_audio([tmp_path / "missing"])
    with pytest.raises(TfsedError, match="no audio"):
        find_audio([tmp_path])
