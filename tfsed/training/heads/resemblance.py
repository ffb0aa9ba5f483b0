"""Finding the negatives that may be examples of a user's class, and so must not be trained against."""

import re
from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from tfsed.training.heads.examples import Examples
from tfsed.training.heads.negatives import Negatives

NEGATIVE_WEIGHT = 2.0  # of all negatives together, as a multiple of one class's
REGULARIZATION = 0.1
MAX_POSITIVES = 4000
MIN_PROBABILITY = 0.5
MIN_KIND_FRACTION = 0.5  # If this much of one kind of sound resembles a class, all of it is left out.


class ResemblanceFilter:
    """A linear classifier that is too weak to tell a class from other recordings of the same sound.

    Args:
        examples: The verifier's examples from the user's scenes.
        negatives: The shipped negatives.
    """

    def __init__(self, examples: Examples, negatives: Negatives) -> None:
        is_present = examples.targets[:, :-1] == 1
        rows = np.flatnonzero(is_present.sum(axis=1) == 1)
        rows = rows[:: len(rows) // MAX_POSITIVES + 1]
        labels = np.concatenate(
            [is_present[rows].argmax(axis=1) + 1, np.zeros(len(negatives.embeddings), int)]
        )
        weights = np.where(labels, 1, NEGATIVE_WEIGHT) / np.bincount(labels)[labels]
        inputs = _standardize(np.concatenate([examples.inputs[rows], negatives.embeddings]))
        self._classifier = LogisticRegression(tol=1e-3, max_iter=200)
        self._classifier.fit(inputs, labels, sample_weight=weights / weights.sum() / REGULARIZATION)

    def find_similar(self, embeddings: np.ndarray, clip_ids: np.ndarray) -> np.ndarray:
        """Return whether each row of `(rows, 256)` belongs to a clip that resembles a class, on average."""
        probabilities = self._classifier.predict_proba(_standardize(embeddings))[:, 1:]
        return _average_by_group(probabilities, clip_ids).max(axis=1) > MIN_PROBABILITY

    def filter_negatives(self, negatives: Negatives, labels: Sequence[str]) -> Negatives:
        """Remove the sounds that resemble a class, and the kinds that a label names. Ambience stays."""
        is_sound = negatives.clip_ids >= 0
        is_similar = self.find_similar(negatives.embeddings, negatives.clip_ids) & is_sound
        is_similar |= _average_by_group(is_similar[:, None], negatives.kinds)[:, 0] >= MIN_KIND_FRACTION
        names = "|".join(re.escape(label.casefold().replace(" ", "_")) for label in labels)
        named_kinds = [
            kind for kind in set(negatives.kinds.tolist()) if re.search(f"(^|_)({names})(s|ing)?(_|$)", kind)
        ]
        return negatives.select_records(~(is_similar | np.isin(negatives.kinds, named_kinds) & is_sound))


def _standardize(embeddings: np.ndarray) -> np.ndarray:
    values = embeddings.astype(np.float32)
    return values / np.sqrt(np.mean(values**2, axis=1, keepdims=True) + 1e-6)


def _average_by_group(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Replace each row of `(rows, columns)` with the mean over its group."""
    _, indices, counts = np.unique(groups, return_inverse=True, return_counts=True)
    sums = np.zeros((len(counts), values.shape[1]))
    np.add.at(sums, indices, values)
    return (sums / counts[:, None])[indices]
