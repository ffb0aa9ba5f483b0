import runpy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfsed.annotations import read_events, write_events
from tfsed.audio import write_wav
from tfsed.errors import TfsedError
from tfsed.events import Event
from tfsed.scoring import DetectionError, compute_f1, evaluate, match_events, match_onsets

LABELS = ["a", "b", "c"]
NAMES = ["x.wav", "y.wav"]
EVENT = st.builds(
    lambda label, onset, length: Event(label, onset / 20, (onset + length) / 20),
    *(st.sampled_from(LABELS), st.integers(0, 40), st.integers(1, 40)),
)
TABLE = st.fixed_dictionaries({name: st.lists(EVENT, min_size=1, max_size=25) for name in NAMES})


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=40)
@given(TABLE, TABLE, st.sampled_from([0.2, 0.5]))
def test_metrics_agree_with_sed_eval(reference, detected, offset_ratio):
    from sed_eval.sound_event import EventBasedMetrics, SegmentBasedMetrics

    oracles = {
        "segment_f1": SegmentBasedMetrics(LABELS, time_resolution=0.5),
        "onset_f1": EventBasedMetrics(LABELS, evaluate_offset=False),
        "event_f1": EventBasedMetrics(LABELS, percentage_of_length=offset_ratio),
    }
    result = evaluate(reference, detected, segment_s=0.5, offset_ratio=offset_ratio)
    for metric, oracle in oracles.items():
        for name in NAMES:
            oracle.evaluate(
                *(
                    [{"event_label": e.label, "onset": e.onset, "offset": e.offset} for e in table[name]]
                    for table in (reference, detected)
                )
            )
        assert result.overall[metric] == pytest.approx(oracle.overall_f_measure()["f_measure"])
        for label, metrics in result.classes.items():
            expected = np.nan_to_num(oracle.class_wise_f_measure(label)["f_measure"])
            assert metrics[metric] == pytest.approx(expected)
    expected = oracles["segment_f1"].overall_error_rate()["error_rate"]
    assert result.overall["segment_error_rate"] == pytest.approx(expected)


@given(TABLE, TABLE, st.sampled_from([match_onsets, match_events]))
def test_matches_are_one_to_one_and_close(reference, detected, match):
    reference_events = reference["x.wav"]
    detected_events = detected["x.wav"]
    pairs = match(reference_events, detected_events, 0.2)
    assert len({a for a, _ in pairs}) == len({b for _, b in pairs}) == len(pairs)
    assert all(
        reference_events[a].label == detected_events[b].label
        and abs(reference_events[a].onset - detected_events[b].onset) <= 0.2
        for a, b in pairs
    )


def test_match_events_finds_a_maximum_matching():
    reference = [Event("a", 1, 3), Event("a", 1.1, 2)]
    detected = [Event("a", 1, 2.1), Event("a", 1.1, 3.9)]
    assert sorted(match_events(reference, detected, 0.2)) == [(0, 1), (1, 0)]


def test_published_scores(shared_data):
    def read_table(name):
        return read_events(shared_data / "scores" / "sed_eval" / f"{name}.txt")

    street = evaluate(read_table("street_fold1_reference"), read_table("street_fold1_detected"))
    assert street.overall["segment_error_rate"] == pytest.approx(1.0616698292)
    detected = {name: read_table(f"{name}_detected")[f"{name}_detected"] for name in ("binary1", "binary2")}
    binary = evaluate(read_table("binary1") | read_table("binary2"), detected).overall
    assert [binary[key] for key in ("segment_f1", "event_f1", "segment_error_rate")] == pytest.approx(
        [2 / 3, 2 / 3, 1]
    )


def test_metrics_agree_with_the_independent_scorer(shared_data, tmp_path):
    random = np.random.default_rng(0)
    durations = {f"{number}.wav": 9.5 + number for number in range(6)}

    def generate_table():
        return {
            name: [
                Event(str(random.choice(LABELS)), onset / 1000, int(onset + random.integers(1, 900)) / 1000)
                for onset in random.integers(0, 9700, 15).tolist()
            ]
            for name in durations
        }

    reference = generate_table()
    detected = generate_table()
    for name, seconds in durations.items():
        write_wav(tmp_path / name, np.zeros(int(seconds * 1000)), 1000)
    write_events(tmp_path / "events.tsv", reference)
    write_events(tmp_path / "found.tsv", detected)
    scorer = runpy.run_path(str(shared_data.parent / "yardstick" / "score.py"))
    expected = scorer["score"](tmp_path, scorer["read_events"](tmp_path / "found.tsv"))
    del expected["overlap_recall"]
    overall = evaluate(reference, detected, durations).overall
    assert {key: overall[key] for key in expected} == pytest.approx(expected)


def test_errors_and_confusion_matrix():
    overlapped = Event("a", 0, 2)
    substituted = Event("a", 4, 5)
    missed = Event("b", 8, 11)
    late = Event("a", 1, 2)
    substitute = Event("b", 4, 5, 0.5)
    false_alarm = Event("b", 20, 22, 0.9)
    result = evaluate(
        {"x": [overlapped, substituted, missed]}, {"x": [late, substitute, false_alarm]}, {"x": 1800}
    )
    assert result.mistakes == [
        DetectionError("x", missed, None),
        DetectionError("x", None, false_alarm),
        DetectionError("x", substituted, substitute),
    ]
    assert result.confusions.tolist() == [[1, 1, 0], [0, 0, 1], [0, 1, 0]]
    assert result.overall["false_alarms_per_hour"] == 4


def test_undefined_metrics_are_none():
    assert evaluate({"x": []}, {}).overall["onset_f1"] is None
    assert evaluate({}, {}).overall["segment_f1"] is None
    assert evaluate({"x": [Event("a", 0, 1e9)]}, {}).overall["false_alarms_per_hour"] is None


def test_too_many_repeated_rows_are_rejected():
    with pytest.raises(TfsedError, match="repeated rows"):
        evaluate({"x": [Event("a", 0, 1)]}, {"x": [Event("a", 0, 1)] * 1000})


def test_letter_case_distinguishes_only_single_letters():
    reference = {"x": [Event("Knock", 0, 1), Event("knock", 2, 3), Event("a", 4, 5), Event("A", 6, 7)]}
    detected = {"x": [event._replace(label=event.label.lower()) for event in reference["x"]]}
    result = evaluate(reference, detected)
    assert (result.labels, result.overall["onset_recall"]) == (["A", "Knock", "a"], 0.75)


def test_default_offset_ratio_is_one_half():
    tables = ({"x": [Event("a", 0, 10)]}, {"x": [Event("a", 0, 7)]})
    assert evaluate(*tables).overall["event_f1"] == 1
    assert evaluate(*tables, offset_ratio=0.2).overall["event_f1"] == 0


@pytest.mark.parametrize(("name", "value"), [("collar_s", -1), ("segment_s", 0), ("offset_ratio", np.nan)])
def test_invalid_parameter_is_named(name, value):
    with pytest.raises(TfsedError, match=f"Received: {name}={value}"):
        evaluate({}, {}, **{name: value})


def test_compute_f1_takes_scalars_and_arrays():
    assert compute_f1(1, 1, 3) == 0.5
    assert compute_f1(np.array([0, 1, 2]), np.array([0, 1, 2]), np.array([0, 3, 2])).tolist() == [0, 0.5, 1]
