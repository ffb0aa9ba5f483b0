from functools import cache

import pytest

from .recordings import write_recording


@pytest.fixture(scope="session")
def encode(tmp_path_factory):
    """Return the bytes of an undamaged recording with the given suffix."""
    directory = tmp_path_factory.mktemp("encoded")
    return cache(lambda suffix: write_recording(directory / f"clean.{suffix}").read_bytes())


@pytest.fixture
def save(tmp_path):
    """Write bytes to a file with the given suffix, and return its path."""

    def write(suffix, content):
        path = tmp_path / f"input.{suffix}"
        path.write_bytes(content)
        return path

    return write
