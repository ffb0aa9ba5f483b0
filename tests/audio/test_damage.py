"""All decodable audio is read, whatever the header says, and each lost span is reported."""

import pickle
import struct

import numpy as np
import pytest
import soundfile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pytest import approx

from tfsed.audio import PartialAudioError, read_audio, read_duration
from tfsed.errors import TfsedError

from .recordings import CLICK_TIMES, DURATION_S, SAMPLE_RATE, decode, generate_samples, write_recording

ID3V1 = b"TAG" + b"title".ljust(125)
ID3V2 = b"ID3\3\0\0\0\1\0\0" + np.random.default_rng(0).bytes(1 << 14)
APE_TAG = (
    b"APETAGEX" + struct.pack("<IIII8x", 2000, 9032, 1, 0xA000_0000) + b"\xff\xfb\x90" * 3000 + bytes(32)
)
GUANO_CHUNK = b"guan" + struct.pack("<I", 2000) + b"GUANO|Version: 1.0".ljust(2000, b"z")
COMPRESSED_SUFFIXES = ["aac", "ac3", "flac", "mkv", "mp3", "mp4", "ogg", "opus", "ts", "webm"]


def set_data_size(content, suffix, fraction):
    """Scale the size that the header states for the samples."""
    marker, skip, size_format = {
        "wav": (b"data", 4, "<I"),
        "rf64": (b"ds64", 16, "<Q"),
        "aiff": (b"SSND", 4, ">I"),
        "caf": (b"data", 4, ">Q"),
        "w64": (b"data", 16, "<Q"),
    }[suffix]
    content = bytearray(content)
    offset = content.index(marker) + skip
    [size] = struct.unpack_from(size_format, content, offset)
    struct.pack_into(size_format, content, offset, int(size * fraction))
    return bytes(content)


@pytest.fixture
def encode_pcm(encode, tmp_path):
    def get_content(suffix):
        if suffix != "rf64":
            return encode(suffix)
        return write_recording(tmp_path / "rf64.wav", rf64="always").read_bytes()

    return get_content


@pytest.mark.parametrize("suffix", ["wav", "rf64", "aiff", "caf", "w64"])
@pytest.mark.parametrize("fraction", [0, 0.25, 0.9])
def test_stale_header_hides_no_audio(encode_pcm, save, suffix, fraction):
    path = save(suffix, set_data_size(encode_pcm(suffix), suffix, fraction))
    assert decode(path) == (approx(CLICK_TIMES, abs=0.001), DURATION_S, [])
    assert read_duration(path) == DURATION_S


@pytest.mark.parametrize("suffix", ["wav", "rf64", "aiff", "caf", "w64"])
def test_oversized_header_reports_the_missing_span(encode_pcm, save, suffix):
    times, duration, [span] = decode(save(suffix, set_data_size(encode_pcm(suffix), suffix, 2)))
    assert (times, duration) == (approx(CLICK_TIMES, abs=0.001), DURATION_S)
    assert span[:2] == approx((DURATION_S, 2 * DURATION_S), abs=0.01)


def test_stale_header_hides_no_adpcm(tmp_path, save):
    soundfile.write(tmp_path / "adpcm.wav", generate_samples(), SAMPLE_RATE, "IMA_ADPCM")
    content = set_data_size((tmp_path / "adpcm.wav").read_bytes(), "wav", 0.25)
    assert decode(save("wav", content))[::2] == (approx(CLICK_TIMES, abs=0.002), [])


@pytest.mark.parametrize("size", [0xFFFF_FFFF, 0x7FFF_FFFF, 0x7FFF_F000, 0x8000_0000])
def test_placeholder_size_from_a_pipe_is_not_damage(encode, save, size):
    content = bytearray(encode("wav"))
    struct.pack_into("<I", content, content.index(b"data") + 4, size)
    assert decode(save("wav", content))[1:] == (DURATION_S, [])


