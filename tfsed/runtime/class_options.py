"""The user's choice of classes and thresholds, applied to a model's spec."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real

from tfsed.errors import TfsedError
from tfsed.events import get_label_key
from tfsed.model_file.spec import Execution, ModelSpec

DEFAULT_SENSITIVITY = 0.5


def select_labels(spec: ModelSpec, names: Iterable[str] | None) -> tuple[str, ...]:
    """Return the model's labels that `names` selects, in the model's order and spelling.

    Args:
        spec: The model's spec.
        names: Class names in any letter case, one name, or None for all.

    Returns:
        At least one label.
    """
    if names is None:
        return spec.labels
    names = [names] if isinstance(names, str) else names
    indices = {_find_label_index(spec, name, "labels") for name in names}
    if not indices:
        raise TfsedError(f"`labels` is empty; give at least one of: {', '.join(spec.labels)}")
    return tuple(spec.labels[index] for index in sorted(indices))


def apply_thresholds(spec: ModelSpec, thresholds: Mapping[str, float]) -> ModelSpec:
    """Set the score that the events and tags of some classes must exceed.

    Args:
        spec: The model's spec.
        thresholds: Values from 0 to 1, by class name in any letter case.

    Returns:
        A copy of `spec`. A low threshold that is above the new value is lowered to it.
    """
    decoding = list(spec.decoding)
    for name, value in thresholds.items():
        index = _find_label_index(spec, name, "thresholds")
        if not (isinstance(value, Real) and 0 <= float(value) <= 1):
            raise TfsedError(f"`thresholds` must be numbers from 0 to 1. Received: {name}={value!r}")
        threshold = float(value)
        rule = spec.decoding[index]
        rule = replace(rule, threshold=threshold, low_threshold=min(rule.low_threshold, threshold))
        if spec.execution is Execution.BY_WINDOW:
            rule = replace(rule, tag_threshold=threshold)
        decoding[index] = rule
    return replace(spec, decoding=tuple(decoding))


def apply_sensitivity(spec: ModelSpec, sensitivity: float) -> ModelSpec:
    """Divide the odds of each class's threshold and tag threshold by the odds of `sensitivity`.

    Args:
        spec: The model's spec.
        sensitivity: From 0 to 1. Higher values lower the thresholds, and 0.5 changes nothing.

    Returns:
        A spec with the shifted thresholds.
    """
    if not 0 <= sensitivity <= 1:
        raise TfsedError(f"`sensitivity` must be from 0 to 1. Received: sensitivity={sensitivity}")
    if sensitivity == DEFAULT_SENSITIVITY:
        return spec

    def shift_threshold(threshold: float) -> float:
        numerator = threshold * (1 - sensitivity)
        return numerator / (numerator + (1 - threshold) * sensitivity) if numerator else 0.0

    for field in ("threshold", "tag_threshold"):
        spec = spec.with_decoding(field, [shift_threshold(getattr(rule, field)) for rule in spec.decoding])
    return spec


def _find_label_index(spec: ModelSpec, name: str, parameter: str) -> int:
    if name in spec.labels:
        return spec.labels.index(name)
    key = get_label_key(str(name))
    for index, label in enumerate(spec.labels):
        if get_label_key(label) == key:
            return index
    raise TfsedError(
        f"`{parameter}` has the unknown class {name!r}; the model's classes are: {', '.join(spec.labels)}"
    )
