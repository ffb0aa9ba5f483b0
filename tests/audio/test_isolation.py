"""An input opens no file but itself."""

import os
from pathlib import Path

import pytest

from tfsed.audio import read_audio, read_duration
from tfsed.errors import TfsedError

from .recordings import DURATION_S

REFERRING_FILES = {
    "concat": "ffconcat version 1.0\nfile other.ts\n",
    "recursive_concat": "ffconcat version 1.0\nfile upload.mp3\n",
    "hls": "#EXTM3U\n#EXT-X-TARGETDURATION:12\n#EXTINF:12,\nother.ts\n#EXT-X-ENDLIST\n",
    "live_hls": "#EXTM3U\n#EXT-X-TARGETDURATION:9999\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:12,\nother.ts\n",
    "dash": '<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011" type="static"><Period><AdaptationSet '
    'mimeType="audio/mp4"><Representation id="0"><BaseURL>other.ts</BaseURL></Representation>'
    "</AdaptationSet></Period></MPD>",
    "synthesizer_script": "-SE\nbeat: 200+10/50\nNOW beat\n+23:00:00 beat\n",
}


@pytest.mark.parametrize("kind", REFERRING_FILES)
@pytest.mark.parametrize("name", ["upload.mp3", "upload.wav", "upload.m3u8", "upload.mpd"])
def test_file_that_refers_to_others_is_refused(tmp_path, encode, kind, name):
    (tmp_path / "other.ts").write_bytes(encode("ts"))
    (tmp_path / name).write_text(REFERRING_FILES[kind])
    with pytest.raises(TfsedError, match=name):
        read_audio(tmp_path / name)


@pytest.mark.parametrize("suffix", ["wav", "flac"])
@pytest.mark.parametrize(
    "stem", ["concat:other|other", "file:other", "subfile,,start,0,end,9,,:other", "-", "a%d?#ü", "\udcff"]
)
def test_name_is_never_a_url_or_a_pattern(tmp_path, monkeypatch, encode, stem, suffix):
    monkeypatch.chdir(tmp_path)
    Path(f"other.{suffix}").write_text("not audio")
    Path(f"{stem}.{suffix}").write_bytes(encode(suffix))
    assert read_duration(f"{stem}.{suffix}") == DURATION_S


def test_fifo_is_refused_without_blocking(tmp_path):
    os.mkfifo(tmp_path / "pipe.wav")
    with pytest.raises(TfsedError, match="not a file"):
        read_audio(tmp_path / "pipe.wav")


@pytest.mark.filterwarnings("error")
def test_wrong_suffix_gives_no_warning(encode, save):
    assert read_duration(save("wav", encode("mp3"))) == DURATION_S