@pytest.mark.parametrize("fraction", [0, 0.5, 1])
@pytest.mark.parametrize("trailer", [GUANO_CHUNK, GUANO_CHUNK + ID3V1, ID3V2], ids=["guano", "two", "id3"])
def test_trailing_metadata_is_not_audio(encode, save, trailer, fraction):
    content = set_data_size(encode("wav"), "wav", fraction) + trailer
    assert decode(save("wav", content))[1:] == (DURATION_S, [])


@pytest.mark.parametrize(
    "trailer",
    [GUANO_CHUNK[:500], b"xyzw\4\0\0\0abcd", bytes(400), b"\0", GUANO_CHUNK + b"\x99" * 500],
    ids=["truncated", "unknown", "padding", "byte", "garbage"],
)
def test_irregular_trailer_is_neither_audio_nor_damage(encode, save, trailer):
    assert decode(save("wav", encode("wav") + trailer))[1:] == (DURATION_S, [])


@pytest.mark.parametrize("suffix", ["aac", "flac", "mp3", "ogg", "opus", "mkv", "mp4"])
@pytest.mark.parametrize("tag", [ID3V1, ID3V2, APE_TAG, bytes(100)], ids=["id3v1", "id3v2", "ape", "padding"])
def test_appended_tag_is_not_damage(encode, save, suffix, tag):
    assert decode(save(suffix, encode(suffix) + tag))[1:] == (approx(DURATION_S, abs=0.1), [])


@pytest.mark.parametrize("suffix", ["aac", "mp3"])
def test_tags_between_concatenated_files_are_not_damage(encode, save, suffix):
    times, _, lost_spans = decode(save(suffix, encode(suffix) + ID3V1 + ID3V2 + encode(suffix)))
    assert (times, lost_spans) == (approx([1.5, 10.5, 13.5, 22.5], abs=0.1), [])


