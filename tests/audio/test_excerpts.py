"""An excerpt that is read by seeking has the times of the whole recording."""

import numpy as np
import pytest

from tfsed.audio.excerpts import read_excerpt
from tfsed.errors import TfsedError

from .recordings import CODECS, decode, write_recording


def assert_excerpt_has_last_click(path):
    click_time = decode(path)[0][-1]
    samples, sample_rate = read_excerpt(path, click_time - 1, click_time + 1, max_sample_rate=16_000)
    assert (len(samples), sample_rate) == (32_000, 16_000)
    assert np.argmax(np.abs(samples) > 0.4) / sample_rate == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize("suffix", CODECS)
def test_excerpt_of_undamaged_file(encode, save, suffix):
    assert_excerpt_has_last_click(save(suffix, encode(suffix)))


@pytest.mark.parametrize("suffix", ["aac", "flac", "mkv", "mp3", "mp4", "ogg", "opus", "ts"])
def test_excerpt_after_damage(encode, save, suffix):
    content = bytearray(encode(suffix))
    content[len(content) // 4 : len(content) // 2] = bytes(len(content) // 2 - len(content) // 4)
    assert_excerpt_has_last_click(save(suffix, content))


@pytest.mark.parametrize("suffix", ["mp3", "opus", "ts", "wav"])
def test_excerpt_of_concatenated_files(encode, save, suffix):
    assert_excerpt_has_last_click(save(suffix, encode(suffix) * 2))


def test_excerpt_of_late_start(tmp_path):
    path = write_recording(tmp_path / "late.mp4", map_time=lambda time: time + 5, video_start_s=0)
    assert_excerpt_has_last_click(path)
    assert not read_excerpt(path, 3.5, 4.5, max_sample_rate=16_000)[0].any()


def test_excerpt_past_a_stale_header(encode, save):
    content = bytearray(encode("wav"))
    content[content.index(b"data") + 6] = 0
    assert_excerpt_has_last_click(save("wav", content))


@pytest.mark.parametrize("suffix", ["flac", "mp3", "mp4", "opus", "wav"])
def test_excerpt_past_the_end_is_refused(encode, save, suffix):
    with pytest.raises(TfsedError, match=r"no audio at 20\.00 s"):
        read_excerpt(save(suffix, encode(suffix)), 20, 21, max_sample_rate=16_000)
