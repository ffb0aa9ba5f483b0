from dataclasses import replace

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from tfsed.events import Event, sort_events
from tfsed.model_file.spec import OVERLAPPING, WINDOWED, Decoding, ModelSpec
from tfsed.postprocessing.frame_scores import FrameScores
from tfsed.postprocessing.overlap_decoder import OverlapDecoder

LEVEL = st.sampled_from([0.0, 0.25, 0.5, 0.75, 1.0])
RULE = st.builds(Decoding, LEVEL, st.integers(0, 3), st.integers(1, 3), LEVEL, LEVEL)
SPEC = ModelSpec(
    ("a", "b"), 1000, 1000, 1, (Decoding(0.6, 0, 1, 0.2, 0.5),) * 2, kind=WINDOWED, window_frames=8
)


def pack_scores(scores):
    return np.float32(scores).tobytes()


def decode_naively(spec, table):
    events = []
    for index, (label, rule) in enumerate(zip(spec.labels, spec.decoding, strict=True)):
        frames = np.flatnonzero(table[:, index] > rule.low_threshold)
        for run in np.split(frames, 1 + np.flatnonzero(np.diff(frames) > rule.max_gap_frames + 1)):
            counted = [f for f in run if spec.kind != WINDOWED or table[f, 2 + index] > rule.tag_threshold]
            peak = table[counted, index].max(initial=0)
            if peak > rule.threshold and run[-1] + 1 - run[0] >= rule.min_frames:
                events.append(Event(label, run[0], run[-1] + 1, peak))
    return sort_events(events)


@example(
    [(1, 0, 1, 1), (0.25, 1, 1, 1), (0, 1, 1, 0)], SPEC.decoding, WINDOWED, [1]
)  # two overlapping events
@given(
    st.lists(st.tuples(*[LEVEL] * 4), min_size=1, max_size=40),
    st.tuples(RULE, RULE),
    st.sampled_from([OVERLAPPING, WINDOWED]),
    st.lists(st.integers(0, 40), max_size=12),
)
def test_decoder_matches_naive_implementation_for_any_chunking(rows, decoding, kind, cuts):
    spec = replace(SPEC, decoding=decoding, kind=kind)
    table = np.array(rows)[:, : spec.score_count]
    decoder = OverlapDecoder(spec)
    events = [event for chunk in np.split(table, sorted(cuts)) for event in decoder.push(pack_scores(chunk))]
    assert sort_events(events + decoder.close()) == decode_naively(spec, table)


def test_event_is_active_from_its_peak_until_its_gap():
    decoder = OverlapDecoder(replace(SPEC, kind=OVERLAPPING))
    assert (decoder.push(pack_scores([0.3, 0])), decoder.active) == ([], [])
    assert (decoder.push(pack_scores([1, 0.3])), decoder.active) == ([], [Event("a", 0, 2, 1)])
    assert (decoder.push(pack_scores([0, 1])), decoder.active) == (
        [Event("a", 0, 2, 1)],
        [Event("b", 1, 3, 1)],
    )


def test_tags_and_raw_runs():
    table = np.array([[0.25, 0, 0.75, 0.25], [0.75, 1, 0.75, 0.25], [0, 1, 0, 0.25]])
    frames = FrameScores(table, np.ones(3), SPEC, 3.5)
    assert frames.tags(SPEC) == {"a": 0.75}
    assert frames.decode(SPEC) == [Event("a", 0, 2, 0.75)]
    assert frames.runs() == [Event("a", 1, 2, 0.75), Event("b", 1, 3.5, 1)]
