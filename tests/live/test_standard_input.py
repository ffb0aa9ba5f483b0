import io
import os
import shutil
import subprocess
import threading

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from tfsed.audio.sources import AudioChunk, StandardInput, pace
from tfsed.errors import TfsedError

SAMPLES = np.arange(-300, 300, dtype=np.int16).reshape(-1, 2)


def encode_wav(subtype="PCM_16"):
    content = io.BytesIO()
    soundfile.write(content, SAMPLES, 8000, subtype, format="WAV")
    return content.getvalue()


def read_pipe(content, sample_rate=None, channel_count=None):
    read_end, write_end = os.pipe()
    os.write(write_end, content)
    os.close(write_end)
    try:
        chunks = list(
            StandardInput(sample_rate, channel_count, descriptor=read_end).read_chunks(threading.Event())
        )
        return chunks[0].sample_rate, [row for chunk in chunks for row in chunk.samples.tolist()]
    finally:
        os.close(read_end)


@pytest.mark.parametrize("stated_size", [0, 402, 0x80000000, 0xFFFFFFFF])
def test_wav_is_read_whole_whatever_size_it_states(stated_size):
    wav = encode_wav()
    content = wav[:36] + b"LIST\3\0\0\0abc\0data" + stated_size.to_bytes(4, "little") + wav[44:]
    assert read_pipe(content) == (8000, SAMPLES.tolist())


def test_raw_pcm_is_read_in_whole_frames():
    assert read_pipe(SAMPLES.tobytes() + b"\1", 8000, 2) == (8000, SAMPLES.tolist())


def test_metadata_after_the_samples_is_not_audio():
    assert read_pipe(encode_wav() + b"id3 \x10\0\0\0" + b"\x7f" * 16) == (8000, SAMPLES.tolist())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "ended before"),
        (SAMPLES.tobytes(), "--rate"),
        (b"OggS....", "neither WAV nor"),
        (encode_wav()[:30], "truncated"),
        (encode_wav("PCM_U8"), "16-bit"),
    ],
    ids=range(5),
)
def test_unsupported_input_is_refused(content, cause):
    with pytest.raises(TfsedError, match=cause):
        read_pipe(content)


@given(st.integers(4, 43), st.binary(min_size=1, max_size=4))
def test_damaged_header_is_refused_or_gives_whole_frames(index, replacement):
    wav = encode_wav()
    try:
        sample_rate, rows = read_pipe(wav[:index] + replacement + wav[index + len(replacement) :])
    except TfsedError as error:
        assert "\n" not in str(error)
    else:
        assert 1000 <= sample_rate <= 1_536_000
        assert len({len(row) for row in rows}) == 1


def count_arecord_bytes(file_type):
    """Read ALSA's null device, which does not wait for real time, until just past 2 GiB."""
    command = ["arecord", "-q", "-D", "null", "-f", "S16_LE", "-r", "192000", "-c", "2", "-t", file_type]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as arecord:
        byte_count = 0
        try:
            source = StandardInput(192_000, 2, descriptor=arecord.stdout.fileno())
            for chunk in source.read_chunks(threading.Event()):
                byte_count += chunk.samples.nbytes
                if byte_count > 2**31:
                    break
        finally:
            arecord.kill()
    return byte_count


def test_arecord_wav_limit_is_an_error_and_raw_output_has_none(require):
    require(shutil.which("arecord"), "arecord")
    with pytest.raises(TfsedError, match=r"2 GiB.*-t raw.*--rate 192000"):
        count_arecord_bytes("wav")
    assert count_arecord_bytes("raw") > 2**31


@pytest.mark.parametrize(
    ("waits_s", "expected"), [([1] * 20, True), ([0.01] * 20, False), ([0] * 19 + [600], False)]
)
def test_only_real_time_delivery_is_live(monkeypatch, waits_s, expected):
    now = [0.0]
    monkeypatch.setattr(pace, "monotonic", lambda: now[0])

    def generate_chunks():
        for wait_s in waits_s:
            now[0] += wait_s
            yield AudioChunk(np.zeros((1000, 1)), 1000)

    estimator = pace.PaceEstimator()
    for _ in estimator.measure_chunks(generate_chunks()):
        now[0] += 5  # A slow consumer.
    assert estimator.is_live == expected
