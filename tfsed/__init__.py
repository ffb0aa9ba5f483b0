"""Sound event detection for small devices. Importing this package never imports TensorFlow."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tfsed.conversion import export
    from tfsed.errors import TfsedError
    from tfsed.events import Event
    from tfsed.runtime.calibrator import calibrate
    from tfsed.runtime.detector import Detector

__version__ = "0.2.0"
__all__ = ["Detector", "Event", "TfsedError", "calibrate", "export"]

_MODULE_BY_NAME = {
    "Detector": "runtime.detector",
    "Event": "events",
    "TfsedError": "errors",
    "calibrate": "runtime.calibrator",
    "export": "conversion",
}
_SUBPACKAGES = {"layers", "models", "training"}


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"tfsed.{name}")
    if name in _MODULE_BY_NAME:
        return getattr(import_module(f"tfsed.{_MODULE_BY_NAME[name]}"), name)
    raise AttributeError(f"module 'tfsed' has no attribute {name!r}")
