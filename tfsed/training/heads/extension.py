"""Adding classes to a model whose events overlap, without its clips and with no change to the others."""

from dataclasses import replace

import numpy as np

from tfsed.models.two_stage import TwoStageModel
from tfsed.training.heads.examples import UNKNOWN, Examples, HeadExamples
from tfsed.training.heads.negatives import STATES_PER_RECORD, Negatives

MIN_REPLAY_PROBABILITY = 0.6
MAX_NEGATIVE_PROBABILITY = 0.2


def replay_classes(
    base: TwoStageModel, labels: tuple[str, ...], negatives: Negatives
) -> tuple[HeadExamples, Negatives]:
    """Find examples, among the shipped negatives, of the classes that `base` and `labels` share.

    Returns:
        The records that `base` gives such a class, as examples of it, and the records that it does not.
    """
    probabilities = np.asarray(base.verifier_head(negatives.embeddings))
    targets = np.full((len(probabilities), len(labels) + 1), UNKNOWN, np.float16)
    is_negative = np.ones(len(probabilities), bool)
    for index, label in enumerate(labels):
        if label in base.spec.labels:
            column = probabilities[:, base.spec.labels.index(label)]
            targets[column > MIN_REPLAY_PROBABILITY, index] = 1
            is_negative &= column < MAX_NEGATIVE_PROBABILITY
    rows = (targets == 1).any(axis=1)
    states = negatives.states[rows].reshape(-1, negatives.states.shape[-1])
    examples = HeadExamples(
        Examples(states, np.repeat(targets[rows], STATES_PER_RECORD, axis=0)),
        Examples(negatives.embeddings[rows], targets[rows]),
    )
    return examples, negatives.select_records(is_negative)


def merge_models(base: TwoStageModel, added: TwoStageModel) -> TwoStageModel:
    """Join two models' heads side by side. A class that both have comes from `added`."""
    rules = dict(
        zip(base.spec.labels + added.spec.labels, base.spec.decoding + added.spec.decoding, strict=True)
    )
    labels = tuple(sorted(rules))
    spec = replace(added.spec, labels=labels, decoding=tuple(rules[label] for label in labels))
    sizes = {name: base.settings[name] + added.settings[name] for name in ("hidden_units", "verifier_units")}
    merged = TwoStageModel(spec, **sizes, learnt_sources=added.learnt_sources)
    merged.load_pretrained()
    # (labels of a model, labels of the result): 1 where the result takes the class from that model
    base_map = np.equal.outer(base.spec.labels, labels) & ~np.isin(labels, added.spec.labels)
    added_map = np.equal.outer(added.spec.labels, labels)
    for head, first, second in zip(
        *((model.cell, model.verifier_head) for model in (merged, base, added)), strict=True
    ):
        pairs = zip(first.hidden.get_weights(), second.hidden.get_weights(), strict=True)
        head.hidden.set_weights([np.concatenate(pair, axis=-1) for pair in pairs])
        first_kernel, first_bias = (weights @ base_map for weights in first.classifier.get_weights())
        second_kernel, second_bias = (weights @ added_map for weights in second.classifier.get_weights())
        head.classifier.set_weights([np.concatenate([first_kernel, second_kernel]), first_bias + second_bias])
    return merged
