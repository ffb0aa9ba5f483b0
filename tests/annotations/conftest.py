import numpy as np
import pytest

from tfsed.annotations import read_events
from tfsed.audio import write_wav


@pytest.fixture(scope="module")
def read_text(tmp_path_factory):
    """Save text or bytes as `a.txt`, and read its events."""
    path = tmp_path_factory.mktemp("labels") / "a.txt"

    def write_and_read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_events(path, **options)

    return write_and_read


@pytest.fixture
def create_files(tmp_path):
    """Create recordings of 2 s and text files, and return their root directory."""

    def create(recordings, texts):
        for name in [*recordings, *texts]:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        for name in recordings:
            write_wav(tmp_path / name, np.zeros(2000), 1000)
        for name, text in texts.items():
            (tmp_path / name).write_text(text)
        return tmp_path

    return create
