import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfsed import Detector, Event
from tfsed.model_file.container import ModelFile
from tfsed.model_file.spec import WINDOWED, Decoding, ModelSpec
from tfsed.runtime import detector as detector_module
from tfsed.runtime.signatures import Signature

WINDOW, CONTEXT, FRAME = 8, 2, 10
SPEC = ModelSpec(
    ("level", "position"),
    1000,
    FRAME,
    1,
    (Decoding(0.5), Decoding(1)),
    kind=WINDOWED,
    window_frames=WINDOW,
    context_frames=CONTEXT,
)


@pytest.fixture(scope="module")
def detector():
    """A fake graph, which scores each frame by its first sample and by its position in the window."""
    samples = np.zeros(WINDOW * FRAME, "float32")
    scores = np.zeros((WINDOW, 2), "float32")

    def invoke():
        scores[:] = np.transpose([samples[::FRAME], np.arange(WINDOW) / WINDOW])

    outputs = {"scores": scores.ravel().data, "tags": np.ones(2, "float32").data}
    with pytest.MonkeyPatch.context() as patch:
        window = Signature(invoke, {"samples": samples.data}, outputs)
        patch.setattr(detector_module, "load_signatures", lambda _: {"window": window})
        return Detector(ModelFile(b"", SPEC))


@given(st.integers(0, 400))
def test_every_frame_is_scored_once_and_with_context(detector, length):
    samples = np.linspace(0, 1, length, dtype="float32")
    count = length // FRAME
    levels, positions = detector.scores(samples, sample_rate=1000).scores[:, :2].T
    np.testing.assert_array_equal(levels, samples[: count * FRAME : FRAME])
    assert (positions[CONTEXT:] * WINDOW >= CONTEXT).all()
    assert (positions[:-CONTEXT] * WINDOW < WINDOW - CONTEXT).all()


@given(st.integers(0, 30), st.integers(1, 30), st.integers(1, 150))
def test_window_boundaries_do_not_split_or_duplicate_events(detector, start, frames, chunk_size):
    samples = np.zeros(615, "float32")
    samples[start * FRAME :][: frames * FRAME] = 1
    stream = detector.stream(sample_rate=1000)
    actual = []
    for index in range(0, len(samples), chunk_size):
        actual += stream.push(samples[index : index + chunk_size])
    assert actual + stream.flush() == [
        Event("level", start * SPEC.frame_s, (start + frames) * SPEC.frame_s, 1)
    ]
