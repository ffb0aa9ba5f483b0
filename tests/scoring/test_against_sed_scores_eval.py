import numpy as np
import pytest

from tfsed.events import Event
from tfsed.scoring import evaluate

LABELS = ["a", "b", "c"]
DURATION_S = 600  # Below its lowest score, the oracle detects whole clips, which must not count as true.


def generate_scene(rng):
    """Return reference events, and detections that are mostly near one, some fragmented or mislabeled."""
    ground_truth = []
    detections = []
    for label in LABELS:
        for onset in np.flatnonzero(rng.random(19) < 0.25) * 10 + rng.uniform(1, 2):
            ground_truth.append(Event(label, round(onset, 2), round(onset + rng.uniform(1, 6), 2)))
    for slot in {int(event.onset // 10) for event in ground_truth} | {19}:
        near = [event for event in ground_truth if event.onset // 10 == slot] or [Event("a", 191, 192)]
        for label in LABELS:
            same_class = [event for event in near if event.label == label]
            if rng.random() < (0.9 if same_class else 0.15):
                _, onset, offset, _ = (same_class or near)[0]
                edges = np.linspace(
                    onset + rng.uniform(-0.9, 0.4), offset + rng.uniform(-0.4, 0.9), rng.integers(2, 4)
                )
                score = rng.uniform(0.3 if same_class else 0.05, 1, 2).round(2)
                detections += [
                    Event(label, round(a, 2), round(b - 0.05, 2), s)
                    for a, b, s in zip(edges, edges[1:], score, strict=False)
                ]
    return ground_truth, detections


def to_score_dataframe(events):
    from sed_scores_eval.base_modules.scores import create_score_dataframe

    times = np.unique([0, DURATION_S, *(time for event in events for time in event[1:3])])
    scores = np.zeros((len(times) - 1, len(LABELS)))
    for label, onset, offset, score in events:
        scores[(times[:-1] >= onset) & (times[:-1] < offset), LABELS.index(label)] = score
    return create_score_dataframe(scores, times, LABELS)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(4))
def test_psds_and_tagging_agree_with_sed_scores_eval(seed):
    from sed_scores_eval import clip_based, intersection_based

    rng = np.random.default_rng(seed)
    names = [f"clip{index}" for index in range(4)]
    reference, detected = (
        dict(zip(names, table, strict=True))
        for table in zip(*(generate_scene(rng) for _ in names), strict=True)
    )
    reference["clip0"] = [event for event in reference["clip0"] if event.label != "a"]
    detected["clip1"] = [event for event in detected["clip1"] if event.label != "b"]
    durations = dict.fromkeys(names, DURATION_S)
    result = evaluate(reference, detected, durations)
    scores = {name: to_score_dataframe(events) for name, events in detected.items()}
    ground_truth = {
        name: [(e.onset, e.offset, e.label) for e in events] for name, events in reference.items()
    }

    for name, (threshold, cttc_threshold, alpha_ct) in {
        "psds1": (0.7, None, 0),
        "psds2": (0.1, 0.3, 0.5),
    }.items():
        overall, by_class, *_ = intersection_based.psds(
            scores,
            ground_truth,
            durations,
            dtc_threshold=threshold,
            gtc_threshold=threshold,
            cttc_threshold=cttc_threshold,
            alpha_ct=alpha_ct,
            alpha_st=1,
            max_efpr=100,
        )
        assert 0.1 < result.overall[name] == pytest.approx(overall)
        assert {label: metrics[name] for label, metrics in result.classes.items()} == pytest.approx(by_class)

    tags = {name: sorted({e.label for e in events}) for name, events in reference.items()}
    f1, precision, recall, _ = clip_based.fscore(scores, tags, threshold=0.01)
    for key, expected in (("tagging_f1", f1), ("tagging_precision", precision), ("tagging_recall", recall)):
        assert result.overall[key] == pytest.approx(expected["micro_average"])
        assert [result.classes[label][key] for label in LABELS] == pytest.approx(
            [expected[label] for label in LABELS]
        )
