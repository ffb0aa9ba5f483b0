import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tfsed.audio import find_audio, write_wav
from tfsed.audio.excerpts import cut_clips
from tfsed.batch.clips import save_clips
from tfsed.events import Event


def test_save_clips_keeps_unsafe_labels_inside_output_directory(tmp_path):
    write_wav(tmp_path / "a.wav", np.full(16_000, 0.1), 16_000)
    labels = ["../../up", "/root", "..", ".hidden", "a\\b:c", "NUL", "é" * 300]
    save_clips(tmp_path / "clips", tmp_path / "a.wav", [Event(label, 0.2, 0.8) for label in labels])
    clips = find_audio([tmp_path / "clips"])
    assert len({clip.parent for clip in clips}) == len(labels)
    assert {clip.parent.parent for clip in clips} == {tmp_path / "clips"}


@given(st.lists(st.tuples(st.integers(-5, 99), st.integers(6, 40))), st.lists(st.integers(0, 100)))
def test_cut_clips_is_independent_of_block_boundaries(spans, boundaries):
    samples = np.arange(100)
    blocks = np.split(samples, sorted(boundaries))
    clips = dict(cut_clips(blocks, 10, [(start / 10, (start + size) / 10) for start, size in spans]))
    expected = [samples[max(start, 0) : start + size].tolist() for start, size in spans]
    assert [clips[index].tolist() for index in range(len(spans))] == expected
