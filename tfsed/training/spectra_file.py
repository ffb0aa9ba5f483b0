"""A disk cache of spectra, so that a data set can be larger than memory."""

import os
import tempfile
import threading
import weakref

import numpy as np


class SpectraFile:
    """Rows of float16 in an anonymous temporary file, which is deleted however the process ends.

    Args:
        mel_bins: The length of a row.
        directory: Where to create the file, or None for the system's temporary directory.
    """

    def __init__(self, mel_bins: int, directory: str | os.PathLike | None) -> None:
        self.mel_bins = mel_bins
        self._file = tempfile.TemporaryFile(dir=None if directory is None else str(directory))  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._row_bytes = mel_bins * np.dtype(np.float16).itemsize
        self._row_count = 0
        self._lock = threading.Lock()

    def append_rows(self, spectra: np.ndarray) -> range:
        """Store spectra of shape (time, mel_bins), and return their row indices."""
        with self._lock:
            self._file.seek(0, os.SEEK_END)
            self._file.write(spectra.astype(np.float16).tobytes())
            self._row_count += len(spectra)
            return range(self._row_count - len(spectra), self._row_count)

    def read_rows(self, rows: range) -> np.ndarray:
        """Return read-only float16 spectra of shape (len(rows), mel_bins)."""
        with self._lock:
            self._file.seek(self._row_bytes * rows.start)
            content = self._file.read(self._row_bytes * len(rows))
        return np.frombuffer(content, np.float16).reshape(-1, self.mel_bins)
