"""The causal log-mel front end."""

import math
from typing import Any

import keras
import librosa
import numpy as np
from keras import ops

POWER_FLOOR = 1e-12  # -120 dBFS: the power of digital silence
LOG_SCOPE = "front_end_output"  # names the logarithm's operator, so that conversion can find it


@keras.saving.register_keras_serializable(package="tfsed")
class LogMel(keras.layers.Layer):
    """The natural log of mel power. It is causal: each spectrum's window ends where its hop ends.

    The Fourier transform is split into two small matrix products, which LiteRT runs several times faster
    than its FFT operator. White noise of unit variance has power 1 in every frequency bin, and each
    mel filter (HTK scale) peaks at 1. The window is Tukey's, and becomes Hann's as overlap grows.

    Input: (batch, samples). Output: (batch, samples // hop_samples, mel_bins).

    Args:
        sample_rate: In Hz.
        window_samples: The window's length, a multiple of 4 and of `hop_samples`.
        hop_samples: The step between spectra.
        mel_bins: The count of mel filters.
        min_hz: The lower edge of the first filter.
        max_hz: The upper edge of the last filter, or None for half the sample rate.
        remove_dc: Whether to subtract each window's mean, so that a DC offset changes nothing.
    """

    def __init__(
        self,
        *,
        sample_rate: int = 16_000,
        window_samples: int = 512,
        hop_samples: int = 512,
        mel_bins: int = 64,
        min_hz: float = 50.0,
        max_hz: float | None = None,
        remove_dc: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if window_samples % 4 or window_samples % hop_samples:
            raise ValueError(
                "`window_samples` must be a multiple of 4 and of `hop_samples`. "
                f"Received: window_samples={window_samples}, hop_samples={hop_samples}"
            )
        self.sample_rate = sample_rate
        self.window_samples = window_samples
        self.hop_samples = hop_samples
        self.mel_bins = mel_bins
        self.min_hz = min_hz
        self.max_hz = max_hz
        self.remove_dc = remove_dc
        self.history_samples = window_samples - hop_samples

        # A Hann window with no overlap would miss the clicks that fall at its edges.
        taper = min(1.0, 0.4 * window_samples / hop_samples)
        window = librosa.filters.get_window(("tukey", taper), window_samples)
        self._window = (window / np.linalg.norm(window)).astype("float32")
        self._first_stage, self._second_stage, bins = _create_dft_matrices(window_samples)
        filters = librosa.filters.mel(
            sr=sample_rate,
            n_fft=window_samples,
            n_mels=mel_bins,
            fmin=min_hz,
            fmax=max_hz,
            htk=True,
            norm=None,
        )
        self._mel = filters.T[bins].astype("float32")

    def call(self, samples: Any) -> Any:
        length = ops.shape(samples)[1] // self.hop_samples * self.hop_samples
        return self.call_streaming(ops.pad(samples[:, :length], [[0, 0], [self.history_samples, 0]]))

    def call_streaming(self, samples: Any) -> Any:
        """Compute the spectra of one block of a stream.

        Args:
            samples: (batch, history_samples + hops * hop_samples): the end of the previous block, and
                then whole hops.

        Returns:
            (batch, hops, mel_bins).
        """
        batch_size, length = ops.shape(samples)
        hop_count = (length - self.history_samples) // self.hop_samples
        windows = hops = ops.reshape(samples, (batch_size, length // self.hop_samples, self.hop_samples))
        if self.history_samples:
            shifts = range(self.window_samples // self.hop_samples)
            windows = ops.concatenate([hops[:, shift : shift + hop_count] for shift in shifts], axis=-1)

        if self.remove_dc:
            windows = windows - ops.mean(windows, axis=-1, keepdims=True)
        rows = len(self._first_stage)
        groups = len(self._second_stage)
        columns = self._second_stage.shape[1] // 2
        by_column = ops.transpose(ops.reshape(windows * self._window, (-1, rows, columns)), (0, 2, 1))
        partial = ops.matmul(ops.reshape(by_column, (-1, rows)), self._first_stage)
        by_group = ops.transpose(ops.reshape(partial, (-1, columns, rows)), (0, 2, 1))
        by_group = ops.transpose(ops.reshape(by_group, (-1, groups, 2 * columns)), (1, 0, 2))
        # The axis of size 2 holds the real and imaginary parts.
        parts = ops.reshape(ops.matmul(by_group, self._second_stage), (groups, -1, 2, columns))
        parts = ops.reshape(ops.transpose(parts, (1, 2, 0, 3)), (-1, 2, groups * columns))
        mel = ops.matmul(ops.sum(ops.square(parts), axis=1), self._mel)
        with keras.name_scope(LOG_SCOPE):
            log_mel = ops.log(mel + POWER_FLOOR)
        return ops.reshape(log_mel, (batch_size, hop_count, self.mel_bins))

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        batch_size, length = input_shape
        return batch_size, length and length // self.hop_samples, self.mel_bins

    def get_config(self) -> dict[str, Any]:
        names = ("sample_rate", "window_samples", "hop_samples", "mel_bins", "min_hz", "max_hz", "remove_dc")
        return super().get_config() | {name: getattr(self, name) for name in names}


def _create_dft_matrices(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cooley-Tukey as real matrices, and the frequency bin of each output.

    The window is laid out as rows by columns. Stage one transforms each column, and keeps the half of
    its bins ("groups") that real input needs. Stage two transforms across the columns of each group.
    The lowest and highest groups are real, so they share one, and the sizes suit the CPU's registers.
    Every bin appears once, except 0 Hz, which no mel filter covers.
    """
    columns = max(count for count in range(1, math.isqrt(size) + 1) if size % (2 * count) == 0)
    rows = size // columns
    groups = np.arange(rows // 2)
    bins = groups[:, None] + rows * np.arange(columns)
    bins[0] = rows // 2 * np.arange(1, columns + 1)

    angles = -2 * np.pi * np.arange(rows)[:, None] * groups / rows
    first = np.stack([np.cos(angles), np.sin(angles)], axis=-1).reshape(rows, -1)
    first[:, 1] = (-1) ** np.arange(rows)
    angles = -2 * np.pi * np.arange(columns)[:, None] * bins[:, None, :] / size
    second = np.block([[np.cos(angles), np.sin(angles)], [-np.sin(angles), np.cos(angles)]])
    from_highest = np.tile(bins[0] % rows > 0, 2)
    second[0] = np.vstack([second[0, :columns] * ~from_highest, second[0, :columns] * from_highest])
    return first.astype("float32"), second.astype("float32"), np.minimum(bins, size - bins).ravel()
