"""Validation of the path that a model will be written to."""

from collections.abc import Iterable
from pathlib import Path

from tfsed.errors import TfsedError
from tfsed.files import check_writable


def check_model_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Raise `TfsedError` unless `path` is a writable `.tflite` that is none of `inputs`.

    The suffix ensures that a model can overwrite only another model.
    """
    check_writable(path)
    if path.suffix.lower() != ".tflite":
        raise TfsedError(f"a model's name must end in .tflite. Received: {path}")
    if path.exists() and any(map(path.samefile, filter(Path.exists, inputs))):
        raise TfsedError(f"will not write over the input {path}; choose another name")
