"""Audio from a microphone, through PortAudio."""

import threading
from collections.abc import Iterator
from time import monotonic
from types import ModuleType
from typing import Any

from tfsed.audio.preprocessor import check_sample_rate
from tfsed.audio.sources.pace import PaceEstimator
from tfsed.audio.sources.protocol import AudioChunk, Chunks
from tfsed.errors import TfsedError

_CHUNK_S = 0.05
_DEVICE_BUFFER_S = 0.5
_MAX_JITTER_S = 0.1
_MAX_CLOCK_DRIFT = 0.01  # Of a device's clock, relative to the system's.
_open_lock = threading.Lock()  # PortAudio is not thread-safe.


def _import_sounddevice() -> ModuleType:
    try:
        import sounddevice
    except OSError:
        raise TfsedError(
            "a microphone needs PortAudio; on Debian, run: sudo apt install libportaudio2"
        ) from None
    return sounddevice


def list_microphones() -> list[str]:
    """Describe the input devices.

    Returns:
        One line for each device, with its index, name, default sample rate and channel count.
    """
    sounddevice = _import_sounddevice()
    template = "{index:3}  {name}: {default_samplerate:.0f} Hz, up to {max_input_channels} channels"
    return [
        template.format(**device)
        + (", the default" if device["index"] == sounddevice.default.device[0] else "")
        for device in sounddevice.query_devices()
        if device["max_input_channels"]
    ]


class Microphone:
    """A PortAudio input device, which is opened when it is first read.

    Args:
        device: The device's index, or part of its name. The default is the system's.
        sample_rate: In Hz. The default is the device's own.
        channel_count: The default is two, or as many as the device needs.
    """

    def __init__(
        self, device: str | None = None, sample_rate: int | None = None, channel_count: int | None = None
    ) -> None:
        if sample_rate is not None:
            check_sample_rate(sample_rate)
        self.description = "the default microphone" if device is None else f"the microphone {device!r}"
        self._device = device
        self._sample_rate = sample_rate
        self._channel_count = channel_count
        self._pace = PaceEstimator()

    @property
    def is_live(self) -> bool:
        """True within 5 s of opening, except for a virtual device that plays a file at full speed."""
        return self._pace.is_live

    def read_chunks(self, stop: threading.Event) -> Chunks:
        """Yield 50 ms of int16 at a time. See `AudioSource`."""
        sounddevice = _import_sounddevice()
        with _open_lock:
            stream, sample_rate = self._open_stream(sounddevice)
        try:
            with stream:
                yield from self._pace.measure_chunks(_read_stream(stream, sample_rate))
        except sounddevice.PortAudioError as error:
            raise TfsedError(f"{self.description} failed or was unplugged: {error}") from None

    def _open_stream(self, sounddevice: ModuleType) -> tuple[Any, int]:
        device = self._device
        try:
            info = sounddevice.query_devices(
                int(device) if device and device.isdecimal() else device, "input"
            )
        except (ValueError, OverflowError, sounddevice.PortAudioError) as error:
            reason = "no microphone was found" if device is None else " ".join(str(error).split())
            raise TfsedError(f"{reason}; see `tfsed listen --list-devices`") from None
        self.description = f"the microphone {info['name']!r}"
        sample_rate = self._sample_rate or round(info["default_samplerate"])
        check_sample_rate(sample_rate)
        block_size = round(_CHUNK_S * sample_rate)
        # Sound servers claim dozens of channels, so all of them are opened only if two are refused.
        channel_counts = [min(info["max_input_channels"], 2), info["max_input_channels"]]
        for channel_count in [self._channel_count] if self._channel_count else channel_counts:
            try:
                stream = sounddevice.InputStream(
                    sample_rate, block_size, info["index"], channel_count, "int16", _DEVICE_BUFFER_S
                )
            except sounddevice.PortAudioError as error:
                reason = str(error)
            else:
                return stream, sample_rate
        raise TfsedError(f"cannot open {self.description}, which may be in use: {reason}")


def _read_stream(stream: Any, sample_rate: int) -> Iterator[AudioChunk]:
    """Yield blocks, with the audio that each overflow discarded as a gap.

    On ALSA, PortAudio flags an overflow on the read after the one that recovered from it. A block that comes
    late is therefore held until the next read says whether audio was discarded before it.
    """
    late_chunk: AudioChunk | None = None
    lag_s = 0.0  # Audio that has been captured and not read.
    previous_time = monotonic()
    while True:
        samples, overflowed = stream.read(stream.blocksize)
        now = monotonic()
        chunk = AudioChunk(samples, sample_rate)
        delay_s = now - previous_time - chunk.duration_s * (1 + _MAX_CLOCK_DRIFT)
        lag_s = max(lag_s + delay_s, 0.0)
        previous_time = now
        chunks = [late_chunk, chunk] if late_chunk else [chunk]
        if overflowed:
            index = -1 if delay_s > _MAX_JITTER_S else 0  # Other host APIs flag the late read itself.
            chunks[index] = chunks[index]._replace(gap_s=lag_s)
            lag_s = 0.0
        late_chunk = chunks.pop() if lag_s > _MAX_JITTER_S else None
        yield from chunks
