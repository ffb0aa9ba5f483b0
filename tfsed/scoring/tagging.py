"""Scoring clip tags: whether each class is present in each recording."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tfsed.errors import TfsedError
from tfsed.events import LabelNormalizer
from tfsed.scoring.metrics import Metrics, compute_optional_f1, compute_ratio


class TagEvaluation(NamedTuple):
    """Tagging metrics. `overall` is the micro average, and `classes` is keyed by label."""

    overall: Metrics
    classes: dict[str, Metrics]


def evaluate_tags(
    reference: Mapping[str, Iterable[str]], detected: Mapping[str, Iterable[str]]
) -> TagEvaluation:
    """Score detected tags against reference tags.

    Args:
        reference: Each recording's labels by its name.
        detected: The same for the detections. A recording that is absent has none.

    Returns:
        Counts, precision, recall and F1, overall and by class. An undefined metric is None.
    """
    check_recording_names(reference, detected)
    normalizer = LabelNormalizer()
    reference_tags, detected_tags = (
        {(name, normalizer[label]) for name, labels in table.items() for label in labels}
        for table in (reference, detected)
    )
    counts = [
        Counter(label for _, label in tags)
        for tags in (reference_tags & detected_tags, reference_tags, detected_tags)
    ]
    labels = sorted({label for _, label in reference_tags | detected_tags})
    classes = {label: _compute_metrics(*(count[label] for count in counts)) for label in labels}
    return TagEvaluation(_compute_metrics(*(count.total() for count in counts)), classes)


def check_recording_names(reference: Mapping[str, object], detected: Mapping[str, object]) -> None:
    if unknown := detected.keys() - reference.keys():
        raise TfsedError(f"the recording {min(unknown)} is in `detected`, but not in `reference`")


def _compute_metrics(true_positives: int, reference_count: int, detected_count: int) -> Metrics:
    return {
        "reference_tags": reference_count,
        "detected_tags": detected_count,
        "tagging_precision": compute_ratio(true_positives, detected_count),
        "tagging_recall": compute_ratio(true_positives, reference_count),
        "tagging_f1": compute_optional_f1(true_positives, reference_count, detected_count),
    }
