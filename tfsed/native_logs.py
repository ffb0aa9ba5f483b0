"""Suppressing the native output of LiteRT and TensorFlow, which no logging setting controls."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_STDERR_DESCRIPTOR = 2
_redirect_lock = threading.RLock()


@contextmanager
def suppress_native_logs() -> Iterator[None]:
    """Redirect the whole process's standard error to the null device inside the block."""
    with _redirect_lock, Path(os.devnull).open("wb") as null_device:
        original_descriptor = os.dup(_STDERR_DESCRIPTOR)
        os.dup2(null_device.fileno(), _STDERR_DESCRIPTOR)
        try:
            yield
        finally:
            os.dup2(original_descriptor, _STDERR_DESCRIPTOR)
            os.close(original_descriptor)
