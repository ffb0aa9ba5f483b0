"""The models that ship with tfsed."""

import os
from pathlib import Path

BUNDLED_DIRECTORY = Path(__file__).parent
BUNDLED_MODELS = ("home", "office")
DEFAULT_MODEL = "office"


def resolve_model_path(model: str | os.PathLike | None, suffix: str = ".tflite") -> Path:
    """Return the path of a model that is given by path or by bundled name.

    Args:
        model: A path, one of `BUNDLED_MODELS`, or None for the default. An existing file takes precedence.
        suffix: Which file of a bundled model to return: `.tflite` or `.keras`.

    Returns:
        The path, which may not exist.
    """
    path = Path(model or DEFAULT_MODEL)
    is_bundled = str(path) in BUNDLED_MODELS and not (model and path.is_file())
    return BUNDLED_DIRECTORY / f"{path}{suffix}" if is_bundled else path
