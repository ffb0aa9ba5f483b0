"""The options that every command which runs a model shares."""

import argparse
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from tfsed.errors import TfsedError
from tfsed.events import get_label_key

if TYPE_CHECKING:
    from tfsed.runtime.detector import Detector

# `dog=0.8` or `dog=0,8`, up to a separator.
_THRESHOLD_PATTERN = re.compile(r"\s*([^=]+?)\s*=\s*(-?\d*[.,]?\d+)\s*(?:[,;]|$)")


def add_detector_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that `load_detector` reads, and `--channel`."""
    add = parser.add_argument_group("the detector").add_argument
    add("--model", type=Path, metavar="MODEL", help="a .tflite, or the name of a bundled model (office)")
    add("--labels", action="append", metavar="A,B", help="report only these classes (all)")
    add("--sensitivity", type=float, default=0.5, metavar="S", help="0 to 1; higher finds more events (0.5)")
    add(
        "--threshold",
        action="append",
        metavar="CLASS=T",
        help="one class's threshold, from 0 to 1, which --sensitivity does not change; may be repeated",
    )
    add("--max-bands", type=int, metavar="N", help="read at most N frequency bands a frame, to save CPU")
    add_channel_argument(add)


def add_channel_argument(add: Callable[..., object]) -> None:
    """Add `--channel` with `add`, the `add_argument` method of a parser or group."""
    add("--channel", type=int, metavar="N", help="use only this channel; 0 is the first, or left (a mix)")


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    """Add the positional argument `model`."""
    parser.add_argument("model", type=Path, metavar="MODEL", help="a .tflite, or the name of a bundled model")


def load_detector(options: argparse.Namespace) -> "Detector":
    """Create the detector that the options of `add_detector_arguments` describe."""
    from tfsed.model_file.container import ModelFile
    from tfsed.runtime.detector import Detector

    model = ModelFile.read(options.model)
    return Detector(
        model,
        max_bands=options.max_bands,
        sensitivity=options.sensitivity,
        labels=options.labels and _parse_labels(options.labels, model.spec.labels),
        thresholds=_parse_thresholds(options.threshold or []),
    )


def _parse_labels(values: Iterable[str], known_labels: Iterable[str]) -> list[str]:
    """Split each value at commas and semicolons, unless the whole value is a known label."""
    known_keys = set(map(get_label_key, known_labels))
    names: list[str] = []
    for value in values:
        names += [value] if get_label_key(value) in known_keys else re.split("[,;]", value)
    return [name for name in names if name.strip()]


def _parse_thresholds(values: Iterable[str]) -> dict[str, float]:
    thresholds = {}
    for value in values:
        if not value or _THRESHOLD_PATTERN.sub("", value).strip():
            raise TfsedError(f"--threshold must be a class and a number, as in dog=0.8. Received: {value!r}")
        for name, number in _THRESHOLD_PATTERN.findall(value):
            thresholds[name] = float(number.replace(",", "."))
    return thresholds