@pytest.mark.parametrize("suffix", [*COMPRESSED_SUFFIXES, "aiff", "avi", "caf", "w64", "wav", "wv"])
def test_truncated_file_gives_its_start_and_reports_the_rest(encode, save, suffix):
    content = encode(suffix)
    path = save(suffix, content[: len(content) // 2 + 33])
    times, duration, [span] = decode(path)
    assert times == approx([1.5], abs=0.05)
    assert span.start == approx(duration, abs=0.001) == approx(6, abs=1.1)
    assert span.end in (None, approx(DURATION_S, abs=0.1))
    assert read_duration(path) == approx(duration)


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("mp3", {"write_xing": "0"}),
        ("webm", {"live": "1"}),
        ("mp4", {"movflags": "empty_moov", "frag_duration": "1000000"}),
    ],
)
def test_truncation_is_found_without_a_stated_duration(tmp_path, save, suffix, options):
    path = write_recording(tmp_path / f"live.{suffix}", **options)
    assert decode(path)[2] == []
    content = path.read_bytes()
    _, duration, [span] = decode(save(suffix, content[: len(content) * 5 // 8 + 33]))
    assert span.start == approx(duration, abs=0.001)


@pytest.mark.parametrize("suffix", COMPRESSED_SUFFIXES)
@pytest.mark.parametrize("fill", ["zeros", "ones", "random"])
@pytest.mark.parametrize("fraction", [0.02, 0.5])
def test_damaged_span_is_reported_and_later_times_hold(encode, save, suffix, fill, fraction):
    content = bytearray(encode(suffix))
    start = len(content) // 4
    size = int(len(content) * fraction)
    fills = {"zeros": bytes(size), "ones": b"\xff" * size, "random": np.random.default_rng(0).bytes(size)}
    content[start : start + size] = fills[fill]
    times, duration, lost_spans = decode(save(suffix, content))
    tolerance_s = 0.1 if suffix == "aac" else 0.03  # ADTS has neither timestamps nor a constant bit rate.
    assert [times[0], times[-1]] == approx(CLICK_TIMES, abs=tolerance_s)
    assert duration == approx(DURATION_S, abs=0.15)
    assert lost_spans[0].start == approx(3, abs=1.1)
    assert lost_spans[-1].end == approx(3 + fraction * DURATION_S, abs=1.2)


@pytest.mark.parametrize("suffix", ["flac", "mkv", "mp3", "mp4", "opus"])
def test_damage_to_the_first_frames_shifts_no_time(encode, save, suffix):
    content = bytearray(encode(suffix))
    start = {"flac": 8300, "mkv": 700, "mp3": 1000, "mp4": content.find(b"mdat") + 4, "opus": 200}[suffix]
    content[start : start + 5000] = bytes(5000)
    times, _, [span] = decode(save(suffix, content))
    assert times == approx(CLICK_TIMES, abs=0.03)
    assert span.start < 0.1


@pytest.mark.parametrize("fill", [bytes, np.random.default_rng(0).bytes], ids=["zeros", "random"])
def test_lost_span_of_variable_rate_mp3_follows_from_its_stated_duration(tmp_path, save, fill):
    samples = generate_samples()
    samples[4 * SAMPLE_RATE : 7 * SAMPLE_RATE] = 0  # Silence takes far fewer bytes than the noise.
    soundfile.write(
        tmp_path / "variable.mp3", samples, SAMPLE_RATE, bitrate_mode="VARIABLE", compression_level=0.2
    )
    content = bytearray((tmp_path / "variable.mp3").read_bytes())
    content[len(content) // 3 : len(content) // 3 * 2] = fill(len(content) // 3)
    times, _, lost_spans = decode(save("mp3", content))
    assert times[-1] == approx(CLICK_TIMES[-1], abs=0.06)
    assert lost_spans


def test_missing_ogg_page_is_damage(encode, save):
    pages = encode("opus").split(b"OggS")
    del pages[7]
    times, _, [span] = decode(save("opus", b"OggS".join(pages)))
    assert (times, span.end - span.start) == (approx(CLICK_TIMES, abs=0.01), approx(1, abs=0.03))


@pytest.mark.parametrize(("factor", "expected_spans"), [(0, []), (0.25, []), (2, [(12, 24, "")])])
def test_flac_is_read_whatever_its_stated_length(encode, save, factor, expected_spans):
    content = bytearray(encode("flac"))
    struct.pack_into(">I", content, 22, int(factor * DURATION_S * SAMPLE_RATE))
    path = save("flac", content)
    _, duration, lost_spans = decode(path)
    assert (duration, read_duration(path)) == (DURATION_S, DURATION_S)
    assert lost_spans == [approx(span) for span in expected_spans]


def test_error_names_the_file_and_span_and_carries_the_samples(encode, save):
    path = save("wav", encode("wav")[: -6 * 4 * SAMPLE_RATE])
    with pytest.raises(PartialAudioError, match=r"input\.wav .* from 6\.00 s to 12\.00 s") as raised:
        read_audio(path, 16_000)
    samples, sample_rate = pickle.loads(pickle.dumps(raised.value)).partial_result
    assert (len(samples), sample_rate) == (6 * 16_000, 16_000)


def test_file_with_a_header_and_no_audio_is_a_plain_error(encode, save):
    content = encode("wav")
    with pytest.raises(TfsedError, match=r"input\.wav") as raised:
        read_audio(save("wav", content[: content.index(b"data") + 8]))
    assert not isinstance(raised.value, PartialAudioError)


@settings(max_examples=80, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    suffix=st.sampled_from([*COMPRESSED_SUFFIXES, "wav", "aiff", "caf", "w64"]),
    edits=st.lists(
        st.tuples(st.integers(0, 120) | st.integers(0, 20_000), st.binary(max_size=8)), max_size=4
    ),
)
def test_corrupt_bytes_raise_only_errors_that_name_the_file(encode, save, suffix, edits):
    content = bytearray(encode(suffix)[:30_000])
    for offset, replacement in edits:
        content[offset : offset + len(replacement)] = replacement
    try:
        assert decode(save(suffix, content))[1] >= 0
    except TfsedError as error:
        assert f"input.{suffix}" in str(error)
