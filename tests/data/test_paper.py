import hashlib
import http.server
import threading
import zipfile
from functools import partial

import numpy as np
import pytest

from tfsed.annotations import read_labelled_audio
from tfsed.audio import read_audio, write_wav
from tfsed.data.paper import download, recordings
from tfsed.data.paper.recordings import TEST_CLIPS


@pytest.fixture
def archive_url(tmp_path, monkeypatch):
    """The URL of an archive laid out like the real one. Test clips last 0.5 s, and the others 0.25 s."""
    labels = {name.rstrip("0123456789") for name in TEST_CLIPS}
    with zipfile.ZipFile(tmp_path / "clips.zip", "w") as archive:
        for length, names in (
            (8000, TEST_CLIPS),
            (4000, [f"{label}{900 + index}" for label in labels for index in range(16)]),
        ):
            write_wav(tmp_path / "clip.wav", 0.3 * np.sin(np.arange(length)), 16_000)
            for name in names:
                archive.write(tmp_path / "clip.wav", f"all/dcase2016_task2_train/{name}.wav")
        archive.writestr("all/dcase2016_task2_dev/sound/cough1.wav", "not one of the clips")
    monkeypatch.setattr(recordings, "RECORDING_COUNTS", {"train": 5, "test": 2})
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/clips.zip"
        server.shutdown()


def test_paper_data_downloads_splits_and_mixes_at_0_db(command, archive_url, tmp_path, monkeypatch):
    checksum = hashlib.md5((tmp_path / "clips.zip").read_bytes()).hexdigest()
    monkeypatch.setattr(download, "ARCHIVE_HASH", f"md5:{checksum}")
    assert command("paper-data", "--url", archive_url, "-o", tmp_path / "out")[0] == 0
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["test", "train"]
    for split, count, seconds in (("train", 5, 0.25), ("test", 2, 0.5)):
        table = read_labelled_audio(tmp_path / "out" / split)
        assert len(table) == count
        for path, events in table.items():
            samples, rate = read_audio(path)
            in_event = np.zeros(10 * rate, bool)
            for _, onset, offset, _ in events:
                assert offset - onset == pytest.approx(seconds, abs=1e-3)
                in_event[int(onset * rate) : int(offset * rate)] = True
            assert samples[in_event].var() / samples[~in_event].var() == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize(("url_suffix", "expected_message"), [("", "MD5 hash"), ("x", "404")])
def test_failed_download_writes_no_output(command, archive_url, tmp_path, url_suffix, expected_message):
    status, _, stderr = command("paper-data", "--url", archive_url + url_suffix, "-o", tmp_path / "out")
    assert status == 1
    assert expected_message in stderr.splitlines()[-1]
    assert not (tmp_path / "out").exists()


def test_split_matches_shared_data_and_incomplete_clips_are_rejected(shared_data, refusal, tmp_path):
    assert {path.stem for path in (shared_data / "office/test").rglob("*.flac")} == TEST_CLIPS
    assert "found 16 of clearthroat" in refusal(
        "paper-data", "--clips", shared_data / "office/train", "-o", tmp_path
    )
