from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfsed.model_file.spec import EXCLUSIVE, OVERLAPPING, Decoding, ModelSpec, VerifierSpec
from tfsed.postprocessing.verified_decoder import VerifiedDecoder

LABELS = ("a", "b")


class MeanVerifier:
    """A frame's "spectra" are the two probabilities, and a window's are their maximum."""

    frame_bytes = 8

    def __init__(self):
        self.call_count = 0

    def embed(self, window):
        self.call_count += 1
        return np.frombuffer(window, np.float32).reshape(16, 2).max(axis=0).clip(0)

    def classify(self, embedding):
        return embedding.tolist()


def create_spec(kind):
    rule = Decoding(threshold=0.4, low_threshold=0.2, max_gap_frames=3)
    verifier = VerifierSpec(proposal_threshold=0.15, proposal_exponent=0.5, accept_score=0.7)
    return ModelSpec(LABELS, 16_000, 1024, 3, (rule, rule), kind=kind, verifier=verifier)


def create_frames(kind, runs):
    """Each run is a frame count, the two streaming scores, and the two verifier probabilities."""
    table = np.concatenate(
        [np.tile(np.float32([*scores, *probabilities]), (count, 1)) for count, scores, probabilities in runs]
    )
    scores = table[:, :2]
    if kind == EXCLUSIVE:
        scores = scores / np.maximum(scores.sum(axis=1, keepdims=True), 1)
        scores = np.column_stack([scores, 0 * scores[:, 0], 1 - scores.sum(axis=1)])
    return scores, table[:, 2:]


def decode(spec, frames, chunk_frames=1, labels=LABELS):
    """Return the events, the frame at which each was first reported, and the verifier's call count."""
    scores, probabilities = frames
    spectra = bytearray()
    verifier = MeanVerifier()
    decoder = VerifiedDecoder(spec, verifier, spectra, labels)
    events = []
    starts = {}
    for start in range(0, len(scores), chunk_frames):
        spectra += probabilities[start : start + chunk_frames].tobytes()
        events += decoder.push(scores[start : start + chunk_frames].tobytes())
        for event in events + decoder.active:
            starts.setdefault((event.label, event.onset, event.score), start + chunk_frames)
        assert len(spectra) <= 20 * verifier.frame_bytes
    events += decoder.close()
    return sorted(event for event in events if event.label in labels), starts, verifier.call_count


SILENCE = (20, (0, 0), (0, 0))
KINDS = pytest.mark.parametrize("kind", [EXCLUSIVE, OVERLAPPING])


@KINDS
@pytest.mark.parametrize(("probability", "expected_count"), [(0.9, 1), (0.5, 1), (0.3, 0)])
def test_event_needs_the_verifiers_agreement(kind, probability, expected_count):
    events, _, _ = decode(
        create_spec(kind), create_frames(kind, [SILENCE, (30, (1, 0), (probability, 0)), SILENCE])
    )
    assert [event[:3] for event in events] == [("a", 20 * 0.064, 50 * 0.064)] * expected_count
    assert [event.score for event in events] == pytest.approx([probability] * expected_count, rel=0.03)


def test_verifier_corrects_the_label():
    frames = create_frames(EXCLUSIVE, [SILENCE, (8, (0.6, 0.4), (0.05, 0.95)), SILENCE])
    assert [event.label for event in decode(create_spec(EXCLUSIVE), frames)[0]] == ["b"]


@KINDS
@pytest.mark.parametrize(("probability", "expected_calls", "expected_start"), [(0.9, 1, 32), (0.5, 3, 56)])
def test_long_event_has_a_bounded_cost_and_delay(kind, probability, expected_calls, expected_start):
    frames = create_frames(kind, [SILENCE, (2000, (1, 0), (probability, 0))])
    events, starts, call_count = decode(create_spec(kind), frames)
    assert (len(events), call_count, list(starts.values())) == (1, expected_calls, [expected_start])


@KINDS
def test_unselected_class_costs_no_verifier_calls(kind):
    frames = create_frames(kind, [SILENCE, (30, (1, 0), (0.9, 0)), SILENCE])
    assert decode(create_spec(kind), frames, labels=["b"]) == ([], {}, 0)


def test_overlapping_events_share_a_window():
    frames = create_frames(OVERLAPPING, [SILENCE, (1, (1, 0), (0, 0)), (30, (1, 1), (0.9, 0.9)), SILENCE])
    events, _, call_count = decode(create_spec(OVERLAPPING), frames)
    assert ([event.label for event in events], call_count) == (["a", "b"], 1)


PAIR = st.tuples(*[st.sampled_from([0, 0, 0.3, 0.6, 1])] * 2)
RUNS = st.lists(st.tuples(st.integers(1, 25), PAIR, PAIR), min_size=1, max_size=12)


@KINDS
@given(runs=RUNS, chunk_frames=st.integers(2, 70), gap=st.integers(0, 7))
def test_chunking_and_selection_do_not_change_events(kind, runs, chunk_frames, gap):
    spec = replace(create_spec(kind).with_decoding("max_gap_frames", [gap, 3]), switch_evidence=2.0)
    frames = create_frames(kind, [*runs, SILENCE, (20, (0, 1), (0, 1))])
    expected, starts, _ = decode(spec, frames)
    assert expected
    assert set(starts) <= {(event.label, event.onset, event.score) for event in expected}, (
        "a start was cancelled"
    )
    assert decode(spec, frames, chunk_frames)[0] == expected
    assert decode(spec, frames, chunk_frames, ["b"])[0] == [event for event in expected if event.label == "b"]
